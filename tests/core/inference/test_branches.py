"""Forecasts that end apart."""

import numpy as np
import pytest

from tissuedyn._core.inference.branches import branches


@pytest.mark.parametrize("centers", [[0, 7.7], [0, 3, 6], [4]])
def test_tight_groups_are_found(centers):
    rng = np.random.default_rng(0)
    true = rng.integers(len(centers), size=60)
    np.testing.assert_array_equal(branches(rng.normal(np.take(centers, true), 0.2)), true)


@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_a_wide_spread_is_no_split(draw):
    rng = np.random.default_rng(0)
    assert not any(branches(5 * getattr(rng, draw)(size=60)).any() for _ in range(50))
