"""tl.call_divisions."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from pl.plots import notes
from scipy import sparse
from small_cohorts import assert_same, names, small_cohort

import tissuedyn as td


def call(adata, marker="Ki67", **options):
    td.tl.call_divisions(adata, marker, **{"cluster_key": "cell_type", **options})
    return adata.obs["dividing"]


def marked(values):
    return ad.AnnData(
        np.asarray(values, float)[:, None], pd.DataFrame(index=names(range(len(values)))), pd.DataFrame(index=["Ki67"])
    )


@pytest.mark.parametrize("threshold", [0, 0.5, 2])
def test_the_rule_is_noise_plus_the_types_own_spread(threshold):
    adata = small_cohort()
    adata.X[adata.obs["cell_type"] == "B"] *= 2
    values = pd.Series(adata.X[:, 0].astype(float), adata.obs_names)
    spread = values.where(values > 1).groupby(adata.obs["cell_type"], observed=True).transform("std", ddof=0)
    np.testing.assert_array_equal(call(adata, noise=1, threshold=threshold), values > 1 + threshold * spread)
    summary = adata.uns["dividing"]["summary"]
    np.testing.assert_allclose(summary["cutoff"][adata.obs["cell_type"]], 1 + threshold * spread)
    assert summary["n_positive"].sum() == adata.obs["dividing"].sum()


@pytest.mark.parametrize("scale", [1e-4, 1, 3e3])
def test_default_noise_finds_the_bright_cells_on_any_scale(scale):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.05
    values = scale * (rng.gamma(4, 0.05, len(truth)) + truth * rng.lognormal(1.5, 0.45, len(truth)))
    assert (call(marked(values), cluster_key=None) != truth).sum() < 0.05 * truth.sum()


@pytest.mark.parametrize("zeros", [0, 0.04, 0.055, 0.06, 0.07, 0.2, 0.4])
def test_cells_without_any_signal_are_not_taken_for_the_whole_background(zeros):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.05
    background = rng.lognormal(-2, 0.8, len(truth)) * (rng.random(len(truth)) > zeros)
    labels = call(marked(background + truth * rng.lognormal(2, 0.45, len(truth))), cluster_key=None)
    assert (labels != truth).sum() < 0.1 * truth.sum()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_x_a_layer_and_obs_give_the_same_labels(form):
    adata = small_cohort()
    expected = call(adata.copy())
    adata.obs["intensity"], adata.layers["raw"], adata.X = adata.X[:, 0], form(adata.X), form(adata.X)
    for source in ({}, {"marker": "intensity"}, {"layer": "raw"}, {"marker": ["Ki67", "Ki67"]}):
        np.testing.assert_array_equal(call(adata, **source), expected)


def test_small_integer_counts_are_summed_without_overflow():
    adata = small_cohort(n_images=1)
    bright = np.arange(adata.n_obs) < 20
    adata.X = sparse.csr_matrix(np.outer(bright, [128, 128]).astype(np.uint8))
    np.testing.assert_array_equal(call(adata, ["SMA", "Ki67"]), bright)


def test_a_cell_without_a_value_has_no_label_and_is_not_fitted():
    adata = small_cohort()
    adata.X[:100, 0] = np.nan
    assert call(adata).isna().tolist() == [True] * 100 + [False] * (adata.n_obs - 100)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, penalty=1)
    assert adata.uns["osdr"]["summary"]["n_cells"].sum() == adata.n_obs - 100


def test_a_cell_without_a_type_does_not_join_the_last_one():
    adata = small_cohort()
    adata.obs.loc[adata.obs_names[:100], "cell_type"], adata.X[:100] = np.nan, 1e3
    labels = call(adata, noise=1)
    assert not labels.iloc[:100].any()
    np.testing.assert_array_equal(labels.iloc[100:], call(adata[100:].copy(), noise=1))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones, "constant"),
        (lambda n: np.full(n, np.nan), "constant"),
        (lambda n: np.append(np.arange(n), -np.inf), "infinite"),
        (lambda n: np.random.default_rng(0).normal(0, 1, n), "looks transformed"),
        (lambda n: np.random.default_rng(0).normal(8, 1, n), "looks transformed"),
    ],
)
def test_unusable_markers_are_refused(values, message):
    adata = marked(values(5_000))
    with pytest.raises(ValueError, match=message):
        call(adata, cluster_key=None)
    assert not len(adata.obs.columns)
    assert not adata.uns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"marker": "KI67"}, "Did you mean 'Ki67'"),
        ({"marker": []}, "marker is empty"),
        ({"marker": "image"}, "not intensities"),
        ({"marker": "SMA"}, "more than one"),
        ({"layer": "raw"}, "not among the layers"),
        ({"cluster_key": "type"}, "not among the columns"),
        ({"noise": "automatic"}, "unless 'auto'"),
        ({"threshold": -1}, "threshold must be"),
        ({"key_added": "cell_type"}, "would overwrite"),
        ({"key_added": "Ki67+"}, "could not be saved"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(options, message):
    adata = small_cohort(n_images=1)
    adata.obs["SMA"] = 1.0
    before = adata.copy()
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        call(adata, **options)
    assert_same(adata, before)


def test_default_labels_are_plausible_in_melanoma(melanoma):
    assert 0.01 < call(melanoma, "MKI67", cluster_key=None).mean() < 0.15


@pytest.mark.parametrize(
    ("file", "marker"), [("qindex_breast_ki67_if.h5ad", "Ki67"), ("tornaas_hnscc_imc_3img.h5ad", "Cell_20_168Er_Ki67")]
)
def test_default_labels_are_plausible_in_other_cohorts(data_folder, file, marker):
    assert 0.01 < call(ad.read_h5ad(data_folder / file), marker, cluster_key=None).mean() < 0.15


def test_a_transformed_cohort_is_refused(data_folder):
    with pytest.raises(ValueError, match=r"looks transformed.*layer=.*noise="):
        call(ad.read_h5ad(data_folder / "schapiro2017_breast_imc_6img.h5ad"), "Ki-67", cluster_key=None)


def test_a_type_that_encodes_the_marker_is_named():
    adata = small_cohort()
    bright = (adata.obs["cell_type"] == "A") & (adata.X[:, 0] > 1)
    adata.obs["cell_type"] = np.where(bright, "Tumor: Positive", adata.obs["cell_type"])
    with pytest.warns(UserWarning, match=r"\['Tumor: Positive'\] merely encode Ki67.*tl\.reassign"):
        call(adata)
    assert td.get.call_divisions(adata).query("encodes_marker").index.tolist() == ["Tumor: Positive"]
    assert "merely encode the marker: Tumor: Positive" in notes(td.pl.divisions(adata))
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, ["B", "C"], penalty=1)
    assert any("Tumor: Positive" in caveat for caveat in td.Model.from_adata(adata).caveats)


def test_a_tumour_that_divides_much_does_not_encode_the_marker():
    adata = small_cohort()
    adata.X[(adata.obs["cell_type"] == "A") & (np.arange(adata.n_obs) % 4 > 0), 0] += 5
    call(adata)
    assert not td.get.call_divisions(adata)["encodes_marker"].any()
