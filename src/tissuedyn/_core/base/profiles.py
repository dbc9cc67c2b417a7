"""Move the cells of some clusters to the types whose mean marker profile they resemble."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

Blocks = Callable[[], Iterable[tuple[slice, np.ndarray]]]
"""Reads all cells' profiles anew, as dense blocks of rows, each with the rows that it holds."""


def reassign(codes: np.ndarray, n_labels: int, sources: Sequence[int], blocks: Blocks) -> np.ndarray:
    """Give each cell of the `sources` the other label whose mean profile correlates best with its own.

    The sources are taken in order, and cells that have moved count towards the later means. A flat profile
    correlates with nothing: such a cell gets -1, and such a label gets no cells.
    """
    moved = codes.astype(np.int32)
    # A sum correlates as its mean does, and that of a label without cells is flat.
    sums = np.asarray(sum(_sums(codes[rows], values, n_labels) for rows, values in blocks()))
    for source in sources:
        targets = np.setdiff1d(np.flatnonzero(_varies(sums)), sources)
        directions = sums[targets] - sums[targets].mean(axis=1, keepdims=True)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        moved[codes == source] = -1
        if not len(targets):
            continue
        for rows, values in blocks():
            cells = np.flatnonzero(codes[rows] == source)
            cells = cells[_varies(values[cells])]
            # A cell's own mean and scale do not change which of these centred unit vectors wins.
            best = targets[(values[cells] @ directions.T).argmax(axis=1)]
            moved[rows][cells] = best
            sums += _sums(best, values[cells], n_labels)
    return moved


def _varies(profiles: np.ndarray) -> np.ndarray:
    return profiles.max(axis=1) > profiles.min(axis=1)


def _sums(codes: np.ndarray, values: np.ndarray, n_labels: int) -> np.ndarray:
    """Add up the profiles of each label, leaving out negative codes."""
    from scipy.sparse import csr_array

    cells = np.flatnonzero(codes >= 0)
    return csr_array((np.ones(len(cells)), (codes[cells], cells)), (n_labels, len(codes))) @ values
