"""Solve the neighbourhood ODE for many starts at once, each with its own step size."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.model.dynamics import Dynamics

MAX_DENSITY = 1e6
"""Cells per neighbourhood at which a trajectory has run away, and stops."""

# Rates are at most one per step, so this is short enough for any smooth model; it ends chatter at a jump.
_SHORTEST_STEP = 0.25


class Solution(NamedTuple):
    """Trajectories, which keep their last value once they have run away."""

    counts: np.ndarray  # starts by times by types
    stopped: np.ndarray  # the time at which each ran away, or infinity


def integrate(
    model: Dynamics,
    initial: np.ndarray,
    times: np.ndarray,
    *,
    member: np.ndarray | None = None,
    influx: np.ndarray | float = 0.0,
    removal: np.ndarray | float = 0.0,
    tolerance: float = 1e-6,
) -> Solution:
    """Integrate from ``times[0]`` by the Dormand-Prince method."""
    from scipy.integrate import RK45

    times = np.asarray(times, float)
    saved, stopped = np.empty((len(initial), len(times), initial.shape[1])), np.full(len(initial), np.inf)
    saved[:, 0] = initial
    rows = np.arange(len(initial))

    def velocity(counts: np.ndarray) -> np.ndarray:
        counts = np.minimum(np.maximum(counts, 0), 100 * MAX_DENSITY)
        growth = model.growth(counts, 0 if member is None else member[rows])
        if not math.isfinite(growth.sum()):
            where = counts[~np.isfinite(growth).all(axis=1)][0].round(2).tolist()
            raise ValueError(f"The model's rates are not finite at {where} cells of {list(model.cell_types)}.")
        return counts * (growth - removal) + influx

    counts, now, step = np.array(initial, float), np.full(len(rows), times[0]), np.ones(len(rows))
    slope, n_saved = velocity(counts), np.ones(len(rows), np.int64)
    while len(rows) and len(times) > 1:
        step = np.minimum(step, times[-1] - now)
        stages = np.empty((7, *counts.shape))
        stages[0] = slope
        for stage, weights in enumerate((*RK45.A[1:], RK45.B), start=1):
            trial = counts + step[:, None] * np.einsum("s,sij->ij", weights[:stage], stages[:stage])
            stages[stage] = velocity(trial)
        going = _advance(
            counts, slope, now, step, trial, stages, RK45.E / tolerance, RK45.P, times, rows, n_saved, saved, stopped
        )
        if not going.all():
            rows, counts, slope, now, step = rows[going], counts[going], slope[going], now[going], step[going]
    return Solution(saved, stopped)


@kernel
def _advance(
    counts: np.ndarray,
    slope: np.ndarray,
    now: np.ndarray,
    step: np.ndarray,
    trial: np.ndarray,
    stages: np.ndarray,
    error_weights: np.ndarray,
    interpolant: np.ndarray,
    times: np.ndarray,
    rows: np.ndarray,
    n_saved: np.ndarray,
    saved: np.ndarray,
    stopped: np.ndarray,
) -> np.ndarray:
    """Accept or refuse each trial step, save the times that it passed, and tell which starts go on."""
    n_types = counts.shape[1]
    going, powers = np.ones(len(rows), np.bool_), np.empty((n_types, 4))
    for i, row in enumerate(rows):
        worst, size = 1e-10, step[i]
        for t in range(n_types):
            error = 0.0
            for stage in range(7):
                error += error_weights[stage] * stages[stage, i, t]
            # The error is purely relative: a type that falls to a trace and recovers must do so on time.
            worst = max(worst, abs(size * error) / max(counts[i, t], abs(trial[i, t]), 1e-200))
        step[i] = max(size * min(max(0.9 * worst**-0.2, 0.2), 10.0), _SHORTEST_STEP)
        if worst > 1 and size > _SHORTEST_STEP:
            continue
        for t in range(n_types):
            for power in range(4):
                powers[t, power] = 0.0
                for stage in range(7):
                    powers[t, power] += size * stages[stage, i, t] * interpolant[stage, power]
        while n_saved[row] < len(times) and times[n_saved[row]] - now[i] <= size:
            f = (times[n_saved[row]] - now[i]) / size
            for t in range(n_types):
                change = f * (powers[t, 0] + f * (powers[t, 1] + f * (powers[t, 2] + f * powers[t, 3])))
                saved[row, n_saved[row], t] = max(counts[i, t] + change, 0.0)
            n_saved[row] += 1
        for t in range(n_types):
            if trial[i, t] > MAX_DENSITY:  # growth is about exponential within a step
                share = 1 - np.log(trial[i, t] / MAX_DENSITY) / np.log(trial[i, t] / counts[i, t])
                stopped[row] = min(stopped[row], now[i] + size * (share if counts[i, t] < MAX_DENSITY else 0.0))
            counts[i, t], slope[i, t] = max(trial[i, t], 0.0), stages[6, i, t]
        now[i] += size
        if stopped[row] < np.inf:
            for later in range(max(np.searchsorted(times, stopped[row]), 1), len(times)):
                for t in range(n_types):
                    saved[row, later, t] = min(counts[i, t], MAX_DENSITY)
        going[i] = n_saved[row] < len(times) and stopped[row] == np.inf
    return going


def forecast(model: Dynamics, initial: np.ndarray, times: np.ndarray, n_members: int) -> np.ndarray:
    """Run every member of a stack from every start; the result is members by starts by times by types."""
    member = np.repeat(np.arange(n_members), len(initial))
    counts = integrate(model, np.tile(initial, (n_members, 1)), times, member=member).counts
    return counts.reshape(n_members, len(initial), *counts.shape[1:])
