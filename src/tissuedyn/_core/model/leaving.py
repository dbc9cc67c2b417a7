"""When forecasts leave the data. All that follows rests on extrapolation, so one that comes back stays outside."""

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.integration import integrate

_N_CHECKS = 200  # along a run, however few times are saved
_MAX_CHECKED = 20_000_000  # numbers that the checks may add to a run: 160 MB
_FIRST_SPAN = 1_000  # steps
_MAX_SPANS = 30  # each twice as long as the last: beyond the slowest flow that settles
_ARRIVED = 0.05  # log2 units: under half a node of the coverage's grid


def checked_times(times: np.ndarray, values_per_time: int) -> np.ndarray:
    """Add evenly spaced steps to the saved ones, so that an excursion between two of those is noticed."""
    n_checks = min(_N_CHECKS, _MAX_CHECKED // values_per_time)
    return np.union1d(times, np.linspace(0, times[-1], n_checks + 1).round().astype(int))


def so_far(coverage: Coverage | None, totals: np.ndarray) -> np.ndarray:
    """Tell, for trajectories by times by all types, whether each has stayed in the data. Without data, all have."""
    if coverage is None:
        return np.ones(totals.shape[:2], bool)
    return np.logical_and.accumulate(coverage.in_data(totals), axis=1)


def so_far_in_ode(coverage: Coverage | None, counts: np.ndarray) -> np.ndarray:
    """Tell the same for trajectories of the free types, with the others at their held densities."""
    if coverage is not None:
        counts = coverage.model.with_held(counts.reshape(-1, counts.shape[2])).reshape(*counts.shape[:2], -1)
    return so_far(coverage, counts)


def from_starts(coverage: Coverage, initial: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Tell, by starts and times, whether the ODE has stayed in the data."""
    checked = checked_times(times, initial.size)
    return so_far_in_ode(coverage, integrate(coverage.model, initial, checked).counts)[:, np.isin(checked, times)]


def until_settled(coverage: Coverage, initial: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Tell which starts stay in the data all the way to their `ends`; one whose end is NaN, for the first span."""
    counts = np.array(initial, float)
    stays = np.ones(len(initial), bool)
    rows = np.arange(len(initial))  # the starts that are in the data, and on their way
    for span in _FIRST_SPAN * 2 ** np.arange(_MAX_SPANS, dtype=np.int64):
        paths = integrate(coverage.model, counts[rows], checked_times(np.array([span]), counts[rows].size)).counts
        counts[rows] = paths[:, -1]
        stays[rows] = so_far_in_ode(coverage, paths)[:, -1]
        distance = np.abs(log_counts(counts[rows]) - log_counts(ends[rows])).max(axis=1)
        rows = rows[stays[rows] & (distance > _ARRIVED)]
        if not len(rows):
            break
    return stays
