"""Cutoffs that turn a marker's intensity into a label."""

import numpy as np

_BRIGHTEST = 5  # times the mean of the clearly positive cells: the most that one cell adds to a steady spread
_FAINT = 0.1  # of the mean signal, weighted by itself so that many strays cannot lower it
_SOME = 0.1  # of the backgrounds; fewer without a width are failed images
_BORROWED_CELLS = 30  # of all types, that join each type's own in a steady spread


def spreads(excess: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Compute the papers' SD of each group's values above the noise, given as their `excess` over it.

    Group -1 is ignored. A group with nothing above the noise gets infinity.
    """
    signal, group = _signal(excess, groups)
    size, variance = _variances(signal, group, n_groups)
    return np.where(size > 0, np.sqrt(variance), np.inf)


def steady_spreads(excess: np.ndarray, groups: np.ndarray, n_groups: int, width: np.ndarray) -> np.ndarray:
    """Compute `spreads` so that neither a few very bright cells nor a rare type's few positive ones sway them.

    Cells count as clearly positive if their excess is over `width`, that of the background.
    """
    signal, group = _signal(excess, groups)
    if not len(signal):
        return np.full(n_groups, np.inf)
    clear = excess[(excess > np.maximum(width, faint(signal, width))) & (groups >= 0)]
    if len(clear):
        signal = np.minimum(signal, _BRIGHTEST * clear.mean())
    size, variance = _variances(signal, group, n_groups)
    return np.sqrt((size * variance + _BORROWED_CELLS * signal.var()) / (size + _BORROWED_CELLS))


def faint(signal: np.ndarray, width: np.ndarray) -> float:
    """Give the value up to which a cell's signal may be stray counts, where backgrounds have no `width` to tell."""
    if not len(signal) or np.mean(width == 0) < _SOME:
        return 0.0
    return _FAINT * float(signal @ signal / signal.sum())


def _signal(excess: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    above = np.flatnonzero(excess > 0)
    above = above[groups[above] >= 0]
    return excess[above], groups[above]


def _variances(signal: np.ndarray, group: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    size = np.bincount(group, minlength=n_groups)
    mean = np.bincount(group, signal, n_groups) / np.maximum(size, 1)
    return size, np.bincount(group, (signal - mean[group]) ** 2, n_groups) / np.maximum(size, 1)


def cutoffs(values: np.ndarray, groups: np.ndarray, n_groups: int, noise: float, threshold: float) -> np.ndarray:
    """Compute each group's ``noise + threshold * sd``, as in the papers."""
    spread = spreads(values - noise, groups, n_groups)
    return noise + np.multiply(threshold, spread, out=spread, where=np.isfinite(spread))
