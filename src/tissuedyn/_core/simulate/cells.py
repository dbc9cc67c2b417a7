"""Simulated cells and the random events of their lives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.simulate.streams import in_disc, uniform
from tissuedyn._core.space.borders import Borders, is_inside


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
        n = len(xy)
        return cls(
            xy, population.astype(np.int32), tissue.astype(np.int32), identity, np.full(n, -1), np.full(n, np.nan)
        )


@kernel
def scatter(borders: Borders, tissue: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """Draw a point evenly from each listed tissue."""
    xy, bounds = np.empty((len(tissue), 2)), borders.bounds
    for i, t in enumerate(tissue):
        while True:
            for axis in range(2):
                xy[i, axis] = bounds[t, axis] + uniform(streams, t) * (bounds[t, axis + 2] - bounds[t, axis])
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
    for scale in (1.0, 1e-4):
        if is_inside(borders, tissue, x + scale * dx, y + scale * dy):
            return x + scale * dx, y + scale * dy
        if absorbs:
            return np.nan, np.nan
    return x, y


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
        tissue, speed = tissues[i], motility[population[i]]
        draw = uniform(streams, tissue)
        for daughter in range(2 if draw < division[i] else 1 if draw >= division[i] + death[i] else 0):
            x, y = xy[i, 0], xy[i, 1]
            new_identity[size], new_parent[size], new_share[size] = identity[i], parent[i], share[i]
            if daughter:
                dx, dy = in_disc(streams, tissue)
                x, y = _jump(borders, tissue, x, y, dx * borders.radius, dy * borders.radius, absorbs)
                new_identity[size], new_parent[size], new_share[size] = next_identity[tissue], identity[i], np.nan
                next_identity[tissue] += 1
            if speed > 0 and not math.isnan(x):
                dx, dy = in_disc(streams, tissue)  # Marsaglia's polar method makes the step Gaussian
                length = speed * math.sqrt(-2 * math.log(dx * dx + dy * dy) / (dx * dx + dy * dy))
                x, y = _jump(borders, tissue, x, y, dx * length, dy * length, absorbs)
                new_share[size] = np.nan
            new_xy[size, 0], new_xy[size, 1], new_population[size], new_tissue[size] = x, y, population[i], tissue
            size += not math.isnan(x)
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
    """Set the population of the cells `rows`, whose types' states start at `first`, by their shares."""
    for i, row in enumerate(rows):
        total, population[row] = 0.0, first[cell_type[row]]
        for state in range(first[cell_type[row]], first[cell_type[row] + 1] - 1):
            total += shares[i, state]
            population[row] += draws[row] >= total
