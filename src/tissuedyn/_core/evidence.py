"""How far the data back a model: where its cells lie, and which types respond to their neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from tissuedyn._core import fixed_points
from tissuedyn._core.dynamics import Dynamics
from tissuedyn._core.rates import log_counts

SAMPLE_SIZE = 2_000
NEAR = 1.0
"""Distance in log2 units, in every type, within which a cell's neighbourhood is near a composition."""

_ENOUGH_SHARE = 0.005
_ENOUGH_CELLS = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """An even sample of the fitted cells, and a verdict per modelled type."""

    counts: np.ndarray  # cells by all types
    cell_type: np.ndarray
    pvalue: np.ndarray  # per modelled type
    has_effect: np.ndarray

    def coverage(self, totals: np.ndarray, cell_type: int) -> np.ndarray:
        """Count a type's cells near compositions of all types, in units of enough."""
        from scipy.spatial import KDTree

        cells = log_counts(self.counts[self.cell_type == cell_type])
        near = KDTree(cells).query_ball_point(log_counts(totals), NEAR, p=np.inf, return_length=True)
        return near / max(_ENOUGH_CELLS, _ENOUGH_SHARE * len(cells))

    def data_near(self, model: Dynamics, points: np.ndarray) -> np.ndarray:
        """Tell whether every type that places a point has cells near it.

        A rate is seen only from one cell up, since a cell counts itself. The origin rests on all types.
        """
        near = ((points == 0) | (points >= 1)).all(axis=1)
        for column, cell_type in enumerate(model.free):
            totals = model.with_held(points).copy()
            totals[:, cell_type] = np.maximum(totals[:, cell_type], 1)
            near &= ~_placing(points)[:, column] | (self.coverage(totals, cell_type) >= 1)
        return near

    def has_effects(self, model: Dynamics, points: np.ndarray) -> np.ndarray:
        """Tell whether every type that places a point responds to its neighbourhood."""
        return (~_placing(points) | self.has_effect[model.free]).all(axis=1)


def _placing(points: np.ndarray) -> np.ndarray:
    return (points > 0) | ~points.any(axis=1, keepdims=True)


def made_by_crowding(model: Dynamics, points: np.ndarray) -> np.ndarray:
    """Tell which points are gone, or far away, without the density correction."""
    if not model.crowding.any():
        return np.zeros(len(points), bool)
    without = fixed_points.solve(replace(model, crowding=np.zeros_like(model.crowding)), points)
    return ~(np.abs(log_counts(without) - log_counts(points)).max(axis=1) < NEAR / 2)
