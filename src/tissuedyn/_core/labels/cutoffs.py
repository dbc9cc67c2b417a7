"""Cutoffs that turn a marker's intensity into a label."""

import numpy as np

NOISE_WIDTH = 5
"""Robust standard deviations between the background's centre and the noise level."""

_MAD_TO_SD = 1.4826
_TRACE = 0.002
"""A share of cells too small to be a positive population."""


def _median(values: np.ndarray) -> float:
    """Take the median by one partition; ``np.median`` makes three, which is several times slower."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def _background_edge(values: np.ndarray) -> float:
    centre = _median(values)
    return centre + NOISE_WIDTH * _MAD_TO_SD * _median(np.abs(values - centre))


def noise_level(values: np.ndarray) -> float:
    """Find the intensity up to which a marker is background, given that most cells are negative."""
    level = _background_edge(values)
    above = values[values > level]
    if level > _median(values) or not len(above) or (above == above.round()).all():
        return level
    # Most cells share one value, usually zero, so any background has to be measured on the rest.
    # Where the rest has no tail, as in normalised counts, it is all signal.
    rest = _background_edge(above)
    return rest if (above > rest).sum() > _TRACE * len(values) else level


def lower_background(values: np.ndarray) -> float | None:
    """Find the edge of a separate population below the median: the background, if most cells are positive."""
    ordered = np.sort(values[:: max(1, len(values) // 50_000)])
    size = len(ordered) // 8
    while 50 <= size < len(ordered) // 2:
        edge = _background_edge(ordered[:size])
        grown = int(np.searchsorted(ordered, edge, side="right"))
        if grown <= size:
            has_width = edge > max(ordered[size // 2], 0)
            # A spike of zeros under the background stops the growth too, but leaves no valley above it.
            within_double = np.searchsorted(ordered, 2 * edge, side="right")
            return edge if has_width and within_double < min(1.5 * grown, len(ordered) / 2) else None
        size = grown
    return None


def looks_transformed(values: np.ndarray, noise: float) -> bool:
    """Tell whether the values are centred or lack the long upper tail of raw intensities."""
    if (values < 0).mean() > 0.25:
        return True
    if (values > noise).mean() >= _TRACE:
        return False
    centred = values - values.mean()
    return bool(np.mean(centred * centred * centred) < 2 * values.std() ** 3)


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
