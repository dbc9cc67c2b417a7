"""Permutations of the patients."""

import numpy as np

from tissuedyn._core.inference import comparison


def test_permutations_move_whole_patients_and_keep_the_sizes():
    group = np.array([0, 0, -1, 1, 1, 1])
    permuted = comparison.Stratum("all", None, group).permuted_groups(200, np.random.default_rng(0))
    assert (permuted[0] == group).all()
    assert (permuted[:, 2] == -1).all()
    assert ((permuted == 1).sum(axis=1) == 3).all()
    assert len(np.unique(permuted, axis=0)) == 10
