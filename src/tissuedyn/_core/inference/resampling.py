"""Refit a model many times with other weights: for resampling, cross-validation and permutation alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, distributed
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.model.dynamics import Dynamics

_PER_TASK = 5


class Refits(NamedTuple):
    """An entry per refit."""

    models: list[Dynamics]
    coefficients: np.ndarray  # of all regressions, end to end
    converged: np.ndarray


def _refit(fit: Fit, task: Sequence[Any] | np.ndarray) -> Refits:
    fits = []
    for weights in task:
        if isinstance(weights, np.random.Generator):
            n_cells = 1 + max(r.rows.max(initial=0) for r in fit.regressions.values())
            fits.append(fit.reweighted(weights.poisson(1, n_cells), per_cell=True))
        else:
            fits.append(fit.reweighted(weights))
    return Refits(
        [one.dynamics() for one in fits],
        np.array([np.concatenate([one.coefficients(key) for key in one.estimates]) for one in fits]),
        np.array([one.converged for one in fits]),
    )


def refit(fit: Fit, weights: Sequence[Any] | np.ndarray, *, n_jobs: int | None, progress: str | None = None) -> Refits:
    """Refit for each row of weights on the patients, or for each generator that resamples the cells."""
    tasks = [weights[part] for part in chunks(len(weights), _PER_TASK)]
    models, *arrays = zip(*distributed(_refit, fit, tasks, n_jobs=n_jobs, progress=progress), strict=True)
    return Refits([model for part in models for model in part], *map(np.concatenate, arrays))


def resampled_weights(patients: np.ndarray, n_patients: int, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `patients` with replacement; the result counts each of all patients in each resample."""
    weights = np.zeros((n_resamples, n_patients), np.int32)
    weights[:, patients] = rng.multinomial(len(patients), np.full(len(patients), 1 / len(patients)), n_resamples)
    return weights


def interval(draws: np.ndarray, level: float, n_units: int) -> np.ndarray:
    """Compute the lower and upper percentiles along the first axis, ignoring NaN.

    Resampling few units understates the spread, so the percentiles move out as Student's t does (Hesterberg's
    expanded interval).
    """
    from scipy.special import ndtr, stdtrit

    tail = ndtr(stdtrit(n_units - 1, (1 - level) / 2) / np.sqrt(1 - 1 / n_units))
    if not np.isnan(draws).any():
        return np.quantile(draws, [tail, 1 - tail], axis=0)
    missing = np.isnan(draws).all(axis=0)
    return np.where(missing, np.nan, np.nanquantile(np.where(missing, 0, draws), [tail, 1 - tail], axis=0))


def permutation_pvalue(observed: np.ndarray | float, permuted: np.ndarray) -> np.ndarray:
    """Compute two-sided p-values, with the permutations along the first axis."""
    return (1 + (np.abs(permuted) >= np.abs(observed) * (1 - 1e-9)).sum(axis=0)) / (1 + len(permuted))
