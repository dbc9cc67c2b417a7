"""The log scale of counts, and points that cover a range evenly."""

import numpy as np

_ROOT_ITERATIONS = 20


def log_counts(counts: np.ndarray) -> np.ndarray:
    """Compute ``log2(1 + counts)``."""
    shifted = np.add(counts, 1.0)
    return np.log2(shifted, out=shifted if shifted.ndim else None)


def raw_counts(logs: np.ndarray) -> np.ndarray:
    """Invert `log_counts`."""
    return np.exp2(logs) - 1


def spread_points(n_points: int, n_dimensions: int) -> np.ndarray:
    """Fill the unit cube evenly, by the additive recurrence of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(_ROOT_ITERATIONS):
        ratio = (1 + ratio) ** (1 / (n_dimensions + 1))
    return (0.5 + np.arange(n_points)[:, None] / ratio ** np.arange(1, n_dimensions + 1)) % 1
