"""Patches of touching square bins that hold cells, in time and memory that do not depend on the extent."""

import numpy as np

from tissuedyn._core.base.parallel import kernel

_LINE = 2**31  # keys for each line of bins, which is tens of kilometres
_ONWARD = np.array([1, _LINE - 1, _LINE, _LINE + 1])[:, None]  # half of the eight bins around one


def patches(xy: np.ndarray, side: float, *, fewest_touching: int, fewest_bins: int) -> np.ndarray:
    """Give each cell its patch, or -1 if that has too few bins or its bin touches too few. `xy` is not negative."""
    column, line = (xy / side).astype(np.int64).T
    bins, bin_of_cell = np.unique(line * _LINE + column, return_inverse=True)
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


@kernel
def components(n_nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give each node of a graph with the given edges the lowest node of its connected part.

    scipy's version takes longer to set up than a small image takes to count.
    """
    parent = np.arange(n_nodes)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while parent[a] != parent[b]:  # the end with the higher parent is hung from the lower, and followed upwards
            if parent[a] < parent[b]:
                a, b = b, a
            parent[a], a = parent[b], parent[a]
    for node in range(n_nodes):
        parent[node] = parent[parent[node]]
    return parent
