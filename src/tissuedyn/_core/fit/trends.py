"""Fit lines in time to one type's log density, and to its summed division."""

from typing import NamedTuple

import numpy as np

_TINY = 1e-12


class Sums(NamedTuple):
    """Images, or samples, by modelled types."""

    cells: np.ndarray
    fitted: np.ndarray
    dividing: np.ndarray
    predicted: np.ndarray  # the divisions that the fitted rates expect


class Trends(NamedTuple):
    """What the series say of each modelled type; NaN for one that no series has at two times."""

    division: np.ndarray  # per step, averaged over the time between samples
    change: np.ndarray  # in log density, per unit of time
    counting_variance: np.ndarray  # of that change
    cell_time: np.ndarray  # cells times the time for which they were followed
    drift: np.ndarray  # by how much division changes from one sample to the next
    gap: np.ndarray  # the mean time between those
    # The changes and the observed division between samples, each multiplied with how predicted division deviates:
    change_by_predicted: np.ndarray
    division_by_predicted: np.ndarray

    @property
    def steps_per_time(self) -> float:
        """The slope of change on division. The prediction picks out the part of division that is not chance."""
        spread = np.nansum(self.division_by_predicted)
        return np.nansum(self.change_by_predicted) / spread if spread > 0 else np.nan


def trend(series: np.ndarray, time: np.ndarray, n_images: np.ndarray, area: np.ndarray, sums: Sums) -> np.ndarray:
    """Compute one type's `Trends` from its samples, which are sorted by series and time."""
    if not len(series):
        return np.full(len(Trends._fields), np.nan)

    def series_mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(series, values * n_images)[series] / np.bincount(series, n_images)[series]

    def between(values: np.ndarray) -> np.ndarray:
        return (values[1:] + values[:-1]) / 2

    size = n_images * series_mean(sums.cells / n_images)  # alike for a series' samples, whether it grew or shrank
    centred = time - series_mean(time)
    slope_of = size * centred / (size @ centred**2)
    gap = np.diff(time) * (np.diff(series) == 0)  # zero from one series to the next
    log_density, division = np.log(sums.cells / area), sums.dividing / sums.fitted
    cell_time = between(size) * gap
    at_samples = np.maximum(sums.predicted / sums.fitted, _TINY)
    predicted = _time_average(at_samples[:-1], at_samples[1:])
    # Counted divisions are too few to show a curve, so they take the one of the predicted rates.
    births = gap * between(division) * predicted / between(at_samples)
    deviation = cell_time * (predicted - np.average(predicted, weights=cell_time))
    mean_gap = np.average(gap, weights=cell_time)
    return np.array(
        [
            slope_of[1:] @ np.cumsum(births),
            slope_of @ log_density,
            slope_of**2 @ (1 / sums.cells),
            cell_time.sum(),
            mean_gap * slope_of @ division,
            mean_gap,
            deviation @ np.diff(log_density),
            deviation @ births,
        ]
    )


def _time_average(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Average a division rate between two samples.

    A rate that falls as a power of the density has an inverse that changes about evenly, so it spends longer near
    its lower value.
    """
    from scipy.special import exprel

    return before / exprel(np.log(before / after))
