"""tissuedyn report."""

import anndata as ad
import pytest
from report.pages import Page
from small_cohorts import assert_same, categorical, small_cohort
from spatialdata import SpatialData
from spatialdata.models import ShapesModel, TableModel

import tissuedyn as td
from tissuedyn._cli.main import main
from tissuedyn._cli.messages import in_flags

FLAGS = ["--marker", "ki67", "--cell-type", "Cell_Type", "--image", "image", "--um-per-unit", "1"]


@pytest.fixture
def cells(tmp_path, monkeypatch):
    """A small cohort, which also lies in the working folder as a table."""
    monkeypatch.chdir(tmp_path)
    adata = small_cohort()
    table = adata.obs.join(adata.to_df()).assign(x=adata.obsm["spatial"][:, 0], y=adata.obsm["spatial"][:, 1])
    table.to_csv("cells.csv", sep=";", decimal=",", index=False)
    return adata


@pytest.fixture
def without_drawing(monkeypatch):
    monkeypatch.setattr("tissuedyn._report.job.page", lambda *_: "page")


def run(*arguments):
    try:
        return main(["report", *arguments])
    except SystemExit as stop:
        return stop.code


def counts_of(adata):
    return td.get.neighborhoods(adata).to_numpy()


def test_a_table_becomes_a_report_and_an_analysed_file(cells, tmp_path, capsys):
    assert run("cells.csv", *FLAGS, "--types", "A", "-o", "out.html", "--save", "out.h5ad") == 0
    printed = capsys.readouterr()
    assert "Counting the neighbours" in printed.out
    assert not printed.err
    assert Page(tmp_path / "out.html").text("findings").startswith(f"Findings {printed.out.splitlines()[-1]}")
    assert str(tmp_path) not in (tmp_path / "out.html").read_text(encoding="utf-8")

    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(cells, ["A"])
    assert_same(td.get.coefficients(ad.read_h5ad("out.h5ad")), td.get.coefficients(cells))


@pytest.mark.usefixtures("without_drawing")
@pytest.mark.parametrize("form", ["h5ad", "zarr", "spatialdata", "positions in obs"])
def test_each_container_gives_the_same_counts(cells, form):
    name, more = "cells.h5ad" if form in ("h5ad", "positions in obs") else "cells.zarr", []
    expected = td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1, copy=True)
    if form == "positions in obs":
        cells.obs[["across", "down"]], more = cells.obsm.pop("spatial"), ["--x", "across", "--y", "down"]
    if form == "spatialdata":
        cells.obs["region"], cells.obs["instance"] = categorical(["cells"] * cells.n_obs), range(cells.n_obs)
        circles = ShapesModel.parse(cells.obsm.pop("spatial"), geometry=0, radius=4.0)
        table = TableModel.parse(cells, region="cells", region_key="region", instance_key="instance")
        SpatialData(shapes={"cells": circles}, tables={"table": table}).write(name)
    else:
        getattr(cells, f"write_{name[-4:]}")(name)
    assert run(name, *FLAGS, *more, "--save", "out.h5ad", "--quiet") == 0
    assert_same(counts_of(ad.read_h5ad("out.h5ad")), counts_of(expected))
    assert run("out.h5ad", "--quiet") == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a file"),
        (["missing.csv", *FLAGS], "missing.csv"),
        (["missing.h5ad", *FLAGS], "no file missing.h5ad"),
        (["broken.h5ad", *FLAGS], "is damaged"),
        (["cells.csv", "--colour"], "unrecognized arguments"),
        (["cells.csv", *FLAGS[2:]], "--marker"),
        (["cells.csv", *FLAGS[:2], *FLAGS[4:]], "with --cell-type, or set --one-type"),
        (["cells.csv", *FLAGS[:-2]], "Give --um-per-unit"),
        (["cells.csv", *FLAGS, "--marker", "Ki76"], "Did you mean 'Ki67'"),
        (["cells.csv", *FLAGS, "--patient", "donor"], "'donor' is not among the columns"),
        (["cells.csv", *FLAGS, "--um-per-unit", "half"], "Give a number"),
        (["cells.csv", *FLAGS, "--um-per-unit", "-1"], "--um-per-unit must be"),
        (["cells.csv", *FLAGS, "--x", "x"], "both --x and --y"),
        (["cells.csv", *FLAGS, "--types", "D"], "'D' is not among"),
        (["cells.csv", *FLAGS, "--target", "A"], "--group"),
        (["cells.csv", *FLAGS, "-o", "cells.csv"], "does not end in .html"),
        (["broken.h5ad", *FLAGS, "--save", "broken.h5ad"], "which is being read"),
    ],
)
def test_a_bad_call_ends_with_one_line_and_changes_no_file(cells, tmp_path, capsys, arguments, message):
    (tmp_path / "broken.h5ad").write_text("no cells")
    (tmp_path / "report.html").write_text("earlier")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run(*arguments) not in (0, None)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("tissuedyn: error: ")
    assert message in line
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_messages_name_flags_and_leave_labels_alone():
    message = "The cells' unit: pass noise=, or patient_key='time_key'.\nSee library_key in time_key.csv."
    assert in_flags(message) == "The cells' unit: pass --noise, or --patient 'time_key'. See --image in time_key.csv."
    assert in_flags("library_key is None, and obs['fov'] varies") == "--image was left out, and the column 'fov' varies"
