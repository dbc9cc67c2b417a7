"""Neighbourhoods as the fit and the simulation see them: counts, corrected at the tissue's edge."""

from typing import Literal, NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.space.borders import MIN_SHARE, Borders, disc_shares, rescale
from tissuedyn._core.space.counting import count_neighbors
from tissuedyn._core.space.outlines import Outlines

Edge = Literal["rescale", "exclude", "none"]

DEFAULT_RADIUS = 80.0


class Snapshot(NamedTuple):
    """Cells in their tissues, in um."""

    layout: Layout
    xy: np.ndarray
    population: np.ndarray  # -1 for a cell without a type
    image: np.ndarray  # -1 for a cell outside its tissue
    outlines: Outlines


def discs_per_tissue(outlines: Outlines, radius: float) -> np.ndarray:
    """Measure each tissue in neighbourhoods; NaN for a sliver, such as two cells or cells on a line."""
    discs = outlines.areas / (np.pi * radius**2)
    return np.where(discs >= MIN_SHARE, discs, np.nan)


def count(snapshot: Snapshot, radius: float, n_jobs: int | None) -> np.ndarray:
    """Count every cell's neighbours by population."""
    order, starts = group_rows(snapshot.image, len(snapshot.outlines.starts) - 1)
    n_populations = len(snapshot.layout.populations)
    return count_neighbors(snapshot.xy, snapshot.population, n_populations, order, starts, radius, n_jobs)


def correct_edges(counts: np.ndarray, snapshot: Snapshot, radius: float, edge: Edge, n_jobs: int | None) -> None:
    """Rescale the cells whose disc leaves the tissue, or set them to NaN, in place."""
    if edge == "none":
        return
    shares = disc_shares(Borders.of(snapshot.outlines, radius), snapshot.image, snapshot.xy, n_jobs)
    if edge == "rescale":
        rescale(counts, snapshot.population, shares, n_jobs)
    unusable = shares < (MIN_SHARE if edge == "rescale" else 1)
    slivers = np.isnan(discs_per_tissue(snapshot.outlines, radius))
    if slivers.any():
        unusable |= slivers[snapshot.image]
    counts[np.flatnonzero(unusable)] = np.nan


def by_type_and_state(counts: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Split counts of populations into the types' totals and the states."""
    if not len(layout.stateful):
        return counts, counts[:, :0]
    return counts @ layout.membership, counts[:, layout.stateful]
