"""Choose the ridge penalty, and score a fit, on held-out patients."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression

TOLERANCE = 0.05
"""Logits by which the last Newton step of a refit may move; its error is about half the square of this."""

MIN_FOLDS = 3
"""Folds needed to choose a penalty: one is scored, and the choice for it takes a spread over the others."""

_WEAKEST = 0.3
_STRONGEST = 100.0  # times the information in the data: the rate is then nearly constant
_PER_DECADE = 2  # candidates
_NEAR_BEST = 0.5  # standard errors behind the best within which a stronger penalty is preferred
_HOPELESS = 4.0  # standard errors behind the best at which the search stops
_UNMOVED = TOLERANCE / 20  # logits between two candidates' fits below which the penalty no longer matters


class Choice(NamedTuple):
    """The chosen penalty, with what the search can hand on."""

    penalty: float
    heldout_betas: np.ndarray  # for each fold, from a fit and a penalty that the fold had no say in
    at_chosen: Expansion
    at_weakest: Expansion


class _Candidate(NamedTuple):
    """One penalty that was tried."""

    penalty: float
    beta: np.ndarray
    losses: np.ndarray  # as from `_nested_losses`
    heldout_betas: np.ndarray


def choose_penalty(regression: Regression) -> Choice:
    """Take the strongest penalty that predicts held-out patients about as well as the best."""
    candidates, at_weakest = _walk_down(regression)
    losses = np.array([candidate.losses for candidate in candidates])  # candidates by scored fold by other fold

    @cache
    def expansion_at(position: int) -> Expansion:
        return regression.expand(candidates[position].beta)

    heldout_betas = np.empty_like(candidates[0].heldout_betas)
    for fold in range(len(heldout_betas)):
        losses_without_fold = np.delete(losses[:, :, fold], fold, axis=1)
        position = _strongest_near_best(losses_without_fold)
        candidate = candidates[position]
        heldout_betas[fold] = candidate.heldout_betas[fold]
        if regression.distance(heldout_betas[fold] - candidate.beta) > TOLERANCE:  # one Newton step was not enough
            heldout_betas[fold] = _without_fold(regression, candidate.penalty, expansion_at(position), fold)
    chosen = _strongest_near_best(losses.diagonal(axis1=1, axis2=2))
    return Choice(float(candidates[chosen].penalty), heldout_betas, expansion_at(chosen), at_weakest)


def heldout_fits(regression: Regression, penalty: float, start: Expansion) -> np.ndarray:
    """Refit without each fold in turn."""
    return np.array([_without_fold(regression, penalty, start, fold) for fold in range(regression.groups.n_folds)])


def heldout_gain(regression: Regression, betas: np.ndarray) -> tuple[float, float]:
    """Compute the share of a constant rate's held-out log-loss that the held-out fits remove, and its error."""
    fold_starts = regression.groups.fold_starts
    cells = np.diff(fold_starts)
    events = np.add.reduceat(regression.labels, fold_starts[:-1], dtype=float)
    other_cells = cells.sum() - cells
    other_rate = np.clip(events.sum() - events, 0.5, other_cells - 0.5) / other_cells  # half an event keeps it finite
    constant_loss = -(events * np.log(other_rate) + (cells - events) * np.log1p(-other_rate))
    gains = (constant_loss - regression.losses(betas)) / constant_loss.sum()
    return float(gains.sum()), float(_error_of_sum(gains))


def _walk_down(regression: Regression) -> tuple[list[_Candidate], Expansion]:
    """Try ever weaker penalties, each fit starting at the last, until weaker ones cannot win."""
    information = regression.information
    n_candidates = int(_PER_DECADE * np.log10(_STRONGEST * information / _WEAKEST)) + 1
    expansion = regression.at_constant
    candidates: list[_Candidate] = []
    for penalty in _STRONGEST * information * 10 ** (-np.arange(n_candidates) / _PER_DECADE):
        beta, expansion, _ = regression.solve(penalty, expansion, TOLERANCE)
        losses, heldout_betas = _nested_losses(regression, penalty, expansion)
        candidates.append(_Candidate(penalty, beta, losses, heldout_betas))
        if penalty < information and regression.distance(beta - candidates[-2].beta) < _UNMOVED:
            break
        best = min(candidates, key=lambda candidate: candidate.losses.trace())
        excess = losses.diagonal() - best.losses.diagonal()
        if excess.sum() > _HOPELESS * _error_of_sum(excess):
            break
    return candidates, expansion


def _nested_losses(regression: Regression, penalty: float, at: Expansion) -> tuple[np.ndarray, np.ndarray]:
    """Score each fold `j` on a fit without it and without a second fold `k`; the diagonal leaves out `j` alone.

    Every such fit is one Newton step from the full one. Losses come from the quadratic expansion, and are
    corrected on the cells where a patient matters enough to make that step long. Returns the losses, `j` by `k`,
    and the coefficients without each `j`.
    """
    n_folds = len(at.loss)
    folds = np.arange(n_folds)
    matrix = regression.penalty_matrix(penalty)
    hessian_without = at.hessian.sum(axis=0) - at.hessian
    gradient_without = at.gradient.sum(axis=0) + matrix @ at.beta - at.gradient

    # Fold k is taken to hold an average share of the curvature, so that one solve serves all k.
    hessian_without_two = hessian_without * (1 - 1 / (n_folds - 1))
    steps = np.linalg.solve(hessian_without_two + matrix, at.gradient.T - gradient_without[..., None])
    steps[folds, :, folds] = -np.linalg.solve(hessian_without + matrix, gradient_without[..., None])[..., 0]
    change = (steps * (at.gradient[..., None] + at.hessian @ steps / 2)).sum(axis=1)

    betas = at.beta + steps[folds, :, folds]
    if max(regression.distance(beta - at.beta) for beta in betas) < TOLERANCE:
        return at.loss[:, None] + change, betas
    return regression.losses(betas)[:, None] + change - change.diagonal()[:, None], betas


def _strongest_near_best(losses: np.ndarray) -> int:
    """Pick, from penalties by folds, the first penalty that is not clearly worse than the best."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return int(np.argmax(excess.sum(axis=1) <= _NEAR_BEST * _error_of_sum(excess)))


def _without_fold(regression: Regression, penalty: float, start: Expansion, fold: int) -> np.ndarray:
    return regression.solve(penalty, start, TOLERANCE, without_fold=fold).beta


def _error_of_sum(by_fold: np.ndarray) -> np.ndarray:
    """Compute the standard error of a sum over folds, which lie along the last axis."""
    return by_fold.std(axis=-1, ddof=1) * np.sqrt(by_fold.shape[-1])
