"""Estimate one rate, whatever the data are like, and say what happened."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit import jackknife, scoring
from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import FREE, POOLED, Intercepts
from tissuedyn._core.fit.penalty import MIN_FOLDS, choose_penalty, heldout_fits
from tissuedyn._core.fit.regression import Expansion, Regression, Solution
from tissuedyn._core.fit.significance import cell_pvalue, patient_pvalue
from tissuedyn._core.fit.variances import with_intercepts
from tissuedyn._core.model.resamples import Deviations
from tissuedyn._core.model.verdict import RateTest

MIN_EVENTS = 5
"""Events below which a rate is taken to be constant."""

_FALLBACK_PENALTY = 10.0  # where none can be chosen on held-out patients, or where a fit without one diverges
_AFTER_SEPARATION = 10  # the factor by which a penalty rises if the fit diverges with it
_EXACT = 1e-4  # logits in the last step, which leaves an error of about their square
_REFIT = 1e-3  # the same, for a refit; a long forecast magnifies its error a thousandfold
_GOOD_FOR_A_TEST = 0.01  # the same, for the unpenalised fit that only the test over cells needs
_DIVERGED = 100.0  # logits per standard deviation


class Estimate(NamedTuple):
    """A fitted rate."""

    beta: np.ndarray
    penalty: float  # infinite for a constant rate
    mean: float  # the share of labelled cells
    cap: float  # the largest fitted chance
    converged: bool = True
    shift: float = 0.0  # of the intercept, which makes the rate an average patient's


class Assessment(NamedTuple):
    """How well one rate is known."""

    test: RateTest
    pvalue_cells: float = np.nan
    notes: tuple[str, ...] = ()  # on how the regression went
    deviations: Deviations | None = None


def estimate(
    design: Design, penalty: float | None, intercepts: Intercepts | None, *, pooled: bool
) -> tuple[Regression, Estimate, Assessment]:
    """Fit and test a rate. A `penalty` of None is chosen on held-out patients, and `intercepts` of None are estimated.

    A `pooled` fit has one intercept, and is scored against one rate for all images.
    """
    n_cells = len(design.labels)
    test = untested(design)
    if test.n_events < MIN_EVENTS or penalty == np.inf:
        assessment = Assessment(test, notes=(f"{_why_constant(n_cells, design.n_events)}: constant rate",))
        return Regression(design), _constant(Regression(design), design.n_events, n_cells), assessment

    regression = plain = Regression(design)
    unpenalised = plain.solve(0, plain.at_constant, _GOOD_FOR_A_TEST)
    start = plain.at_constant if _diverged(unpenalised) else unpenalised.expansion
    if intercepts is None and not pooled:
        regression, start = with_intercepts(design, start)
    elif intercepts is not None and intercepts != POOLED:
        regression = Regression(design, intercepts)
        start = regression.expand(regression.padded(start.beta))
    solution, penalty, heldout_betas, notes = _solve(regression, penalty, start)
    if plain.redundant[np.ix_(design.term_columns, design.term_columns)].round(6).any():
        notes.append("collinear terms")

    within = Regression(design, FREE)
    null = scoring.without_terms(within)
    test = test._replace(pvalue=patient_pvalue(within, null))
    deviations = None
    if heldout_betas is not None:
        if pooled:
            gain, error = scoring.pooled_gain(plain, heldout_betas)
        else:
            gain, error = scoring.gain_within_images(within, null, heldout_betas)
        test = test._replace(heldout_gain=gain, heldout_error=error, slopes=scoring.slopes(design, null, heldout_betas))
        deviations = jackknife.deviations(regression, penalty, solution.expansion)
    assessment = Assessment(test, cell_pvalue(plain, unpenalised), tuple(notes), deviations)
    return regression, _for_average_patient(regression, solution.beta, penalty), assessment


def untested(design: Design) -> RateTest:
    """Start a rate's test with its numbers of events and of terms."""
    return RateTest(min(design.n_events, len(design.labels) - design.n_events), len(design.terms) - 1)


def _solve(
    regression: Regression, penalty: float | None, start: Expansion
) -> tuple[Solution, float, np.ndarray | None, list[str]]:
    """Give the solution, its penalty, the coefficients without each fold if there are several, and any notes."""
    n_folds = regression.design.groups.n_runs
    notes = []
    heldout_betas = None
    if penalty is None and n_folds >= MIN_FOLDS:
        penalty, heldout_betas, start = choose_penalty(regression, start)
    elif penalty is None:
        penalty = _FALLBACK_PENALTY
        notes.append("too few patients to choose the penalty")
    solution = regression.solve(penalty, start, _EXACT)
    if _diverged(solution):
        notes.append("separation: penalised")
        penalty = max(_AFTER_SEPARATION * penalty, _FALLBACK_PENALTY)
        solution = regression.solve(penalty, regression.at_constant, _EXACT)
    if heldout_betas is None and n_folds > 1:
        heldout_betas = heldout_fits(regression, penalty, solution.expansion)
    return solution, penalty, heldout_betas, notes


def reestimate(regression: Regression, previous: Estimate) -> Estimate:
    """Refit under a regression's weights, from the previous fit and with its penalty."""
    n_events, n_cells = regression.n_events_and_cells
    if previous.penalty == np.inf:
        return _constant(regression, n_events, n_cells)
    if 0 < n_events < n_cells:
        solution = regression.solve(previous.penalty, regression.expand(previous.beta), _REFIT)
        if not _diverged(solution):
            return _for_average_patient(regression, solution.beta, previous.penalty)
    return _constant(regression, n_events, n_cells)._replace(converged=False)


def _for_average_patient(regression: Regression, beta: np.ndarray, penalty: float) -> Estimate:
    """Leave out all but the terms, and shift the rate so that its mean over the cells is their mean label.

    At the mean of the log-odds, where patients differ, the rate would be far lower, and every type would decline.
    """
    design = regression.design
    weights = np.ones(len(design.labels)) if regression.weights is None else regression.weights
    logits, odds = design.logits_and_odds(design.terms_alone(beta), weights)
    is_there_already = regression.intercepts == POOLED and not len(design.adjusters)
    shift = 0.0 if is_there_already else design.shift_to_mean(odds, weights)
    largest = logits.max() if regression.weights is None else logits.max(where=weights > 0, initial=-np.inf)
    n_events, n_cells = regression.n_events_and_cells
    return Estimate(beta, penalty, n_events / n_cells, float(1 / (1 + np.exp(-largest - shift))), shift=shift)


def _why_constant(n_cells: int, n_events: int) -> str:
    if not n_cells:
        return "no cells"
    return "too few events" if n_events else "no events"


def _constant(regression: Regression, n_events: float, n_cells: float) -> Estimate:
    mean = n_events / max(n_cells, 1)
    return Estimate(regression.padded(regression.design.constant(n_events, n_cells)), np.inf, mean, cap=mean)


def _diverged(solution: Solution) -> bool:
    return not solution.converged or np.abs(solution.beta).max() > _DIVERGED
