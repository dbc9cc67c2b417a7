"""Cutoffs that turn a marker's intensity into a label."""

import numpy as np

NOISE_WIDTH = 5
"""Robust standard deviations between the background's centre and the noise level."""

_MAD_TO_SD = 1.4826
_TRACE = 0.002
"""A share of cells too small to be a positive population."""

_SAMPLE = 50_000  # cells that are enough to show the shape of the distribution
_FIRST_SHARE = 1 / 8  # of the cells: the dimmest, from which a lower background is grown
_FEWEST_CELLS = 50  # on which a background can be measured
_VALLEY = 1.5  # a background is separate if doubling its edge multiplies its cells by less than this
_CENTRED = 0.25  # a share of negative values that only centring explains
_RAW_SKEWNESS = 2  # raw intensities are at least as skewed as an exponential distribution


def _median(values: np.ndarray) -> float:
    """Take the median by one partition; ``np.median`` makes three, which is several times slower."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def _background_edge(values: np.ndarray) -> float:
    """Find the intensity that lies `NOISE_WIDTH` robust standard deviations above the median."""
    centre = _median(values)
    return centre + NOISE_WIDTH * _MAD_TO_SD * _median(np.abs(values - centre))


def noise_level(values: np.ndarray) -> float:
    """Find the intensity up to which a marker is background, given that most cells are negative."""
    level = _background_edge(values)
    if level > _median(values):
        return level
    # Most cells share one value, usually zero, so any background has to be measured on the rest.
    rest = values[values > level]
    if not len(rest) or (rest == rest.round()).all():  # whole counts are all signal
        return level
    # Where the rest has no tail, as in normalised counts, it is all signal too.
    edge = _background_edge(rest)
    has_tail = (rest > edge).sum() > _TRACE * len(values)
    return edge if has_tail else level


def lower_background(values: np.ndarray) -> float | None:
    """Find the edge of a separate population below the median: the background, if most cells are positive.

    The dimmest cells are taken as background, and all cells up to its edge are added, until it stops growing.
    """
    ordered = np.sort(values[:: max(1, len(values) // _SAMPLE)])
    size = int(len(ordered) * _FIRST_SHARE)
    while _FEWEST_CELLS <= size < len(ordered) // 2:
        edge = _background_edge(ordered[:size])
        n_below = int(np.searchsorted(ordered, edge, side="right"))
        if n_below <= size:
            has_width = edge > max(ordered[size // 2], 0)
            # A spike of zeros under the background stops the growth too, but leaves no valley above it.
            n_below_double = np.searchsorted(ordered, 2 * edge, side="right")
            has_valley = n_below_double < min(_VALLEY * n_below, len(ordered) / 2)
            return edge if has_width and has_valley else None
        size = n_below
    return None


def looks_transformed(values: np.ndarray, noise: float) -> bool:
    """Tell whether the values are centred or lack the long upper tail of raw intensities."""
    if (values < 0).mean() > _CENTRED:
        return True
    if (values > noise).mean() >= _TRACE:
        return False
    centred = values - values.mean()
    third_moment = np.mean(centred * centred * centred)
    return bool(third_moment < _RAW_SKEWNESS * values.std() ** 3)


def cutoffs(values: np.ndarray, groups: np.ndarray, n_groups: int, noise: float, threshold: float) -> np.ndarray:
    """Compute each group's ``noise + threshold * sd``, with the SD taken over its values above the noise.

    Group -1 is ignored. A group with nothing above the noise gets infinity.
    """
    above = np.flatnonzero((values > noise) & (groups >= 0))
    signal, group = values[above], groups[above]
    size = np.bincount(group, minlength=n_groups)
    mean = np.bincount(group, signal, n_groups) / np.maximum(size, 1)
    variance = np.bincount(group, (signal - mean[group]) ** 2, n_groups) / np.maximum(size, 1)
    return np.where(size > 0, noise + threshold * np.sqrt(variance), np.inf)
