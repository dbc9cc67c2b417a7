"""Adding and removing cells along a run, by the same rules for the ODE and for tissues."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import TOLERANCE, Solution, integrate
from tissuedyn._core.simulate.tissues import Tissues
from tissuedyn._core.space.neighborhoods import discs_per_tissue


class Change(NamedTuple):
    """Remove a share of a type or state, then add to it: once if ``start == stop``, else per step between them."""

    cell_type: str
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
    """Integrate between changes; a saved time shows the composition after its changes.

    If one is made to a held type, the compositions are of all types. A change to a state falls on its type.
    """
    if not changes:
        return integrate(model, initial, times, member=member, tolerance=tolerance)
    layout = model.layout
    types = model.cell_types
    if any(layout.type_name(change.cell_type) not in types for change in changes):
        types, initial = layout.types, model.with_held(initial)

    def column_of(change: Change) -> int:
        return types.index(layout.type_name(change.cell_type))

    def removed(change: Change, counts: np.ndarray, member: np.ndarray | int) -> np.ndarray | float:
        """Give the share of its type that a change removes."""
        if change.cell_type in types:
            return change.remove
        shares = model.shares(model.with_held(counts), member)
        return change.remove * shares[:, layout.populations.index(change.cell_type)]

    def forcing(steady: list[Change], counts: np.ndarray, member: np.ndarray | int) -> np.ndarray:
        velocity = np.zeros_like(counts)
        for change in steady:
            rate = np.log1p(-removed(change, counts, member))  # which removes that share in one step
            velocity[:, column_of(change)] += change.add + rate * counts[:, column_of(change)]
        return velocity

    counts = np.array(initial, float)
    stopped = np.full(len(initial), np.inf)
    saved = np.empty((len(initial), len(times), initial.shape[1]))
    breaks = sorted({0, times[-1], *(time for change in changes for time in (change.start, change.stop))})
    for start, stop in pairwise([*breaks, times[-1]]):  # the last stretch is empty, for changes at the very end
        going = np.isinf(stopped)
        own = None if member is None else member[going]
        for change in changes:
            if change.is_single and change.start == start:
                kept = 1 - removed(change, counts[going], 0 if own is None else own)
                counts[going, column_of(change)] = counts[going, column_of(change)] * kept + change.add
        steady = [change for change in changes if change.start <= start < change.stop]
        wanted = np.flatnonzero((times >= start) & (times <= stop))
        stretch = np.unique([start, *times[wanted], stop])
        forced = partial(forcing, steady) if steady else None
        solution = integrate(model, counts[going], stretch, member=own, forcing=forced, tolerance=tolerance)
        saved[:, wanted] = counts[:, None]
        saved[np.ix_(going, wanted)] = solution.counts[:, np.isin(stretch, times[wanted])]
        counts[going], stopped[going] = solution.counts[:, -1], solution.stopped
    return Solution(saved, stopped)


def run_tissues(tissues: Tissues, n_steps: int, changes: Sequence[Change]) -> Iterator[int]:
    """Advance tissues, and yield each time from zero once its changes are made."""
    layout = tissues.model.layout
    discs = discs_per_tissue(tissues.outlines, tissues.radius)
    # As in the ODE, a steady action belongs to the step before a time, and so comes before what is done at it.
    changes = sorted(changes, key=lambda change: change.is_single)
    for time in range(n_steps + 1):
        if time:
            tissues.advance(time)
        due = [change for change in changes if change.is_due(time)]
        for change in due:
            if change.remove:
                tissues.remove(layout.populations_named(change.cell_type), change.remove)
            if change.add:
                tissues.add(layout.types.index(layout.type_name(change.cell_type)), change.add * discs)
        if time or due:
            tissues.draw_states()
        yield time
