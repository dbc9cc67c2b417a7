"""How far apart one image's cells lie, by their nearest neighbours. Only doubtful images are worth this."""

import numpy as np

from tissuedyn._core.base.grouping import at_most

_SAMPLE = 5_000  # cells that are enough for a median
_NEIGHBORS = 8  # enough that twins and new daughters do not decide a density
_SAME_STEP = 0.02  # the relative difference between steps of one grid, once it is rotated and rounded
_ON_GRID = 0.2  # the share of points whose nearest lies exactly one step away, which off a grid is next to none


def neighbor_distances(xy: np.ndarray, rank: int) -> np.ndarray:
    """Measure the distance to the `rank`-th nearest other cell, for cells sampled evenly from left to right."""
    from scipy.spatial import KDTree

    sample = at_most(np.lexsort(xy.T[::-1]), _SAMPLE)
    return KDTree(xy, balanced_tree=False).query(xy[sample], [rank + 1])[0][:, 0]


def local_density(xy: np.ndarray) -> float:
    """Estimate the cells per square unit around a typical cell, which empty space elsewhere does not change."""
    reach = np.median(neighbor_distances(xy, _NEIGHBORS))
    return _NEIGHBORS / (np.pi * reach**2) if reach else np.inf


def grid_pitch(xy: np.ndarray) -> float:
    """Find the step of the grid that positions were rounded to, or zero if there is none."""
    steps = neighbor_distances(np.unique(xy, axis=0), 1)
    pitch = steps.min()
    is_grid = np.isfinite(pitch) and np.mean(steps < pitch * (1 + _SAME_STEP)) > _ON_GRID
    return float(pitch) if is_grid else 0.0
