"""Two groups' fits under one tuning, and how they differ when the patients are permuted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.forecasts import MeanForecast


class Contrast(NamedTuple):
    """The second group less the first: as observed in the first row, and permuted in the others."""

    forecasts: np.ndarray  # of the last time, by `forecast_names`
    coefficients: np.ndarray
    n_failed: int


def pooled_fit(cohort: Cohort, settings: all_rates.Settings, n_jobs: int | None) -> all_rates.Fit:
    """Fit all patients without their groups, to fix the scaling, penalties and maximal densities for both.

    Opposite effects in two groups cancel when pooled, so the pooled fit's own penalty could erase both.
    """
    return all_rates.fit(cohort, settings, np.random.default_rng(0), n_jobs).lightly_penalized()


def permuted_groups(group: np.ndarray, n_permutations: int, rng: np.random.Generator) -> np.ndarray:
    """List the patients' groups as they are, and then shuffled among those who have one."""
    groups = np.tile(group.astype(np.int8), (n_permutations + 1, 1))
    groups[1:, group >= 0] = rng.permuted(groups[1:, group >= 0], axis=1)
    return groups


def contrast(
    pooled: all_rates.Fit, groups: np.ndarray, forecast: MeanForecast, n_jobs: int | None, progress: str | None
) -> Contrast:
    """Fit and forecast both groups for each row of `groups`."""
    weights = (groups[:, None] == np.arange(2)[:, None]).reshape(2 * len(groups), -1)
    to_the_end = replace(forecast, times=forecast.times[[0, -1]])
    refits = resampling.refit(pooled, weights, n_jobs=n_jobs, progress=progress)
    ends = to_the_end(refits.models, n_jobs, progress)[:, -1]
    forecasts, coefficients = (values[1::2] - values[::2] for values in (ends, refits.coefficients))
    return Contrast(forecasts, coefficients, int((~refits.converged).sum()))


def familywise_pvalues(differences: np.ndarray) -> np.ndarray:
    """Adjust each column's p-value by the largest standardised difference in any column (Westfall and Young)."""
    scores = np.abs(differences) / np.maximum(np.sqrt(np.square(differences).mean(axis=0)), 1e-300)
    return resampling.permutation_pvalue(scores[0], scores[1:].max(axis=1, keepdims=True))
