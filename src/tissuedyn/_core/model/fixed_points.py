"""Find and class the compositions at which nothing changes.

A face is the set of compositions in which the same types are present. Distances are in ``log2(1 + count)``.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.dynamics import ZERO_RATE, Dynamics
from tissuedyn._core.model.integration import integrate
from tissuedyn._core.model.roots import growth_and_slopes, solve

EXHAUSTIVE_TYPES = 10
"""Types up to which every face is searched; there are two to the power of their number."""

SETTLED = 1e5
"""Steps after which a trajectory is taken to have reached its attractor."""

_SLOPE_WIDTH = 1e-6
_DEGENERATE = 1e-5  # the relative precision of slopes taken by differences
_SAME_POINT = 1e-3  # roots this close are one point

_STARTS = 20_000  # shared among the faces
_STARTS_PER_AXIS = 40  # on a face of one type; more types get this times their number squared
_FEWEST_STARTS, _MOST_STARTS = 12, 400  # per face
_FLOWS = 32  # trajectories whose ends serve as further starts
_TYPICAL_FLOWS = 24  # of these, the ones that begin at compositions seen in the data
_FLOW_STEPS = 3_000
_TRACES = (1e-4, 0.1)  # counts below which a type may be dying out; each is tried as the cutoff
_SEED = 0.1  # a little of a type, so that a start does not lie on the face without it
_TRACKING_STARTS = 9  # around each point, in each member

_RATE_PROBES = 200  # compositions at which the fastest rate is sought
_USUAL_RATE = 0.02  # per step; a slower model is run for longer in proportion
_SLOWEST_RATE = 1e-9  # keeps that time finite for a neutral model
_FIRST_SPAN = 250.0  # steps before the first look at where trajectories are; each later span is twice as long
_ARRIVED = 0.05  # a trajectory this close to an attractor has reached it


class FixedPoints(NamedTuple):
    """Points by types, with their stability and the eigenvalue with the largest real part."""

    counts: np.ndarray
    stability: np.ndarray
    eigenvalue: np.ndarray


def classify(model: Dynamics, points: np.ndarray, member: np.ndarray | int = 0) -> FixedPoints:
    """Class points by the Jacobian, whose eigenvalues are the absent types' growth and those of the face."""
    n_points, n_types = points.shape
    present = points > 0
    growth, slopes = growth_and_slopes(
        model,
        log_counts(points),
        axes=np.broadcast_to(np.arange(n_types), points.shape),
        width=np.full(n_points, _SLOPE_WIDTH),
        member=np.broadcast_to(member, n_points),
    )
    slopes = slopes * present[:, None]
    invasion = np.eye(n_types) * np.where(present, 0, growth)[:, None]  # the absent types' growth, on the diagonal
    cells_per_log = np.log(2) * (1 + points[:, None])
    eigenvalues = np.linalg.eigvals(invasion + points[:, :, None] * slopes / cells_per_log)
    real = eigenvalues.real
    margin = _DEGENERATE * np.abs(eigenvalues)
    stability = np.select(
        [_is_singular(slopes + invasion), (real < -margin).all(axis=1), (real > margin).all(axis=1)],
        ["not isolated", "stable", "unstable"],
        "semi-stable",
    )
    leading = eigenvalues[np.arange(n_points), real.argmax(axis=1)]
    return FixedPoints(points, stability, leading.astype(complex))


def _is_singular(slopes: np.ndarray) -> np.ndarray:
    """Tell which matrices of slopes have a direction along which no type's growth changes."""
    # Each type is judged on its own scale, so that a slow type is not taken for a neutral one.
    scale = np.maximum(np.abs(slopes).max(axis=2, keepdims=True), ZERO_RATE / _DEGENERATE)
    return np.linalg.svd(slopes / scale, compute_uv=False)[:, -1] < _DEGENERATE


def find(model: Dynamics, typical: np.ndarray | None = None) -> FixedPoints:
    """Search the interior and the faces up to the model's limits, helped by compositions seen in the data."""
    roots = solve(model, _starts(model, typical))
    points = _distinct(classify(model, roots[~np.isnan(roots[:, 0])]))
    # One cell is the smallest push there is, so a stable point on a face does not hold against a nearer rival.
    rivals = points.counts[points.stability != "stable"]
    for i in np.flatnonzero((points.stability == "stable") & (points.counts == 0).any(axis=1)):
        if (np.linalg.norm(rivals - points.counts[i], axis=1) < 1).any():
            points.stability[i] = "semi-stable"
    return points


def _starts(model: Dynamics, typical: np.ndarray | None) -> np.ndarray:
    """List the compositions to search from: the empty one, an even spread on each face, and ends of trajectories."""
    top = log_counts(model.limits[model.free])
    n_types = len(top)
    sizes = range(1, n_types + 1) if n_types <= EXHAUSTIVE_TYPES else (1, 2)
    faces = [list(face) for size in sizes for face in combinations(range(n_types), size)]
    per_face = np.clip(_STARTS // len(faces), _FEWEST_STARTS, _MOST_STARTS)
    spread = {size: spread_points(min(_STARTS_PER_AXIS * size**2, per_face), size) for size in sizes}
    starts = [np.zeros((1, n_types))]
    for face in faces:
        logs = np.zeros((len(spread[len(face)]), n_types))
        logs[:, face] = spread[len(face)] * top[face]
        starts.append(raw_counts(logs))
    if n_types > 2:  # where starts are sparse, the flow itself leads to the stable points
        initial = raw_counts(spread_points(_FLOWS, n_types) * top)
        if typical is not None and len(typical):
            chosen = np.linspace(0, len(typical) - 1, _TYPICAL_FLOWS).astype(int)
            initial[:_TYPICAL_FLOWS] = typical[chosen] + _SEED
        ends = integrate(model, initial, np.array([0, _FLOW_STEPS]), tolerance=1e-3).counts[:, -1]
        starts += [np.where(ends > trace, ends, 0) for trace in _TRACES]
    return np.vstack(starts)


def _distinct(points: FixedPoints) -> FixedPoints:
    """Keep one of each set of points that coincide, ordered by the number of types present and then by position."""
    logs = log_counts(points.counts)
    present = logs > 0
    on_a_line = points.stability == "not isolated"
    remaining = np.lexsort((*logs.T.round(3), present.sum(axis=1)))
    kept = []
    while len(remaining):
        first = remaining[0]
        kept.append(first)
        same_face = (present[remaining] == present[first]).all(axis=1)
        same_place = np.abs(logs[remaining] - logs[first]).max(axis=1) <= _SAME_POINT
        same_line = on_a_line[remaining] & on_a_line[first]  # one point stands for a face's whole line of them
        remaining = remaining[~(same_face & (same_place | same_line))]
    return FixedPoints(*(column[kept] for column in points))


def _fastest_rates(model: Dynamics) -> np.ndarray:
    """Find each type's largest net growth or decline over the model's range, without crowding."""
    top = log_counts(model.limits[model.free])
    probes = raw_counts(spread_points(_RATE_PROBES, len(top)) * top)
    return np.abs(model.without_crowding().growth(probes)).max(axis=0)


def neutral_types(model: Dynamics) -> list[str]:
    """Name the types whose division equals their death everywhere."""
    return [name for name, rate in zip(model.cell_types, _fastest_rates(model), strict=True) if rate < ZERO_RATE]


def track(
    model: Dynamics, points: FixedPoints, n_members: int, within: float, wanted: np.ndarray | None = None
) -> np.ndarray:
    """Find each point again in every member of a stack; the result is members by points by types, or NaN.

    A match lies on the same face, has the same stability, is at most `within` log2 units away, and is not
    nearer to another point of its kind. With a mask, only the `wanted` points are sought, and the result has those.
    """
    logs = log_counts(points.counts)
    sought = np.arange(len(logs)) if wanted is None else np.flatnonzero(wanted)
    n_types = logs.shape[1]
    present = logs > 0
    offsets = within * (spread_points(_TRACKING_STARTS, n_types) - 0.5)
    starts = np.where(present[sought, None], raw_counts(np.maximum(logs[sought, None] + offsets, _SEED)), 0)
    shape = (n_members, len(sought), _TRACKING_STARTS)
    member, point, _ = (index.ravel() for index in np.indices(shape))
    roots = solve(model, np.tile(starts.reshape(-1, n_types), (n_members, 1)), member)

    stability = classify(model, points.counts).stability  # by eigenvalues alone, as the matches are
    solved = np.flatnonzero(~np.isnan(roots[:, 0]))
    distance = np.full(len(roots), np.inf)
    for position, i in enumerate(sought):
        rows = solved[point[solved] == position]
        if len(rows):
            rows = rows[classify(model, roots[rows], member[rows]).stability == stability[i]]
            alike = (present == present[i]).all(axis=1) & (stability == stability[i])
            distance[rows] = _match_distance(log_counts(roots[rows]), logs[i], logs[alike], within)
    roots[np.isinf(distance)] = np.nan
    nearest = distance.reshape(shape).argmin(axis=2)
    return np.take_along_axis(roots.reshape(*shape, n_types), nearest[..., None, None], axis=2)[:, :, 0]


def _match_distance(roots: np.ndarray, point: np.ndarray, alike: np.ndarray, within: float) -> np.ndarray:
    """Measure each root's distance to `point`; infinity if it is too far, or nearer to one of the points `alike`."""
    distance = np.linalg.norm(roots - point, axis=1)
    to_nearest = np.linalg.norm(roots[:, None] - alike, axis=2).min(axis=1)
    return np.where((distance <= within) & (distance <= to_nearest + 1e-12), distance, np.inf)


def fates(model: Dynamics, points: FixedPoints, initial: np.ndarray) -> np.ndarray:
    """Find the fixed point at which each start settles: its index, or -1 if it cycles, runs away or still drifts."""
    logs = log_counts(points.counts)
    attracts = np.array([_stable_on_face(model, point) for point in points.counts])
    invaders = (points.counts == 0) & (model.growth(points.counts) > 0)  # points by types
    # A weak fit flows slowly, so time is measured in units of its own fastest rate.
    fastest = np.nan_to_num(_fastest_rates(model), nan=1).max()
    time_unit = _USUAL_RATE / np.clip(fastest, _SLOWEST_RATE, _USUAL_RATE)

    counts = np.array(initial, float)
    fate = np.full(len(initial), -1)
    rows = np.arange(len(initial))  # the starts that are still moving
    span = _FIRST_SPAN
    while len(rows) and span < SETTLED / 4:
        solution = integrate(model, counts[rows], np.array([0, span * time_unit]))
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
