"""scanpy's labels, colours, counts and scores go in, and our rates go into its plots."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matplotlib.colors import to_hex
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from small_cohorts import main_job, names, small_cohort

import tissuedyn as td

CYCLE = ["MKI67", "TOP2A", "CDK1", "CENPF"]


@pytest.fixture
def transcripts():
    """Sparse counts with dropout and stray transcripts, as from Xenium."""
    rng = np.random.default_rng(0)
    cycling = rng.random(4_000) < 0.08
    counts = rng.poisson(rng.uniform(0.02, 1, 200), (len(cycling), 200))
    counts[:, :4] = rng.poisson(np.where(cycling, 1.5, 0.02)[:, None], (len(cycling), 4))
    genes = pd.DataFrame(index=names([*CYCLE, *range(196)]))
    return ad.AnnData(
        sparse.csr_matrix(counts, dtype=np.float32), pd.DataFrame({"cycling": cycling}, names(range(4_000))), genes
    )


def f1(adata, marker, **options):
    td.tl.call_divisions(adata, marker, cluster_key=None, **options)
    called, truth = adata.obs["dividing"], adata.obs["cycling"]
    return 2 * (called & truth).sum() / (called.sum() + truth.sum())


def test_several_genes_call_divisions_better_than_one(transcripts):
    assert f1(transcripts, CYCLE) > max(0.9, f1(transcripts, "MKI67"))


def test_logged_counts_are_refused_and_the_raw_layer_serves(transcripts):
    expected = f1(transcripts, CYCLE)
    transcripts.layers["counts"] = transcripts.X.copy()
    sc.pp.log1p(transcripts)
    with pytest.raises(ValueError, match=r"log1p.*layer="):
        f1(transcripts, CYCLE)
    assert f1(transcripts, CYCLE, layer="counts") == expected


def test_logging_a_layer_leaves_x_usable(transcripts):
    expected = f1(transcripts, CYCLE)
    transcripts.layers["logged"] = transcripts.X.copy()
    sc.pp.log1p(transcripts, layer="logged")
    assert f1(transcripts, CYCLE) == expected


@pytest.mark.parametrize("max_value", [None, 3])
def test_raw_serves_only_if_it_was_set_before_the_logarithm(max_value):
    adata = small_cohort()
    expected = td.tl.call_divisions(adata, "Ki67", cluster_key=None, copy=True).obs["dividing"]
    adata.raw = adata.copy()
    sc.pp.log1p(adata)
    logged = adata.copy()
    sc.pp.scale(adata, max_value=max_value)
    np.testing.assert_array_equal(
        td.tl.call_divisions(adata, "Ki67", cluster_key=None, copy=True).obs["dividing"], expected
    )
    adata.raw = logged
    with pytest.raises(ValueError, match="log1p"):
        td.tl.call_divisions(adata, "Ki67", cluster_key=None, use_raw=True)


def test_a_score_needs_its_noise_level(transcripts):
    sc.pp.log1p(transcripts)
    sc.tl.score_genes(transcripts, CYCLE, score_name="cycle")
    with pytest.raises(ValueError, match="noise="):
        f1(transcripts, "cycle")
    td.tl.call_divisions(transcripts, "cycle", cluster_key=None, noise=0)
    score = transcripts.obs["cycle"]
    np.testing.assert_array_equal(transcripts.obs["dividing"], score > 0.5 * score[score > 0].std(ddof=0))


@pytest.fixture
def clustered():
    """Twelve Leiden clusters, so that "10" sorts before "2" as text, coloured by scanpy."""
    adata, rng = small_cohort(), np.random.default_rng(0)
    adata.obsm["X_umap"] = rng.normal(10 * rng.integers(0, 12, (adata.n_obs, 1)), 1, (adata.n_obs, 2))
    graph = kneighbors_graph(adata.obsm["X_umap"], 40)
    sc.tl.leiden(adata, resolution=0.05, adjacency=graph + graph.T, flavor="igraph", n_iterations=2)
    sc.pl.umap(adata, color="leiden", show=False)
    td.tl.call_divisions(adata, "Ki67", cluster_key="leiden")
    td.tl.neighborhoods(adata, "leiden", library_key="image", um_per_unit=1)
    td.tl.fit(adata, ["10", 2], penalty=1)
    return adata


def test_leiden_labels_keep_their_order_and_colours(clustered):
    assert clustered.obsm["neighborhood"].columns.tolist() == [str(i) for i in range(12)]
    forecast = td.sim.ode(clustered, n_steps=5)
    expected = [clustered.uns["leiden_colors"][i] for i in (10, 2)]
    assert list(forecast.uns["cell_type_colors"]) == expected
    lines = td.pl.trajectories(forecast).get_lines()
    assert {to_hex(color) for color in expected} <= {to_hex(line.get_color()) for line in lines}


def test_stale_colours_are_not_used(clustered):
    clustered.uns["leiden_colors"] = clustered.uns["leiden_colors"][1:]
    forecast = td.sim.ode(clustered, n_steps=5)
    assert forecast.uns.get("cell_type_colors", [None])[0] != clustered.uns["leiden_colors"][10]


def test_rates_plot_with_scanpy():
    adata = main_job(small_cohort())
    adata.obsm["X_umap"] = adata.obsm["spatial"]
    rates = adata.obs["osdr_division"].dropna()
    drawn = sc.pl.umap(adata, color="osdr_division", show=False).collections[0].get_array()
    np.testing.assert_allclose(np.sort(drawn.compressed()), np.sort(rates))
    ax = sc.pl.violin(adata, "osdr_division", groupby="cell_type", stripplot=False, show=False)
    assert ax.dataLim.intervaly == pytest.approx([rates.min(), rates.max()])
