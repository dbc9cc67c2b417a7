"""Division as it is observed, with no model: smoothed over neighbourhoods, or by group of patients."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling

N_DRAWS = 1_999
"""Permutations, and resamples, behind a group's share."""

_GRID = 64  # points along each axis of a map
_MIN_PATIENTS = 3  # with a division, for an interval


class DivisionMap(NamedTuple):
    """Smoothed division of the types on the axes."""

    grid: np.ndarray  # axes by points, in log2(1 + count)
    rate: np.ndarray  # types by the grid
    n_cells: np.ndarray  # the same: the kernel-weighted number behind each rate


def smoothed_division(cohort: Cohort, axes: Sequence[int], bandwidth: float) -> DivisionMap:
    """Average the division labels of one or two types under a Gaussian kernel over those types' log counts."""
    from scipy.ndimage import gaussian_filter

    cohort = replace(cohort, type_columns=cohort.type_columns[list(axes)])  # so that only their counts are read
    spacing = log_counts(np.maximum(cohort.largest_counts(), 1)) / (_GRID - 1)
    shape = (_GRID,) * len(axes)
    width = bandwidth / spacing

    def smoothed_sum(points: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(points, weights, _GRID ** len(axes)).reshape(shape)
        return gaussian_filter(sums.astype(float), width, mode="constant")

    rates, n_cells = [], []
    for cell_type in axes:
        own = cohort.layout.populations_of(cell_type)
        rows = np.flatnonzero((cohort.population >= own[0]) & (cohort.population <= own[-1]))
        nearest = np.rint(log_counts(cohort.type_counts(rows)) / spacing).astype(int)
        points = np.ravel_multi_index(tuple(nearest.T), shape, mode="clip")
        cells = smoothed_sum(points, None)
        dividing = smoothed_sum(points, cohort.dividing[rows])
        rates.append(np.divide(dividing, cells, out=np.full(shape, np.nan), where=cells > 0))
        n_cells.append(cells * np.prod(np.sqrt(2 * np.pi) * width))  # so that the kernel's peak counts as one cell
    return DivisionMap(spacing[:, None] * np.arange(_GRID), np.array(rates), np.array(n_cells))


class PatientDivisions(NamedTuple):
    """Each patient's divisions among some cells."""

    n_dividing: np.ndarray
    n_cells: np.ndarray

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Compute the share of dividing cells under each row of weights on the patients; NaN without cells."""
        n_dividing, n_cells = (weights @ np.column_stack(self)).T
        return np.divide(n_dividing, n_cells, out=np.full(len(n_cells), np.nan), where=n_cells > 0)

    def interval(self, patients: np.ndarray, level: float, rng: np.random.Generator) -> tuple[float, float]:
        """Bound the share in some patients by resampling them; NaN if too few have a division."""
        if (self.n_dividing[patients] > 0).sum() < _MIN_PATIENTS:
            return np.nan, np.nan
        weights = resampling.resampled_weights(patients, len(self.n_cells), N_DRAWS, rng)
        lower, upper = resampling.interval(self.shares(weights), level, len(patients))
        return lower, upper

    def difference(self, groups: np.ndarray) -> tuple[float, float]:
        """Give the second group's share less the first's, and its p-value from the permuted rows that follow."""
        differences = self.shares(groups == 1) - self.shares(groups == 0)
        observed, permuted = differences[0], differences[1:]
        if np.isnan(observed):
            return np.nan, np.nan
        return observed, float(resampling.permutation_pvalue(observed, permuted[~np.isnan(permuted)]))
