"""The spatial simulation against theory, the fit's own counts and the ODE."""

import _thread
import itertools
import pickle
import signal
from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import shapely
from benchmarks.truths import NEUTRAL, competition, rim_to_inside, tissues
from scipy import stats

import tissuedyn as td
from tissuedyn._core.simulate import batches, streams
from tissuedyn._core.simulate import tissues as core
from tissuedyn._data import checks

DISC = np.pi * 80**2
IMAGES = ["image_3", "image_10", "image_4"]


def constant(division, death, types=("A",)):
    return td.Model.from_functions(types, lambda n: division, death)


def at(cells, time):
    """One time's cells with their positions, by trajectory and id."""
    table = cells.obs.assign(x=cells.obsm["spatial"][:, 0], y=cells.obsm["spatial"][:, 1])
    return table[table["time"] == time].set_index(["trajectory", "cell_id"])


def assert_same_cells(one, other):
    pd.testing.assert_frame_equal(one.obs, other.obs)
    np.testing.assert_array_equal(one.obsm["spatial"], other.obsm["spatial"])


def test_the_streams_are_splitmix64():
    # The first outputs of the reference implementation for the seed 1234567.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    drawn = streams.uniforms(np.array([0, 1234567], np.uint64), np.ones(3, np.int32))
    assert drawn.tolist() == [(bits >> 11) / 2**53 for bits in expected]


def test_one_step_divides_and_kills_at_the_given_chances():
    cells = td.sim.tissue(constant(0.3, 0.2), initial=[20], size=5_000, n_steps=1, rng=0)
    before, after = at(cells, 0), at(cells, 1)
    daughters = after[after["parent_id"] >= 0]
    assert len(before) == pytest.approx(20 * 5_000**2 / DISC, abs=1)
    assert len(daughters) / len(before) == pytest.approx(0.3, abs=0.01)
    assert 1 - before.index.isin(after.index).mean() == pytest.approx(0.2, abs=0.01)
    parents = after.loc[0].loc[daughters["parent_id"]]  # so no parent died
    inner = ((parents[["x", "y"]] - 2_500).abs().max(axis=1) < 2_420).to_numpy()
    dx, dy = (daughters[["x", "y"]].to_numpy() - parents[["x", "y"]].to_numpy())[inner].T
    assert stats.kstest((dx**2 + dy**2) / 80**2, "uniform").pvalue > 0.001
    assert stats.kstest(np.arctan2(dy, dx) / (2 * np.pi) + 0.5, "uniform").pvalue > 0.001


def test_replicates_vary_as_a_branching_process_does():
    result = td.sim.population(
        constant(0.1, 0.1), initial=[50], size=(DISC / 100, 100), n_steps=30, n_replicates=600, rng=0
    )
    sizes = result.X.reshape(600, 31)
    assert sizes[:, -1].mean() == pytest.approx(50, abs=2.5)
    assert sizes[:, -1].var() == pytest.approx(50 * 0.2 * 30, rel=0.2)
    assert len(np.unique(sizes, axis=0)) == 600


@pytest.mark.parametrize(("edge", "as_counted"), [("rescale", "rescale"), ("exclude", "rescale"), ("none", "none")])
def test_cells_see_the_neighbourhoods_that_a_fit_would(demo, edge, as_counted):
    seen, options = [], {"library_key": "image", "um_per_unit": 1, "tissue": shapely.box(0, 0, 500, 500)}

    def division(counts):
        seen.append(counts)
        return 0.2

    adata = demo[demo.obs["image"] == "image_1"].copy()
    td.tl.neighborhoods(adata, "cell_type", edge=edge, **options)
    model = td.Model.from_functions(["Tumor", "Fibroblast", "Macrophage"], division, 0.2)
    cells = td.sim.tissue(adata, model=model, n_steps=4, motility={"Tumor": 20}, rng=0)
    before_last = cells[cells.obs["time"] == 3].copy()
    td.tl.neighborhoods(before_last, "cell_type", edge=as_counted, **options)
    np.testing.assert_allclose(seen[-1], before_last.obsm["neighborhood"][list(model.cell_types)], rtol=1e-9)


def test_motility_is_gaussian_with_the_given_variance():
    cells = td.sim.tissue(
        constant(0, 0, ["A", "B", "C"]), initial=[0.1] * 3, size=30_000, n_steps=9, motility={"A": 4, "C": 10}, rng=0
    )
    start = at(cells, 0)
    for time, (name, sd) in itertools.product([1, 9], {"A": 4, "B": 0, "C": 10}.items()):
        moves = (at(cells, time)[["x", "y"]] - start[["x", "y"]])[start["cell_type"] == name].to_numpy()
        np.testing.assert_allclose(np.cov(moves.T), time * sd**2 * np.eye(2), atol=0.07 * time * sd**2)
        assert not sd or stats.kstest(moves.ravel() / (sd * np.sqrt(time)), "norm").pvalue > 0.001


@pytest.mark.parametrize("motility", [0, 20])
@pytest.mark.parametrize("kind", ["box", "hull", "polygon with a hole"])
def test_the_border_conserves_cells(kind, motility):
    adata, outlines = tissues(kind, 25, 400, np.random.default_rng(0))
    cells = td.sim.tissue(adata, model=NEUTRAL, n_steps=100, save_every=100, motility=motility, rng=0)
    last = cells[cells.obs["time"] == 100]
    assert last.n_obs / adata.n_obs == pytest.approx(1, abs=0.07)
    # A hull's corners are cells, so its rim starts out denser.
    at_first = rim_to_inside(cells[cells.obs["time"] == 0], outlines)[0]
    assert 0.9 < rim_to_inside(last, outlines)[0] < max(at_first, 1) + 0.1
    assert len(np.unique(last.obsm["spatial"], axis=0)) > 0.98 * last.n_obs
    own = [outlines[image] for image in last.obs["image"]]
    assert shapely.dwithin(own, shapely.points(last.obsm["spatial"]), 1e-5).all()


def test_moving_cells_do_not_pile_up_at_the_border():
    cells = td.sim.tissue(constant(0, 0), initial=[5], size=200, n_steps=100, motility=50, n_replicates=400, rng=0)
    xy = cells.obsm["spatial"][cells.obs["time"] > 20]
    assert (np.minimum(xy, 200 - xy).min(axis=1) < 2).mean() == pytest.approx(1 - 0.98**2, rel=0.12)


@pytest.mark.parametrize(
    ("division", "motility", "mean_step", "kept"),
    [(1, 0, 4 * 80 / (3 * np.pi), 2), (0, 30, 30 * np.sqrt(2 / np.pi), 1)],
)
def test_the_absorbing_border_loses_what_lands_outside(division, motility, mean_step, kept):
    result = td.sim.population(
        constant(division, 0), initial=[20], size=(200, 100_000), n_steps=1, motility=motility, border="absorb", rng=0
    )
    assert result.X[1, 0] / result.X[0, 0] == pytest.approx(kept - mean_step / 200, abs=0.01)


def test_a_well_mixed_tissue_follows_the_ode():
    model, setting = td.Model.from_functions(["A", "B"], competition, 0.02), {"initial": [100, 300], "n_steps": 80}
    result = td.sim.population(model, size=1_000, motility=100, rng=0, progress=False, **setting)
    np.testing.assert_allclose(result.X, td.sim.ode(model, **setting).X, rtol=0.05)


def test_lineage_can_be_followed(fitted):
    cells = td.sim.tissue(fitted, images=IMAGES, n_steps=12, save_every=1, n_replicates=2, rng=0)
    first = at(cells, 0).loc[2]
    rows = np.flatnonzero(fitted.obs["image"] == IMAGES[1])
    assert sorted(first.index) == rows.tolist()
    np.testing.assert_array_equal(first.loc[rows, ["x", "y"]], fitted.obsm["spatial"][rows])
    assert first.loc[rows, "cell_type"].tolist() == fitted.obs["cell_type"].iloc[rows].tolist()
    for before, after in itertools.pairwise(at(cells, time) for time in range(13)):
        assert after.index.is_unique
        old, new = after[after.index.isin(before.index)], after[~after.index.isin(before.index)].reset_index()
        columns = ["cell_type", "parent_id", "x", "y"]
        pd.testing.assert_frame_equal(old[columns], before.loc[old.index, columns])
        parents = before.loc[list(zip(new["trajectory"], new["parent_id"], strict=True))]
        assert parents["cell_type"].tolist() == new["cell_type"].tolist()
        assert new["cell_id"].min() >= fitted.n_obs


@pytest.mark.parametrize("covariates", [[], ["Tumor"]])
def test_bystanders_and_covariates_stay_where_they_are(fitted, covariates):
    td.tl.fit(fitted, ["Macrophage", "Fibroblast"], covariates=covariates)
    cells = td.sim.tissue(fitted, images=IMAGES, n_steps=20, motility=5, rng=0)
    first, last = (at(cells, time).query("cell_type == 'Tumor'")[["x", "y"]] for time in (0, 20))
    assert len(first) == (fitted.obs["image"].isin(IMAGES) & (fitted.obs["cell_type"] == "Tumor")).sum()
    pd.testing.assert_frame_equal(first, last)


def test_a_held_type_is_placed_at_its_density_and_felt():
    model = td.Model.from_functions(["A", "B"], lambda n: 0, lambda n: 1.0 * (n[:, ::-1] > 5)).hold({"B": 40})
    cells = td.sim.tissue(model, initial=[10], n_steps=1, rng=0)
    assert at(cells, 1)["cell_type"].value_counts().tolist() == pytest.approx([40e6 / DISC, 0], abs=1)


def test_population_counts_the_cells_of_tissue(fitted):
    options = {"images": IMAGES, "n_steps": 15, "save_every": 4, "n_replicates": 2, "motility": 3, "rng": 5}
    options["interventions"] = [td.sim.Intervention("Macrophage", add=5, remove=0.5, at=8)]
    cells, result = td.sim.tissue(fitted, **options), td.sim.population(fitted, **options)
    sizes = cells.obs.groupby(["trajectory", "time", "cell_type"], observed=False).size().unstack()[result.var_names]
    area = fitted.uns["neighborhood"]["images"]["area"].loc[result.obs["image"]].to_numpy()
    np.testing.assert_allclose(result.X, sizes.to_numpy() * DISC / area[:, None])
    labels = ["trajectory", "time", "image", "replicate"]
    assert cells.obs[labels].drop_duplicates().to_dict("list") == result.obs[labels].to_dict("list")
    assert cells.obs["frame"].nunique() == result.n_obs
    np.testing.assert_allclose(result[result.obs["time"] == 0].X[::2], td.sim.ode(fitted, images=IMAGES, n_steps=0).X)


def test_threads_and_batches_change_nothing(fitted, monkeypatch):
    options = {"images": IMAGES, "n_steps": 10, "n_replicates": 3, "motility": 4}
    options["interventions"] = [td.sim.Intervention("Fibroblast", add=0.2, remove=0.01)]
    whole = td.sim.tissue(fitted, rng=1, n_jobs=1, **options)
    monkeypatch.setattr(core, "_CHUNK", 1_000)
    assert_same_cells(td.sim.tissue(fitted, rng=1, n_jobs=3, **options), whole)
    for size in (1, 2_500):
        monkeypatch.setattr(batches, "_BATCH_CELLS", size)
        assert_same_cells(td.sim.tissue(fitted, rng=np.random.default_rng(1), **options), whole)
    assert len({cells["x"].sum() for _, cells in at(whole, 10).groupby("trajectory")}) == 9
    assert at(td.sim.tissue(fitted, rng=2, **options), 10)["x"].sum() != at(whole, 10)["x"].sum()


def test_a_run_survives_being_pickled_for_workers(fitted, monkeypatch):
    def on_workers(function, run, tasks, **_):
        assert len(tasks) > 1
        return [function(pickle.loads(pickle.dumps(run)), task) for task in tasks]

    options = {"images": IMAGES, "n_steps": 5, "n_replicates": 2, "rng": 0}
    local = td.sim.tissue(fitted, **options)
    monkeypatch.setattr(batches, "n_remote_workers", lambda: 4)
    monkeypatch.setattr(batches, "distributed", on_workers)
    assert_same_cells(td.sim.tissue(fitted, **options), local)


def test_the_data_are_left_alone(fitted):
    before = fitted.copy()
    td.sim.tissue(fitted, images=IMAGES, n_steps=3, motility=9, rng=0)
    assert_same_cells(fitted, before)


@pytest.mark.parametrize("initial", [[5], [0], [[0], [5]]])
def test_extinction_is_a_result(initial):
    options = {"initial": initial, "n_steps": 3, "rng": 0}
    assert not td.sim.population(constant(0, 1), **options).X.reshape(-1, 4)[:, 1:].any()
    cells = td.sim.tissue(constant(0, 1), **options)
    assert (cells.obs["time"] == 0).all()
    assert cells.uns["simulation"]["times"].tolist() == [0, 1, 2, 3]


def test_an_explosion_stops_at_the_cap():
    model = td.Model.from_functions(["A", "B"], lambda n: np.tile([0, 1], (len(n), 1)), 0)
    with pytest.raises(td.sim.PopulationCapError, match=r"'B' exploded at step \d: a neighbourhood passed 2,011 cells"):
        td.sim.population(model, initial=[10, 10], size=200, n_steps=1_000, rng=0)


def test_too_many_cells_stop_at_the_cap(monkeypatch):
    monkeypatch.setattr(core, "MAX_CELLS", 1_000)
    with pytest.raises(td.sim.PopulationCapError, match="'A' exploded at step 3: the tissues passed 1,000 cells"):
        td.sim.population(constant(1, 0), initial=[6], n_steps=1_000, rng=0)


def test_a_small_radius_is_no_explosion():
    adata, _ = tissues("box", 1, 8_000, np.random.default_rng(0))
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, radius=6)
    assert adata.obsm["neighborhood"].to_numpy().max() > core.MAX_PACKING * np.pi * 6**2
    assert td.sim.population(adata, model=NEUTRAL, n_steps=2, rng=0).X.min() > 3


def test_an_output_that_outgrows_the_limit_stops(monkeypatch):
    monkeypatch.setattr(checks, "MAX_ROWS", 5_000)
    with pytest.raises(ValueError, match=r"rows of output.*Raise save_every"):
        td.sim.tissue(constant(0.5, 0), initial=[5], n_steps=10, rng=0)


@pytest.mark.parametrize("simulate", [td.sim.ode, td.sim.population])
def test_ctrl_c_interrupts_a_long_run(simulate, monkeypatch, request):
    # A process that a shell starts in the background ignores the signal.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    monkeypatch.setattr(core, "_CHUNK", 100)
    calls = itertools.count()

    def division(counts):
        if next(calls) == 20:
            _thread.interrupt_main()
        return 0.04 / (1 + counts / 10)

    with pytest.raises(KeyboardInterrupt):
        simulate(td.Model.from_functions(["A"], division, 0.02), initial=[5], n_steps=10**6, save_every=10**6)
    assert next(calls) < 100


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_simulated_cells_can_be_saved(fitted, tmp_path, form):
    cells = td.sim.tissue(fitted, images=IMAGES, n_steps=2, rng=0)
    getattr(cells, f"write_{form}")(tmp_path / f"cells.{form}")
    back = getattr(ad, f"read_{form}")(tmp_path / f"cells.{form}")
    assert back.obs.to_dict("list") == cells.obs.to_dict("list")
    np.testing.assert_array_equal(back.obsm["spatial"], cells.obsm["spatial"])


@pytest.mark.parametrize("simulate", [td.sim.population, td.sim.tissue])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"border": "wrap"}, ValueError, "border must be one of"),
        ({"motility": -1}, ValueError, "motility must be"),
        ({"motility": {"B": 1}}, KeyError, "'B' is not among"),
        ({"n_replicates": 0}, ValueError, "n_replicates must be"),
        ({"size": 2}, ValueError, "size is in um"),
        ({"size": -100}, ValueError, "size must be"),
        ({"size": 1e7}, ValueError, "cells in one tissue"),
        ({"n_steps": 10**9, "save_every": 1}, ValueError, "rows of output"),
        ({"n_replicates": 10**9}, ValueError, "rows of output"),
        ({"data": constant(0.6, 0.6)}, ValueError, "their sum at most 1"),
        ({"data": constant(-0.1, 0)}, ValueError, "'A' has division -0.1"),
        ({"data": constant(np.nan, 0)}, ValueError, "'A' has division nan"),
    ],
)
def test_bad_requests_are_refused(simulate, options, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"data": NEUTRAL, "initial": [5], "n_steps": 2} | options)


def test_requests_that_do_not_fit_the_images_are_refused(fitted):
    with pytest.raises(ValueError, match="Images have their own size"):
        td.sim.tissue(fitted, n_steps=1, size=100)
    with pytest.raises(KeyError, match="'A' is not among the cell types of the data"):
        td.sim.tissue(fitted, model=NEUTRAL, n_steps=1)
