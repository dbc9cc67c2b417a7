"""One step of many tissues at once: count, divide or die, move, and draw states again."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tissuedyn._core.base.grouping import cross_count, group_rows
from tissuedyn._core.base.parallel import chunks, threaded
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.cells import Cells, live, pick_states, scatter
from tissuedyn._core.simulate.streams import uniforms
from tissuedyn._core.space.borders import MIN_SHARE, Borders, disc_shares, rescale
from tissuedyn._core.space.counting import count_neighbors
from tissuedyn._core.space.outlines import Outlines

MAX_PACKING = 0.1
"""Cells per square um, ten times a packed tumour, beyond which a population has exploded."""

MAX_CELLS = 30_000_000
"""Cells alive at once."""

_CHUNK = 16_000  # cells; small enough that one biopsy keeps two threads busy
_LOWEST_CAP = 500  # so that a few neighbours in a small disc, rescaled at a corner, are no explosion


class PopulationCapError(RuntimeError):
    """A simulated population has exploded."""


def _are_chances(division: np.ndarray, death: np.ndarray) -> bool:
    """Tell quickly whether no rate is negative or missing, and no cell's two rates add up to more than one."""
    return division.min(initial=0) >= 0 and death.min(initial=0) >= 0 and (division + death).max(initial=0) <= 1


@dataclass(eq=False)
class Tissues:
    """A batch of tissues as it runs. Each has its own random stream, so batching changes nothing."""

    model: Dynamics
    cells: Cells
    outlines: Outlines
    streams: np.ndarray
    next_identity: np.ndarray
    radius: float
    motility: np.ndarray  # per population: the SD of a step along each axis
    turnover: np.ndarray  # per tissue: a factor on all its rates
    rescales: bool = True
    absorbs: bool = False
    n_jobs: int | None = None
    checks_rates: bool = True  # which a drawn death or an edit may take past a sum of one
    borders: Borders = field(init=False)

    def __post_init__(self) -> None:
        self.borders = Borders.of(self.outlines, self.radius)

    def census(self) -> np.ndarray:
        """Count each tissue's populations."""
        shape = (len(self.streams), len(self.model.layout.populations))
        return cross_count(self.cells.tissue, self.cells.population, shape)

    def uniform(self, tissue: np.ndarray) -> np.ndarray:
        """Draw a number in [0, 1) from each listed tissue's stream."""
        return uniforms(self.streams, np.ascontiguousarray(tissue, np.int32))

    def _neighbors(self, labels: np.ndarray, n_labels: int) -> np.ndarray:
        """Count each cell's neighbours by label, corrected at the tissue's edge if the run asks for that."""
        cells = self.cells
        starts = np.searchsorted(cells.tissue, np.arange(len(self.streams) + 1, dtype=np.int32))
        counts = count_neighbors(cells.xy, labels, n_labels, np.arange(len(labels)), starts, self.radius, self.n_jobs)
        if self.rescales:
            moved = np.flatnonzero(np.isnan(cells.share))
            shares = disc_shares(self.borders, cells.tissue[moved], cells.xy.take(moved, axis=0), self.n_jobs)
            cells.share[moved] = np.maximum(shares, MIN_SHARE)
            rescale(counts, labels, cells.share, self.n_jobs)
        return counts

    def _in_chunks(self, function: Callable[[slice], None]) -> None:
        threaded(function, chunks(len(self.cells.xy), _CHUNK), self.n_jobs)

    def chances(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Compute each cell's chances to divide and to die; covariates do neither."""
        layout, cells = self.model.layout, self.cells
        counts = self._neighbors(cells.population, len(layout.populations))
        self._stop_if_exploded(counts, step)
        division, death = np.empty(len(counts)), np.empty(len(counts))
        is_free = np.isnan(self.model.held)[layout.type_of]  # per population
        # A held population borrows the rates of one that changes, and its turnover of zero then cancels them.
        rates_of = np.where(is_free, np.arange(len(is_free)), is_free.argmax())

        def evaluate(part: slice) -> None:
            which = rates_of.take(cells.population[part])[:, None]
            divides, dies = self.model.rates(counts[part], which)
            if not _are_chances(divides, dies):
                if self.checks_rates:
                    self.model.check_rates(counts[part], which)
                # Crowding has taken the sum past one. Cancelling divisions against deaths keeps the net growth.
                cancelled = np.clip((divides + dies - 1) / 2, 0, divides)
                divides, dies = divides - cancelled, dies - cancelled
            turnover = self.turnover.take(cells.tissue[part]) * is_free.take(cells.population[part])
            division[part] = divides[:, 0] * turnover
            death[part] = dies[:, 0] * turnover

        if len(counts):
            self._in_chunks(evaluate)
        return division, death

    def _stop_if_exploded(self, counts: np.ndarray, step: int) -> None:
        cap = max(MAX_PACKING * np.pi * self.radius**2, _LOWEST_CAP)
        if len(counts) > MAX_CELLS:
            population = self.census().sum(axis=0).argmax()
            cause = f"the tissues passed {MAX_CELLS:,} cells"
        elif counts.max(initial=0) > cap:
            population = counts.max(axis=0).argmax()
            cause = f"a neighbourhood passed {cap:,.0f} cells"
        else:
            return
        raise PopulationCapError(
            f"{self.model.layout.populations[population]!r} exploded at step {step}: {cause}, the cap. Give the model "
            "a maximal density (max_density in tl.fit, max_counts in a written model), or run fewer steps."
        )

    def advance(self, step: int) -> None:
        """Let every cell divide, die or stay, and then move."""
        division, death = self.chances(step)
        # Room for every cell to divide.
        after = Cells(*(np.empty((2 * len(column), *column.shape[1:]), column.dtype) for column in self.cells))
        size = live(
            cells=self.cells,
            division=division,
            death=death,
            motility=self.motility,
            borders=self.borders,
            absorbs=self.absorbs,
            streams=self.streams,
            next_identity=self.next_identity,
            after=after,
        )
        self.cells = after.take(slice(size))

    def draw_states(self) -> None:
        """Give each cell of a type with states a new one, from the types around it."""
        layout, cells = self.model.layout, self.cells
        if not len(layout.stateful) or not len(cells.xy):
            return
        cell_type = layout.type_of.astype(np.int32).take(cells.population)
        totals = self._neighbors(cell_type, len(layout.types))
        has_states = np.array([bool(states) for states in layout.states])
        first_state = np.searchsorted(layout.type_of, np.arange(len(layout.types) + 1))
        draws = self.uniform(cells.tissue)

        def pick(part: slice) -> None:
            rows = np.flatnonzero(has_states.take(cell_type[part])) + part.start
            if len(rows):
                shares = self.model.shares(totals.take(rows, axis=0))
                pick_states(rows, cell_type, first_state, shares, draws, cells.population)

        self._in_chunks(pick)

    def add(self, cell_type: int, expected: np.ndarray) -> None:
        """Scatter cells evenly in each tissue, rounding the expected number up or down at random."""
        if len(self.cells.xy) + expected.sum() > MAX_CELLS:
            raise PopulationCapError(
                f"Adding {expected.sum():,.0f} cells of {self.model.layout.types[cell_type]!r} would pass the cap of "
                f"{MAX_CELLS:,}. Densities are in cells per neighbourhood; use lower ones or smaller tissues."
            )
        all_tissues = np.arange(len(self.streams))
        n_new = np.floor(expected + self.uniform(all_tissues)).astype(np.int64)
        tissue = np.repeat(all_tissues, n_new)
        first_row = np.cumsum(n_new) - n_new
        identity = self.next_identity[tissue] + np.arange(len(tissue)) - first_row[tissue]
        self.next_identity += n_new
        population = np.full(len(tissue), np.searchsorted(self.model.layout.type_of, cell_type))
        new = Cells.placed(scatter(self.borders, tissue, self.streams), population, tissue, identity)
        joined = Cells.join([self.cells, new])
        by_tissue, _ = group_rows(joined.tissue, len(all_tissues))
        self.cells = joined.take(by_tissue)

    def remove(self, populations: np.ndarray, share: float) -> None:
        """Remove each cell of some populations with the chance `share`."""
        hit = (self.uniform(self.cells.tissue) < share) & np.isin(self.cells.population, populations)
        self.cells = self.cells.take(np.flatnonzero(~hit))
