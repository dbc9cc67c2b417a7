"""Checksums notice any change to a cell, and nothing else."""

import numpy as np
import pytest

from tissuedyn._core.base.hashing import Coded, stamp


@pytest.mark.parametrize("n_columns", [1, 2, 7])
def test_the_order_of_the_cells_and_of_memory_does_not_count(n_columns):
    rng = np.random.default_rng(n_columns)
    numbers, codes, order = rng.random((70_000, n_columns)), rng.integers(-1, 3, 70_000), rng.permutation(70_000)
    stamps, digests = stamp([numbers, Coded(codes, ["a", "b", "c"])], len(codes))
    recoded = Coded(np.array([2, 1, 0, -1], np.int8)[codes[order]], ["c", "b", "a", "unused"])
    again = stamp([np.asfortranarray(numbers[order]), recoded], len(codes))
    np.testing.assert_array_equal(again[0], stamps[order])
    assert again[1] == digests


def test_small_whole_counts_collide_no_more_than_chance():
    counts = np.indices((40, 40, 40), float).reshape(3, -1).T
    expected = len(counts) ** 2 / 2 / 2**32  # about a half
    assert len(counts) - len(np.unique(stamp([counts], len(counts))[0])) < expected + 5


def test_values_that_change_places_are_noticed():
    first, second = np.array([[1.0], [2.0]]), np.array([[2.0], [1.0]])
    stamps, digests = stamp([first, second], 2)
    swapped, same_digests = stamp([second, first], 2)
    assert digests == same_digests
    assert (stamps != swapped).all()


def test_they_are_those_that_stored_files_hold():
    stamps, digests = stamp([np.array([[0.5, 3, np.nan]]), Coded(np.array([0]), ["γδ T"])], 1)
    assert (stamps.tolist(), digests) == ([1081818616], [7341625014899389888, 14340441125907431398])
