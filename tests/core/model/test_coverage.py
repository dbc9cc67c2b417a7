"""Where a model has data, against counting cells one composition at a time."""

from types import SimpleNamespace

import numpy as np
import pytest

import tissuedyn as td
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._model.section import Section


def coverage(counts, cell_type, free):
    return Coverage.of(
        SimpleNamespace(free=np.array(free), edits=(), layout=None), SimpleNamespace(counts=counts, cell_type=cell_type)
    )


def cells(n_types, rng, n_each=2000):
    cell_type = np.repeat(np.arange(n_types), n_each)
    counts = rng.poisson(rng.lognormal(1.5, 0.8, (len(cell_type), n_types))).astype(float)
    counts[np.arange(len(counts)), cell_type] += 1
    return counts, cell_type


def is_seen(composition, own_cells, own):
    """Count the cells within a doubling in their own type and in each other, or the sum, in turn."""
    point = np.append(composition, composition.sum())
    point[own] = max(point[own], 1)
    nodes = np.round(8 * np.log2(1 + point)) / 8
    near = np.abs(np.log2(1 + np.column_stack((own_cells, own_cells.sum(axis=1)))) - nodes) <= 1
    if len(composition) <= 2:
        return near[:, :-1].all(axis=1).sum() >= 10
    return (near & near[:, [own]]).sum(axis=0).min() >= 10


@pytest.mark.parametrize(("n_types", "free"), [(1, [0]), (2, [0, 1]), (2, [1]), (4, [0, 2, 3])])
def test_the_tables_agree_with_counting(n_types, free):
    rng = np.random.default_rng(0)
    counts, cell_type = cells(n_types, rng)
    points = rng.lognormal(1.5, 2, (400, n_types)) * (rng.random((400, n_types)) > 0.1)
    seen = np.array([[is_seen(point, counts[cell_type == i], i) for i in free] for point in points])
    assert 0.05 < seen.mean() < 0.98
    found = coverage(counts, cell_type, free)
    np.testing.assert_array_equal(found.by_type(points), seen)
    plays_part = (points[:, free] > 0) | ~points[:, free].any(axis=1, keepdims=True)
    np.testing.assert_array_equal(found.in_data(points), (seen | ~plays_part).all(axis=1))


def test_a_type_that_dies_out_needs_lone_cells_and_one_at_zero_does_not():
    counts = np.repeat([[60.0, 20], [0, 20], [60, 20]], [100, 50, 50], axis=0)  # the first type is never alone
    found = coverage(counts, np.repeat([0, 1], 100), [0, 1])
    points = np.array([[60, 20], [1e-9, 20], [0, 20], [np.nan, 20], [np.inf, 20], [60, 20]])
    assert found.in_data(points).tolist() == [True, False, True, False, False, True]


def test_twelve_types_keep_their_typical_compositions_but_not_an_overfull_one():
    counts, cell_type = cells(12, np.random.default_rng(1))
    found = coverage(counts, cell_type, range(12))
    assert found.in_data(counts[::100]).mean() > 0.7
    assert found.in_data(np.array([[6.0] * 12, [25.0] * 12])).tolist() == [True, False]


@pytest.mark.parametrize("covariates", [[], ["Tumor"]])
def test_the_portrait_shades_what_a_forecast_marks(fitted, covariates):
    td.tl.fit(fitted, ["Fibroblast", "Macrophage"], covariates=covariates, patient_key="patient")
    section = Section.through(td.Model.from_adata(fitted), "Macrophage", "Fibroblast", None)
    grid = section.grid(20)
    marked = td.sim.ode(fitted, n_steps=0, initial=section.counts(grid)).obs["in_data"]
    assert 0.1 < marked.mean() < 0.9
    np.testing.assert_array_equal(marked, section.backed(grid).ravel())
