"""Refit a model many times with other weights: for resampling, cross-validation and permutation alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, distributed
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.model import fixed_points, tracking
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.support import SAME_POINT

MIN_PATIENTS = 5
"""Patients, or tiles, below which their resamples are too few to place an interval by."""

_PER_TASK = 5  # refits
_TIE = 1e-9


class Refits(NamedTuple):
    """An entry per refit."""

    models: list[Dynamics]
    coefficients: np.ndarray  # of all regressions, end to end
    converged: np.ndarray

    @property
    def n_failed(self) -> int:
        """The number of refits in which some rate fell back to a constant."""
        return int((~self.converged).sum())


def refit(fit: Fit, weights: Sequence[Any] | np.ndarray, *, n_jobs: int | None, progress: str | None = None) -> Refits:
    """Refit for each row of weights on the patients, or for each generator that resamples the cells."""
    tasks = [weights[part] for part in chunks(len(weights), _PER_TASK)]
    parts = distributed(_refit, fit, tasks, n_jobs=n_jobs, progress=progress)
    return Refits(
        models=[model for part in parts for model in part.models],
        coefficients=np.concatenate([part.coefficients for part in parts]),
        converged=np.concatenate([part.converged for part in parts]),
    )


def _refit(fit: Fit, task: Sequence[Any] | np.ndarray) -> Refits:
    fits = []
    for weights in task:
        if isinstance(weights, np.random.Generator):
            n_cells = 1 + max(rows.max(initial=0) for rows in fit.rows.values())
            fits.append(fit.reweighted(weights.poisson(1, n_cells), per_cell=True))
        else:
            fits.append(fit.reweighted(weights))
    return Refits(
        models=[one.dynamics() for one in fits],
        coefficients=np.array([np.concatenate([one.coefficients(key) for key in one.estimates]) for one in fits]),
        converged=np.array([one.converged for one in fits]),
    )


def resampled_weights(patients: np.ndarray, n_patients: int, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `patients` with replacement; the result counts each of all patients in each resample."""
    weights = np.zeros((n_resamples, n_patients), np.int32)
    weights[:, patients] = rng.multinomial(len(patients), np.full(len(patients), 1 / len(patients)), n_resamples)
    return weights


def find_again(models: Dynamics, points: fixed_points.FixedPoints, converged: np.ndarray) -> np.ndarray:
    """Find a fit's fixed points in a stack of its refits: refits by points by types, NaN where one is missing."""
    found = tracking.track(models, points, SAME_POINT)
    found[~converged] = np.nan
    return found


def interval(draws: np.ndarray, level: float, n_units: int) -> np.ndarray:
    """Compute the lower and upper percentiles along the first axis, ignoring NaN.

    Resampling few units understates the spread, so the percentiles move out as Student's t does (Hesterberg's
    expanded interval). With under `MIN_PATIENTS` they would run out of draws, and the interval is stretched instead.
    """
    from scipy.special import ndtr, ndtri, stdtrit

    tail = (1 - level) / 2
    reach = stdtrit(n_units - 1, tail) / np.sqrt(1 - 1 / n_units)
    if n_units < MIN_PATIENTS:
        middle, *bounds = _quantiles(draws, [0.5, tail, 1 - tail])
        return middle + (np.array(bounds) - middle) * reach / ndtri(tail)
    return _quantiles(draws, [ndtr(reach), 1 - ndtr(reach)])


def _quantiles(draws: np.ndarray, levels: list[float]) -> np.ndarray:
    if not np.isnan(draws).any():
        return np.quantile(draws, levels, axis=0)
    never_drawn = np.isnan(draws).all(axis=0)
    return np.where(never_drawn, np.nan, np.nanquantile(np.where(never_drawn, 0, draws), levels, axis=0))


def interval_around(estimate: np.ndarray, draws: np.ndarray, level: float, n_units: int) -> np.ndarray:
    """Compute `interval`, widened to hold the estimate."""
    lower, upper = interval(draws, level, n_units)
    return np.array([np.minimum(lower, estimate), np.maximum(upper, estimate)])


def permutation_pvalue(observed: np.ndarray | float, permuted: np.ndarray) -> np.ndarray:
    """Compute two-sided p-values, with the permutations along the first axis."""
    n_as_extreme = (np.abs(permuted) >= np.abs(observed) * (1 - _TIE)).sum(axis=0)
    return (1 + n_as_extreme) / (1 + len(permuted))
