"""Find and class the compositions at which nothing changes."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.dynamics import ZERO_RATE, Dynamics
from tissuedyn._core.model.integration import integrate

EXHAUSTIVE_TYPES = 10
"""Types up to which every face is searched; there are two to the power of their number."""

SETTLED = 1e5
"""Steps after which a trajectory is taken to have reached its attractor."""

_STARTS = 20_000
_PATIENCE = 10  # steps against a wall, or far from any root, after which a start is given up
_DEGENERATE = 1e-5  # the relative precision of slopes taken by differences
_SAME_POINT = 1e-3  # log2 units


class FixedPoints(NamedTuple):
    """Points by types, with their stability and the eigenvalue with the largest real part."""

    counts: np.ndarray
    stability: np.ndarray
    eigenvalue: np.ndarray


def _slopes(
    model: Dynamics, logs: np.ndarray, axes: np.ndarray, width: np.ndarray, member: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute all types' growth, and the slopes among each row's `axes` by differences over `width`."""
    n_points, n_axes = axes.shape
    probes = np.repeat(logs[:, None], n_axes + 1, axis=1)
    probes[np.arange(n_points)[:, None], np.arange(1, n_axes + 1), axes] += width[:, None]
    growth = model.growth(raw_counts(probes).reshape(-1, logs.shape[1]), np.repeat(member, n_axes + 1))
    growth = np.nan_to_num(growth, nan=-1).reshape(probes.shape)
    change = np.take_along_axis(growth[:, 1:] - growth[:, :1], axes[:, None], axis=2)
    return growth[:, 0], change.transpose(0, 2, 1) / width[:, None, None]


def _by_face_size(present: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    sizes = present.sum(axis=1)
    groups = [(np.flatnonzero(sizes == size), size) for size in np.unique(sizes)]
    return [(rows, np.nonzero(present[rows])[1].reshape(len(rows), size)) for rows, size in groups]


def solve(model: Dynamics, starts: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
    """Run a damped secant method from each start, keeping its absent types absent; NaN where it finds nothing."""
    top = log_counts(model.limits[model.free])
    logs, found = log_counts(starts), np.full(starts.shape, np.nan)
    member = np.broadcast_to(member, len(starts))
    found[~starts.any(axis=1)] = 0
    for rows, axes in _by_face_size(starts > 0):
        trust, last, setbacks = np.ones(len(rows)), np.full(axes.shape, 0.2), np.zeros(len(rows))
        for _ in range(60 if axes.shape[1] else 0):
            width = np.clip(np.abs(last).max(axis=1) / 4, 1e-7, None)
            growth, slopes = _slopes(model, logs[rows], axes, width, member[rows])
            steepness = np.abs(slopes).max(axis=2)
            flat = steepness < ZERO_RATE
            steepness[flat] = 1
            system = slopes / steepness[..., None] + 1e-11 * np.eye(axes.shape[1])
            residual = np.take_along_axis(growth, axes, axis=1) / steepness
            step = -np.linalg.solve(system, residual[..., None])[..., 0]
            length = np.abs(step).max(axis=1)
            trust[(step * last).sum(axis=1) < -0.25 * trust**2] /= 2  # jumped back over a root
            before = logs[rows[:, None], axes]
            after = np.clip(before + step * np.minimum(1, trust / (length + 1e-300))[:, None], 0, top[axes])
            logs[rows[:, None], axes], last = after, after - before
            lost = flat.any(axis=1) | (np.abs(last).max(axis=1) < 1e-6 * np.minimum(length, trust))
            setbacks += ((after == 0) | (after == top[axes])).any(axis=1) | (length > 4 * trust)
            lost |= setbacks > _PATIENCE
            done = (length < 1e-8) & ~flat.any(axis=1)
            inside = done & (after > 1e-6).all(axis=1)
            found[rows[inside]] = raw_counts(logs[rows[inside]])
            going = ~done & ~lost
            rows, axes, trust, last, setbacks = (values[going] for values in (rows, axes, trust, last, setbacks))
            if not len(rows):
                break
    return found


def classify(model: Dynamics, points: np.ndarray, member: np.ndarray | int = 0) -> FixedPoints:
    """Class points by the Jacobian, whose eigenvalues are the absent types' growth and those of the face."""
    (n_points, n_types), present = points.shape, points > 0
    axes, member = np.broadcast_to(np.arange(n_types), points.shape), np.broadcast_to(member, n_points)
    growth, slopes = _slopes(model, log_counts(points), axes, np.full(n_points, 1e-6), member)
    slopes, invasion = slopes * present[:, None], np.eye(n_types) * np.where(present, 0, growth)[:, None]
    eigenvalues = np.linalg.eigvals(invasion + points[:, :, None] * slopes / (np.log(2) * (1 + points[:, None])))
    # Each type is judged on its own scale, so that a slow type is not taken for a neutral one.
    balance = slopes + invasion
    balance /= np.maximum(np.abs(balance).max(axis=2, keepdims=True), ZERO_RATE / _DEGENERATE)
    singular = np.linalg.svd(balance, compute_uv=False)[:, -1] < _DEGENERATE
    real, doubt = eigenvalues.real, _DEGENERATE * np.abs(eigenvalues)
    stability = np.select(
        [singular, (real < -doubt).all(axis=1), (real > doubt).all(axis=1)],
        ["not isolated", "stable", "unstable"],
        "semi-stable",
    )
    return FixedPoints(points, stability, eigenvalues[np.arange(n_points), real.argmax(axis=1)].astype(complex))


def _starts(model: Dynamics, typical: np.ndarray | None) -> np.ndarray:
    top = log_counts(model.limits[model.free])
    n_types = len(top)
    sizes = range(1, n_types + 1) if n_types <= EXHAUSTIVE_TYPES else (1, 2)
    faces = [list(face) for size in sizes for face in combinations(range(n_types), size)]
    spread = {size: spread_points(min(40 * size**2, 400, max(12, _STARTS // len(faces))), size) for size in sizes}
    starts = [np.zeros((1, n_types))]
    for face in faces:
        logs = np.zeros((len(spread[len(face)]), n_types))
        logs[:, face] = spread[len(face)] * top[face]
        starts.append(raw_counts(logs))
    if n_types > 2:  # where starts are sparse, the flow itself leads to the stable points
        initial = raw_counts(spread_points(32, n_types) * top)
        if typical is not None and len(typical):
            initial[:24] = typical[np.linspace(0, len(typical) - 1, 24).astype(int)] + 0.1
        ends = integrate(model, initial, np.array([0, 3_000]), tolerance=1e-3).counts[:, -1]
        starts += [np.where(ends > trace, ends, 0) for trace in (1e-4, 0.1)]
    return np.vstack(starts)


def find(model: Dynamics, typical: np.ndarray | None = None) -> FixedPoints:
    """Search the interior and the faces up to the model's limits, helped by compositions seen in the data."""
    roots = solve(model, _starts(model, typical))
    candidates = classify(model, roots[~np.isnan(roots[:, 0])])
    logs, on_a_line, distinct = log_counts(candidates.counts), candidates.stability == "not isolated", []
    remaining = np.lexsort((*logs.T.round(3), (logs > 0).sum(axis=1)))
    while len(remaining):
        distinct.append(first := remaining[0])
        same = np.abs(logs[remaining] - logs[first]).max(axis=1) <= _SAME_POINT
        same |= on_a_line[remaining] & on_a_line[first]  # one point stands for a face's whole line of them
        remaining = remaining[~same | ((logs[remaining] > 0) != (logs[first] > 0)).any(axis=1)]
    points = FixedPoints(*(column[distinct] for column in candidates))
    # One cell is the smallest push there is, so a stable point on a face does not hold against a nearer rival.
    rivals = points.counts[points.stability != "stable"]
    for i in np.flatnonzero((points.stability == "stable") & (points.counts == 0).any(axis=1)):
        if (np.linalg.norm(rivals - points.counts[i], axis=1) < 1).any():
            points.stability[i] = "semi-stable"
    return points


def _growth_everywhere(model: Dynamics) -> np.ndarray:
    top = log_counts(model.limits[model.free])
    return np.abs(model.without_crowding().growth(raw_counts(spread_points(200, len(top)) * top))).max(axis=0)


def neutral_types(model: Dynamics) -> list[str]:
    """Name the types whose division equals their death everywhere."""
    return [name for name, rate in zip(model.cell_types, _growth_everywhere(model), strict=True) if rate < ZERO_RATE]


def track(model: Dynamics, points: FixedPoints, n_members: int, within: float) -> np.ndarray:
    """Find each point again in every member of a stack; the result is members by points by types, or NaN.

    A match lies on the same face, has the same stability, is at most `within` log2 units away, and is not
    nearer to another point of its kind.
    """
    logs = log_counts(points.counts)
    n_points, n_types = logs.shape
    offsets = within * (spread_points(9, n_types) - 0.5)
    starts = np.where(logs[:, None] > 0, raw_counts(np.maximum(logs[:, None] + offsets, 0.1)), 0)
    shape = (n_members, n_points, len(offsets))
    member, point, _ = (index.ravel() for index in np.indices(shape))
    found = solve(model, np.tile(starts.reshape(-1, n_types), (n_members, 1)), member)
    distance = np.full(len(found), np.inf)
    rows = np.flatnonzero(~np.isnan(found[:, 0]))
    kind = classify(model, points.counts).stability  # by eigenvalues alone, as the matches are
    for i in range(n_points):
        own = rows[point[rows] == i]
        own = own[classify(model, found[own], member[own]).stability == kind[i]] if len(own) else own
        alike = ((logs > 0) == (logs[i] > 0)).all(axis=1) & (kind == kind[i])
        gaps = np.linalg.norm(log_counts(found[own])[:, None] - logs[alike], axis=2)
        gap = np.linalg.norm(log_counts(found[own]) - logs[i], axis=1)
        distance[own] = np.where((gap <= within) & (gap <= gaps.min(axis=1) + 1e-12), gap, np.inf)
    found[np.isinf(distance)] = np.nan
    nearest = distance.reshape(shape).argmin(axis=2)
    return np.take_along_axis(found.reshape(*shape, n_types), nearest[..., None, None], axis=2)[:, :, 0]


def fates(model: Dynamics, points: FixedPoints, initial: np.ndarray) -> np.ndarray:
    """Find the fixed point at which each start settles: its index, or -1 if it cycles, runs away or still drifts."""
    logs, counts = log_counts(points.counts), np.array(initial, float)
    fate, rows, span = np.full(len(initial), -1), np.arange(len(initial)), 250.0
    # A weak fit flows slowly, so time is measured in units of its own fastest rate.
    unit = 0.02 / np.clip(np.nan_to_num(_growth_everywhere(model), nan=1).max(), 1e-9, 0.02)
    invaders = (points.counts == 0) & (model.growth(points.counts) > 0)
    holds = np.array([_stable_on_face(model, point) for point in points.counts])
    while len(rows) and span < SETTLED / 4:
        solution = integrate(model, counts[rows], np.array([0, span * unit]))
        counts[rows] = solution.counts[:, -1]
        gap = np.abs(log_counts(counts[rows])[:, None] - logs).max(axis=2)
        gap[~holds | ((counts[rows] > 0) @ invaders.T)] = np.inf
        arrived = gap.min(axis=1) < 0.05
        fate[rows[arrived]] = gap.argmin(axis=1)[arrived]
        rows, span = rows[~arrived & np.isinf(solution.stopped)], span * 2
    return fate


def _stable_on_face(model: Dynamics, point: np.ndarray) -> bool:
    """Tell whether a point attracts the starts that lack the same types."""
    absent = {name: 0.0 for name, count in zip(model.cell_types, point, strict=True) if count == 0}
    return not point.any() or classify(model.hold(absent), point[None, point > 0]).stability[0] == "stable"
