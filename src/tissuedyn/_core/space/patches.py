"""Patches of touching square bins that hold cells, in time and memory that do not depend on the extent."""

import numpy as np
from scipy.sparse import coo_array, csgraph

_ONWARD = np.array([1j, 1 - 1j, 1, 1 + 1j])[:, None]  # half of the eight bins around one, as line + column * 1j


def patches(xy: np.ndarray, side: float, *, fewest_touching: int, fewest_bins: int) -> np.ndarray:
    """Give each cell its patch, or -1 if that has too few bins. A bin that touches too few is in no patch."""
    column, line = (xy // side).T
    # Complex numbers sort by line and then by column, and no extent overflows them.
    bins, bin_of_cell = np.unique(line + 1j * column, return_inverse=True)
    wanted = bins + _ONWARD
    found = np.minimum(np.searchsorted(bins, wanted), len(bins) - 1)
    touches = bins[found] == wanted
    first, second = np.nonzero(touches)[1], found[touches]
    is_inner = np.bincount(np.concatenate((first, second)), minlength=len(bins)) >= fewest_touching
    if is_inner.sum() < fewest_bins:
        return np.full(len(xy), -1)
    links = is_inner[first] & is_inner[second]
    patch = components(len(bins), first[links], second[links])
    return np.where(np.bincount(patch)[patch] >= fewest_bins, patch, -1)[bin_of_cell]


def components(n_nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give each node of a graph with the given edges its connected part."""
    graph = coo_array((np.ones(len(first)), (first, second)), (n_nodes, n_nodes))
    return csgraph.connected_components(graph, directed=False)[1]
