"""Checksums of each cell's values. They are stored, so they must be the same on every machine and in every release."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, kernel, threaded

# Odd constants whose products spread each bit over the word, from SplitMix64.
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_HALF_WORD = np.uint64(32)
_MISSING = np.uint64(0x9E3779B97F4A7C15)
_CELLS_PER_TASK = 100_000
_BLOCK = 256  # cells that are read column by column, which is fast for tables stored by rows or by columns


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
    stamps = np.empty(n_cells, np.uint32)
    tables = [_hashes_by_code(part.names) if isinstance(part, Coded) else None for part in parts]

    def work(rows: slice) -> list[int]:
        stamps[rows] = 0
        return [
            _add_labels(stamps[rows], part.codes[rows].astype(np.int32), table)
            if isinstance(part, Coded)
            else _add_numbers(stamps[rows], part[rows].view(np.uint64))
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


@kernel
def _add_numbers(stamps: np.ndarray, bits: np.ndarray) -> np.uint64:
    total = np.uint64(0)
    values = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(stamps), _BLOCK):
        block = bits[start : start + _BLOCK]
        block_stamps = stamps[start : start + _BLOCK]
        values[:] = 0
        for j in range(block.shape[1]):
            for i in range(len(block)):
                value = values[i] + block[i, j]
                # Round numbers differ in their high bits alone, and a product only carries bits upwards.
                values[i] = ((value >> _HALF_WORD) | (value << _HALF_WORD)) * _FIRST_MIX
        for i in range(len(block)):
            total += values[i]
            block_stamps[i] = _combined(block_stamps[i], values[i])
    return total
