"""Checksums of each cell's values. They are stored, so they must be the same on every machine and in every release."""

import hashlib
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, kernel, threaded

# Odd constants whose products spread each bit over the word, from SplitMix64.
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_HALF_WORD = np.uint64(32)
_MISSING = np.uint64(0x9E3779B97F4A7C15)
_CELLS_PER_TASK = 65_536  # whose sums stay in the processor's cache


class Coded(NamedTuple):
    """Text as a code per cell into `names`, or -1 where it is missing. The order of the names does not matter."""

    codes: np.ndarray
    names: Sequence[str]


Values = Coded | np.ndarray
"""What each cell has: a label, or a row of float64 numbers."""


def text_hashes(names: Iterable[str]) -> np.ndarray:
    """Give each text a 32-bit checksum."""
    return np.array([zlib.crc32(name.encode()) for name in names], np.uint64)


def stamp(parts: Sequence[Values], n_cells: int) -> tuple[np.ndarray, list[int]]:
    """Give each cell one 32-bit checksum of all its values, and each part a digest over all cells.

    A stamp follows its cell through subsetting and reordering. A digest ignores the order of the cells.
    """
    stamps = np.zeros(n_cells, np.uint32)
    tables = [_hashes_by_code(part.names) if isinstance(part, Coded) else None for part in parts]

    def work(rows: slice) -> list[np.uint64]:
        return [
            _add_labels(stamps[rows], part.codes[rows].astype(np.int32), table)
            if isinstance(part, Coded)
            else _add_numbers(stamps[rows], part[rows])
            for part, table in zip(parts, tables, strict=True)
        ]

    by_task = threaded(work, chunks(n_cells, _CELLS_PER_TASK), None)
    return stamps, [sum(map(int, totals)) % 2**64 for totals in zip(*by_task, strict=True)]


def _hashes_by_code(names: Sequence[str]) -> np.ndarray:
    """Look a label's hash up by its code plus one."""
    return np.append(_MISSING, (text_hashes(names) + np.uint64(1)) * _FIRST_MIX)


@kernel
def _combined(stamp: np.uint32, value: np.uint64) -> np.uint32:
    return np.uint32(((np.uint64(stamp) ^ value) * _SECOND_MIX) >> _HALF_WORD)


@kernel
def _add_labels(stamps: np.ndarray, codes: np.ndarray, hashes: np.ndarray) -> np.uint64:
    total = np.uint64(0)
    for i in range(len(stamps)):
        value = hashes[np.uint64(codes[i] + 1)]
        total += value
        stamps[i] = _combined(stamps[i], value)
    return total


def _add_numbers(stamps: np.ndarray, numbers: np.ndarray) -> np.uint64:
    """Weigh each column's bits by its own odd number and sum them, reading the table in the order in which it lies."""
    bits = numbers.view(np.uint64)
    weights = _column_weights(bits.shape[1])
    sums = np.zeros(len(bits), np.uint64)
    if bits.flags.c_contiguous and bits.shape[1] > 2:
        _sum_rows(sums, bits, weights)
    else:
        for column, weight in zip(bits.T, weights, strict=True):
            _add_column(sums, column, weight)
    return _add_sums(stamps, sums)


@cache
def _column_weights(n_columns: int) -> np.ndarray:
    digests = b"".join(hashlib.sha256(str(i).encode()).digest()[:8] for i in range(n_columns))
    return np.frombuffer(digests, "<u8") | np.uint64(1)


@kernel
def _weighted(bits: np.uint64, weight: np.uint64) -> np.uint64:
    # Round numbers differ in their high bits alone, and a product only carries bits upwards.
    return ((bits >> _HALF_WORD) | (bits << _HALF_WORD)) * weight


@kernel
def _sum_rows(sums: np.ndarray, bits: np.ndarray, weights: np.ndarray) -> None:
    for i in range(len(sums)):
        total = np.uint64(0)
        for j in range(len(weights)):
            total += _weighted(bits[i, j], weights[j])
        sums[i] = total


@kernel
def _add_column(sums: np.ndarray, bits: np.ndarray, weight: np.uint64) -> None:
    for i in range(len(sums)):
        sums[i] += _weighted(bits[i], weight)


@kernel
def _add_sums(stamps: np.ndarray, sums: np.ndarray) -> np.uint64:
    total = np.uint64(0)
    for i in range(len(stamps)):
        value = (sums[i] ^ (sums[i] >> _HALF_WORD)) * _FIRST_MIX
        total += value
        stamps[i] = _combined(stamps[i], value)
    return total
