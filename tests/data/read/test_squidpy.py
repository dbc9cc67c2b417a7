"""squidpy's graphs go in, and our results go into squidpy."""

import numpy as np
import pytest
import shapely
import squidpy as sq
from scipy import sparse
from scipy.spatial.distance import cdist
from small_cohorts import assert_same, growth, main_job, small_cohort

import tissuedyn as td


def radius_graph(adata, radius=80, **options):
    sq.gr.spatial_neighbors_radius(adata, radius=radius, **{"library_key": "image", **options})


def count(adata, **options):
    td.tl.neighborhoods(adata, "cell_type", **{"library_key": "image", "um_per_unit": 1, **options})
    return adata.obsm["neighborhood"].to_numpy()


@pytest.fixture
def cohort():
    """Shuffled cells off the grid, so that none lie exactly one radius apart."""
    adata, rng = small_cohort(), np.random.default_rng(1)
    adata.obsm["spatial"] += rng.uniform(-0.4, 0.4, (adata.n_obs, 2))
    return adata[rng.permutation(adata.n_obs)].copy()


@pytest.mark.parametrize(("unit", "options"), [(1, {}), (0.2125, {"set_diag": True}), (1, {"transform": "spectral"})])
def test_a_radius_graph_gives_the_same_counts_and_fit(cohort, unit, options):
    expected = main_job(cohort.copy())
    cohort.obsm["spatial"] /= unit
    radius_graph(cohort, 80 / unit, **options)
    main_job(cohort, um_per_unit=unit, connectivity_key="spatial_connectivities")
    np.testing.assert_allclose(cohort.obsm["neighborhood"], expected.obsm["neighborhood"], rtol=1e-9)
    np.testing.assert_allclose(growth(cohort), growth(expected), atol=1e-9)


def test_ties_count_as_the_graph_has_them():
    adata = small_cohort(n_images=1, n_cells=1_000)
    ties = (cdist(adata.obsm["spatial"], adata.obsm["spatial"]) == 80).sum(axis=1)
    assert ties.any()
    radius_graph(adata)
    extra = count(adata, connectivity_key="spatial", edge="none") - count(adata, edge="none")
    np.testing.assert_array_equal(extra.sum(axis=1), ties)


@pytest.mark.parametrize("form", [sparse.csc_array, lambda graph: graph.toarray()])
def test_untyped_cells_twins_and_outlines_on_a_graph(cohort, form):
    cohort.obs.loc[cohort.obs_names[:50], "cell_type"] = np.nan
    cohort.obsm["spatial"][:200] = cohort.obsm["spatial"][0]
    radius_graph(cohort)
    cohort.obsp["graph"], tissue = form(cohort.obsp["spatial_connectivities"]), shapely.box(0, 0, 350, 400)
    with pytest.warns(UserWarning, match="outside the tissue"):
        np.testing.assert_array_equal(
            count(cohort, tissue=tissue, connectivity_key="graph"), count(cohort, tissue=tissue)
        )


def _one_edge_lost(adata):
    radius_graph(adata)
    graph = adata.obsp["spatial_connectivities"]
    graph.data[np.flatnonzero(graph.data)[0]] = 0


def _moved_since(adata):
    radius_graph(adata)
    adata.obsm["spatial"] = adata.obsm["spatial"][::-1]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda adata: radius_graph(adata, library_key=None), "join two images"),
        (lambda adata: radius_graph(adata, 81), "um apart"),
        (lambda adata: radius_graph(adata, 79), "leaves out closer pairs"),
        (lambda adata: radius_graph(adata, (5, 80)), "leaves out closer pairs"),
        (lambda adata: sq.gr.spatial_neighbors_knn(adata, library_key="image"), "(um apart|leaves out)"),
        (lambda adata: sq.gr.spatial_neighbors_delaunay(adata, radius=(0, 80), library_key="image"), "leaves out"),
        (_one_edge_lost, "leaves out closer pairs"),
        (_moved_since, "um apart"),
    ],
)
def test_other_graphs_are_refused_with_a_remedy(cohort, build, cause):
    build(cohort)
    before = cohort.copy()
    with pytest.raises(ValueError, match=f"{cause}.*spatial_neighbors_radius"):
        count(cohort, connectivity_key="spatial")
    assert_same(cohort, before)


def test_our_keys_leave_squidpys_alone(cohort):
    radius_graph(cohort)
    before = cohort.copy()
    main_job(cohort, connectivity_key="spatial")
    for part in ("obs", "obsm", "obsp", "uns"):
        for key in getattr(before, part):
            assert_same(getattr(cohort, part)[key], getattr(before, part)[key], key)
    with pytest.raises(ValueError, match="already holds something else"):
        count(cohort, key_added="spatial_neighbors")


def test_rates_plot_in_space(cohort):
    main_job(cohort)
    ax = sq.pl.spatial_scatter(
        cohort, color="osdr_growth", library_key="image", library_id="image_3", shape=None, return_ax=True
    )
    drawn = np.sort(ax.collections[0].get_array().compressed())
    np.testing.assert_allclose(drawn, np.sort(cohort.obs.query("image == 'image_3'")["osdr_growth"].dropna()))


def test_a_simulated_tissue_goes_into_squidpy_as_it_is(cohort):
    cells = td.sim.tissue(main_job(cohort), n_steps=2, save_every=2, images=["image_0"], rng=0)
    axes = sq.pl.spatial_scatter(cells, color="cell_type", library_key="frame", shape=None, return_ax=True)
    assert [len(ax.collections[0].get_offsets()) for ax in axes] == cells.obs["frame"].value_counts(sort=False).tolist()
    radius_graph(cells, library_key="frame")
    sq.gr.nhood_enrichment(cells, "cell_type", library_key="frame", n_perms=10, n_jobs=1, show_progress_bar=False)
    assert cells.uns["cell_type_nhood_enrichment"]["count"].sum() == cells.obsp["spatial_connectivities"].sum()
