"""get.interactions: its tables, its caveats, and when it refuses."""

import numpy as np
import pandas as pd
import pytest
from planted_effects import A, B, C, count, pairs_of, planted, retyped
from scipy.special import expit
from small_cohorts import assert_same, written_and_read

import tissuedyn as td
from tissuedyn._analyses.interactions.suggestion import types_table
from tissuedyn._core.base.layout import Layout


@pytest.fixture
def cells():
    cells = planted()
    cells.obs["keep"] = True
    pairs_of(cells, radii=[40, 80], mask_obs="keep")
    return cells


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_the_tables_survive_a_file(cells, tmp_path, suffix):
    read = written_and_read(cells.copy(), tmp_path, suffix)
    for table in ("pairs", "radii", "types"):
        assert_same(td.get.interactions(read, table), td.get.interactions(cells, table))


def test_a_type_that_only_drives_another_is_a_covariate(cells):
    types = td.get.interactions(cells, "types").set_index("cell_type").loc[[A, B, C]]
    assert types[["affected_by", "affects", "role"]].to_numpy().tolist() == [
        [1, 0, "model"],
        [0, 1, "covariate"],
        [0, 0, ""],
    ]


def test_a_driver_whose_own_response_has_no_slope_is_modelled(cells):
    cells = cells.copy()
    own = np.log2(1 + td.get.neighborhoods(cells)[B])
    hump = np.random.default_rng(0).random(cells.n_obs) < expit(-1 - 3 * (own - own.median()) ** 2)
    cells.obs["dividing"] = np.where(cells.obs["cell_type"] == B, hump, cells.obs["dividing"])
    td.tl.interactions(cells, patient_key="patient")
    types = td.get.interactions(cells, "types").set_index("cell_type")
    assert types.loc[B, ["affected_by", "role"]].tolist() == [0, "model"]


@pytest.mark.parametrize(
    ("qvalues", "roles"),
    [
        ({}, "-----"),
        ({"aa": 0.01, "bb": 0.001}, "-m---"),
        ({"ab": 0.01, "cd": 0.001, "ee": 1e-9}, "--mm-"),
        ({"ab": 1e-9, "bc": 0.001, "cd": 0.01, "ea": 0.01}, "mmmc-"),
    ],
)
def test_at_most_three_types_are_modelled_and_what_affects_them_is_a_covariate(qvalues, roles):
    rows = [(one, other, qvalues.get(one + other, 1)) for one in "abcde" for other in "abcde"]
    pairs = pd.DataFrame(rows, columns=["cell_type", "neighbor", "qvalue"]).eval("significant = qvalue < 0.05")
    types = types_table(pairs, Layout.of("abcde"), responds=lambda name: True)
    assert "".join(role[:1] or "-" for role in types["role"]) == roles


@pytest.mark.parametrize("column", ["dividing", "patient", "keep"])
def test_a_changed_input_makes_it_stale(cells, column):
    assert len(td.get.interactions(cells[:100]))
    cells.obs[column] = ~cells.obs["keep"] if column == "keep" else np.roll(cells.obs[column], 1)
    with pytest.raises(ValueError, match=rf"{column}.*Run tl\.interactions again"):
        td.get.interactions(cells)


def test_new_neighbourhoods_make_it_stale(cells):
    with pytest.raises(ValueError, match=r"Run tl\.interactions again"):
        td.get.interactions(count(cells, radius=60))


def test_label_faults_are_those_of_a_fit(cells):
    retyped(cells, cells.obs["dividing"] & (cells.obs["cell_type"] == C), "Ki67+")
    with pytest.warns(UserWarning, match="merely encode"):
        found = pairs_of(cells)
    assert all("types encode the marker: Ki67+" in caveats for caveats in found["caveats"])
    with pytest.warns(UserWarning, match="merely encode"):
        td.tl.fit(cells, [A, B], patient_key="patient")
    assert set(td.get.interactions(cells).attrs["caveats"]) < set(td.Model.from_adata(cells).caveats)


def test_labels_whose_marker_has_changed_are_refused(fitted):
    fitted.X = fitted.X[::-1].copy()
    with pytest.raises(ValueError, match=r"Run tl\.call_divisions again"):
        pairs_of(fitted)


def test_a_bend_in_the_own_response_is_not_put_down_to_a_neighbour_unremarked(cells):
    assert set(td.get.interactions(cells)["caveats"]) == {""}
    # A new type lies wherever the first is scarce or crowded, and only there does the first divide little.
    own = np.log2(1 + td.get.neighborhoods(cells)[A])
    bend = np.square(own - own.mean()) / own.var()
    retyped(cells, (cells.obs["cell_type"] == C) & (bend > 1), "bystander")
    cells.obs["dividing"] = np.random.default_rng(0).random(cells.n_obs) < 1 / (1 + np.exp(0.7 * bend))
    found = pairs_of(cells, [A, "bystander"])
    assert found.loc[(A, "bystander"), "significant"]
    assert "curved response" in found.loc[(A, "bystander"), "caveats"]
    assert found.loc[(A, A), "caveats"] == ""
    assert any(f"bystander on {A}" in text.get_text() for text in td.pl.interactions(cells).texts)
