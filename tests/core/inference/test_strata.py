"""Relabelling and resampling patients as their design allows."""

import numpy as np
import pytest
from scipy.stats import permutation_test

from tissuedyn._core.inference.strata import Stratum


def stratum(group, patient=None):
    return Stratum("all", None, np.array(group), np.arange(len(group)) if patient is None else np.array(patient))


def relabeled(design, n=2_000):
    return design.relabeled(n, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("group", "patient", "n_ways", "smallest"),
    [
        ([0, 0, 0, -1, 1, 1, 1], None, 20, 0.1),
        ([0, 0, 0, 1, 1, 1, 1], None, 35, 1 / 35),
        ([0, 1, 2] * 3, None, 1680, 6 / 1680),
        ([0] * 5 + [1] * 5, [*range(5)] * 2, 32, 2 / 32),
        ([0, 0, 0, 0, 0, 1, 1, 1, 1], [0, 1, 2, 3, 4, 5, 0, 1, 2], 24, 1 / 24),
    ],
)
def test_a_small_design_is_relabelled_in_every_way_once(group, patient, n_ways, smallest):
    groups, smallest_pvalue = relabeled(stratum(group, patient))
    assert groups[0].tolist() == group
    assert len(groups) == len(np.unique(groups, axis=0)) == n_ways
    assert (np.sort(groups, axis=1) == np.sort(group)).all()
    assert smallest_pvalue == pytest.approx(smallest)


@pytest.mark.parametrize(("patient", "kind"), [(None, "independent"), ([*range(6)] * 2, "samples")])
def test_exact_pvalues_are_scipys(patient, kind):
    values = np.random.default_rng(1).normal(np.repeat([0, 1], 6))
    relabelings = relabeled(stratum([0] * 6 + [1] * 6, patient))
    expected = permutation_test(values.reshape(2, 6), lambda a, b: a.mean() - b.mean(), permutation_type=kind).pvalue
    assert relabelings.pvalue((2 * relabelings.groups - 1) @ values) == pytest.approx(expected)


def test_paired_patients_keep_their_groups_and_are_drawn_whole():
    design = stratum([0] * 20 + [1] * 5 + [1] * 15, [*range(25), *range(15)])
    groups, smallest = relabeled(design, 99)
    assert (groups[:, :15] + groups[:, 25:] == 1).all()
    assert (groups[:, 15:25].sum(axis=1) == 5).all()
    assert 0.4 < groups[:, :25].mean() < 0.6
    assert smallest == 0.01
    weights = design.resampled(50, np.random.default_rng(0))
    np.testing.assert_array_equal(weights[:, :15], weights[:, 25:])
    assert np.add.reduceat(weights, [0, 15, 20, 25], axis=1).tolist() == [[15, 5, 5, 15]] * 50
