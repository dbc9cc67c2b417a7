"""The regression with offsets, extra columns and groups, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.preprocessing import PolynomialFeatures

from tissuedyn._core.fit.regression import Groups, Regression, standardizing
from tissuedyn._core.model.basis import Basis

N_CELLS = 3_000
IMAGE_STARTS = np.array([0, 100, 700, 1_500, 1_501, N_CELLS])


def problem(seed, degree, has_offset, n_extra):
    """Make a regression, and the same one in statsmodels."""
    rng = np.random.default_rng(seed)
    basis = Basis(2, degree, True)
    inputs = basis.inputs(rng.poisson(rng.uniform(1, 30, (N_CELLS, 2))).astype(float))
    offset = rng.normal(0, 0.7, N_CELLS) if has_offset else None
    extra = rng.normal(size=(N_CELLS, n_extra))
    logits = -1 + 0.4 * inputs[:, 0] - 0.5 * inputs[:, 1] + extra.sum(axis=1) / 2 + (offset if has_offset else 0)
    labels = rng.random(N_CELLS) < expit(logits)
    groups = Groups(IMAGE_STARTS, np.array([0, 0, 1, 2, 2]), IMAGE_STARTS[[0, 2, 5]])
    regression = Regression(basis, standardizing(inputs), inputs, labels, groups, offset, extra if n_extra else None)
    design = np.hstack((PolynomialFeatures(degree).fit_transform(inputs), extra))
    return regression, sm.GLM(labels, design, sm.families.Binomial(), offset=offset)


@pytest.mark.parametrize("n_extra", [0, 3])
@pytest.mark.parametrize("has_offset", [False, True])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_the_solution_is_that_of_statsmodels(degree, has_offset, n_extra):
    regression, reference = problem(degree, degree, has_offset, n_extra)
    expected = reference.fit(tol=1e-12)
    solution = regression.solve(0, regression.at_constant, 1e-9)
    assert solution.converged
    found = np.append(regression.coefficients(solution.beta), solution.beta[regression.basis.n_terms :])
    np.testing.assert_allclose(found, expected.params, atol=1e-6)
    np.testing.assert_allclose(expit(regression.logits(solution.beta)), expected.fittedvalues, atol=1e-7)


def test_each_image_has_its_own_loss_and_scores():
    regression, reference = problem(0, 1, True, 2)
    beta = regression.solve(0, regression.at_constant, 1e-9).beta
    expected = reference.fit(tol=1e-12)
    by_image = regression.expand(beta, by_image=True)
    loglikelihood = reference.family.loglike_obs(reference.endog, expected.fittedvalues)
    np.testing.assert_allclose(by_image.loss, -np.add.reduceat(loglikelihood, IMAGE_STARTS[:-1]), rtol=1e-6)
    scores = np.add.reduceat(reference.score_obs(expected.params), IMAGE_STARTS[:-1])
    unscaled = [0, -2, -1]  # the intercept and the extra columns
    np.testing.assert_allclose(by_image.gradient[:, unscaled], -scores[:, unscaled], atol=1e-5)


def test_extra_columns_are_not_penalised():
    regression, reference = problem(0, 2, True, 2)
    beta = regression.solve(1e12, regression.at_constant, 1e-9).beta
    without_terms = sm.GLM(reference.endog, reference.exog[:, [0, -2, -1]], reference.family, offset=reference.offset)
    np.testing.assert_allclose(beta[[0, -2, -1]], without_terms.fit().params, atol=1e-6)
