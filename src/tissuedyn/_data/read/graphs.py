"""Count neighbours on the user's graph, once the coordinates show it to be a radius graph."""

import numpy as np
from anndata import AnnData
from scipy import sparse

from tissuedyn._core.base.grouping import cross_count, group_rows
from tissuedyn._core.base.parallel import chunks
from tissuedyn._core.space.counting import count_neighbors
from tissuedyn._core.space.neighborhoods import Snapshot
from tissuedyn._data.checks import require_known
from tissuedyn._data.read.lazy import in_memory

_TIE = 1e-4
"""Pairs this near the radius, relatively, may be joined or not: builders differ in their rule and precision."""


def _read(adata: AnnData, key: str) -> sparse.csr_array:
    if f"{key}_connectivities" in adata.obsp:  # squidpy's functions take the prefix
        key = f"{key}_connectivities"
    require_known(key, adata.obsp, "graphs in obsp")
    return sparse.csr_array(in_memory(adata.obsp[key]))


def _edges(graph: sparse.csr_array, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """List each edge of some rows once, and a loop for each row, whatever the weights and the diagonal."""
    loops = sparse.eye_array(rows.stop - rows.start, graph.shape[1], k=rows.start, dtype=bool)
    return ((graph[rows] != 0) + loops).nonzero()


def count(
    adata: AnnData, key: str, snapshot: Snapshot, image: np.ndarray, radius: float, n_jobs: int | None
) -> np.ndarray:
    """Count every cell's neighbours by population; `image` covers the cells outside the tissue too."""

    def refusal(cause: str) -> ValueError:
        return ValueError(
            f"{key!r} is not the graph of all pairs in one image within {radius:g} um: {cause}. Dynamics need that "
            "graph. Leave connectivity_key out, or build it with sq.gr.spatial_neighbors_radius, giving library_key "
            f"and a radius of {radius:g} / um_per_unit, on the coordinates used here."
        )

    graph = _read(adata, key)
    xy = snapshot.xy
    inner, outer = radius * (1 - _TIE), radius * (1 + _TIE)
    order, starts = group_rows(image, image.max() + 1)
    one_label = np.zeros(len(xy), np.int32)
    n_expected = count_neighbors(xy, one_label, 1, order, starts, inner, n_jobs)[:, 0]
    counts = np.empty((len(xy), len(snapshot.layout.populations)))
    for rows in chunks(len(xy)):
        cell, other = _edges(graph, rows)
        if (image[rows][cell] != image[other]).any():
            raise refusal("some edges join two images")
        squared = np.square(xy[rows][cell] - xy[other]).sum(axis=1)
        longest = np.sqrt(squared.max())
        if longest > outer:
            raise refusal(f"it joins cells {longest:.4g} um apart")
        # No edge is too long or repeated, so equal numbers mean equal sets.
        if (np.bincount(cell[squared < inner * inner]) != n_expected[rows]).any():
            raise refusal("it leaves out closer pairs, as a smaller radius, nearest neighbours or Delaunay would")
        in_one_tissue = snapshot.image[rows][cell] == snapshot.image[other]
        counted_as = np.where(in_one_tissue, snapshot.population[other], -1)
        counts[rows] = cross_count(cell, counted_as, counts[rows].shape)
    counts[snapshot.image < 0] = np.nan
    return counts
