"""The price of trying several radii, against scipy's normal distribution."""

import numpy as np
import pytest
from scipy import stats

from tissuedyn._core.inference.interactions.ranges import chance_of_any


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
@pytest.mark.parametrize("n_tests", [2, 4])
def test_the_bound_lies_between_the_truth_and_bonferroni(n_tests, correlation):
    z, steps = np.full(n_tests, stats.norm.isf(0.01)), np.arange(n_tests)
    chain = stats.multivariate_normal(cov=correlation ** np.abs(steps - steps[:, None]), seed=0)
    truth = 1 - chain.cdf(z, lower_limit=-z)
    bound = chance_of_any(0.02, np.full(n_tests - 1, correlation))
    assert truth - 1e-4 < bound < min(0.02 * n_tests, 1.08 * truth)


@pytest.mark.parametrize("pvalue", [0, 1])
def test_the_ends_stay(pvalue):
    assert chance_of_any(pvalue, np.array([0.3, 0.6])) == pvalue
