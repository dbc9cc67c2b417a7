"""Simulated cells and the random events of their lives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.simulate.streams import gaussian_step, in_disc, uniform
from tissuedyn._core.space.borders import Borders, is_inside

_NUDGE = 1e-4  # the share of its move that a cell makes if the whole would take it out of the tissue


class Cells(NamedTuple):
    """Living cells, sorted by tissue."""

    xy: np.ndarray
    population: np.ndarray
    tissue: np.ndarray
    identity: np.ndarray  # unique within a tissue
    parent: np.ndarray  # -1 for a cell that was placed
    share: np.ndarray  # of the cell's disc in the tissue; NaN once it has moved

    def take(self, rows: np.ndarray | slice) -> "Cells":
        """Select cells."""
        return Cells(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        """Put cells together, in new arrays."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def placed(cls, xy: np.ndarray, population: np.ndarray, tissue: np.ndarray, identity: np.ndarray) -> "Cells":
        """Make cells without parents."""
        return cls(
            xy=xy,
            population=population.astype(np.int32),
            tissue=tissue.astype(np.int32),
            identity=identity,
            parent=np.full(len(xy), -1),
            share=np.full(len(xy), np.nan),
        )


@kernel
def scatter(borders: Borders, tissue: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """Draw a point evenly from each listed tissue, by drawing from its bounding box until one lies inside."""
    xy = np.empty((len(tissue), 2))
    bounds = borders.bounds
    for i, t in enumerate(tissue):
        while True:
            for axis in range(2):
                low, high = bounds[t, axis], bounds[t, axis + 2]
                xy[i, axis] = low + uniform(streams, t) * (high - low)
            if is_inside(borders, t, xy[i, 0], xy[i, 1]):
                break
    return xy


@kernel
def _jump(
    borders: Borders, tissue: int, x: float, y: float, dx: float, dy: float, absorbs: bool
) -> tuple[float, float]:
    """Move a cell; one that would leave is lost (NaN) or stays.

    Staying keeps an even tissue even, since every move is as likely as its reverse. Drawing again would not:
    it drains the border. A move of nanometres stands in for staying, so that a daughter does not lie on her parent;
    it points outwards, so a longer one would pile cells up at the border.
    """
    for scale in (1.0, _NUDGE):
        if is_inside(borders, tissue, x + scale * dx, y + scale * dy):
            return x + scale * dx, y + scale * dy
        if absorbs:
            return np.nan, np.nan
    return x, y


@kernel
def _cells_left(draw: float, division: float, death: float) -> int:
    """Turn a uniform draw into the cells that one cell leaves: two if it divides, none if it dies, or else one."""
    if draw < division:
        return 2
    if draw >= division + death:
        return 1
    return 0


@kernel
def live(
    cells: Cells,
    division: np.ndarray,
    death: np.ndarray,
    motility: np.ndarray,
    borders: Borders,
    absorbs: bool,
    streams: np.ndarray,
    next_identity: np.ndarray,
    after: Cells,
) -> int:
    """Draw each cell's fate, write the survivors and daughters into `after`, and count them."""
    xy, population, tissues, identity, parent, share = cells
    new_xy, new_population, new_tissue, new_identity, new_parent, new_share = after
    size = 0
    for i in range(len(division)):
        tissue = tissues[i]
        step_sd = motility[population[i]]
        draw = uniform(streams, tissue)
        for is_daughter in range(_cells_left(draw, division[i], death[i])):  # the cell itself comes first
            x, y = xy[i, 0], xy[i, 1]
            if is_daughter:  # she lands anywhere in her parent's neighbourhood
                dx, dy = in_disc(streams, tissue)
                x, y = _jump(borders, tissue, x, y, dx * borders.radius, dy * borders.radius, absorbs)
                new_identity[size] = next_identity[tissue]
                new_parent[size] = identity[i]
                new_share[size] = np.nan
                next_identity[tissue] += 1
            else:
                new_identity[size] = identity[i]
                new_parent[size] = parent[i]
                new_share[size] = share[i]
            if step_sd > 0 and not math.isnan(x):
                dx, dy = gaussian_step(streams, tissue, step_sd)
                x, y = _jump(borders, tissue, x, y, dx, dy, absorbs)
                new_share[size] = np.nan
            new_xy[size, 0], new_xy[size, 1] = x, y
            new_population[size] = population[i]
            new_tissue[size] = tissue
            size += not math.isnan(x)  # a cell that was lost at the border is overwritten
    return size


@kernel
def pick_states(
    rows: np.ndarray,
    cell_type: np.ndarray,
    first: np.ndarray,
    shares: np.ndarray,
    draws: np.ndarray,
    population: np.ndarray,
) -> None:
    """Give each cell of `rows` the state in whose share its draw falls, by writing into `population`.

    The states of type `t` are the populations from ``first[t]`` up to ``first[t + 1]``.
    """
    for i, row in enumerate(rows):
        population[row] = first[cell_type[row]]
        cumulative = 0.0
        for state in range(first[cell_type[row]], first[cell_type[row] + 1] - 1):
            cumulative += shares[i, state]
            population[row] += draws[row] >= cumulative
