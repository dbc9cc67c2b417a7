"""Solve the neighbourhood ODE for many starts at once, each with its own step size."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.model.dynamics import Dynamics

MAX_DENSITY = 1e6
"""Cells per neighbourhood at which a trajectory has run away, and stops."""

TOLERANCE = 1e-6
"""The relative error of one of the solver's steps."""

# Rates are at most one per step, so this is short enough for any smooth model; it ends chatter at a jump.
_SHORTEST_STEP = 0.25
_HIGHEST_TRIAL = 100 * MAX_DENSITY  # a trial step may overshoot, but the rates must not overflow

_N_STAGES = 7  # slopes per Dormand-Prince step; the last is at the step's end
_N_POWERS = 4  # of the polynomial that interpolates within a step
# The usual step control of a fifth-order method, as in scipy's RK45.
_SAFETY, _ERROR_EXPONENT = 0.9, -0.2
_MIN_FACTOR, _MAX_FACTOR = 0.2, 10.0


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
    forcing: Callable[[np.ndarray, np.ndarray | int], np.ndarray] | None = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Follow each row of `initial` from ``times[0]`` by the Dormand-Prince method, and save it at all `times`.

    ``forcing(counts, member)`` is added to the velocity. It alone moves held types, if `initial` has columns for them.
    """
    from scipy.integrate import RK45

    times = np.asarray(times, float)
    saved = np.empty((len(initial), len(times), initial.shape[1]))
    saved[:, 0] = initial
    n_saved = np.ones(len(initial), np.int64)
    stopped = np.full(len(initial), np.inf)
    rows = np.arange(len(initial))  # the starts that are still running

    def velocity(counts: np.ndarray) -> np.ndarray:
        counts = np.minimum(np.maximum(counts, 0), _HIGHEST_TRIAL)
        own = 0 if member is None else member[rows]
        growth = model.growth(counts, own)
        if not math.isfinite(growth.sum()):
            where = counts[~np.isfinite(growth).all(axis=1)][0].round(2).tolist()
            raise ValueError(f"The model's rates are not finite at {where} cells of {list(model.cell_types)}.")
        if growth.shape != counts.shape:
            growth = growth @ np.eye(counts.shape[1])[model.free]
        return counts * growth if forcing is None else counts * growth + forcing(counts, own)

    counts = np.array(initial, float)
    slope = velocity(counts)
    now = np.full(len(rows), times[0])
    step = np.ones(len(rows))
    error_weights = RK45.E / tolerance
    while len(rows) and len(times) > 1:
        step = np.minimum(step, times[-1] - now)
        stages = np.empty((_N_STAGES, *counts.shape))
        stages[0] = slope
        for stage, weights in enumerate((*RK45.A[1:], RK45.B), start=1):
            trial = counts + step[:, None] * np.einsum("s,sij->ij", weights[:stage], stages[:stage])
            stages[stage] = velocity(trial)
        going = _advance(
            counts, slope, now, step, trial, stages, error_weights, RK45.P, times, rows, n_saved, saved, stopped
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
    """Accept or refuse each trial step, save the times that it passed, and tell which starts go on.

    `n_saved`, `saved` and `stopped` have a row for every start; the state of the run has one for each of `rows`.
    """
    n_types = counts.shape[1]
    going = np.ones(len(rows), np.bool_)
    polynomial = np.empty((n_types, _N_POWERS))
    for i, row in enumerate(rows):
        size = step[i]
        error = 1e-10  # of the worst type, in tolerances; not zero, as it is raised to a negative power
        for t in range(n_types):
            slope_error = 0.0
            for stage in range(_N_STAGES):
                slope_error += error_weights[stage] * stages[stage, i, t]
            # The error is purely relative: a type that falls to a trace and recovers must do so on time.
            error = max(error, abs(size * slope_error) / max(counts[i, t], abs(trial[i, t]), 1e-200))
        factor = min(max(_SAFETY * error**_ERROR_EXPONENT, _MIN_FACTOR), _MAX_FACTOR)
        step[i] = max(size * factor, _SHORTEST_STEP)
        if error > 1 and size > _SHORTEST_STEP:
            continue  # refused, and tried again with the shorter step

        _fit_polynomial(stages, interpolant, i, size, polynomial)
        while n_saved[row] < len(times) and times[n_saved[row]] - now[i] <= size:
            share = (times[n_saved[row]] - now[i]) / size
            for t in range(n_types):
                saved[row, n_saved[row], t] = max(counts[i, t] + _change(polynomial, t, share), 0.0)
            n_saved[row] += 1

        for t in range(n_types):
            if trial[i, t] > MAX_DENSITY:
                stopped[row] = min(stopped[row], now[i] + size * _share_until_cap(counts[i, t], trial[i, t]))
            counts[i, t] = max(trial[i, t], 0.0)
            slope[i, t] = stages[_N_STAGES - 1, i, t]
        now[i] += size

        if stopped[row] < np.inf:  # it ran away, and keeps its last value
            for later in range(max(np.searchsorted(times, stopped[row]), 1), len(times)):
                for t in range(n_types):
                    saved[row, later, t] = min(counts[i, t], MAX_DENSITY)
        going[i] = n_saved[row] < len(times) and stopped[row] == np.inf
    return going


@kernel
def _fit_polynomial(stages: np.ndarray, interpolant: np.ndarray, i: int, size: float, polynomial: np.ndarray) -> None:
    """Write into `polynomial`, as types by powers, the coefficients of row `i`'s change within its step."""
    for t in range(len(polynomial)):
        for power in range(_N_POWERS):
            coefficient = 0.0
            for stage in range(_N_STAGES):
                coefficient += size * stages[stage, i, t] * interpolant[stage, power]
            polynomial[t, power] = coefficient


@kernel
def _change(polynomial: np.ndarray, t: int, share: float) -> float:
    """Evaluate the change of type `t` after a share of the step."""
    a, b, c, d = polynomial[t, 0], polynomial[t, 1], polynomial[t, 2], polynomial[t, 3]
    return share * (a + share * (b + share * (c + share * d)))


@kernel
def _share_until_cap(before: float, after: float) -> float:
    """Find the share of a step after which a count passed `MAX_DENSITY`; growth is about exponential within a step."""
    if before < MAX_DENSITY:
        return 1 - np.log(after / MAX_DENSITY) / np.log(after / before)
    return 0.0
