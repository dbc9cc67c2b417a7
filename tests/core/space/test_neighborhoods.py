"""Counts against brute force, and tissue geometry against shapely, scipy and closed forms."""

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, cKDTree
from small_cohorts import assert_same, cells_at, main_job, small_cohort

import tissuedyn as td
from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.space import counting
from tissuedyn._core.space.borders import Borders, contains, disc_shares
from tissuedyn._core.space.outlines import Outlines, enclose, polygon_edges
from tissuedyn._data.read import plausibility

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
SQUARE = shapely.box(0, 0, 400, 400)
FRAME = SQUARE - shapely.box(150, 150, 250, 250)


def brute_force(xy, labels, n_labels, image, radius, rows=slice(None)):
    near = (np.square(xy[rows, None] - xy).sum(axis=2) < radius**2) & (image[rows, None] == image)
    return near.astype(float) @ (labels[:, None] == np.arange(n_labels))


def kernel_counts(xy, labels, n_labels, image, radius, n_jobs=1):
    order, starts = group_rows(image, image.max() + 1)
    return counting.count_neighbors(xy, labels.astype(np.int32), n_labels, order, starts, radius, n_jobs)


def count(adata, cluster_key="cell_type", **options):
    td.tl.neighborhoods(adata, cluster_key, **{"library_key": "image", "um_per_unit": 1, **options})
    return adata.obsm["neighborhood"].to_numpy()


@st.composite
def scenes(draw):
    """Cells on a lattice of a fifth of the radius, which is rich in ties (3, 4, 5) and duplicates, or off it."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, n_labels = draw(st.sampled_from([1, 2, 9, 49, 400])), draw(st.sampled_from([1, 3, 22, 65, 100]))
    radius = draw(st.sampled_from([5.0, 80.0]))
    xy = rng.integers(0, draw(st.sampled_from([(30, 30), (12, 40), (150, 1), (1, 150)])), (size, 2)).astype(float)
    xy = (xy + draw(st.booleans()) * rng.random((size, 2))) * radius / 5
    xy[: draw(st.integers(0, 2))] += draw(st.sampled_from([(1e9, 0), (0, -1e9), (1e7, 1e7)]))
    xy += draw(st.sampled_from([0, -1e3, 1e7, -1e11]))
    labels = rng.integers(-draw(st.integers(0, 1)), n_labels, size)
    return xy, labels, n_labels, rng.integers(0, draw(st.integers(1, 3)), size), radius


@quick
@given(scenes(), st.sampled_from([1, 2, 3, 7, -1, None]))
def test_kernel_equals_brute_force(scene, n_jobs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "_MIN_TASK", 1)  # so that even these images are cut into bands
        np.testing.assert_array_equal(kernel_counts(*scene, n_jobs), brute_force(*scene))


@quick
@given(scenes())
def test_public_call_equals_brute_force(scene):
    xy, labels, n_labels, image, radius = scene
    adata = cells_at(xy, cell_type=pd.Categorical.from_codes(labels, range(n_labels)), image=image)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plausibility, "refuse_impossible", lambda *_: None)  # no tissue looks like these scenes
        np.testing.assert_array_equal(count(adata, radius=radius, tissue="box", edge="none"), brute_force(*scene))


def test_a_cell_counts_itself_and_its_twin_but_not_a_tie():
    adata = cells_at([[0, 0], [0, 0], [48, 64], [79, 0]], cell_type=list("ABCD"), image=0)
    assert count(adata, edge="none")[0].tolist() == [1, 1, 0, 1]


def test_seventy_thousand_neighbours_overflow_no_lane():
    rng = np.random.default_rng(0)
    xy = np.vstack((rng.random((70_000, 2)) * 50, rng.random((500, 2)) * 400))
    labels, image = (rng.random(len(xy)) < 0.01) * rng.integers(1, 3, len(xy)), np.zeros(len(xy), int)
    counts, rows = kernel_counts(xy, labels, 3, image, 80), slice(None, None, 400)
    assert counts.sum(axis=1).max() >= 70_000
    assert counts.max() > 2**16
    np.testing.assert_array_equal(counts[rows], brute_force(xy, labels, 3, image, 80, rows))


@pytest.mark.parametrize("n_jobs", [1, 2, 3, 5, 8, -1, -2, None])
def test_bands_of_a_large_image_among_small_ones(n_jobs):
    rng = np.random.default_rng(0)
    xy, labels = rng.integers(0, 300, (40_000, 2)) * 16.0, rng.integers(0, 2, 40_000)
    image = rng.choice(3, len(xy), p=[0.05, 0.9, 0.05])
    apart = xy + 1e4 * image[:, None]
    expected = [cKDTree(apart[labels == i]).query_ball_point(apart, 79.99, return_length=True) for i in range(2)]
    counts = count(cells_at(xy, cell_type=labels, image=image), edge="none", n_jobs=n_jobs)
    np.testing.assert_array_equal(counts, np.column_stack(expected))


def test_threads_do_not_change_corrected_counts(demo):
    np.testing.assert_array_equal(count(demo.copy(), n_jobs=1), count(demo, n_jobs=3))


def shares(polygon, points, radius=80):
    borders = Borders.of(Outlines.join([polygon_edges(polygon)]), radius)
    points = np.array(points, float)
    tissue = np.zeros(len(points), np.int32)
    assert contains(borders, tissue, points).all()
    return disc_shares(borders, tissue, points, 1)


def shapely_shares(polygon, points, radius=80):
    discs = shapely.buffer(shapely.points(points), radius, quad_segs=256)
    return shapely.area(shapely.intersection(discs, polygon)) / shapely.area(discs)


@pytest.mark.parametrize(
    ("polygon", "point", "share"),
    [
        (SQUARE, (200, 200), 1),
        (SQUARE, (80, 80), 1),
        (SQUARE, (0, 0), 1 / 4),
        (SQUARE, (400, 400), 1 / 4),
        (SQUARE, (200, 0), 1 / 2),
        (SQUARE, (80, 0), 1 / 2),
        (SQUARE, (40, 200), 2 / 3 + np.sqrt(3) / (4 * np.pi)),
        (FRAME, (150, 150), 3 / 4),
        (SQUARE - shapely.box(190, 190, 210, 210), (180, 200), 1 - 400 / (np.pi * 80**2)),
        (shapely.box(0, 0, 50, 50), (10, 20), 2500 / (np.pi * 80**2)),
        (shapely.Polygon([(0, 0), (400, 0), (400, 400)]), (0, 0), 1 / 8),
        (SQUARE | shapely.box(400, 400, 800, 800), (400, 400), 1 / 2),
    ],
)
def test_disc_shares_in_closed_form(polygon, point, share):
    assert shares(polygon, [point])[0] == pytest.approx(share, abs=1e-12)


@settings(quick, max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([0, 1e6]), st.sampled_from([0, 30]))
def test_disc_shares_equal_shapely(seed, origin, angle):
    """Blocks on a lattice give holes, islands, pinches, tangents, and corners at exactly one radius."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 16, (25, 2)) * 16.0
    polygon = shapely.union_all(shapely.box(*corners.T, *(corners + rng.integers(1, 5, (25, 2)) * 16).T))
    polygon = shapely.affinity.translate(shapely.affinity.rotate(polygon, angle), origin, origin)
    scattered = rng.integers(0, 40, (40, 2)) * 8.0 + origin
    edges = rng.choice(polygon_edges(polygon), 10)
    inside = shapely.intersects_xy(polygon, *scattered.T)
    borders = Borders.of(Outlines.join([polygon_edges(polygon)]), 80)
    near = shapely.dwithin(polygon, shapely.points(scattered), 1e-7)
    np.testing.assert_array_equal(contains(borders, np.zeros(40, np.int32), scattered), near)
    points = np.vstack((scattered[inside], edges[:, :2], (edges[:, :2] + edges[:, 2:]) / 2))
    np.testing.assert_allclose(shares(polygon, points), shapely_shares(polygon, points), atol=1e-5)


@quick
@given(st.integers(0, 2**32), st.sampled_from([4, 1_000]), st.sampled_from([1, 0.1, 0.37]), st.sampled_from([0, 1e7]))
def test_hull_equals_scipy(seed, width, unit, origin):
    xy = np.vstack((np.random.default_rng(seed).integers(0, width, (200, 2)), [[0, 0], [1, 0], [0, 1]])) * float(unit)
    expected = ConvexHull(xy)
    hull = enclose(xy + origin, np.arange(len(xy)), np.array([0, len(xy)]), hull=True, n_jobs=1)
    assert hull.areas[0] == pytest.approx(expected.volume, rel=1e-7)
    assert np.hypot(*(hull.edges[:, 2:] - hull.edges[:, :2]).T).sum() == pytest.approx(expected.area, rel=1e-7)
    assert contains(Borders.of(hull, 80), np.zeros(len(xy), np.int32), xy + origin).all()


@pytest.mark.parametrize("tissue", ["hull", "box", FRAME])
def test_edge_rules_and_compositions(tissue):
    adata = small_cohort(n_images=1)
    adata = adata[shapely.intersects_xy(FRAME, *adata.obsm["spatial"].T)].copy()
    xy, own = adata.obsm["spatial"], pd.get_dummies(adata.obs["cell_type"]).to_numpy(float)
    points = shapely.multipoints(xy)
    polygon = {"hull": points.convex_hull, "box": points.envelope}.get(tissue, tissue)
    raw, share = count(adata, tissue=tissue, edge="none"), shapely_shares(polygon, xy)[:, None]
    np.testing.assert_allclose(count(adata, tissue=tissue), (raw - own) / share + own, rtol=1e-4)
    whole = shapely.distance(polygon.boundary, shapely.points(xy))[:, None] >= 80
    np.testing.assert_array_equal(count(adata, tissue=tissue, edge="exclude"), np.where(whole, raw, np.nan))
    compositions = adata.uns["neighborhood"]["compositions"].to_numpy()
    np.testing.assert_allclose(compositions[0], own.sum(axis=0) * np.pi * 80**2 / polygon.area)


def test_cells_outside_the_outline_are_nobodys_neighbours():
    adata = small_cohort(n_images=2)
    inside = shapely.intersects_xy(FRAME, *adata.obsm["spatial"].T)
    with pytest.warns(UserWarning, match=f"{(~inside).sum()} cells lie outside"):
        counts = count(adata, tissue={"image_0": FRAME, "image_1": FRAME})
    assert np.isnan(counts[~inside]).all()
    np.testing.assert_array_equal(counts[inside], count(adata[inside].copy(), tissue=FRAME))


def test_states_add_up_to_their_type():
    adata = small_cohort()
    td.tl.call_states(adata, "SMA", "B", cluster_key="cell_type")
    np.testing.assert_allclose(count(adata.copy()), count(adata, state_key="state"))
    states = adata.obsm["neighborhood_states"]
    assert states.columns.tolist() == ["B: SMA-", "B: SMA+"]
    np.testing.assert_allclose(states.sum(axis=1), adata.obsm["neighborhood"]["B"])
    count(adata)
    assert "neighborhood_states" not in adata.obsm


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster_key": "celltype"}, "Did you mean 'cell_type'"),
        ({"cluster_key": "empty"}, "No cell has a type"),
        ({"library_key": "slide"}, "not among the columns of obs.*image"),
        ({"library_key": "holes"}, "1 cells have no image"),
        ({"spatial_key": "xy"}, r"only \['spatial'"),
        ({"spatial_key": ["image", "cell_type"]}, "not a dense table of numbers"),
        ({"spatial_key": ["ramp"]}, "need two columns"),
        ({"spatial_key": ["ramp", "holes"]}, "1 cells have missing or non-finite"),
        ({"spatial_key": "infinite"}, "non-finite"),
        ({"spatial_key": "volume"}, "3D"),
        ({"um_per_unit": 1_000}, "alone.*um_per_unit"),
        ({"um_per_unit": 0.001}, "one neighbourhood.*um_per_unit"),
        ({"um_per_unit": 0}, "above 0"),
        ({"um_per_unit": None}, "um_per_unit must be"),
        ({"um_per_unit": "ramp"}, "varies within an image"),
        ({"um_per_unit": "image"}, "one number"),
        ({"um_per_unit": {"image_0": 1}}, "'image_1' is not among"),
        ({"radius": np.nan}, "radius must be"),
        ({"edge": "wrap"}, "rescale"),
        ({"tissue": "circle"}, "'hull', 'box'"),
        ({"tissue": shapely.box(1e3, 1e3, 2e3, 2e3)}, "outside the tissue"),
        ({"tissue": shapely.Polygon([(0, 0), (9, 9), (9, 0), (0, 9)])}, "make_valid"),
        ({"state_key": "holes"}, "Only some cells"),
        ({"key_added": "a/b"}, "could not be saved"),
        ({"key_added": "spatial"}, "would overwrite"),
        ({"key_added": "volume"}, "would overwrite"),
        ({"key_added": "my", "cluster_key": "my_label"}, "would overwrite an input"),
        ({"coordinate_system": "global"}, "Leave it out"),
        ({"connectivity_key": "graph"}, "graphs in obsp"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(options, message):
    adata = small_cohort(n_images=2)
    ramp = np.arange(adata.n_obs)
    adata.obs = adata.obs.assign(ramp=ramp, holes=np.where(ramp, 1, np.nan), empty=np.nan, my_label=ramp % 2)
    adata.obsm["volume"] = np.column_stack((adata.obsm["spatial"], ramp))
    adata.obsm["infinite"] = np.where(ramp[:, None], adata.obsm["spatial"], -np.inf)
    before = adata.copy()
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        count(adata, **options)
    assert_same(adata, before)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [("cell_type", "A", "cell types"), ("cell_type", None, "cell types"), ("image", "x", "images")],
)
def test_counts_that_no_longer_fit_the_labels_are_noticed(column, value, cause):
    adata = main_job(small_cohort())
    adata.obs[column] = adata.obs[column].astype(object).where(adata.obs["cell_type"] != "B", value)
    with pytest.raises(ValueError, match=f"{cause}.*Run tl.neighborhoods again"):
        td.tl.fit(adata, ["A", "C"])


def test_a_subset_keeps_its_counts_and_can_be_fitted():
    adata = main_job(small_cohort())
    kept = (adata.obs["cell_type"] != "C").to_numpy() & (np.arange(adata.n_obs) % 3 > 0)
    subset = td.tl.fit(adata[kept], ["A", "B"], penalty=1, copy=True)
    td.tl.fit(adata, ["A", "B"], penalty=1, mask_obs=kept)
    assert_same(subset.uns["osdr"]["coefficients"], adata.uns["osdr"]["coefficients"])
