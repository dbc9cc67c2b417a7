"""Follow starts to the fixed points at which they settle. Distances are in ``log2(1 + count)``."""

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.fixed_points import FixedPoints, classify, time_unit
from tissuedyn._core.model.integration import integrate

_LONGEST_SPAN = 25_000  # steps
_FIRST_SPAN = 250.0  # steps before the first look at where trajectories are; each later span is twice as long
_ARRIVED = 0.05  # a trajectory this close to an attractor has reached it


def fates(model: Dynamics, points: FixedPoints, initial: np.ndarray) -> np.ndarray:
    """Find the fixed point at which each start settles: its index, or -1 if it cycles, runs away or still drifts."""
    logs = log_counts(points.counts)
    attracts = np.array([_stable_on_face(model, point) for point in points.counts])
    invaders = (points.counts == 0) & (model.growth(points.counts) > 0)  # points by types
    slowness = time_unit(model)

    counts = np.array(initial, float)
    fate = np.full(len(initial), -1)
    rows = np.arange(len(initial))  # the starts that are still moving
    span = _FIRST_SPAN
    while len(rows) and span < _LONGEST_SPAN:
        solution = integrate(model, counts[rows], np.array([0, span * slowness]))
        counts[rows] = solution.counts[:, -1]
        distance = np.abs(log_counts(counts[rows])[:, None] - logs).max(axis=2)
        carries_invader = (counts[rows] > 0) @ invaders.T  # such a trajectory only passes by the point
        distance[~attracts | carries_invader] = np.inf
        arrived = distance.min(axis=1) < _ARRIVED
        fate[rows[arrived]] = distance.argmin(axis=1)[arrived]
        rows = rows[~arrived & np.isinf(solution.stopped)]
        span *= 2
    return fate


def _stable_on_face(model: Dynamics, point: np.ndarray) -> bool:
    """Tell whether a point attracts the starts that lack the same types."""
    absent = {name: 0.0 for name, count in zip(model.cell_types, point, strict=True) if count == 0}
    return not point.any() or classify(model.hold(absent), point[None, point > 0]).stability[0] == "stable"
