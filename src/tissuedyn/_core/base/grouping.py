"""Bring the rows of each group together in linear time.

Kernels index with unsigned integers, which spares numba its check for negative indices.
"""

import math

import numpy as np

from tissuedyn._core.base.parallel import kernel


@kernel
def _counting_sort(codes: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """Fill in `order` and `starts`; meanwhile ``starts[code + 1]`` is the next free place in that code's group."""
    for code in codes:
        if code >= 0:
            starts[np.uint64(code + 2)] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for row in range(len(codes)):
        if codes[row] >= 0:
            next_free = np.uint64(codes[row] + 1)
            order[np.uint64(starts[next_free])] = row
            starts[next_free] += 1


def group_rows(codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Sort rows stably by code, dropping negative codes; group `g` is ``order[starts[g]:starts[g + 1]]``."""
    codes = np.ascontiguousarray(codes, np.int32)
    if (codes[1:] >= codes[:-1]).all():  # cells mostly come image by image
        starts = np.searchsorted(codes, np.arange(n_groups + 1, dtype=np.int32))
        return np.arange(starts[0], len(codes)), starts - starts[0]
    starts = np.zeros(n_groups + 2, np.int64)
    order = np.empty(len(codes), np.int64)
    _counting_sort(codes, starts, order)
    return order[: starts[n_groups]], starts[:-1]


def group_sizes(codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Count the rows with each code, leaving out negative codes."""
    sizes = np.zeros(n_groups, np.int64)
    _count_codes(np.ascontiguousarray(codes, np.int32), sizes)
    return sizes


@kernel
def _count_codes(codes: np.ndarray, sizes: np.ndarray) -> None:
    for code in codes:
        if code >= 0:
            sizes[np.uint32(code)] += 1


def at_most(rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Thin rows evenly, where more would cost time and say nothing new."""
    return rows[:: math.ceil(len(rows) / n_rows)]


def run_starts(values: np.ndarray) -> np.ndarray:
    """Find where each run of equal values starts, followed by the total length."""
    if not len(values):
        return np.zeros(1, np.int64)
    return np.concatenate(([0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]))


@kernel
def _tally(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(rows)):
        if rows[i] >= 0 and columns[i] >= 0:
            counts[np.uint32(rows[i]), np.uint32(columns[i])] += 1


def cross_count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Count each pair of codes; pairs with a negative code are left out."""
    counts = np.zeros(shape, np.int64)
    _tally(np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(columns, np.int32), counts)
    return counts
