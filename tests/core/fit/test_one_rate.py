"""One rate with estimated intercepts, against what was planted."""

import numpy as np
import pytest
from planted_rates import planted_cells
from scipy.special import expit

from tissuedyn._core.fit.one_rate import estimate, reestimate

SLOPES = [0.4, -0.5]


def fit(cells, *, pooled=False, penalty=1):
    """Give the regression, its estimate, and the coefficients of an average patient."""
    regression, fitted, _ = estimate(cells.design(), penalty, None, pooled=pooled)
    return regression, fitted, coefficients(regression, fitted)


def coefficients(regression, fitted):
    return regression.design.coefficients(fitted.beta) + np.array([fitted.shift, 0, 0])


@pytest.mark.parametrize(("patient_sd", "image_sd"), [(1, 0.5), (0.5, 1), (1, 0), (0, 1)])
def test_the_variances_are_near_the_planted_ones(patient_sd, image_sd):
    regression, _, found = fit(planted_cells(0, 150, 3, 150, patient_sd=patient_sd, image_sd=image_sd))
    np.testing.assert_allclose(np.sqrt(regression.intercepts[:2]), [patient_sd, image_sd], atol=0.25)
    np.testing.assert_allclose(found[1:], SLOPES, atol=0.04)


def test_with_one_image_each_patients_have_one_variance():
    regression, _, _ = fit(planted_cells(0, 200, 1, 150, patient_sd=0.6, image_sd=0.8))
    assert regression.intercepts.patient_variance == 0
    assert np.sqrt(regression.intercepts.image_variance) == pytest.approx(1, abs=0.25)


def test_patients_who_are_alike_get_the_pooled_fit():
    spreads = []
    for seed in range(12):
        cells = planted_cells(seed, 30, 2, 200)
        regression, _, found = fit(cells)
        spreads.append(np.sqrt(sum(regression.intercepts[:2])))
        np.testing.assert_allclose(found, fit(cells, pooled=True)[2], atol=0.05 if spreads[-1] else 0.03)
    assert min(spreads) == 0
    assert max(spreads) < 0.2


@pytest.mark.parametrize(
    ("n_patients", "n_images", "n_cells", "level"),
    [(60, 1, 600, -2), (30, 2, 600, -2), (600, 1, 80, -3.8), (300, 2, 80, -3.8)],
    ids=["many divisions", "many divisions, nested", "few divisions", "few divisions, nested"],
)
def test_rates_that_go_with_composition_leave_the_slopes_alone(n_patients, n_images, n_cells, level):
    cells = planted_cells(0, n_patients, n_images, n_cells, level=level, image_sd=0.5, by_composition=-1.2)
    assert fit(cells, pooled=True)[2][1] < 0
    np.testing.assert_allclose(fit(cells)[2][1:], SLOPES, atol=0.08)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("n_adjusters", [0, 2])
def test_the_mean_rate_is_the_mean_label_in_fits_and_refits(n_adjusters, pooled):
    cells = planted_cells(0, 20, 2, 200, level=-3, patient_sd=1.2, by_composition=0.5, n_adjusters=n_adjusters)
    regression, fitted, _ = fit(cells, pooled=pooled)
    repeats = np.random.default_rng(0).integers(0, 4, 20)
    refitted = reestimate(regression.reweighted(repeats, per_cell=False), fitted)
    for own, weights in ((fitted, np.ones(len(cells.labels))), (refitted, repeats[cells.patient])):
        intercept, *slopes = coefficients(regression, own)
        rates = expit(intercept + cells.inputs @ slopes)
        assert own.mean == pytest.approx(np.average(cells.labels, weights=weights))
        assert np.average(rates, weights=weights) == pytest.approx(own.mean, rel=2e-3)
        assert own.cap == pytest.approx(rates[weights > 0].max())
