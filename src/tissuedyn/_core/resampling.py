"""Refit a model many times with other weights: for resampling, cross-validation and permutation alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.dynamics import Dynamics
from tissuedyn._core.fitting import Fit
from tissuedyn._core.parallel import chunks, distributed

_PER_TASK = 10


class Refits(NamedTuple):
    """An entry per refit."""

    models: list[Dynamics]
    coefficients: np.ndarray  # of all regressions, end to end
    converged: np.ndarray
    measured: np.ndarray


@dataclass(frozen=True, eq=False)
class _Job:
    fit: Fit
    measure: Callable[[list[Dynamics]], np.ndarray] | None

    def __sizeof__(self) -> int:
        return self.fit.__sizeof__()


def _refit(job: _Job, task: Sequence[Any]) -> Refits:
    fits = []
    for weights in task:
        if isinstance(weights, np.random.Generator):
            n_cells = 1 + max(r.rows.max(initial=0) for r in job.fit.regressions.values())
            fits.append(job.fit.reweighted(weights.poisson(1, n_cells), per_cell=True))
        else:
            fits.append(job.fit.reweighted(weights))
    models = [fit.dynamics() for fit in fits]
    return Refits(
        models,
        np.array([np.concatenate([fit.coefficients(key) for key in fit.estimates]) for fit in fits]),
        np.array([fit.converged for fit in fits]),
        np.empty(len(fits)) if job.measure is None else job.measure(models),
    )


def refit(
    fit: Fit,
    weights: Sequence[Any] | np.ndarray,
    measure: Callable[[list[Dynamics]], np.ndarray] | None = None,
    *,
    n_jobs: int | None,
    progress: str | None = None,
) -> Refits:
    """Refit for each row of weights on the patients, or for each generator that resamples the cells.

    `measure` maps a few models to an entry for each, and runs where they were fitted.
    """
    tasks = [weights[part] for part in chunks(len(weights), _PER_TASK)]
    parts = distributed(_refit, _Job(fit, measure), tasks, n_jobs=n_jobs, progress=progress)
    models, *arrays = zip(*parts, strict=True)
    return Refits([model for part in models for model in part], *map(np.concatenate, arrays))


def resampled_weights(patients: np.ndarray, n_patients: int, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `patients` with replacement; the result counts each of all patients in each resample."""
    weights = np.zeros((n_resamples, n_patients), np.int32)
    weights[:, patients] = rng.multinomial(len(patients), np.full(len(patients), 1 / len(patients)), n_resamples)
    return weights


def interval(draws: np.ndarray, level: float, n_units: float = np.inf) -> np.ndarray:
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
