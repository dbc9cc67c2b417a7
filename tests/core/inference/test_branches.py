"""Forecasts that end apart."""

import numpy as np
import pytest

from tissuedyn._core.inference.branches import branches, shared_sets


@pytest.mark.parametrize("centers", [[0, 7.7], [0, 3, 6], [4]])
def test_tight_groups_are_found(centers):
    rng = np.random.default_rng(0)
    true = rng.integers(len(centers), size=60)
    np.testing.assert_array_equal(branches(rng.normal(np.take(centers, true), 0.2)), true)


@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_a_wide_spread_is_no_split(draw):
    rng = np.random.default_rng(0)
    assert not any(branches(5 * getattr(rng, draw)(size=60)).any() for _ in range(50))


def test_starts_share_a_set_only_if_they_keep_together_under_every_model():
    control, treated = np.repeat([0.0, 6, 6], 5), np.repeat([0.0, 0, 6], 5)
    np.testing.assert_array_equal(shared_sets([control, treated, np.ones(15)]), np.repeat([0, 1, 2], 5))
