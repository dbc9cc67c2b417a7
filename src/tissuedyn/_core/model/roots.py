"""Solve for compositions of zero growth, from many starts at once. All lengths are in ``log2(1 + count)``."""

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.dynamics import ZERO_RATE, Dynamics

FIRST_MOVE = 0.2
"""The usual stand-in for a search's last move, before there is one."""

NARROW_MOVE = 1e-4
"""The same for a start beside a root, which may be steep."""

_MAX_STEPS = 60
_NARROWEST = 1e-7  # a difference over less than this is mostly rounding error
_RIDGE = 1e-11  # keeps the linear system solvable where the roots form a line
_CONVERGED = 1e-8  # a step this short ends the search
_ABSENT = 1e-6  # a root with less of a type than this belongs to the face without that type
_BLOCKED = 1e-6  # a start that can make only this share of its step is stuck at the edge of the range
_FAR = 4  # a step of this many trust radii means that no root is near
_PATIENCE = 10  # steps at the edge of the range, or far from any root, after which a start is given up


def growth_and_slopes(
    model: Dynamics, logs: np.ndarray, axes: np.ndarray, width: np.ndarray, member: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute all types' growth at each point, and the slopes among the point's `axes` by differences over `width`."""
    n_points, n_axes = axes.shape
    probes = np.repeat(logs[:, None], n_axes + 1, axis=1)  # the point itself, then one shifted along each axis
    probes[np.arange(n_points)[:, None], np.arange(1, n_axes + 1), axes] += width[:, None]
    growth = model.growth(raw_counts(probes).reshape(-1, logs.shape[1]), np.repeat(member, n_axes + 1))
    growth = np.nan_to_num(growth, nan=-1).reshape(probes.shape)
    change = np.take_along_axis(growth[:, 1:] - growth[:, :1], axes[:, None], axis=2)
    return growth[:, 0], change.transpose(0, 2, 1) / width[:, None, None]


def solve(
    model: Dynamics, starts: np.ndarray, member: np.ndarray | int = 0, first_move: float = FIRST_MOVE
) -> np.ndarray:
    """Find a root from each start, keeping its absent types absent; NaN where there is none to be found."""
    member = np.broadcast_to(member, len(starts))
    roots = np.full(starts.shape, np.nan)
    roots[~starts.any(axis=1)] = 0
    present = starts > 0
    n_present = present.sum(axis=1)
    for size in np.unique(n_present[n_present > 0]):  # systems of one size are solved together
        rows = np.flatnonzero(n_present == size)
        axes = np.nonzero(present[rows])[1].reshape(len(rows), size)
        roots[rows] = _search(model, log_counts(starts[rows]), axes, member[rows], first_move)
    return roots


def _search(model: Dynamics, logs: np.ndarray, axes: np.ndarray, member: np.ndarray, first_move: float) -> np.ndarray:
    """Move each row of `logs` along its `axes` by a damped secant method, and return the roots as counts, or NaN."""
    top = log_counts(model.limits[model.free])
    roots = np.full(logs.shape, np.nan)
    rows = np.arange(len(logs))  # the starts that are still searching
    trust = np.ones(len(rows))  # the longest move allowed
    move = np.full(axes.shape, first_move)
    setbacks = np.zeros(len(rows))
    for _ in range(_MAX_STEPS):
        step, flat = _secant_step(model, logs[rows], axes, move, member[rows])
        length = np.abs(step).max(axis=1)
        jumped_over_root = (step * move).sum(axis=1) < -((trust / 2) ** 2)
        trust[jumped_over_root] /= 2
        damping = np.minimum(1, trust / (length + 1e-300))
        before = logs[rows[:, None], axes]
        after = np.clip(before + step * damping[:, None], 0, top[axes])
        logs[rows[:, None], axes] = after
        move = after - before

        converged = (length < _CONVERGED) & ~flat
        found = rows[converged & (after > _ABSENT).all(axis=1)]
        roots[found] = raw_counts(logs[found])

        at_edge = ((after == 0) | (after == top[axes])).any(axis=1)
        setbacks += at_edge | (length > _FAR * trust)
        blocked = np.abs(move).max(axis=1) < _BLOCKED * np.minimum(length, trust)
        going = ~(converged | flat | blocked | (setbacks > _PATIENCE))
        if not going.any():
            break
        rows, axes, trust, move, setbacks = (values[going] for values in (rows, axes, trust, move, setbacks))
    return roots


def _secant_step(
    model: Dynamics, logs: np.ndarray, axes: np.ndarray, last_move: np.ndarray, member: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute each point's step to the root of its linearised growth, and whether some type's growth is flat there."""
    # Slopes over a quarter of the last move are coarse far from a root, and precise near it.
    width = np.clip(np.abs(last_move).max(axis=1) / 4, _NARROWEST, None)
    growth, slopes = growth_and_slopes(model, logs, axes, width, member)
    # Each type's equation is put on its own scale, so that the ridge does not swamp a slow type.
    steepness = np.abs(slopes).max(axis=2)
    flat = steepness < ZERO_RATE
    steepness[flat] = 1
    system = slopes / steepness[..., None] + _RIDGE * np.eye(axes.shape[1])
    residual = np.take_along_axis(growth, axes, axis=1) / steepness
    return -np.linalg.solve(system, residual[..., None])[..., 0], flat.any(axis=1)
