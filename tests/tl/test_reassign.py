"""Reassignment against numpy's correlations."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from small_cohorts import assert_same, categorical, names, written_and_read

import tissuedyn as td
from tissuedyn._data.read import profiles

SOURCES = ["Ki67+", "Tumor: Positive"]


@pytest.fixture
def cells():
    """Pure noise, in which every slip in centring, scaling or order changes some cell's type."""
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(300, 8)) * (rng.random((300, 8)) < 0.8)
    obs = pd.DataFrame({"cluster": categorical(rng.choice(["B", "T/NK", "Tumor", *SOURCES], 300))}, names(range(300)))
    obs.iloc[0, 0] = np.nan
    return ad.AnnData(values.astype(np.float32), obs, pd.DataFrame(index=names([*"abcdef", "Ki67", "DNA"])))


def reassign(data, **options):
    return td.tl.reassign(
        data, **{"cluster_key": "cluster", "clusters": SOURCES, "exclude": ["Ki67", "DNA"], **options}
    )


def brute_force(cells):
    labels, values = cells.obs["cluster"].to_numpy(object).copy(), cells.X[:, :6].astype(float)
    types = ["B", "T/NK", "Tumor"]
    for source in SOURCES:
        means = [values[labels == name].mean(axis=0) for name in types]
        for row in np.flatnonzero(labels == source):
            labels[row] = types[np.argmax([np.corrcoef(values[row], mean)[0, 1] for mean in means])]
    return labels


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("place", ["X", "layer", "backed"])
def test_equals_brute_force_in_blocks_of_any_matrix(cells, form, place, tmp_path, monkeypatch):
    monkeypatch.setattr(profiles, "_VALUES_PER_BLOCK", 800)
    expected, before = brute_force(cells), cells.obs["cluster"].copy()
    cells.X = form(cells.X)
    if place == "layer":
        cells.layers["raw"], cells.X = cells.X, None
    if place == "backed":
        cells.write_h5ad(tmp_path / "cells.h5ad")
        cells = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    reassign(cells, layer="raw" if place == "layer" else None)
    assert_same(cells.obs["reassigned"], expected)
    assert cells.obs["reassigned"].cat.categories.tolist() == ["B", "T/NK", "Tumor"]
    assert_same(cells.obs["cluster"], before)
    moves = td.get.reassign(cells).pivot(index="cluster", columns="cell_type", values="n_cells")
    np.testing.assert_array_equal(moves, pd.crosstab(before.to_numpy(object), expected).loc[SOURCES])
    if place == "backed":
        cells.file.close()


def test_flat_cells_get_no_type_and_are_counted(cells, tmp_path):
    flat = np.flatnonzero(cells.obs["cluster"] == "Ki67+")[:3]
    cells.X[flat, :6] = 2
    with pytest.warns(UserWarning, match="^3 of the"):
        reassign(cells)
    assert np.flatnonzero(cells.obs["reassigned"].isna()).tolist() == [0, *flat]
    moves = td.get.reassign(written_and_read(cells, tmp_path, "h5ad"))
    assert moves.loc[moves["cell_type"].isna(), ["cluster", "n_cells"]].to_numpy().tolist() == [["Ki67+", 3]]


def test_lineage_follows_the_markers_that_were_used(cells):
    assert "reassigned" in reassign(cells, copy=True).obs
    assert "reassigned" not in cells.obs
    reassign(cells), reassign(cells, clusters="Ki67+")
    cells.X[:, -1] += 1
    assert td.get.lineage(cells[::-2].copy())["status"].tolist() == ["ok"]
    cells.X[5, 0] += 1
    with pytest.raises(ValueError, match=r"marker profiles in X have changed.*Run tl\.reassign again"):
        td.get.reassign(cells)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": "Ki67"}, r"Did you mean 'Ki67\+'"),
        ({"clusters": []}, "clusters is empty"),
        ({"clusters": ["B", "T/NK", "Tumor", *SOURCES]}, "no other type"),
        ({"exclude": "Ki-67"}, "Did you mean 'Ki67'"),
        ({"exclude": list("abcdef")}, "at least 3"),
        ({"layer": "raw"}, "not among the layers"),
        ({"layer": "flat"}, "No cell could be reassigned"),
        ({"layer": "holes"}, r"no finite value of \['a'\]"),
        ({"key_added": "cluster"}, "overwrite an input"),
        ({"key_added": "mine"}, "did not write"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(cells, options, message):
    cells.obs["mine"] = "kept"
    cells.layers["flat"], cells.layers["holes"] = np.ones(cells.shape), cells.X.copy()
    cells.layers["holes"][7, 0] = np.nan
    before = cells.copy()
    with pytest.raises((KeyError, ValueError), match=message):
        reassign(cells, **options)
    assert_same(cells, before)
