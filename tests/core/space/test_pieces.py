"""Separate pieces of an image against the same cells labelled apart, and outlines against shapely."""

import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree
from small_cohorts import cells_at

import tissuedyn as td
from tissuedyn._core.space import neighborhoods
from tissuedyn._data.results.neighborhoods import Neighborhoods


def disc(rng, centre, width, per_mm2, hole=0):
    n = int(per_mm2 * np.pi * (width**2 - hole**2) / 4e6)
    distance, angle = np.sqrt(rng.uniform(hole**2, width**2, n)) / 2, rng.uniform(0, 2 * np.pi, n)
    return centre + distance[:, None] * np.column_stack((np.cos(angle), np.sin(angle)))


def cores(rng, layout):
    """Discs that lie 110 um apart, or for "far" a kilometre."""
    if layout == "ring":
        angles = np.arange(6) * np.pi / 3
        return [disc(rng, 610 * np.array([np.cos(a), np.sin(a)]), 500, 3_000) for a in angles]
    if layout == "unequal":
        return [disc(rng, [0, 0], 900, 1_000), disc(rng, [710, 0], 300, 9_000), disc(rng, [0, 860], 600, 3_000)]
    step = 1e9 if layout == "far" else 610
    return [disc(rng, [step * (i % 2), step * (i // 2)], 500, 3_000) for i in range(4)]


def counted(parts, *, apart=False, **options):
    xy = np.vstack(parts)
    core = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    adata = cells_at(xy, cell_type=np.arange(len(xy)) % 2, image=core * apart)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, **options)
    return adata


def area(adata):
    return td.get.neighborhoods(adata, "images")["area"].sum()


def hull_area(*parts):
    return shapely.multipoints(np.vstack(parts)).convex_hull.area


@pytest.mark.parametrize("layout", ["grid", "ring", "unequal", "far"])
@pytest.mark.parametrize("options", [{}, {"radius": 200}, {"edge": "exclude", "radius": 30}])
def test_cores_under_one_label_count_as_if_labelled_apart(layout, options):
    parts = cores(np.random.default_rng(0), layout)
    together, apart = counted(parts, **options), counted(parts, apart=True, **options)
    np.testing.assert_allclose(together.obsm["neighborhood"], apart.obsm["neighborhood"], rtol=1e-6)
    assert area(together) == pytest.approx(sum(map(hull_area, parts)))
    expected = together.n_obs * np.pi * options.get("radius", 80) ** 2 / area(apart)
    assert td.get.neighborhoods(together, "compositions").to_numpy().sum() == pytest.approx(expected)


def test_twenty_images_of_the_demo_on_one_slide(demo):
    images = [demo.obsm["spatial"][demo.obs["image"] == f"image_{i}"] for i in range(20)]
    parts = [xy + 620 * np.array(divmod(i, 5)) for i, xy in enumerate(images)]
    np.testing.assert_allclose(counted(parts).obsm["neighborhood"], counted(parts, apart=True).obsm["neighborhood"])


def with_strays(rng):
    """Two cores 150 um apart, with a row of cells across the gap, debris beside it, and a cell far away."""
    parts = [disc(rng, [0, 0], 600, 4_000), disc(rng, [750, 0], 600, 4_000)]
    return parts, np.vstack(([[345, 0], [375, 0], [405, 0], [3_000, 3_000]], rng.normal([375, 250], 8, (15, 2))))


def test_strays_neither_bridge_cores_nor_are_counted():
    parts, strays = with_strays(np.random.default_rng(0))
    with pytest.warns(UserWarning, match="stray cells"):
        adata = counted([*parts, strays])
    counts, expected = adata.obsm["neighborhood"].to_numpy(), counted(parts, apart=True).obsm["neighborhood"]
    assert np.isnan(counts[-16:]).all()
    assert np.nanmax(counts) < 1.1 * expected.max(axis=None)
    assert area(adata) == pytest.approx(sum(map(hull_area, parts)), rel=0.03)


@pytest.mark.filterwarnings("ignore:.*stray cells")
@pytest.mark.parametrize("seed", range(12))
def test_any_scene_has_outlines_that_hold_their_cells_and_ignore_the_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    parts = [disc(rng, rng.uniform(0, 2_000, 2), rng.uniform(50, 600), rng.uniform(500, 4_000)) for _ in range(7)]
    xy = np.vstack((*parts, rng.uniform(0, 2_000, (15, 2))))
    order = rng.permutation(len(xy))
    adata, shuffled = counted([xy], n_jobs=1), counted([xy[order]], n_jobs=3)
    totals = adata.obsm["neighborhood"].to_numpy().sum(axis=1)
    np.testing.assert_allclose(shuffled.obsm["neighborhood"].to_numpy().sum(axis=1), totals[order])

    edges = adata.uns["neighborhood"]["outlines"]["edges"]
    outline = shapely.build_area(shapely.multilinestrings(edges.reshape(-1, 2, 2)))
    assert outline.is_valid
    assert outline.area == pytest.approx(area(adata))
    np.testing.assert_array_equal(shapely.dwithin(outline, shapely.points(xy), 1e-6), ~np.isnan(totals))


@pytest.mark.parametrize("scene", ["lumen", "island", "culture", "stroma", "cleft"])
def test_one_tissue_keeps_one_hull(scene):
    rng = np.random.default_rng(0)
    parts = {
        "lumen": [disc(rng, [0, 0], 1_200, 3_000, hole=900)],
        "island": [disc(rng, [0, 0], 1_400, 3_000, hole=1_000), disc(rng, [0, 0], 500, 3_000)],
        "culture": [disc(rng, [0, 0], 4_000, 30)],
        "stroma": [*cores(rng, "grid"), disc(rng, [305, 305], 1_600, 400)],
        "cleft": [rng.uniform(0, 500, (900, 2)), rng.uniform(0, 500, (900, 2)) + np.array([540, 0])],
    }[scene]
    assert area(counted(parts)) == pytest.approx(hull_area(*parts))


def test_a_box_is_not_split():
    parts = cores(np.random.default_rng(0), "grid")
    assert area(counted(parts, tissue="box")) == pytest.approx(np.ptp(np.vstack(parts), axis=0).prod())


@pytest.mark.filterwarnings("ignore:.*stray cells")
def test_later_steps_work_with_pieces_and_strays():
    parts, strays = with_strays(np.random.default_rng(0))
    adata = counted([*parts, strays])
    adata.obs["dividing"] = np.random.default_rng(0).random(adata.n_obs) < 0.1
    td.tl.fit(adata, degree=1)
    td.pl.tissue(adata)
    cells = td.sim.tissue(adata, n_steps=2, motility=20, rng=0)
    assert (cells.obs["time"] == 0).sum() == adata.obsm["neighborhood"].notna().all(axis=1).sum()
    outline = td.sim.to_spatialdata(cells)["tissue_0"].geometry.item()
    assert len(outline.geoms) == 2
    assert shapely.dwithin(outline, shapely.points(cells.obsm["spatial"]), 1e-6).all()

    # Counting again at a radius that spans the gap, as tl.sensitivity does, or on a graph.
    snapshot = Neighborhoods.read(adata, "neighborhood").as_counted()
    counts = neighborhoods.count(snapshot, 200, 1)
    neighborhoods.correct_edges(counts, snapshot, 200, "rescale", 1)
    np.testing.assert_allclose(counts, counted([*parts, strays], radius=200).obsm["neighborhood"])
    tree, on_graph = cKDTree(adata.obsm["spatial"]), adata.copy()
    on_graph.obsp["graph"] = tree.sparse_distance_matrix(tree, 200, output_type="coo_matrix").tocsr()
    td.tl.neighborhoods(on_graph, "cell_type", library_key="image", um_per_unit=1, radius=200, connectivity_key="graph")
    np.testing.assert_allclose(on_graph.obsm["neighborhood"], counts)

    del adata.obsm["neighborhood_stamps"]
    adata = adata[1:].copy()
    td.get.neighborhoods(adata)
    adata.obsm["spatial"][0] = [375, -200]
    with pytest.raises(ValueError, match="coordinates have changed"):
        td.get.neighborhoods(adata)


def test_real_images_keep_their_hull(melanoma):
    td.tl.neighborhoods(melanoma, "cell_type", library_key="image", um_per_unit=1)
    assert melanoma.uns["neighborhood"]["params"]["tissue"] == "hull"
