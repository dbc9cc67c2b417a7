"""Find and class the compositions at which nothing changes.

A face is the set of compositions in which the same types are present. Distances are in ``log2(1 + count)``.
"""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.dynamics import ZERO_RATE, Dynamics
from tissuedyn._core.model.integration import MAX_DENSITY, integrate
from tissuedyn._core.model.rates import Polynomial
from tissuedyn._core.model.roots import NARROW_MOVE, growth_and_slopes, solve

EXHAUSTIVE_TYPES = 10
"""Types up to which every face is searched; there are two to the power of their number."""

_SLOPE_WIDTH = 1e-6
_DEGENERATE = 1e-5  # the relative precision of slopes taken by differences
_SAME_POINT = 1e-3  # roots this close are one point

_STARTS = 20_000  # shared among the faces
_STARTS_PER_AXIS = 40  # on a face of one type; more types get this times their number squared
_FEWEST_STARTS, _MOST_STARTS = 12, 400  # per face
_FLOWS = 32  # trajectories of each kind
_FLOW_SPANS = {300: 1e-2, 1_000: 1e-3, 4_000: 1e-4}  # steps after which their ends are looked at, with the tolerance
_HEADING_THERE = 0.5  # a trajectory this close to a known point need not be followed further
_TRACES = (1e-4, 0.1)  # counts below which a type may be dying out; each is tried as the cutoff
_SEED = 0.1  # a little of a type, so that a start does not lie on the face without it

_RATE_PROBES = 200  # compositions at which the fastest rate is sought
_USUAL_RATE = 0.02  # per step; a slower model is run for longer in proportion
_SLOWEST_RATE = 1e-9  # keeps that time finite for a neutral model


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
    starts = _starts(model)
    points = _with_roots(model, None, solve(model, starts))
    # With two types the starts lie close together, and are enough for a polynomial of logs.
    is_smooth = isinstance(model.division, Polynomial) and model.division.basis.log
    if not is_smooth or len(model.free) > 2:
        points = _with_resting_places(model, points, _flows(model, starts, typical))
    elif model.rule != "outside":  # which holds every forecast within the limits
        points = _with_roots(model, points, _far_attractors(model))
    # One cell is the smallest push there is, so a stable point on a face does not hold against a nearer rival.
    rivals = points.counts[points.stability != "stable"]
    for i in np.flatnonzero((points.stability == "stable") & (points.counts == 0).any(axis=1)):
        if (np.linalg.norm(rivals - points.counts[i], axis=1) < 1).any():
            points.stability[i] = "semi-stable"
    return points


def _starts(model: Dynamics) -> np.ndarray:
    """List the compositions to search from: the empty one, and an even spread on each face."""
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
    return np.vstack(starts)


def _far_attractors(model: Dynamics) -> np.ndarray:
    """Find the roots past the limits that are stable, or on an axis stable along it."""
    wide = replace(model, limits=np.full(len(model.limits), MAX_DENSITY))
    roots = solve(wide, _starts(wide))
    far = roots[(roots > model.limits[model.free]).any(axis=1)]
    if not len(far):
        return far
    is_on_axis = (far > 0).sum(axis=1) == 1
    shrinks_above = (far * model.growth(far * (1 + _SAME_POINT))).sum(axis=1) < 0
    return far[(classify(model, far).stability == "stable") | (is_on_axis & shrinks_above)]


def _flows(model: Dynamics, starts: np.ndarray, typical: np.ndarray | None) -> np.ndarray:
    """List the compositions to follow the flow from: one on each small face, some on any, inside, and in the data."""
    top = log_counts(model.limits[model.free])
    is_new_face = np.append(True, np.diff(starts > 0, axis=0).any(axis=1))
    initial = [
        starts[is_new_face][: 2 * _FLOWS],
        at_most(starts, _FLOWS),
        raw_counts(spread_points(_FLOWS, len(top)) * top),
    ]
    if typical is not None and len(typical):
        initial.append(at_most(typical, _FLOWS) + _SEED)
    return np.vstack(initial)


def _with_resting_places(model: Dynamics, points: FixedPoints, counts: np.ndarray) -> FixedPoints:
    """Add the points at which trajectories come to rest, within the limits or past them.

    Where a rate is steep it is flat on both sides, and only the flow leads to its root.
    """
    slowness = time_unit(model)
    for span, tolerance in _FLOW_SPANS.items():
        solution = integrate(model, counts, np.array([0, span * slowness]), tolerance=tolerance)
        counts = solution.counts[np.isinf(solution.stopped), -1]
        counts = counts[~_have_arrived(counts, points)]
        if not len(counts):
            break
        limits = model.limits.copy()
        limits[model.free] = np.maximum(limits[model.free], 2 * counts.max(axis=0))
        starts = np.vstack([np.where(counts > trace, counts, 0) for trace in _TRACES])
        points = _with_roots(model, points, solve(replace(model, limits=limits), starts, first_move=NARROW_MOVE))
        counts = counts[~_have_arrived(counts, points)]
        if not len(counts):
            break
    return points


def _have_arrived(counts: np.ndarray, points: FixedPoints) -> np.ndarray:
    """Tell which compositions are near a known point that may be their end."""
    distance = np.abs(log_counts(counts)[:, None] - log_counts(points.counts)).max(axis=2)
    lacks_the_same = ((counts[:, None] == 0) == (points.counts == 0)).all(axis=2)
    return ((distance < _HEADING_THERE) & (lacks_the_same | (points.stability == "stable"))).any(axis=1)


def _with_roots(model: Dynamics, known: FixedPoints | None, roots: np.ndarray) -> FixedPoints:
    """Class the roots that were found, and join them to any known points."""
    found = classify(model, roots[~np.isnan(roots[:, 0])]) if not np.isnan(roots[:, 0]).all() else None
    parts = [part for part in (known, found) if part is not None]
    return _distinct(FixedPoints(*map(np.concatenate, zip(*parts, strict=True))))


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


def time_unit(model: Dynamics) -> float:
    """Tell how many times longer than usual a model must be run: a weak fit flows slowly."""
    fastest = np.nan_to_num(_fastest_rates(model), nan=1).max()
    return _USUAL_RATE / np.clip(fastest, _SLOWEST_RATE, _USUAL_RATE)


def neutral_types(model: Dynamics) -> list[str]:
    """Name the types whose division equals their death everywhere."""
    return [name for name, rate in zip(model.cell_types, _fastest_rates(model), strict=True) if rate < ZERO_RATE]
