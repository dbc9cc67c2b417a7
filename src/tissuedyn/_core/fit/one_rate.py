"""Estimate one rate, whatever the data are like, and say what happened."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.penalty import TOLERANCE, choose_penalty, heldout_fits, heldout_gain
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.significance import cell_pvalue, patient_pvalue

MIN_EVENTS = 5
"""Events below which a rate is taken to be constant."""

EVENTS_PER_TERM = 5
FALLBACK_PENALTY = 10.0
"""The penalty where none can be chosen on held-out patients, or where a fit without one diverges."""

_EXACT = 1e-4  # logits in the last step, which leaves an error of about their square
_HUGE = 100.0  # logits per standard deviation


class Estimate(NamedTuple):
    """A fitted rate; `penalty` is infinite for a constant one."""

    beta: np.ndarray
    penalty: float
    mean: float
    cap: float
    converged: bool = True


class Assessment(NamedTuple):
    """What a fit's summary says about one rate."""

    n_cells: int
    n_events: int
    heldout_gain: float
    heldout_error: float
    pvalue: float
    pvalue_cells: float
    status: str


def _constant(regression: Regression, n_events: float, n_cells: float, *, converged: bool = True) -> Estimate:
    mean = n_events / max(n_cells, 1)
    return Estimate(regression.constant(n_events, n_cells), np.inf, mean, mean, converged)


def _sigmoid(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))


def _diverged(beta: np.ndarray, converged: bool) -> bool:
    return not converged or np.abs(beta).max() > _HUGE


def estimate(regression: Regression, penalty: float | None, signs: np.ndarray) -> tuple[Estimate, Assessment]:
    """Fit and test a rate; a `penalty` of None is chosen on held-out patients."""
    n_cells, n_events = len(regression.labels), int(regression.labels.sum())
    rarer = min(n_events, n_cells - n_events)
    if rarer < MIN_EVENTS or penalty == np.inf:
        reason = "no cells" if not n_cells else "no events" if not n_events else "too few events"
        return _constant(regression, n_events, n_cells), Assessment(
            n_cells, n_events, np.nan, np.nan, np.nan, np.nan, f"{reason}: constant rate"
        )
    notes, heldout = [], None
    start = weakest = regression.null
    n_folds = len(start.loss)
    if penalty is None and n_folds >= 3:
        penalty, heldout, start, weakest = choose_penalty(regression)
    elif penalty is None:
        penalty = FALLBACK_PENALTY
        notes.append("too few patients to choose the penalty")
    beta, at, converged = regression.solve(penalty, start, _EXACT)
    if _diverged(beta, converged):
        notes.append("separation: penalised")
        penalty = max(10 * penalty, FALLBACK_PENALTY)
        beta, at, _ = regression.solve(penalty, regression.null, _EXACT)
    if regression.redundant.any():
        notes.append("collinear terms")
    if rarer < EVENTS_PER_TERM * (len(beta) - 1):
        notes.append(f"too few events for {len(beta)} terms")
    if heldout is None and n_folds > 1:
        heldout = heldout_fits(regression, penalty, at)
    _, unpenalised, _ = regression.solve(0, at if weakest is regression.null else weakest, 1e-3)
    return Estimate(beta, penalty, n_events / n_cells, _sigmoid(regression.logits(beta).max())), Assessment(
        n_cells,
        n_events,
        *((np.nan, np.nan) if heldout is None else heldout_gain(regression, heldout)),
        patient_pvalue(regression, signs),
        cell_pvalue(regression, unpenalised.loss.sum()),
        "; ".join(notes) or "ok",
    )


def reestimate(regression: Regression, previous: Estimate, weights: np.ndarray) -> Estimate:
    """Refit with each cell counted a whole number of times, from the previous fit and with its penalty."""
    n_cells, n_events = weights.sum(), weights[regression.labels].sum()
    if previous.penalty == np.inf:
        return _constant(regression, n_events, n_cells)
    if min(n_events, n_cells - n_events) >= 1:
        start = regression.expand(previous.beta, weights)
        beta, _, converged = regression.solve(previous.penalty, start, TOLERANCE, weights=weights)
        if not _diverged(beta, converged):
            cap = _sigmoid(regression.logits(beta).max(where=weights > 0, initial=-np.inf))
            return Estimate(beta, previous.penalty, n_events / n_cells, cap)
    return _constant(regression, n_events, n_cells, converged=False)
