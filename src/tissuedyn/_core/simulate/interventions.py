"""Adding and removing cells along a run, by the same rules for the ODE and for tissues."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import TOLERANCE, Solution, integrate
from tissuedyn._core.simulate.tissues import Tissues
from tissuedyn._core.space.neighborhoods import discs_per_tissue


class Change(NamedTuple):
    """Remove a share of a type, then add a density of it: once if ``start == stop``, else per step between them."""

    cell_type: int
    add: float
    remove: float
    start: int
    stop: int

    @property
    def is_single(self) -> bool:
        """Whether the change is made once, and not at every step of a period."""
        return self.start == self.stop

    def is_due(self, time: int) -> bool:
        """Tell whether a tissue that has just reached `time` gets this change."""
        return time == self.start if self.is_single else self.start < time <= self.stop


def run_ode(
    model: Dynamics,
    initial: np.ndarray,
    times: np.ndarray,
    changes: Sequence[Change],
    member: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Integrate between changes; a saved time shows the composition after its changes."""
    if not changes:
        return integrate(model, initial, times, member=member, tolerance=tolerance)
    counts = np.array(initial, float)
    stopped = np.full(len(initial), np.inf)
    saved = np.empty((len(initial), len(times), initial.shape[1]))
    breaks = sorted({0, times[-1], *(time for change in changes for time in (change.start, change.stop))})
    for start, stop in pairwise([*breaks, times[-1]]):  # the last stretch is empty, for changes at the very end
        influx, removal = np.zeros((2, initial.shape[1]))
        going = np.isinf(stopped)
        for change in changes:
            column = np.searchsorted(model.free, change.cell_type)
            if change.is_single and change.start == start:
                counts[going, column] = counts[going, column] * (1 - change.remove) + change.add
            elif change.start <= start < change.stop:
                influx[column] += change.add
                removal[column] -= np.log1p(-change.remove)  # the rate that removes this share in one step
        wanted = np.flatnonzero((times >= start) & (times <= stop))
        stretch = np.unique([start, *times[wanted], stop])
        own = None if member is None else member[going]
        solution = integrate(
            model, counts[going], stretch, member=own, influx=influx, removal=removal, tolerance=tolerance
        )
        saved[:, wanted] = counts[:, None]
        saved[np.ix_(going, wanted)] = solution.counts[:, np.isin(stretch, times[wanted])]
        counts[going], stopped[going] = solution.counts[:, -1], solution.stopped
    return Solution(saved, stopped)


def run_tissues(tissues: Tissues, n_steps: int, changes: Sequence[Change]) -> Iterator[int]:
    """Advance tissues, and yield each time from zero once its changes are made."""
    discs = discs_per_tissue(tissues.outlines, tissues.radius)
    # As in the ODE, a steady action belongs to the step before a time, and so comes before what is done at it.
    changes = sorted(changes, key=lambda change: change.is_single)
    for time in range(n_steps + 1):
        if time:
            tissues.advance(time)
        due = [change for change in changes if change.is_due(time)]
        for change in due:
            if change.remove:
                tissues.remove(change.cell_type, change.remove)
            if change.add:
                tissues.add(change.cell_type, change.add * discs)
        if time or due:
            tissues.draw_states()
        yield time
