"""Choose the ridge penalty on held-out patients."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression

TOLERANCE = 0.05
"""Logits by which the last Newton step may move in a fit that is only scored. It errs by half the square of this."""

MIN_FOLDS = 3
"""Folds needed to choose a penalty: one is scored, and the choice for it takes a spread over the others."""

WEAKEST = 0.3
"""The first penalty that is tried."""

_STRONGEST = 100.0  # times the information in the data: the rate is then nearly constant
_PER_DECADE = 2  # candidates
_NEAR_BEST = 0.5  # standard errors behind the best within which a stronger penalty is preferred
_HOPELESS = 2.0  # standard errors behind the best at which the search stops
_UNMOVED = TOLERANCE / 20  # logits between two candidates' fits below which the penalty does not matter yet


class Choice(NamedTuple):
    """The chosen penalty, with what the search can hand on."""

    penalty: float
    heldout_betas: np.ndarray  # for each fold, from a fit and a penalty that the fold had no say in
    near_chosen: Expansion


class _Candidate(NamedTuple):
    """One penalty that was tried."""

    penalty: float
    beta: np.ndarray
    expansion: Expansion
    losses: np.ndarray  # as from `_nested_losses`
    heldout_betas: np.ndarray


def choose_penalty(regression: Regression, start: Expansion) -> Choice:
    """Take the strongest penalty that predicts held-out patients about as well as the best."""
    candidates = _walk_up(regression, start)[::-1]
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
    chosen = candidates[_strongest_near_best(losses.diagonal(axis1=1, axis2=2))]
    return Choice(float(chosen.penalty), heldout_betas, chosen.expansion)


def heldout_fits(regression: Regression, penalty: float, start: Expansion) -> np.ndarray:
    """Refit without each fold in turn."""
    return np.array([_without_fold(regression, penalty, start, fold) for fold in range(len(start.loss))])


def error_of_sum(by_fold: np.ndarray) -> np.ndarray:
    """Compute the standard error of a sum over folds, which lie along the last axis."""
    return by_fold.std(axis=-1, ddof=1) * np.sqrt(by_fold.shape[-1])


def _walk_up(regression: Regression, expansion: Expansion) -> list[_Candidate]:
    """Try ever stronger penalties, each fit starting at the last, until stronger ones cannot win."""
    candidates: list[_Candidate] = []
    for penalty in _penalties(regression, expansion):
        beta, expansion, _ = regression.solve(penalty, expansion, TOLERANCE)
        losses, heldout_betas = _nested_losses(regression, penalty, expansion)
        candidates.append(_Candidate(penalty, beta, expansion, losses, heldout_betas))
        best = min(candidates, key=lambda candidate: candidate.losses.trace())
        excess = losses.diagonal() - best.losses.diagonal()
        if excess.sum() > _HOPELESS * error_of_sum(excess):
            break
    return candidates


def _penalties(regression: Regression, near_weakest: Expansion) -> np.ndarray:
    """List the penalties to try, rising. Of those too weak to move the fit, the strongest stands for all."""
    information = regression.design.information
    n_candidates = int(_PER_DECADE * np.log10(_STRONGEST * information / WEAKEST)) + 1
    penalties = _STRONGEST * information * 10 ** (-np.arange(n_candidates)[::-1] / _PER_DECADE)
    weakest = regression.solve(penalties[0], near_weakest, np.inf).beta
    for first, stronger in enumerate(penalties[1:]):
        moved = regression.distance(regression.solve(stronger, near_weakest, np.inf).beta - weakest)
        if moved > _UNMOVED or stronger > information:
            return penalties[first:]
    return penalties


def _nested_losses(regression: Regression, penalty: float, at: Expansion) -> tuple[np.ndarray, np.ndarray]:
    """Score each fold `j` on a fit without it and without a second fold `k`; the diagonal leaves out `j` alone.

    Every such fit is one Newton step from the full one. Losses come from the quadratic expansion, and are
    corrected on the cells where a patient matters enough to make that step long. Returns the losses, `j` by `k`,
    and the coefficients without each `j`.
    """
    n_folds = len(at.loss)
    folds = np.arange(n_folds)
    matrix = regression.penalty_matrix(penalty)
    gradient_without = at.gradient.sum(axis=0) + matrix @ at.beta - at.gradient

    # Fold k is taken to hold an average share of the curvature, so that one solve serves all k.
    hessian_without_two = (at.hessian.sum(axis=0) - at.hessian) * (1 - 1 / (n_folds - 1))
    steps = np.linalg.solve(hessian_without_two + matrix, at.gradient.T - gradient_without[..., None])
    steps[folds, :, folds] = regression.steps_without_each_run(penalty, at)
    change = (steps * (at.gradient[..., None] + at.hessian @ steps / 2)).sum(axis=1)

    betas = at.beta + steps[folds, :, folds]
    if max(regression.distance(beta - at.beta) for beta in betas) < TOLERANCE:
        return at.loss[:, None] + change, betas
    return regression.losses(betas)[:, None] + change - change.diagonal()[:, None], betas


def _strongest_near_best(losses: np.ndarray) -> int:
    """Pick, from penalties by folds, the first penalty that is not clearly worse than the best."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return int(np.argmax(excess.sum(axis=1) <= _NEAR_BEST * error_of_sum(excess)))


def _without_fold(regression: Regression, penalty: float, start: Expansion, fold: int) -> np.ndarray:
    return regression.solve(penalty, start, TOLERANCE, without_run=fold).beta
