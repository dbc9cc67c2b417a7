"""The manual's lines on real exports, against pandas."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tissuedyn as td

MANUAL = (Path(__file__).parents[3] / "docs/tables.md").read_text(encoding="utf-8")
LINES = dict(re.findall(r"^# (\w+)\n(adata = td.read_table.*\n.*)", MANUAL, re.MULTILINE))
POSITIONS = {
    "HALO": ("halo.csv.gz", ["XMin", "XMax"], ["YMin", "YMax"]),
    "inForm": ("inform_cell_seg_data.txt", ["Cell X Position"], ["Cell Y Position"]),
    "steinbock": ("steinbock/regionprops/*", ["centroid-1"], ["centroid-0"]),
    "MCMICRO": ("mcmicro.csv", ["X_position"], ["Y_position"]),
    "ark": ("ark.csv", ["centroid-1"], ["centroid-0"]),
    "CosMx": ("cosmx/metadata_file.csv", ["CenterX_global_px"], ["CenterY_global_px"]),
}
MARKERS = {"steinbock": "steinbock/intensities/*", "CosMx": "cosmx/exprMat*", "MCMICRO": "mcmicro.csv"}


@pytest.fixture(autouse=True)
def _among_the_exports(data_folder, monkeypatch):
    monkeypatch.chdir(data_folder / "exports")


def with_pandas(pattern, **options):
    paths = sorted(Path().glob(pattern))
    return pd.concat(pd.read_csv(path, sep="\t" if path.suffix == ".txt" else ",", **options) for path in paths)


@pytest.mark.parametrize("program", POSITIONS)
def test_from_file_to_counts(program):
    names = {"td": td}
    exec(LINES[program], names)
    adata, (pattern, *axes) = names["adata"], POSITIONS[program]
    table = with_pandas(pattern)
    np.testing.assert_allclose(adata.obsm["spatial"].T, [table[axis].mean(axis=1) for axis in axes])
    assert td.get.neighborhoods(adata).sum(axis=1).median() > 1
    if program in MARKERS:
        markers = with_pandas(MARKERS[program])
        cells = markers[markers["cell_ID"] > 0] if program == "CosMx" else markers
        np.testing.assert_allclose(adata.X, cells[adata.var_names])


def test_inform_with_decimal_commas():
    obs = td.read_table("inform_comma_cell_seg_data.txt").obs
    table = with_pandas("inform_comma*", decimal=",").filter(like="Mean")
    np.testing.assert_allclose(obs[table.columns], table)
    assert obs.iloc[0][["Confidence", "Slide ID"]].tolist() == [97.57, "0929309"]
