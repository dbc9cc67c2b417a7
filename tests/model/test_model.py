"""Written and fitted models against their formulas, and the density correction against a grid."""

import copy
import dataclasses
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.preprocessing import PolynomialFeatures

import tissuedyn as td
from tissuedyn._core.model.crowding import MAX_CROWDING
from tissuedyn._core.model.dynamics import Dynamics

COUNTS = np.random.default_rng(0).uniform(0, 60, (50, 2))


def random_model(n_types, seed, **options):
    rng = np.random.default_rng(seed)
    coefficients = rng.normal(0, 0.08, (n_types, (n_types + 1) * (n_types + 2) // 2))
    coefficients[:, 0] -= 3.5
    return td.Model.polynomial(list("ABCD")[:n_types], coefficients, death=0.02, transform="log", **options)


@pytest.mark.parametrize(("n_types", "degree", "transform"), [(1, 0, None), (2, 1, None), (3, 2, "log"), (4, 3, "log")])
def test_polynomial_follows_its_formula(n_types, degree, transform):
    rng = np.random.default_rng(n_types)
    counts = rng.uniform(0, 30, (40, n_types))
    features = PolynomialFeatures(degree).fit_transform(np.log2(1 + counts) if transform else counts)
    beta, death = rng.normal(0, 0.02, (n_types, features.shape[1])), rng.uniform(0, 0.1, n_types)
    model = td.Model.polynomial(
        list("DCBA")[:n_types], beta, death=death, degree=degree, transform=transform, max_division=0.55
    )
    division = np.minimum(expit(features @ beta.T), 0.55)
    assert model.cell_types == tuple("DCBA")[:n_types]
    np.testing.assert_allclose(model.division(counts), division, rtol=1e-12)
    np.testing.assert_allclose(model.growth(counts), division - death, rtol=1e-11)


def test_extreme_log_odds_do_not_overflow():
    model = td.Model.polynomial(["A", "B"], [[0, 0, 0, 1, 0, 0], [0, 0, 0, -1, 0, 0]], death=0)
    np.testing.assert_allclose(model.division([1e6, 1]), [1, 0], atol=1e-50)


def test_compositions_can_be_named():
    model = td.datasets.circuit("exclusion")
    expected = model.growth(COUNTS)
    np.testing.assert_array_equal(model.growth(pd.DataFrame({"B": COUNTS[:, 1], "A": COUNTS[:, 0]})), expected)
    np.testing.assert_allclose(model.growth(COUNTS[0]), expected[0])
    assert model.growth(COUNTS[0]).shape == (2,)
    assert model.growth(np.empty((0, 2))).shape == (0, 2)


def test_functions_give_the_same_model_as_coefficients():
    written = random_model(2, 0, max_counts=[30, 40])
    same = td.Model.from_functions(["A", "B"], written.division, lambda n: 0.02, max_counts={"B": 40, "A": 30})
    np.testing.assert_allclose(same.growth(COUNTS), written.growth(COUNTS), atol=1e-15)


def test_a_fitted_model_gives_each_cell_its_stored_rates(fitted):
    model = td.Model.from_adata(fitted)
    for column, name in enumerate(model.cell_types):
        cells = fitted[fitted.obs["cell_type"] == name]
        counts = cells.obsm["neighborhood"]
        np.testing.assert_allclose(model.division(counts)[:, column], cells.obs["osdr_division"], rtol=1e-10)
        np.testing.assert_allclose(model.growth(counts)[:, column], cells.obs["osdr_growth"], atol=1e-12)


@pytest.mark.parametrize("rule", ["boundary", "global"])
@pytest.mark.parametrize(("n_types", "n_grid"), [(1, 2_000), (2, 150), (3, 40), (4, 14)])
def test_the_density_correction_matches_a_grid(rule, n_types, n_grid):
    top = np.array([30.0, 50, 8, 100])[:n_types]
    grid = np.stack(np.meshgrid(*(np.geomspace(1, 1 + t, n_grid) - 1 for t in top)), -1).reshape(-1, n_types)
    for seed in range(6):
        free = random_model(n_types, seed)
        allowed = np.isclose(grid, top) | (rule == "global")
        largest = np.where(allowed, free.growth(grid), 0).max(axis=0).clip(0)
        rates = free._dynamics
        extent = rates.extent._replace(max_counts=top)
        limited = Dynamics.assemble(rates.layout, rates.division, rates.death, None, extent, rule)
        np.testing.assert_allclose(limited.crowding[0], largest, rtol=0.02, atol=1e-5)
        counts = 2 * grid[:: len(grid) // 100]
        correction = np.maximum(-0.5, -limited.crowding * (counts / top) ** 8)
        np.testing.assert_allclose(limited.growth(counts), free.growth(counts) + correction, atol=1e-12)


@pytest.mark.parametrize("rule", ["boundary", "global"])
def test_a_fit_takes_its_maximal_density_from_the_data(fitted, rule):
    types = ["Fibroblast", "Macrophage"]
    td.tl.fit(fitted, types, death=0.01, max_density=None, key_added="free")
    td.tl.fit(fitted, types, death=0.01, max_density=rule)
    counts, own = fitted.obsm["neighborhood"], fitted.obs["cell_type"]
    top = np.array([counts.loc[own.isin(types if rule == "global" else [t]), t].quantile(0.95) for t in types])
    grid = np.stack(np.meshgrid(*(np.geomspace(1, 1 + t, 200) - 1 for t in top)), -1).reshape(-1, 2)
    free = td.Model.from_adata(fitted, "free")
    largest = np.where(np.isclose(grid, top) | (rule == "global"), free.growth(grid), 0).max(axis=0)
    assert (largest > 0).all()
    added = free.growth(top) - td.Model.from_adata(fitted).growth(top)
    np.testing.assert_allclose(added, np.minimum(largest, MAX_CROWDING), rtol=0.01)


def test_rounding_error_is_not_blown_up_into_a_correction():
    model = td.Model.from_functions(["A"], lambda n: 0.1 + 0.2, 0.3, max_counts=5)
    assert abs(model.growth([1_000])[0]) < 1e-15


def test_hold_takes_a_section():
    model = random_model(3, 1, max_counts=40)
    section = model.hold({"B": 7})
    assert (section.cell_types, section.held, model.held) == (("A", "C"), {"B": 7}, {})
    assert repr(section) == "Model(['A', 'C'], held={'B': 7.0})"
    np.testing.assert_allclose(section.growth(COUNTS), model.growth(np.insert(COUNTS, 1, 7, axis=1))[:, [0, 2]])
    assert section.hold({"B": 9, "A": 0}).held == {"A": 0, "B": 9}
    assert model.hold(None) is model


def test_a_covariate_is_held_at_its_median_and_can_be_moved(fitted):
    td.tl.fit(fitted, ["Macrophage"], covariates=["Fibroblast"], max_density=None)
    model, cells = td.Model.from_adata(fitted), fitted[fitted.obs["cell_type"] == "Macrophage"]
    counts = cells.obsm["neighborhood"]
    assert model.cell_types == ("Macrophage",)
    assert model.held == {"Fibroblast": counts["Fibroblast"].median()}
    for row in (0, 100, 1_000):
        moved = model.hold({"Fibroblast": counts["Fibroblast"].iloc[row]})
        assert moved.division([counts["Macrophage"].iloc[row]]) == pytest.approx(cells.obs["osdr_division"].iloc[row])


def test_a_stack_evaluates_each_member():
    models = [random_model(2, seed, max_counts=20 + seed)._dynamics for seed in range(3)]
    member = np.arange(len(COUNTS)) % 3
    expected = [models[m].growth(row[None])[0] for m, row in zip(member, COUNTS, strict=True)]
    np.testing.assert_allclose(Dynamics.stack(models).growth(COUNTS, member), expected, atol=1e-15)


def test_death_can_be_scaled():
    model = random_model(2, 0)
    scaled = model._dynamics.with_rates(death=model._dynamics.death.scaled(3))
    np.testing.assert_allclose(scaled.growth(COUNTS), model.growth(COUNTS) - 0.04)


def test_a_model_is_immutable():
    coefficients, death, top = np.array([[-3, 0.01]]), np.array([0.02]), np.array([30.0])
    model = td.Model.polynomial(["A"], coefficients, death=death, degree=1, max_counts=top)
    counts = COUNTS[:, :1].copy()
    before = model.growth(counts).copy()
    for array in (coefficients, death, top, model.growth(counts), model.division(counts)):
        array[:] = 0
    for name in ("cell_types", "_dynamics", "other"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(model, name, None)
    np.testing.assert_array_equal(model.growth(counts), before)
    np.testing.assert_array_equal(counts, COUNTS[:, :1])


def test_a_model_shares_nothing_with_its_data(fitted):
    model = td.Model.from_adata(fitted)
    before = model.growth(COUNTS)
    entries = [fitted.uns["osdr"]]
    while entries:
        entry = entries.pop()
        if isinstance(entry, dict):
            entries += entry.values()
        elif isinstance(entry, np.ndarray) and entry.dtype == float:
            entry[...] = 0
    np.testing.assert_array_equal(model.growth(COUNTS), before)


def test_a_function_may_write_into_its_argument():
    def division(n):
        n[:] = 0.03
        return n

    model = td.Model.from_functions(["A", "B"], division, lambda n: n / 1e4)
    np.testing.assert_allclose(model.growth(COUNTS), 0.03 - COUNTS / 1e4)


def test_models_can_be_pickled_and_copied(fitted):
    models = [td.Model.from_adata(fitted), td.datasets.immune_flare(max_counts=50).hold({"B": 3})]
    for model, duplicate in itertools.product(models, (lambda m: pickle.loads(pickle.dumps(m)), copy.deepcopy)):
        pd.testing.assert_frame_equal(duplicate(model).fixed_points(), model.fixed_points())


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"cell_types": []}, ValueError, "at least one cell type"),
        ({"cell_types": ["A", "A"]}, ValueError, "more than once"),
        ({"coefficients": np.zeros((2, 5))}, ValueError, r"a column for each of \['1', 'A', 'B', 'A\^2'"),
        ({"coefficients": np.full((2, 6), np.nan)}, ValueError, "finite numbers"),
        ({"death": 1.5}, ValueError, "death must be .* at most 1"),
        ({"death": -0.1}, ValueError, "death must be .* at least 0"),
        ({"death": None}, ValueError, "death needs a value"),
        ({"death": {"A": 0.1}}, ValueError, "death needs a value"),
        ({"death": {"C": 0.1}}, KeyError, "'C' is not among"),
        ({"transform": "sqrt"}, ValueError, "transform must be one of"),
        ({"degree": 1.5}, ValueError, "degree must be"),
        ({"max_division": 2}, ValueError, "max_division must be"),
        ({"max_counts": 0}, ValueError, "max_counts must be .* above 0"),
        ({"max_counts": {"A": 3}}, ValueError, r"max_counts has no value for \['B'\]"),
    ],
)
def test_a_badly_written_model_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        td.Model.polynomial(**{"cell_types": ["A", "B"], "coefficients": np.zeros((2, 6)), "death": 0.02} | change)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model.growth([1, 2, 3]), ValueError, "a column for each of"),
        (lambda model: model.growth([-1, 2]), ValueError, "not negative"),
        (lambda model: model.hold({"A": 1, "B": 1}), ValueError, "Leave at least one"),
        (lambda model: model.hold({"C": 1}), KeyError, "'C' is not among"),
        (lambda model: model.hold({"A": -1}), ValueError, "at least 0"),
        (lambda _: td.Model.from_functions(["A"], 0.02, 0.02), TypeError, "division must be a function"),
        (lambda _: td.Model.from_functions(["A"], lambda n: n[:, 0], 0).growth([1]), ValueError, "returned shape"),
    ],
)
def test_bad_calls_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(td.datasets.circuit("threshold"))


def test_a_model_needs_a_fit(demo):
    with pytest.raises(KeyError, match=r"Run tl\.fit first"):
        td.Model.from_adata(demo)
