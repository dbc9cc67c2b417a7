"""Choose what to draw where there is too much, so that drawing time does not grow with the data."""

import numpy as np

MAX_TRAJECTORIES = 200
"""More lines than these run together."""


def at_random(n: int, most: int) -> np.ndarray:
    """Pick at most `most` of `n` positions, in order and always the same ones."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, most, replace=False))


def evenly(n: int, most: int) -> np.ndarray:
    """Pick at most `most` of `n` positions, evenly spaced from the first to the last."""
    return np.unique(np.linspace(0, n - 1, most).round().astype(int))
