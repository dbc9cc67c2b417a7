"""Run many starting tissues and their replicates, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import distributed, n_remote_workers, progress_bar
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.simulate.interventions import Change, run_tissues
from tissuedyn._core.simulate.tissues import Tissues
from tissuedyn._core.space.outlines import Outlines

Record = TypeVar("Record")

_BATCH_CELLS = 250_000  # starting cells in a batch, which bounds the memory that a run takes


@dataclass(frozen=True, eq=False)
class Sites:
    """The starting tissues."""

    outlines: Outlines
    layout: Layout  # the model's, followed by the types that it does not know
    cells: list[Cells]  # per site
    expected: np.ndarray  # sites by the model's types: cells to place at random
    states_known: bool = False
    first_identity: int = 0  # of new cells

    @property
    def sizes(self) -> np.ndarray:
        """The number of cells at each site."""
        return self.expected.sum(axis=1) + [len(cells.xy) for cells in self.cells]


@dataclass(frozen=True, eq=False)
class Run:
    """All that a simulation needs; trajectory `i` is a replicate of site ``i // n_replicates``."""

    model: Dynamics
    sites: Sites
    radius: float
    streams: np.ndarray  # per trajectory
    turnover: np.ndarray  # per trajectory
    motility: np.ndarray
    times: np.ndarray
    changes: Sequence[Change] = ()
    rescales: bool = True
    absorbs: bool = False
    n_jobs: int | None = None
    progress: str | None = None
    checks_rates: bool = True

    @property
    def n_replicates(self) -> int:
        """Trajectories per site."""
        return len(self.streams) // len(self.sites.cells)

    def start(self, trajectories: np.ndarray) -> tuple[Tissues, Cells]:
        """Set up some trajectories, and set aside the cells of the types that the model does not know."""
        sites = self.sites
        site = trajectories // self.n_replicates
        cells = Cells.join([sites.cells[i] for i in site])
        cells.tissue[:] = np.repeat(np.arange(len(site)), [len(sites.cells[i].xy) for i in site])
        known = cells.population < len(self.model.layout.populations)
        tissues = Tissues(
            model=self.model,
            cells=cells.take(known),
            outlines=sites.outlines.take(site),
            streams=self.streams[trajectories],
            next_identity=np.full(len(site), sites.first_identity),
            radius=self.radius,
            motility=self.motility,
            turnover=self.turnover[trajectories],
            rescales=self.rescales,
            absorbs=self.absorbs,
            n_jobs=self.n_jobs,
            checks_rates=self.checks_rates,
        )
        for cell_type, expected in enumerate(sites.expected[site].T):
            tissues.add(cell_type, expected)
        if not sites.states_known:
            tissues.draw_states()
        return tissues, cells.take(~known)

    def saved(self, tissues: Tissues) -> Iterator[int]:
        """Advance tissues, and yield at each saved time its position in `times`."""
        n_steps = int(self.times[-1])
        position = 0
        for time in progress_bar(run_tissues(tissues, n_steps, self.changes), n_steps + 1, self.progress):
            if time == self.times[position]:
                yield position
                position += 1

    def in_batches(self, record: Callable[["Run", np.ndarray], Record]) -> list[Record]:
        """Call ``record(run, trajectories)`` for each batch, here or on the user's cluster."""
        n_workers = n_remote_workers()
        batches = self._batches(n_workers)
        if n_workers:
            quiet = replace(self, n_jobs=1, progress=None)
            return distributed(record, quiet, batches, n_jobs=self.n_jobs, progress=self.progress)
        if len(batches) == 1:
            return [record(self, batches[0])]
        quiet = replace(self, progress=None)
        return [record(quiet, batch) for batch in progress_bar(batches, len(batches), self.progress)]

    def _batches(self, n_workers: int) -> list[np.ndarray]:
        """Cut the trajectories into batches of about equally many cells, enough to keep `n_workers` busy."""
        cumulative = np.cumsum(np.repeat(self.sites.sizes + 1, self.n_replicates))  # an empty tissue counts too
        n_batches = max(n_workers, int(cumulative[-1] // _BATCH_CELLS), 1)
        cuts = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], n_batches + 1), "right")
        cuts = np.unique([0, *cuts[:-1], len(cumulative)])
        return [np.arange(start, stop) for start, stop in pairwise(cuts)]
