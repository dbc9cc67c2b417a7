"""The pooled regression, and the one that gives each image its own rate, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from planted_rates import planted_cells
from scipy.special import expit
from sklearn.preprocessing import PolynomialFeatures

from tissuedyn._core.fit.intercepts import FREE, at_own_rates
from tissuedyn._core.fit.regression import Regression

SLIGHT = 2e-4  # what the slight penalty on adjusters, or on free intercepts, changes


def logit(labels, *columns, **options):
    return sm.GLM(labels, np.column_stack(columns), sm.families.Binomial(), **options).fit(tol=1e-12)


def solved(regression, penalty=0):
    solution = regression.solve(penalty, regression.at_constant, 1e-9)
    assert solution.converged
    return solution.beta


def of_adjusters(design, beta):
    return np.delete(beta, design.term_columns)


@pytest.mark.parametrize("n_adjusters", [0, 3])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_the_solution_is_that_of_statsmodels(degree, n_adjusters):
    cells = planted_cells(degree, 3, 2, 500, n_adjusters=n_adjusters)
    design, tolerance = cells.design(degree), SLIGHT if n_adjusters else 1e-7
    expected = logit(cells.labels, PolynomialFeatures(degree).fit_transform(cells.inputs), cells.adjusters)
    beta = solved(Regression(design))
    found = np.append(design.coefficients(beta), of_adjusters(design, beta))
    np.testing.assert_allclose(found, expected.params, atol=tolerance)
    logits, odds = design.logits_and_odds(beta, np.ones(len(cells.labels)))
    np.testing.assert_allclose(expit(logits), expected.fittedvalues, atol=tolerance)
    np.testing.assert_allclose(odds, np.exp(logits), rtol=1e-10)


def test_each_image_has_its_own_loss_and_scores():
    cells = planted_cells(0, 3, 2, 500, n_adjusters=2)
    design = cells.design()
    beta = solved(Regression(design))
    sums = Regression(design).expand(beta).sums
    reference = logit(cells.labels, np.ones(len(cells.labels)), cells.inputs, cells.adjusters).model
    params = np.append(design.coefficients(beta), of_adjusters(design, beta))
    loglikelihood = reference.family.loglike_obs(reference.endog, reference.predict(params))
    np.testing.assert_allclose(sums.loss, -np.bincount(cells.image, loglikelihood), rtol=1e-9)
    for column in (0, -2, -1):  # the intercept and the adjusters, which are not scaled
        scores = np.bincount(cells.image, reference.score_obs(params)[:, column])
        np.testing.assert_allclose(sums.gradient[:, column], -scores, atol=1e-7)


def test_the_penalty_spares_the_adjusters():
    cells = planted_cells(0, 3, 2, 500, n_adjusters=2)
    design = cells.design(2)
    beta = solved(Regression(design), 1e12)
    without_terms = logit(cells.labels, np.ones(len(cells.labels)), cells.adjusters)
    np.testing.assert_allclose(np.append(beta[0], of_adjusters(design, beta)), without_terms.params, atol=SLIGHT)


def test_weights_on_cells_are_frequencies():
    cells = planted_cells(0, 3, 2, 500)
    weights = np.random.default_rng(0).integers(0, 6, len(cells.labels))
    regression = Regression(cells.design()).reweighted(weights, per_cell=True)
    expected = logit(cells.labels, np.ones(len(weights)), cells.inputs, freq_weights=weights)
    beta = solved(regression)
    np.testing.assert_allclose(regression.design.coefficients(beta), expected.params, atol=1e-7)
    assert regression.expand(beta).loss.sum() == pytest.approx(-expected.llf, rel=1e-9)


@pytest.mark.parametrize("degree", [1, 2])
def test_free_intercepts_are_a_dummy_for_each_image_with_both_outcomes(degree):
    cells = planted_cells(0, 5, 2, 300, image_sd=1, by_composition=0.5, n_adjusters=1)
    cells.labels[cells.image == 3], cells.labels[cells.image == 6] = False, True
    design, kept = cells.design(degree), ~np.isin(cells.image, [3, 6])
    terms = PolynomialFeatures(degree, include_bias=False).fit_transform(cells.inputs[kept])
    dummies = cells.image[kept, None] == np.unique(cells.image[kept])
    expected = logit(cells.labels[kept], terms, cells.adjusters[kept], dummies)
    beta = solved(Regression(design, FREE))
    found = np.append(design.coefficients(beta)[1:], of_adjusters(design, beta))
    np.testing.assert_allclose(found, expected.params[: len(found)], atol=SLIGHT)


def test_chances_at_each_images_own_rate_are_a_fit_with_an_offset():
    cells = planted_cells(0, 5, 2, 300, image_sd=1)
    cells.labels[cells.image == 3] = False
    offset, kept = cells.inputs[:, 0], cells.image != 3
    dummies = 1.0 * (cells.image[kept, None] == np.unique(cells.image[kept]))
    chances = at_own_rates(np.exp(offset), cells.labels, cells.design().groups)
    expected = logit(cells.labels[kept], dummies, offset=offset[kept]).fittedvalues
    np.testing.assert_allclose(chances[kept], expected, atol=SLIGHT)
    assert not chances[~kept].any()
