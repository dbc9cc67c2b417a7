"""Two groups' fits under one tuning, and how they differ when the patients are permuted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.all_rates import Fit, fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.forecasts import MeanForecast


class Stratum(NamedTuple):
    """The fitted cells of one stratum, with each patient's group."""

    name: str
    cohort: Cohort
    group: np.ndarray  # per patient: 0, 1, or -1 for one who has no group or no cells here

    @property
    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """The patients of each group."""
        return np.flatnonzero(self.group == 0), np.flatnonzero(self.group == 1)

    def with_groups(self, *groups: int) -> Cohort:
        """Keep the cells of some groups."""
        kept_images = np.isin(self.group, groups)[self.cohort.image_patient]
        return self.cohort.only(kept_images[self.cohort.image])

    def n_patients(self) -> dict[str, int]:
        """Count the patients, for a summary."""
        n_first, n_second = map(len, self.members)
        n_without_group = len(self.cohort.fitted_patients) - n_first - n_second
        return {"n_first": n_first, "n_second": n_second, "n_without_group": n_without_group}

    def permuted_groups(self, n_permutations: int, rng: np.random.Generator) -> np.ndarray:
        """List the patients' groups as they are, and then shuffled among those who have one."""
        has_group = self.group >= 0
        groups = np.tile(self.group.astype(np.int8), (n_permutations + 1, 1))
        groups[1:, has_group] = rng.permuted(groups[1:, has_group], axis=1)
        return groups


class Contrast(NamedTuple):
    """The second group less the first: as observed in the first row, and permuted in the others."""

    forecasts: np.ndarray  # of the last time, by `forecast_names`
    coefficients: np.ndarray
    n_failed: int


def pooled_fit(cohort: Cohort, settings: Settings, n_jobs: int | None) -> Fit:
    """Fit all patients without their groups, to fix the forms, penalties and maximal densities for both.

    Opposite effects in two groups cancel when pooled, so the pooled fit's own penalty could erase both.
    """
    return fit(cohort, settings, n_jobs).lightly_penalized()


def contrast(
    pooled: Fit, groups: np.ndarray, forecast: MeanForecast, n_jobs: int | None, progress: str | None
) -> Contrast:
    """Fit and forecast both groups for each row of `groups`."""
    weights = np.stack((groups == 0, groups == 1), axis=1).reshape(2 * len(groups), -1)  # the groups take turns
    refits = resampling.refit(pooled, weights, n_jobs=n_jobs, progress=progress)
    to_the_end = replace(forecast, times=forecast.times[[0, -1]])
    ends = to_the_end(refits.models, n_jobs, progress)[:, -1]
    return Contrast(ends[1::2] - ends[::2], refits.coefficients[1::2] - refits.coefficients[::2], refits.n_failed)


def familywise_pvalues(differences: np.ndarray) -> np.ndarray:
    """Adjust each column's p-value by the largest standardised difference in any column (Westfall and Young)."""
    typical = np.sqrt(np.square(differences).mean(axis=0))
    scores = np.abs(differences) / np.maximum(typical, 1e-300)
    return resampling.permutation_pvalue(scores[0], scores[1:].max(axis=1, keepdims=True))
