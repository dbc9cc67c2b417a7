"""The interval of a forecast: the envelope of the forecasts of all plausible models."""

from collections.abc import Sequence

import numpy as np

from tissuedyn._core.base.parallel import chunks, threaded
from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.interventions import Change, run_ode

_TOLERANCE = 1e-3
_N_TIMES = 80  # at which the envelope is taken; it is interpolated between them
_BATCH = 4_000  # trajectories


def with_states(model: Dynamics, counts: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
    """Give the free types and then the states along trajectories by times by types; `member` is each trajectory's."""
    free = counts if counts.shape[2] == len(model.free) else counts[..., model.free]
    if not model.layout.state_names:
        return free
    by_row = np.broadcast_to(member, len(counts)).repeat(counts.shape[1])
    states = model.populations(counts.reshape(len(by_row), -1), by_row)[:, model.layout.stateful]
    return np.concatenate((free, states.reshape(*counts.shape[:2], -1)), axis=2)


def band(
    models: Dynamics, initial: np.ndarray, times: np.ndarray, changes: Sequence[Change] = (), n_jobs: int | None = None
) -> np.ndarray:
    """Bound the forecasts of a stack: lower and upper, by starts, by times, by free types and then states."""
    nodes = _nodes(times, changes)
    n_members = models.n_members

    def envelope(part: slice) -> np.ndarray:
        starts = initial[part]
        member = np.arange(n_members).repeat(len(starts))
        counts, _ = run_ode(models, np.tile(starts, (n_members, 1)), nodes, changes, member, _TOLERANCE)
        by_member = with_states(models, counts, member).reshape(n_members, len(starts), len(nodes), -1)
        return np.array([by_member.min(axis=0), by_member.max(axis=0)])

    bounds = np.concatenate(threaded(envelope, chunks(len(initial), max(_BATCH // n_members, 1)), n_jobs), axis=1)
    if len(nodes) == len(times):
        return bounds
    position = np.interp(times, nodes, np.arange(len(nodes)))
    before = np.minimum(position.astype(int), len(nodes) - 2)
    logs = log_counts(bounds)
    return raw_counts(logs.take(before, axis=2) + (position - before)[:, None] * np.diff(logs, axis=2).take(before, 2))


def _nodes(times: np.ndarray, changes: Sequence[Change]) -> np.ndarray:
    """Pick some of the times: more early on, when forecasts move fastest, and those on both sides of each change."""
    if len(times) <= _N_TIMES:
        return times
    spaced = np.rint(np.linspace(0, 1, _N_TIMES) ** 2 * (len(times) - 1)).astype(int)
    after = np.searchsorted(times, [time for change in changes for time in (change.start, change.stop)])
    return times[np.unique(np.clip(np.concatenate((spaced, after - 1, after)), 0, len(times) - 1))]


def holding(bounds: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Widen bounds, in place, to hold an estimate; they are NaN where it is."""
    np.minimum(bounds[0], estimate, out=bounds[0])
    np.maximum(bounds[1], estimate, out=bounds[1])
    return bounds
