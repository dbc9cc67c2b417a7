"""The rule by which a rate shows an effect."""

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from tissuedyn._core.model.verdict import NO_EFFECT, NO_GAIN, TOO_FEW, RateTest, Slopes, hochberg, judge

CLEAR = RateTest(n_events=500, n_terms=5, pvalue=0.03, heldout_gain=0.01, heldout_error=0.002)


def verdicts(*tests):
    return list(judge({("division", i): test for i, test in enumerate(tests)}).values())


@pytest.mark.parametrize("n_tests", [1, 2, 7, 40])
def test_the_correction_is_that_of_statsmodels(n_tests):
    pvalues = np.random.default_rng(0).beta(0.3, 1, n_tests).round(2)  # with ties
    np.testing.assert_allclose(hochberg(pvalues), multipletests(pvalues, method="simes-hochberg")[1])


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({}, ""),
        ({"n_events": 50}, ""),
        ({"n_events": 49}, TOO_FEW),
        ({"n_events": 49, "n_terms": 1}, TOO_FEW),
        ({"n_terms": 51}, TOO_FEW),
        ({"n_events": 49, "pvalue": 0.5, "heldout_gain": -1}, TOO_FEW),
        ({"pvalue": 0.05}, NO_EFFECT),
        ({"pvalue": np.nan}, NO_EFFECT),
        ({"pvalue": 0.5, "heldout_gain": -1}, NO_EFFECT),
        ({"heldout_gain": 0.002}, NO_GAIN),
        ({"heldout_gain": np.nan, "heldout_error": np.nan}, ""),
    ],
)
def test_the_first_check_that_fails_is_the_doubt(change, doubt):
    assert verdicts(CLEAR._replace(**change))[0].doubt == doubt


def test_a_marginal_effect_is_lost_among_rates_without_one():
    assert verdicts(CLEAR, CLEAR._replace(pvalue=0.5)) == [(0.06, NO_EFFECT), (0.5, NO_EFFECT)]
    assert verdicts(CLEAR, CLEAR) == [(0.03, "")] * 2


def test_rates_that_could_show_nothing_cost_the_others_nothing():
    first, *others = verdicts(CLEAR, CLEAR._replace(n_events=10, pvalue=0.5), CLEAR._replace(pvalue=np.nan))
    assert first == (0.03, "")
    assert np.isnan([verdict.pvalue_adjusted for verdict in others]).all()


@pytest.mark.parametrize(
    ("slopes", "disagree"),
    [((1, 0.2, 0.1), True), ((0.2, 1, 0.1), True), ((1, 0.2, 0.5), False), ((1, 0.7, 0.01), False), ((), False)],
)
def test_slopes_disagree_if_one_is_clearly_and_by_half_below_the_other(slopes, disagree):
    assert Slopes(*slopes).disagree == disagree
