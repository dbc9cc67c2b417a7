"""The density correction: extra death that keeps a population from growing without end.

The default rule acts only ``"outside"`` the data, so that it moves no balance within them. The papers' two rules
stop growth at the largest usual density, and set in well before it.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points

Rule = Literal["outside", "boundary", "global"]
Growth = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_CROWDING = 0.5
"""The most death that the papers' correction adds in one step."""

_ROOM = 0.25  # the share of its largest count by which a type may pass it before even the fastest growth stops
_STEEPNESS = 8  # the power of the density with which the correction sets in, as in the paper
_N_FIRST_GUESSES = 128
_LINE = np.linspace(0, 1, 49)  # the points that are tried along one axis
_MAX_SWEEPS = 4
_SETTLED = 1e-4  # the relative gain in a sweep below which the search stops


def largest_growth(growth: Growth, max_counts: np.ndarray, n_modelled: int, rule: Rule) -> np.ndarray:
    """Find each modelled population's largest growth in the box from zero to `max_counts`.

    With ``"boundary"`` it is sought on the face where the population is at its own maximum, with ``"global"`` in
    the whole box. The search takes the best of many points, and then improves it along one axis at a time.
    """
    modelled = np.arange(n_modelled)
    top = log_counts(max_counts)

    def best_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pick each population's best from populations by candidates by axes, in shares of `top`."""
        if rule == "boundary":
            points[modelled, :, modelled] = 1
        which = np.repeat(modelled, points.shape[1])[:, None]
        values = growth(raw_counts(points * top).reshape(-1, len(top)), which)
        values = np.nan_to_num(values).reshape(n_modelled, -1)
        return points[modelled, values.argmax(axis=1)], values.max(axis=1)

    inside = spread_points(_N_FIRST_GUESSES, len(top))
    corners = inside.round()
    best, largest = best_of(np.tile(np.vstack((inside, corners)), (n_modelled, 1, 1)))
    for _ in range(_MAX_SWEEPS):
        before = largest
        for axis in range(len(top)):
            points = np.repeat(best[:, None], len(_LINE) + 1, axis=1)
            points[:, 1:, axis] = _LINE
            best, largest = best_of(points)
        if np.allclose(largest, before, rtol=_SETTLED, atol=0):
            break
    return largest


@kernel
def extra_death(
    counts: np.ndarray, which: np.ndarray, n_modelled: int, max_counts: np.ndarray, strength: np.ndarray
) -> np.ndarray:
    """Compute the papers' correction for the outputs `which`; `max_counts` and `strength` have a value per output."""
    extra = np.empty((len(counts), which.shape[1]))
    for i in range(len(counts)):
        for column in range(which.shape[1]):
            output = np.uint32(which[min(i, len(which) - 1), column])
            load = counts[i, output % np.uint32(n_modelled)] / max_counts[output]
            extra[i, column] = min(strength[output] * load**_STEEPNESS, MAX_CROWDING)
    return extra


@kernel
def death_outside(
    totals: np.ndarray,
    which: np.ndarray,
    type_of: np.ndarray,
    max_counts: np.ndarray,
    max_total: float,
    strength: np.ndarray,
) -> np.ndarray:
    """Compute the default correction from the counts of all types; `type_of` and the rest have a value per output.

    Where all types together pass `max_total`, each pays by how common it is, so that none is crowded out.
    """
    extra = np.empty((len(totals), which.shape[1]))
    for i in range(len(totals)):
        total = 0.0
        for cell_type in range(totals.shape[1]):
            total += totals[i, cell_type]
        shared = _excess(total / max_total)
        for column in range(which.shape[1]):
            output = np.uint32(which[min(i, len(which) - 1), column])
            load = totals[i, np.uint32(type_of[output])] / max_counts[output]
            extra[i, column] = min(strength[output] * (_excess(load) + shared * load), 1.0)
    return extra


@kernel
def _excess(load: float) -> float:
    """Rise smoothly from zero at a load of one, to one where the room is used up."""
    return (max(load - 1, 0.0) / _ROOM) ** 3
