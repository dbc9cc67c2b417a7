"""Choose the ridge penalty, and score a fit, on held-out patients."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression

TOLERANCE = 0.05
"""Logits by which the last Newton step of a refit may move; its error is about half the square of this."""

WEAKEST_PENALTY = 0.3
_STRONGEST = 100.0  # times the information in the data: the rate is then nearly constant
_STANDARD_ERRORS = 0.5
_HOPELESS = 4.0  # standard errors behind the best


class Choice(NamedTuple):
    """The penalty, with coefficients for each fold that the fold had no say in."""

    penalty: float
    heldout_betas: np.ndarray
    start: Expansion
    weakest: Expansion


def heldout_fits(regression: Regression, penalty: float, start: Expansion) -> np.ndarray:
    """Refit without each fold in turn."""
    return np.array([_without_fold(regression, penalty, start, fold) for fold in range(len(start.loss))])


def _without_fold(regression: Regression, penalty: float, start: Expansion, fold: int) -> np.ndarray:
    return regression.solve(penalty, start, TOLERANCE, without_fold=fold)[0]


def _error_of_sum(by_fold: np.ndarray) -> np.ndarray:
    """Compute the standard error of a sum over folds, which lie along the last axis."""
    return by_fold.std(axis=-1, ddof=1) * np.sqrt(by_fold.shape[-1])


def heldout_gain(regression: Regression, betas: np.ndarray) -> tuple[float, float]:
    """Compute the share of a constant rate's held-out log-loss that the held-out fits remove, and its error."""
    cells = np.diff(regression.fold_starts)
    events = np.add.reduceat(regression.labels, regression.fold_starts[:-1], dtype=float)
    others = np.clip(events.sum() - events, 0.5, cells.sum() - cells - 0.5) / (cells.sum() - cells)
    constant = -(events * np.log(others) + (cells - events) * np.log1p(-others))
    gains = (constant - regression.losses(betas)) / constant.sum()
    return float(gains.sum()), float(_error_of_sum(gains))


def _strongest_near_best(losses: np.ndarray) -> int:
    """Pick, from penalties by folds, the first penalty that is not clearly worse than the best."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return int(np.argmax(excess.sum(axis=1) <= _STANDARD_ERRORS * _error_of_sum(excess)))


def _nested_losses(regression: Regression, penalty: float, at: Expansion) -> tuple[np.ndarray, np.ndarray]:
    """Score each fold `j` on a fit without it and without a second fold `k`; the diagonal leaves out `j` alone.

    Every such fit is one Newton step from the full one. Losses come from the quadratic expansion, and are
    corrected on the cells where a patient matters enough to make that step long.
    """
    n_folds = len(at.loss)
    matrix, folds = regression.penalty_matrix(penalty), np.arange(n_folds)
    hessian = at.hessian.sum(axis=0) - at.hessian
    gradient = at.gradient.sum(axis=0) + matrix @ at.beta - at.gradient
    steps = np.linalg.solve(hessian * (1 - 1 / (n_folds - 1)) + matrix, at.gradient.T - gradient[..., None])
    steps[folds, :, folds] = -np.linalg.solve(hessian + matrix, gradient[..., None])[..., 0]
    change = (steps * (at.gradient[..., None] + at.hessian @ steps / 2)).sum(axis=1)
    betas = at.beta + steps[folds, :, folds]
    if max(regression.distance(beta - at.beta) for beta in betas) < TOLERANCE:
        return at.loss[:, None] + change, betas
    return regression.losses(betas)[:, None] + change - change.diagonal()[:, None], betas


def choose_penalty(regression: Regression) -> Choice:
    """Walk from the strongest penalty to the weakest, each fit starting at the last; needs three folds."""
    information = regression.null.hessian[:, 0, 0].sum()
    n_candidates = int(2 * np.log10(_STRONGEST * information / WEAKEST_PENALTY)) + 1
    penalties = _STRONGEST * information * 10 ** (-np.arange(n_candidates) / 2)
    at, path, losses, betas = regression.null, [], [], []
    for penalty in penalties:
        beta, at, _ = regression.solve(penalty, at, TOLERANCE)
        nested, heldout = _nested_losses(regression, penalty, at)
        path.append(beta)
        losses.append(nested)
        betas.append(heldout)
        if penalty < information and regression.distance(beta - path[-2]) < TOLERANCE / 20:
            break  # the penalty no longer matters
        excess = nested.diagonal() - min(losses, key=np.trace).diagonal()
        if excess.sum() > _HOPELESS * _error_of_sum(excess):
            break  # weaker penalties overfit still more
    table = np.array(losses)
    starts: dict[int, Expansion] = {}

    def start(candidate: int) -> Expansion:
        if candidate not in starts:
            starts[candidate] = regression.expand(path[candidate])
        return starts[candidate]

    heldout = np.empty_like(betas[0])
    for fold in range(len(heldout)):
        own = _strongest_near_best(np.delete(table[:, :, fold], fold, axis=1))
        heldout[fold] = betas[own][fold]
        if regression.distance(heldout[fold] - path[own]) > TOLERANCE:
            heldout[fold] = _without_fold(regression, penalties[own], start(own), fold)
    chosen = _strongest_near_best(table.diagonal(axis1=1, axis2=2))
    return Choice(float(penalties[chosen]), heldout, start(chosen), at)
