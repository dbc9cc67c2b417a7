"""How far the data back a model: where its cells lie, and which types respond to their neighbours."""

from dataclasses import dataclass

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.dynamics import Dynamics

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
        return near / _enough(cells)

    def data_near(self, model: Dynamics, points: np.ndarray) -> np.ndarray:
        """Tell whether every type that places a point has cells near it, at both lower and higher own counts.

        With cells on one side only, the change of sign is an extrapolation. A rate is seen only from one cell
        up, since a cell counts itself, so an absent type must grow or decline at one cell as it does at none.
        The origin rests on all types.
        """
        near = ((points == 0) | (points >= 1)).all(axis=1)
        invades = model.growth(points) > 0
        for column, cell_type in enumerate(model.free):
            totals = model.with_held(points).copy()
            totals[:, cell_type] = np.maximum(totals[:, cell_type], 1)
            near &= (points[:, column] > 0) | (
                invades[:, column] == (model.growth(totals[:, model.free])[:, column] > 0)
            )
            cells = log_counts(self.counts[self.cell_type == cell_type])
            for i in np.flatnonzero(near & _placing(points)[:, column]):
                gaps = cells - log_counts(totals[i])
                own = gaps[np.abs(gaps).max(axis=1) <= NEAR, cell_type]
                rarer_side = min((own <= 0).sum(), (own > 0).sum())
                near[i] = (2 * rarer_side if points[i, column] else len(own)) >= _enough(cells)
        return near


def rests_on(model: Dynamics, points: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Tell which points are placed by any of the modelled types in a mask."""
    return (_placing(points) & types[model.free]).any(axis=1)


def _enough(cells: np.ndarray) -> float:
    return max(_ENOUGH_CELLS, _ENOUGH_SHARE * len(cells))


def _placing(points: np.ndarray) -> np.ndarray:
    return (points > 0) | ~points.any(axis=1, keepdims=True)


def made_by_crowding(model: Dynamics, points: fixed_points.FixedPoints) -> np.ndarray:
    """Tell which points are gone, far away or of another stability without the density correction."""
    if not model.crowding.any():
        return np.zeros(len(points.counts), bool)
    return np.isnan(fixed_points.track(model.without_crowding(), points, 1, NEAR / 2)[0, :, 0])
