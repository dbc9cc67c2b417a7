"""Find a model's fixed points again in other models. Distances are in ``log2(1 + count)``."""

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.fixed_points import FixedPoints, classify
from tissuedyn._core.model.roots import FIRST_MOVE, NARROW_MOVE, solve

_TRACKING_STARTS = 9  # around each point, in each member that lacks it at first
_LEAST_START = 0.1  # of a type that is present


def track(model: Dynamics, points: FixedPoints, within: float, wanted: np.ndarray | None = None) -> np.ndarray:
    """Find each point again in every member of a stack; the result is members by points by types, or NaN.

    A match lies on the same face, has the same stability, is at most `within` log2 units away, and is not
    nearer to another point of its kind. With a mask, only the `wanted` points are sought, and the result has those.
    """
    logs = log_counts(points.counts)
    sought = np.arange(len(logs)) if wanted is None else np.flatnonzero(wanted)
    n_types = logs.shape[1]
    stability = classify(model, points.counts).stability  # by eigenvalues alone, as the matches are
    present = logs > 0
    alike = (present[:, None] == present).all(axis=2) & (stability[:, None] == stability)
    found = np.full((model.n_members, len(sought), n_types), np.nan)

    def search(offsets: np.ndarray, first_move: float) -> None:
        """Start at some offsets from the points that are still missing, and keep the nearest matches."""
        member, column = np.nonzero(np.isnan(found[..., 0]))
        point = sought[column].repeat(len(offsets))
        moved = np.maximum(logs[point] + np.tile(offsets, (len(member), 1)), _LEAST_START)
        roots = solve(model, raw_counts(moved) * present[point], member.repeat(len(offsets)), first_move)
        distance = np.linalg.norm(log_counts(roots) - logs[point], axis=1)
        rows = np.flatnonzero(distance <= within)
        if not len(rows):
            return
        row, rival = np.nonzero(alike[point[rows]])
        to_rival = np.linalg.norm(log_counts(roots[rows[row]]) - logs[rival], axis=1)
        is_nearest = np.bincount(row, to_rival + 1e-12 < distance[rows[row]]) == 0
        is_same = classify(model, roots[rows], member[rows // len(offsets)]).stability == stability[point[rows]]
        matches = rows[is_nearest & is_same]
        nearest_last = matches[np.argsort(-distance[matches])]
        found[member[nearest_last // len(offsets)], column[nearest_last // len(offsets)]] = roots[nearest_last]

    search(np.zeros((1, n_types)), NARROW_MOVE)
    if np.isnan(found).any():
        search(within * (spread_points(_TRACKING_STARTS, n_types) - 0.5), FIRST_MOVE)
    return found
