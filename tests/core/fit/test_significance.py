"""The tests across patients, against enumeration and Student's t."""

import itertools

import numpy as np
import pytest
from planted_rates import Cells, means_by, planted_cells
from scipy.special import softmax
from scipy.stats import ttest_1samp

from tissuedyn._core.fit.intercepts import FREE
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.scoring import without_terms
from tissuedyn._core.fit.significance import few_patients_pvalue, patient_pvalue, sign_flip_pvalue

N_PATIENTS = 14
ALL_SIGNS = np.array(list(itertools.product((1, -1), repeat=N_PATIENTS)))


def enumerated(scores):
    lengths = np.square(ALL_SIGNS @ scores).sum(axis=1)
    return np.mean(lengths >= lengths[0] * (1 - 1e-12))


def scores_by_patient(cells):
    """Sum, for each patient, the products of the inputs and the labels about their images' means."""
    residuals = cells.labels - means_by(cells.image, cells.labels)
    return np.column_stack([np.bincount(cells.patient, residuals * column) for column in cells.inputs.T])


def pvalue_of(cells):
    within = Regression(cells.design(), FREE)
    return patient_pvalue(within, without_terms(within))


@pytest.mark.parametrize("n_terms", [1, 5, 30])
def test_sign_flips_follow_the_enumeration_of_all(n_terms):
    rng = np.random.default_rng(0)
    effects = np.linspace(0, 0.8, 60) / n_terms**0.25
    samples = [
        rng.normal(effect, 1, (N_PATIENTS, n_terms)) * rng.lognormal(0, 0.3, (N_PATIENTS, 1)) for effect in effects
    ]
    found, exact = (np.array([test(scores) for scores in samples]) for test in (sign_flip_pvalue, enumerated))
    np.testing.assert_allclose(np.minimum(found, 0.6), np.minimum(exact, 0.6), atol=0.1)
    decisive = (exact > 0.01) & (exact < 0.2)
    assert decisive.sum() >= 10
    np.testing.assert_allclose(found[decisive], exact[decisive], rtol=0.35)
    assert (found[exact <= 0.01] < 0.02).all()


@pytest.mark.parametrize("n_patients", [1, 2, 3, 5, 8])
def test_no_p_value_is_below_the_chance_that_all_signs_agree(n_patients):
    alike = np.vstack((np.ones((n_patients, 3)), np.zeros((20, 3))))
    assert sign_flip_pvalue(alike) >= 2 / 2**n_patients


def test_one_loud_patient_or_none_make_no_effect():
    scores = np.random.default_rng(0).normal(size=(N_PATIENTS, 3))
    scores[0] = 1_000
    assert sign_flip_pvalue(scores) == pytest.approx(enumerated(scores), abs=0.1)
    assert sign_flip_pvalue(np.zeros((N_PATIENTS, 3))) == 1


def test_the_patients_order_and_the_scores_unit_do_not_count():
    scores = np.random.default_rng(0).normal(0.3, 1, (N_PATIENTS, 4))
    assert sign_flip_pvalue(-50 * scores[::-1]) == pytest.approx(sign_flip_pvalue(scores))


@pytest.mark.parametrize("slope", [0, 0.05, 0.1])
def test_a_patients_score_is_the_covariance_within_their_images(slope):
    cells = planted_cells(0, N_PATIENTS, 2, 100, slopes=[slope], image_sd=0.5, by_composition=1)
    assert pvalue_of(cells) == pytest.approx(sign_flip_pvalue(scores_by_patient(cells)), rel=0.01)


def patients_alike_in_size(slopes, seed=0):
    """Give each patient the same inputs and as many events, so that their scores alone differ."""
    rng, inputs = np.random.default_rng(seed), np.linspace(-2, 2, 600)
    labels = np.zeros((len(slopes), len(inputs)), bool)
    for own, slope in zip(labels, slopes, strict=True):
        own[rng.choice(len(inputs), 80, replace=False, p=softmax(slope * inputs))] = True
    patient = np.repeat(np.arange(len(slopes)), len(inputs))
    return Cells(np.tile(inputs, len(slopes))[:, None], np.empty((labels.size, 0)), labels.ravel(), patient, patient)


@pytest.mark.parametrize("slope", [0, 0.15, 0.6])
@pytest.mark.parametrize("n_patients", [3, 4, 7])
def test_with_one_term_few_patients_get_students_t(n_patients, slope):
    cells = patients_alike_in_size([slope] * n_patients)
    expected = ttest_1samp(scores_by_patient(cells)[:, 0], 0).pvalue
    assert few_patients_pvalue(cells.design()) == pytest.approx(expected, rel=1e-3)


def test_one_patient_with_events_is_no_sample():
    cells = patients_alike_in_size([1, 1, 1])
    cells.labels[cells.patient > 0] = False
    assert few_patients_pvalue(cells.design()) == 1
