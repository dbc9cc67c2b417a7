"""Estimate one rate, whatever the data are like, and say what happened."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.penalty import MIN_FOLDS, TOLERANCE, choose_penalty, heldout_fits, heldout_gain
from tissuedyn._core.fit.regression import Regression, Solution
from tissuedyn._core.fit.significance import cell_pvalue, patient_pvalue

MIN_EVENTS = 5
"""Events below which a rate is taken to be constant."""

_EVENTS_PER_TERM = 5  # below which the status warns
_FALLBACK_PENALTY = 10.0  # where none can be chosen on held-out patients, or where a fit without one diverges
_AFTER_SEPARATION = 10  # the factor by which a penalty rises if the fit diverges with it
_EXACT = 1e-4  # logits in the last step, which leaves an error of about their square
_GOOD_FOR_A_TEST = 1e-3  # the same, for the unpenalised fit that only the test over cells needs
_DIVERGED = 100.0  # logits per standard deviation


class Estimate(NamedTuple):
    """A fitted rate."""

    beta: np.ndarray
    penalty: float  # infinite for a constant rate
    mean: float  # the share of labelled cells
    cap: float  # the largest fitted chance
    converged: bool = True


class Assessment(NamedTuple):
    """What a fit's summary says about one rate."""

    n_cells: int
    n_events: int
    heldout_gain: float = np.nan
    heldout_error: float = np.nan
    pvalue: float = np.nan
    pvalue_cells: float = np.nan
    status: str = "ok"


def estimate(regression: Regression, penalty: float | None, signs: np.ndarray) -> tuple[Estimate, Assessment]:
    """Fit and test a rate; a `penalty` of None is chosen on held-out patients."""
    n_cells = len(regression.labels)
    n_events = int(regression.labels.sum())
    n_rarer = min(n_events, n_cells - n_events)
    if n_rarer < MIN_EVENTS or penalty == np.inf:
        status = f"{_why_constant(n_cells, n_events)}: constant rate"
        return _constant(regression, n_events, n_cells), Assessment(n_cells, n_events, status=status)

    notes = []
    choice = None
    if penalty is None and regression.groups.n_folds >= MIN_FOLDS:
        choice = choose_penalty(regression)
        penalty = choice.penalty
    elif penalty is None:
        penalty = _FALLBACK_PENALTY
        notes.append("too few patients to choose the penalty")
    solution = regression.solve(penalty, choice.at_chosen if choice else regression.at_constant, _EXACT)
    if _diverged(solution):
        notes.append("separation: penalised")
        penalty = max(_AFTER_SEPARATION * penalty, _FALLBACK_PENALTY)
        solution = regression.solve(penalty, regression.at_constant, _EXACT)
    if regression.redundant.any():
        notes.append("collinear terms")
    if n_rarer < _EVENTS_PER_TERM * (regression.basis.n_terms - 1):
        notes.append(f"too few events for {regression.basis.n_terms} terms")

    gain = error = np.nan
    if choice:
        gain, error = heldout_gain(regression, choice.heldout_betas)
    elif regression.groups.n_folds > 1:
        gain, error = heldout_gain(regression, heldout_fits(regression, penalty, solution.expansion))
    unpenalised = regression.solve(0, choice.at_weakest if choice else solution.expansion, _GOOD_FOR_A_TEST)
    assessment = Assessment(
        n_cells,
        n_events,
        heldout_gain=gain,
        heldout_error=error,
        pvalue=patient_pvalue(regression, signs),
        pvalue_cells=cell_pvalue(regression, unpenalised.expansion.loss.sum()),
        status="; ".join(notes) or "ok",
    )
    cap = _sigmoid(regression.logits(solution.beta).max())
    return Estimate(solution.beta, penalty, n_events / n_cells, cap), assessment


def reestimate(regression: Regression, previous: Estimate, weights: np.ndarray) -> Estimate:
    """Refit with each cell counted a whole number of times, from the previous fit and with its penalty."""
    n_cells = weights.sum()
    n_events = weights[regression.labels].sum()
    if previous.penalty == np.inf:
        return _constant(regression, n_events, n_cells)
    if 0 < n_events < n_cells:
        start = regression.expand(previous.beta, weights)
        solution = regression.solve(previous.penalty, start, TOLERANCE, weights=weights)
        if not _diverged(solution):
            cap = _sigmoid(regression.logits(solution.beta).max(where=weights > 0, initial=-np.inf))
            return Estimate(solution.beta, previous.penalty, n_events / n_cells, cap)
    return _constant(regression, n_events, n_cells)._replace(converged=False)


def _why_constant(n_cells: int, n_events: int) -> str:
    if not n_cells:
        return "no cells"
    return "too few events" if n_events else "no events"


def _constant(regression: Regression, n_events: float, n_cells: float) -> Estimate:
    mean = n_events / max(n_cells, 1)
    return Estimate(regression.constant(n_events, n_cells), penalty=np.inf, mean=mean, cap=mean)


def _sigmoid(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))


def _diverged(solution: Solution) -> bool:
    return not solution.converged or np.abs(solution.beta).max() > _DIVERGED
