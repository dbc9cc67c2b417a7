"""The held-out losses that choose the penalty."""

import numpy as np
import pytest

from tissuedyn._core.fit import penalty
from tissuedyn._data.results.stored_fit import StoredFit


def test_nested_losses_follow_real_refits(fitted):
    regression = StoredFit.read(fitted, "osdr").resume().regressions["division", 0]
    beta, _, _ = regression.solve(50, regression.at_constant, 1e-8)
    nested, _ = penalty._nested_losses(regression, 50, regression.expand(beta))
    fold = np.repeat(np.arange(20), np.diff(regression.design.groups.run_starts))  # of each patient
    for scored, other in [(0, 0), (0, 1), (7, 3)]:
        rest = regression.reweighted((fold != scored) & (fold != other), per_cell=False)
        exact = rest.solve(50, rest.expand(beta), 1e-8).beta
        assert nested[scored, other] == pytest.approx(regression.expand(exact).loss[scored], abs=0.05)
