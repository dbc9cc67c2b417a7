"""Division as it is observed, with no model: smoothed over neighbourhoods, or by group of patients."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.strata import Relabelings, Stratum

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


class SampleDivisions(NamedTuple):
    """Each sample's divisions among some cells."""

    n_dividing: np.ndarray
    n_cells: np.ndarray

    @classmethod
    def of(cls, stratum: Stratum, rows: np.ndarray) -> "SampleDivisions":
        """Count them among some of a stratum's cells."""
        by_unit = stratum.cohort.divisions_by_patient(rows)
        return cls(*(np.bincount(stratum.unit_sample, counts, len(stratum.group)) for counts in by_unit))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Compute the share of dividing cells under each row of weights on the samples; NaN without cells."""
        n_dividing, n_cells = (weights @ np.column_stack(self)).T
        return np.divide(n_dividing, n_cells, out=np.full(len(n_cells), np.nan), where=n_cells > 0)

    def share(self, samples: np.ndarray) -> float:
        """Compute the share in some samples together."""
        return float(self.shares(np.isin(range(len(self.n_cells)), samples)[None])[0])

    def interval(self, samples: np.ndarray, level: float, rng: np.random.Generator) -> tuple[float, float]:
        """Bound the share in some samples by resampling them; NaN if too few have a division."""
        if (self.n_dividing[samples] > 0).sum() < _MIN_PATIENTS:
            return np.nan, np.nan
        weights = resampling.resampled_weights(samples, len(self.n_cells), N_DRAWS, rng)
        lower, upper = np.clip(resampling.interval(self.shares(weights), level, len(samples)), 0, 1)
        return lower, upper

    def pvalue(self, relabelings: Relabelings) -> float:
        """Test the spread of the groups' shares, in which each counts by its samples; NaN if one has no cells."""
        groups = relabelings.groups
        labels, sizes = np.unique(groups[0][groups[0] >= 0], return_counts=True)
        shares = np.column_stack([self.shares(groups == label) for label in labels])
        spread = np.square(shares - (shares @ sizes / sizes.sum())[:, None]) @ sizes
        return np.nan if np.isnan(spread[0]) else float(relabelings.pvalue(spread[~np.isnan(spread)]))
