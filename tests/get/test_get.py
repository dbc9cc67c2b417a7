"""The readers give copies of what is stored, under the user's own labels."""

import inspect
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from analyses import ANALYSES, FIRST, SECOND, awkward_cohort
from small_cohorts import assert_same, written_and_read

import tissuedyn as td

TABLES = [
    (name, table)
    for name in sorted(set(td.get.__all__) - {"lineage", "trajectories"})
    for table in get_args(inspect.signature(getattr(td.get, name)).parameters["table"].annotation)
]


@pytest.fixture(scope="module")
def analysed(_demo):
    adata = awkward_cohort(_demo)
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    td.tl.call_divisions(adata, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.call_states(adata, "SMA", FIRST, cluster_key="cell_type", names=("off", "on/high"))
    td.tl.reassign(adata, "cell_type", "Tumor", exclude=[])
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.fit(
        adata, [FIRST, SECOND], patient_key="patient", death="dying", degree=1, time_key="day", time_per_step=0.25
    )
    for analysis in ANALYSES.values():
        analysis(adata)
    return adata


@pytest.fixture(scope="module")
def reopened(analysed, tmp_path_factory):
    return written_and_read(analysed.copy(), tmp_path_factory.mktemp("get"), "h5ad")


@pytest.mark.parametrize(("name", "table"), TABLES)
def test_a_table_is_a_copy_under_the_users_labels(analysed, reopened, name, table):
    read = getattr(td.get, name)
    found = read(analysed, table=table)
    assert len(found)
    assert "%2F" not in found.to_csv()
    assert found.columns.is_unique
    assert "<table" in found._repr_html_()
    assert_same(read(reopened, table), found)

    expected = found.copy()
    for column in found.select_dtypes("float"):
        found.loc[:, column] = -1.0
    found.index.name = "mine"
    pd.testing.assert_frame_equal(read(analysed, table), expected)


@pytest.mark.parametrize("name", sorted(set(ANALYSES) - {"interactions", "outliers"}))
def test_every_stored_table_can_be_read(analysed, name):
    result = analysed.uns["osdr"][name]
    tables = {name: result} if isinstance(result, pd.DataFrame) else result
    for table, stored in tables.items():
        if isinstance(stored, pd.DataFrame):
            assert (name, table) in TABLES
            found = getattr(td.get, name)(analysed, table).drop(columns="caveats", errors="ignore")
            assert_same(found, stored.set_axis(found.columns, axis=1))


def test_the_users_labels_select_rows_and_columns(analysed):
    assert td.get.summary(analysed).loc[SECOND, "n_cells"] == (analysed.obs["cell_type"] == SECOND).sum()
    np.testing.assert_array_equal(td.get.neighborhoods(analysed)[FIRST], analysed.obsm["neighborhood"].iloc[:, 0])
    assert td.get.neighborhoods(analysed, "states").columns.tolist() == [f"{FIRST}: off", f"{FIRST}: on/high"]
    assert f"{FIRST}_change" in td.get.patient_table(analysed)
    pd.testing.assert_frame_equal(
        td.get.fixed_points(analysed), td.Model.from_adata(analysed).fixed_points(), check_dtype=False
    )


def test_a_type_that_is_named_like_a_column_stays_apart(fitted):
    fitted.obs["cell_type"] = fitted.obs["cell_type"].cat.rename_categories(["stability", "caveats", "a%2Fb"])
    td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(fitted, degree=1)
    td.tl.fixed_points(fitted)
    columns = td.get.fixed_points(fitted).columns.tolist()
    assert columns[:4] == ["stability (label)", "caveats (label)", "a%2Fb", "stability"]


def test_a_simulation_is_read_with_its_states_and_caveats(analysed):
    forecast = td.sim.ode(analysed, n_steps=2, images=["image_0", "image_2"])
    table = td.get.trajectories(forecast)
    wide = table.pivot(index=["image", "time"], columns="cell_type", values="density")
    np.testing.assert_array_equal(wide[[FIRST, SECOND]], forecast.X)
    np.testing.assert_allclose(wide[f"{FIRST}: off"] + wide[f"{FIRST}: on/high"], wide[FIRST])
    assert table.attrs["caveats"] == list(td.Model.from_adata(analysed).caveats)


def test_no_density_is_negative(analysed):
    assert (td.get.fokker_planck(analysed, "map").filter(like="_density") >= 0).all(axis=None)


def test_a_maps_rows_are_its_grid(analysed):
    stored = analysed.uns["osdr"]["division_map"]
    rows = td.get.division_map(analysed).query("cell_type == @SECOND")
    by_x_and_y = rows.pivot(index=f"{FIRST}_density", columns=f"{SECOND}_density", values="n_cells")
    np.testing.assert_array_equal(by_x_and_y, stored["n_cells"][1])
    np.testing.assert_allclose(np.log2(1 + by_x_and_y.index), stored["grid"][0])


@pytest.mark.parametrize("name", [*ANALYSES, "call_states", "reassign"])
def test_a_missing_result_names_its_step(fitted, name):
    with pytest.raises(ValueError, match=f"Run tl.{name} first"):
        getattr(td.get, name)(fitted)


def test_a_missing_table_names_the_others_or_the_remedy(fitted, analysed):
    with pytest.raises(ValueError, match=r"'forecast'.*not 'nope'"):
        td.get.bootstrap(analysed, "nope")
    with pytest.raises(ValueError, match="death=<column>"):
        td.get.summary(fitted, "death_summary")
    with pytest.raises(ValueError, match="state_key"):
        td.get.neighborhoods(fitted, "states")
