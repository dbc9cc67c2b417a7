"""Which compositions and fixed points the evidence supports."""

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import ALPHA, Evidence
from tissuedyn._core.model.fixed_points import FixedPoints

NEAR = 1.0
"""Distance in log2 units, in every type, within which a cell's neighbourhood is near a composition."""

# A composition lies in the data if this share of a type's sampled cells is near it, and at least this many.
_SHARE_NEEDED = 0.005
_CELLS_NEEDED = 10


def find_points(model: Dynamics, evidence: Evidence | None) -> FixedPoints:
    """Search for fixed points, helped by the data where there are any."""
    return fixed_points.find(model, None if evidence is None else evidence.counts[:, model.free])


def reasons_to_doubt(model: Dynamics, evidence: Evidence | None, points: FixedPoints) -> np.ndarray:
    """Give each fixed point the first reason not to take it as a finding, or ``""`` if it is supported."""
    doubts = {"not isolated": points.stability == "not isolated"}
    if evidence is not None:
        placed_by = _placed_by(points.counts)
        doubts["no neighbourhood effect"] = (placed_by & ~(evidence.pvalue[model.free] < ALPHA)).any(axis=1)
        doubts["no gain in held-out patients"] = (placed_by & ~evidence.has_effect[model.free]).any(axis=1)
        doubts["outside the data"] = ~lie_in_data(model, evidence, points.counts)
    doubts["made by the density correction"] = made_by_crowding(model, points)
    return np.select(list(doubts.values()), list(doubts), "")


def are_covered(compositions: np.ndarray, cells: np.ndarray, n_sampled: int) -> np.ndarray:
    """Tell which compositions have enough near them of some neighbourhoods, out of `n_sampled` of their type."""
    from scipy.spatial import KDTree

    n_near = KDTree(log_counts(cells)).query_ball_point(log_counts(compositions), NEAR, p=np.inf, return_length=True)
    return n_near >= _n_needed(n_sampled)


def lie_in_data(model: Dynamics, evidence: Evidence, points: np.ndarray) -> np.ndarray:
    """Tell whether every type that places a point has cells near it, at both lower and higher own counts.

    With cells on one side only, the change of sign is an extrapolation. A rate is seen only from one cell
    up, since a cell counts itself, so an absent type must grow or decline at one cell as it does at none.
    """
    in_data = ((points == 0) | (points >= 1)).all(axis=1)
    grows_from_none = model.growth(points) > 0
    placed_by = _placed_by(points)
    for column, cell_type in enumerate(model.free):
        present = points[:, column] > 0
        totals = model.with_held(points).copy()
        totals[:, cell_type] = np.maximum(totals[:, cell_type], 1)
        grows_from_one = model.growth(totals[:, model.free])[:, column] > 0
        in_data &= present | (grows_from_none[:, column] == grows_from_one)

        cells = log_counts(evidence.cells_of(cell_type))
        for i in np.flatnonzero(in_data & placed_by[:, column]):
            gaps = cells - log_counts(totals[i])
            own_gaps = gaps[np.abs(gaps).max(axis=1) <= NEAR, cell_type]
            rarer_side = min((own_gaps <= 0).sum(), (own_gaps > 0).sum())
            n_near = 2 * rarer_side if present[i] else len(own_gaps)
            in_data[i] = n_near >= _n_needed(len(cells))
    return in_data


def made_by_crowding(model: Dynamics, points: FixedPoints) -> np.ndarray:
    """Tell which points are gone, far away or of another stability without the density correction."""
    if not model.crowding.any():
        return np.zeros(len(points.counts), bool)
    return np.isnan(fixed_points.track(model.without_crowding(), points, 1, NEAR / 2)[0, :, 0])


def _n_needed(n_sampled: int) -> float:
    return max(_CELLS_NEEDED, _SHARE_NEEDED * n_sampled)


def _placed_by(points: np.ndarray) -> np.ndarray:
    """Tell, by points and types, whose rates put a point where it is: those present, or at the origin all."""
    return (points > 0) | ~points.any(axis=1, keepdims=True)
