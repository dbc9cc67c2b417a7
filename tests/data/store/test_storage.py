"""Results survive every container and format."""

import json
import subprocess
import sys

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import spatialdata as sd
from analyses import ANALYSES, FIRST, SECOND, awkward_cohort, fit
from hypothesis import given, settings
from hypothesis import strategies as st
from small_cohorts import COMPOSITIONS, assert_same, growth, main_job, small_cohort, written_and_read
from spatialdata.models import ShapesModel, TableModel

import tissuedyn as td
from tissuedyn._data.store.format import FORMAT_VERSION
from tissuedyn._data.store.names import escape, unescape


@pytest.fixture(scope="module")
def analysed(_demo):
    """A SpatialData after every analysis. Its table has no coordinates of its own."""
    table = awkward_cohort(_demo)
    cells = ShapesModel.parse(table.obsm.pop("spatial"), geometry=0, radius=4)
    table.obs["region"], table.obs["cell"] = pd.Categorical(["cells"] * table.n_obs), np.arange(table.n_obs)
    table = TableModel.parse(table, region="cells", region_key="region", instance_key="cell")
    sdata = fit(sd.SpatialData(shapes={"cells": cells}, tables={"table": table}))
    sdata["other"] = TableModel.parse(small_cohort(1))
    for analysis in ANALYSES.values():
        analysis(sdata, table_key="table")
    return sdata


@pytest.fixture(scope="module")
def saved(analysed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    analysed.write(folder / "data.zarr")
    analysed["table"].copy().write_h5ad(folder / "data.h5ad")
    return folder


@pytest.fixture(scope="module")
def from_zarr(saved):
    return sd.read_zarr(saved / "data.zarr")


def test_every_tool_is_covered():
    assert set(td.tl.__all__) == {*ANALYSES, "call_divisions", "call_states", "neighborhoods", "reassign", "fit"}


def test_all_results_survive_h5ad_and_zarr(analysed, saved, from_zarr):
    assert set(ANALYSES) <= {*analysed["table"].uns["osdr"], "interactions", "outliers"}
    assert_same(ad.read_h5ad(saved / "data.h5ad"), analysed["table"])
    assert_same(from_zarr["table"], analysed["table"])


@pytest.mark.parametrize("name", ["bootstrap", "sensitivity", "fates"])
def test_an_analysis_of_saved_cells_repeats(analysed, saved, name):
    read = ad.read_h5ad(saved / "data.h5ad")
    del read.uns["osdr"][name]
    ANALYSES[name](read)
    assert_same(read, analysed["table"])


@pytest.mark.parametrize("name", sorted(set(td.pl.__all__) - {"animate", "trajectories"}))
def test_every_plot_takes_a_saved_spatialdata(from_zarr, name):
    axes = np.ravel(getattr(td.pl, name)(from_zarr, table_key="table"))
    assert any(ax.has_data() or ax.texts for ax in axes)


def test_a_new_process_rebuilds_the_model_without_the_extras(analysed, saved):
    script = f"""
import json, sys, anndata, tissuedyn as td
model = td.Model.from_adata(anndata.read_h5ad("data.h5ad"))
print(json.dumps([model.cell_types, model.growth({COMPOSITIONS}).tolist()]))
td.tl, td.sim
assert not {{"spatialdata", "squidpy", "scanpy", "distributed"}} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=saved)
    assert json.loads(printed) == [[FIRST, SECOND], growth(analysed["table"]).tolist()]


@pytest.fixture
def lazy(tmp_path):
    main_job(small_cohort()).write_h5ad(tmp_path / "data.h5ad")
    with h5py.File(tmp_path / "data.h5ad") as file:
        yield ad.experimental.read_lazy(file)


def test_a_lazy_read_of_a_fit_can_be_used(lazy):
    assert_same(td.sim.tissue(lazy, n_steps=2, rng=0), td.sim.tissue(main_job(small_cohort()), n_steps=2, rng=0))


def test_a_lazy_object_can_be_fitted_again_after_fates(lazy):
    td.tl.fates(lazy)
    td.tl.fit(lazy, ["A"], penalty=1)
    assert "osdr_fate" not in lazy.obs.columns


def test_states_covariates_and_death_survive(tmp_path):
    adata = small_cohort()
    td.tl.call_divisions(adata, "SMA", cluster_key=None, key_added="dying")
    td.tl.call_states(adata, "SMA", "A", cluster_key="cell_type", cutoff=0.2, names=("a/b", "c"))
    main_job(adata, state_key="state")
    td.tl.fit(adata, ["B", "A"], covariates=["C"], death="dying", degree=1, penalty=1, rng=2**127)
    read = written_and_read(adata, tmp_path, "h5ad")
    assert_same(read, adata)
    assert_same(td.sim.ode(read, n_steps=20), td.sim.ode(adata, n_steps=20))


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("simulate", [td.sim.ode, td.sim.tissue])
def test_simulations_survive(analysed, tmp_path, simulate, suffix):
    result = simulate(analysed, n_steps=2, images=["image_0"], table_key="table")
    assert_same(written_and_read(result, tmp_path, suffix), result)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"%/\\._0 2Fα\n", "_index", "zarr.json", "supported"]), max_size=5).map("".join))
def test_escaping_is_safe_and_reversible(label):
    name = escape(label)
    assert unescape(name) == label
    assert name not in ("", "_index", "zarr.json", "supported")
    assert not name.startswith((".", "__"))
    assert not set(name) & set("/\\\n")


@pytest.mark.parametrize("label", ["CD4+ T", "γδ", "$x$", "50%", "a.b", "_x"])
def test_safe_labels_are_not_escaped(label):
    assert escape(label) == label


def test_a_newer_format_is_refused():
    adata = main_job(small_cohort())
    assert {entry["format_version"] for entry in adata.uns.values()} == {FORMAT_VERSION}
    adata.uns["osdr"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade tissuedyn"):
        td.Model.from_adata(adata)


def test_a_step_run_too_early_names_the_one_to_run_first():
    adata = small_cohort()
    with pytest.raises(KeyError, match=r"Run tl\.neighborhoods first"):
        td.tl.fit(adata)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    with pytest.raises(KeyError, match=r"Run tl\.call_divisions first"):
        td.tl.fit(adata)
    with pytest.raises(KeyError, match=r"Run tl\.fit first"):
        td.tl.fixed_points(adata)
    with pytest.raises(KeyError, match=r"under \['osdr'\]"):
        td.Model.from_adata(main_job(adata), "other")
    with pytest.raises(TypeError, match="AnnData or a SpatialData"):
        td.tl.fit(adata.obs)
