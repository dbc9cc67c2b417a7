"""SpatialData wherever AnnData goes."""

import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
import spatialdata as sd
import squidpy as sq
from geopandas import GeoDataFrame
from small_cohorts import assert_same, categorical, growth, main_job, small_cohort
from spatialdata.models import Image2DModel, Labels2DModel, PointsModel, ShapesModel, TableModel
from spatialdata.transformations import (
    Affine,
    Identity,
    Scale,
    Sequence,
    Translation,
    get_transformation,
    set_transformation,
)

import tissuedyn as td

XY = ("x", "y")
SQUARE = shapely.box(0, 0, 400, 400)


def circles(xy, ids, systems):
    table = GeoDataFrame({"radius": 2.0}, ids, geometry=shapely.points(xy))
    return ShapesModel.parse(table, transformations=systems)


def squares(xy, ids, systems):
    return ShapesModel.parse(
        GeoDataFrame(index=ids, geometry=shapely.box(*(xy - 2).T, *(xy + 2).T)), transformations=systems
    )


def points(xy, ids, systems):
    return PointsModel.parse(pd.DataFrame(xy, ids, list("xyz")[: xy.shape[1]]), transformations=systems)


def labels(xy, ids, systems, **options):
    pixels = np.zeros((400, 400), np.uint16)
    pixels[xy[:, 1].astype(int), xy[:, 0].astype(int)] = ids
    return Labels2DModel.parse(pixels, dims=("y", "x"), transformations=systems, **options)


def pyramid(xy, ids, systems):
    return labels(xy, ids, systems, scale_factors=[2])


def outline(*shapes, systems=None):
    return ShapesModel.parse(GeoDataFrame(geometry=list(shapes)), transformations=systems)


def as_spatialdata(adata, element=circles, systems=lambda image: {"global": Identity()}):
    """An element per image, with the same ids in each, and a table in another order without coordinates."""
    table, elements = adata.copy(), {}
    table.obs["cell"] = 3 * table.obs.groupby("image", observed=True).cumcount().to_numpy() + 1
    for image, rows in table.obs.groupby("image", observed=True).indices.items():
        elements[image] = element(adata.obsm["spatial"][rows], table.obs["cell"].to_numpy()[rows], systems(image))
    del table.obsm["spatial"]
    table = table[np.random.default_rng(0).permutation(adata.n_obs)].copy()
    table = TableModel.parse(table, region=list(elements), region_key="image", instance_key="cell")
    return sd.SpatialData.init_from_elements({**elements, "table": table})


def count(data, **options):
    return td.tl.neighborhoods(data, "cell_type", **{"library_key": "image", "um_per_unit": 1, **options})


def assert_same_counts(sdata, adata):
    found = sdata["table"].obsm["neighborhood"].loc[adata.obs_names]
    np.testing.assert_allclose(found, adata.obsm["neighborhood"], rtol=1e-9)


@pytest.fixture
def pair():
    return small_cohort(n_images=2)


@pytest.mark.parametrize("element", [circles, squares, points, labels, pyramid])
def test_shuffled_rows_in_a_scaled_system_give_the_same_counts_and_fit(element):
    adata = small_cohort()
    sdata = as_spatialdata(adata, element, lambda image: {"scaled": Scale([4, 4], XY)})
    main_job(sdata, um_per_unit=0.25), main_job(adata)
    assert_same_counts(sdata, adata)
    np.testing.assert_allclose(growth(sdata), growth(adata), atol=1e-9)


@pytest.mark.parametrize("element", [circles, points, labels])
def test_transformations_are_applied_as_spatialdata_applies_them(pair, element):
    shear = Affine([[0.9, 0.3, 5], [-0.2, 1.1, 7], [0, 0, 1]], ("y", "x"), ("y", "x"))
    chain = Sequence([Scale([2], ("y",)), shear, Translation([1e3, -50], XY)])
    sdata = as_spatialdata(pair, element, lambda image: {"global": Identity(), "aligned": chain})
    count(sdata, coordinate_system="aligned")
    table = sdata["table"][sdata["table"].obs["image"] == "image_1"]
    expected = sd.get_centroids(sdata["image_1"], "aligned").compute().loc[table.obs["cell"], list(XY)]
    np.testing.assert_allclose(table.obsm["neighborhood_centroids"], expected, rtol=1e-6)


def test_labels_that_span_chunks(pair):
    sdata = as_spatialdata(pair[:250].copy(), labels)
    blobs = np.random.default_rng(0).choice([0, *sdata["table"].obs["cell"]], (80, 60)).repeat(5, 0).repeat(7, 1)
    blobs[:128, :128] = 0
    sdata["image_0"] = Labels2DModel.parse(da.from_array(blobs, chunks=128), dims=("y", "x"))
    count(sdata)
    expected = sd.get_centroids(sdata["image_0"]).compute().loc[sdata["table"].obs["cell"], list(XY)]
    np.testing.assert_allclose(sdata["table"].obsm["neighborhood_centroids"], expected)


def test_each_image_may_have_its_own_coordinate_system(pair):
    sdata = as_spatialdata(pair, systems=lambda image: {image: Identity()})
    count(sdata), count(pair)
    assert_same_counts(sdata, pair)
    with pytest.raises(ValueError, match="library_key='image'"):
        count(sdata, library_key=None)
    set_transformation(sdata["image_0"], Scale([2, 2], XY), "double")
    count(
        sdata, coordinate_system={"image_0": "double", "image_1": "image_1"}, um_per_unit={"image_0": 0.5, "image_1": 1}
    )
    assert_same_counts(sdata, pair)


def test_squidpy_on_a_shuffled_table_does_not_mislead_the_counts(pair):
    """It takes centroids in the element's order, and so stores other cells' coordinates and their graph."""
    adata = pair[:250].copy()
    sdata = as_spatialdata(adata)
    systems = {"image_0": "global"}
    sq.gr.spatial_neighbors_radius(sdata, radius=80, elements_to_coordinate_systems=systems, table_key="table")
    with pytest.raises(ValueError, match="not the graph of all pairs"):
        count(sdata, connectivity_key="spatial")
    count(sdata), count(adata)
    assert_same_counts(sdata, adata)


def test_ids_may_be_text(pair):
    sdata = as_spatialdata(pair)
    for name in ("image_0", "image_1"):
        sdata[name].index = sdata[name].index.map("cell-{}".format)
    sdata["table"].obs["cell"] = sdata["table"].obs["cell"].map("cell-{}".format)
    count(sdata), count(pair)
    assert_same_counts(sdata, pair)


def test_the_tables_own_coordinates_serve_where_named_or_alone(pair):
    sdata, bare = as_spatialdata(pair), sd.SpatialData(tables={"table": TableModel.parse(pair.copy())})
    pair.obsm["spatial"] *= 2
    sdata["table"].obsm["moved"] = pair[sdata["table"].obs_names].obsm["spatial"].copy()
    count(sdata, spatial_key="moved"), count(bare, um_per_unit=2), count(pair)
    assert_same_counts(sdata, pair)
    assert_same_counts(bare, pair)


def test_tissue_from_shapes(pair):
    sdata, disc = as_spatialdata(pair), shapely.Point(200, 200).buffer(300, 512)
    sdata["halves"] = outline(
        shapely.box(0, 0, 20, 40), shapely.box(20, 0, 40, 40), systems={"global": Scale([10, 10], XY)}
    )
    sdata["core"] = ShapesModel.parse(np.array([[200.0, 200]]), geometry=0, radius=300)
    count(sdata, tissue="halves"), count(pair, tissue=SQUARE)
    assert_same_counts(sdata, pair)
    count(sdata, tissue={"image_0": "core", "image_1": SQUARE})
    np.testing.assert_allclose(sdata["table"].uns["neighborhood"]["images"]["area"], [disc.area, SQUARE.area], 1e-4)


def test_the_cores_of_one_element_go_to_their_own_images(pair):
    sdata = as_spatialdata(pair, systems=lambda image: {"global": Translation([1e3 * int(image[-1])], ("x",))})
    sdata["cores"] = outline(shapely.box(1e3, 0, 1400, 400), SQUARE, shapely.box(0, 1e3, 400, 1400))
    count(sdata, tissue="cores"), count(pair, tissue=SQUARE)
    assert_same_counts(sdata, pair)
    assert_same(sdata["table"].uns["neighborhood"]["compositions"], pair.uns["neighborhood"]["compositions"])


def test_results_survive_writing_and_need_only_the_table(tmp_path):
    adata = small_cohort()
    adata.obs["cell_type"] = adata.obs["cell_type"].cat.rename_categories({"C": "CD4+ T/NK α"})
    sdata = main_job(as_spatialdata(adata))
    td.tl.fixed_points(sdata)
    sdata.write(tmp_path / "data.zarr")
    read = sd.read_zarr(tmp_path / "data.zarr")
    assert_same(read["table"], sdata["table"])
    np.testing.assert_array_equal(growth(read), growth(sdata))
    assert_same(td.sim.tissue(read["table"], n_steps=2, rng=0), td.sim.tissue(sdata, n_steps=2, rng=0))


def test_a_copy_is_an_independent_spatialdata_and_loads_no_image(pair):
    def unreadable(block):
        raise AssertionError("an image was loaded")

    sdata = as_spatialdata(pair, labels)
    pixels = da.zeros((1, 64, 64)).map_blocks(unreadable, meta=np.empty((0, 0, 0)))
    sdata["stain"], sdata["other"] = Image2DModel.parse(pixels, dims=("c", "y", "x")), TableModel.parse(pair)
    sdata["levels"] = Image2DModel.parse(pixels, dims=("c", "y", "x"), scale_factors=[2])
    sdata["spots"], sdata["area"] = points(np.eye(2), [0, 1], None), outline(SQUARE)
    sdata.attrs["notes"] = {"by": "reader"}
    before = sdata["table"].copy()
    copy = count(sdata, table_key="table", copy=True)
    assert isinstance(copy, sd.SpatialData)
    assert "neighborhood" in copy["table"].obsm
    assert copy["other"] is not sdata["other"]
    assert copy.attrs == sdata.attrs
    assert_same(sdata["table"], before)
    for _, name, element in sdata.gen_spatial_elements():
        set_transformation(copy[name], Identity(), "new")
        assert list(get_transformation(element, get_all=True)) == ["global"], name


def _set(name, make):
    def change(sdata):
        if name in sdata:
            element = make(sdata[name])
            del sdata[name]
        else:
            element = make(None)
        sdata[name] = element

    return change


def _raised(old):
    return np.column_stack((old.get_coordinates(), np.arange(len(old))))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (_set("other", lambda _: TableModel.parse(small_cohort(1))), {}, "Choose one of the tables"),
        (lambda sdata: sdata.tables.pop("table"), {"table_key": "cells"}, "has no table"),
        (lambda sdata: None, {"table_key": "cells"}, "not among the tables"),
        (lambda sdata: set_transformation(sdata["image_1"], Identity(), "um"), {}, "Choose one with coordinate_system"),
        (lambda sdata: None, {"coordinate_system": "um"}, r"coordinate systems of 'image_0': \['global'\]"),
        (lambda sdata: sdata.shapes.pop("image_1"), {}, "'image_1' is not among the elements"),
        (_set("image_1", lambda old: old.iloc[2:]), {}, "2 rows of the table have no instance"),
        (_set("image_1", lambda old: old.iloc[[0, *range(250)]]), {}, "repeats the ids"),
        (lambda sdata: sdata["table"].obs.replace({"cell": {1: 4}}, inplace=True), {}, "Several rows"),
        (_set("image_1", lambda old: points(_raised(old), old.index, None)), {}, "3D"),
        (lambda sdata: None, {"tissue": "core"}, "not among the shapes elements"),
        (_set("cores", lambda _: outline(SQUARE, SQUARE.buffer(9))), {"tissue": "cores"}, "overlap"),
        (_set("far", lambda _: outline(SQUARE, systems={"um": Identity()})), {"tissue": "far"}, "systems of 'far'"),
        (lambda sdata: sdata["table"].obs.insert(0, "Neighborhood_Label", 1), {}, "ignores case"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(pair, change, options, message):
    sdata = as_spatialdata(pair)
    table = sdata["table"]
    change(sdata)
    before = table.copy()
    with pytest.raises((KeyError, ValueError), match=message):
        count(sdata, **options)
    assert_same(table, before)


@pytest.fixture
def simulated():
    adata = small_cohort()
    adata.obs["image"] = categorical(adata.obs["image"].astype(str) + " / left")
    ring = shapely.box(-50, -50, 600, 450) - shapely.box(450, 100, 550, 200)
    main_job(adata, tissue=ring)
    images = adata.obs["image"].cat.categories[:2]
    return td.sim.tissue(adata, n_steps=3, save_every=3, images=images, n_replicates=2, rng=0), ring


def test_a_simulated_tissue_converts(simulated, tmp_path):
    cells, ring = simulated
    before = cells.copy()
    td.sim.to_spatialdata(cells).write(tmp_path / "data.zarr")
    assert_same(cells, before)
    sdata = sd.read_zarr(tmp_path / "data.zarr")
    assert len(sdata.coordinate_systems) == cells.obs["frame"].nunique() == 8
    assert sdata["tissue_3"].geometry.iloc[0].equals(ring)
    outlines = {frame: f"tissue_{i}" for frame, i in zip(cells.obs["frame"], cells.obs["trajectory"], strict=True)}
    count(sdata, library_key="frame", tissue=outlines), count(cells, library_key="frame", tissue=ring)
    assert_same_counts(sdata, cells)
    assert list(td.sim.to_spatialdata(before[before.obs["trajectory"] == 2]).shapes) == [
        "cells_2_0",
        "cells_2_3",
        "tissue_2",
    ]


def test_only_simulated_cells_convert(pair):
    with pytest.raises(ValueError, match=r"sim\.tissue"):
        td.sim.to_spatialdata(pair)


def test_a_missing_extra_is_named(pair, monkeypatch):
    monkeypatch.setitem(sys.modules, "spatialdata", None)
    with pytest.raises(ImportError, match=r"tissuedyn\[spatialdata\]"):
        td.sim.to_spatialdata(pair)


def in_two_units(element_unit, table_unit, system_unit=None):
    """Dense tissue whose elements, their coordinate system and its table each have a unit, given in um."""
    adata = small_cohort(n_images=1, n_cells=1_200)
    xy = adata.obsm["spatial"].copy()
    adata.obsm["spatial"] = xy / element_unit
    factor = element_unit / (system_unit or element_unit)
    sdata = as_spatialdata(adata, systems=lambda image: {"global": Scale([factor, factor], XY)})
    adata.obsm["spatial"] = xy
    if table_unit is not None:
        sdata["table"].obsm["spatial"] = adata[sdata["table"].obs_names].obsm["spatial"] / table_unit + 50
    return sdata, adata


@pytest.mark.parametrize(
    ("units", "given", "right"),
    [
        ((0.2125, 1), 1, 0.2125),
        ((1, 1, 0.2125), 1, 0.2125),  # as Xenium's reader writes it
        ((1, None, 0.2125), 1, 0.2125),
        ((0.5, 1), 1, 0.5),
        ((0.2125, 1), 0.5, 0.2125),
        ((4, 1), 1, 4),
    ],
)
def test_a_unit_that_other_coordinates_contradict_is_refused_with_the_right_one(units, given, right):
    sdata, adata = in_two_units(*units)
    with pytest.raises(ValueError, match=rf"Pass um_per_unit={right}\."):
        count(sdata, um_per_unit=given)
    assert "neighborhood" not in sdata["table"].obsm
    count(sdata, um_per_unit=right, radius=80.1), count(adata, radius=80.1)
    assert_same_counts(sdata, adata)


@pytest.mark.parametrize("units", [(1, 0.2125), (1, 0.65), (1, 1.3), (1, 1_000), (0.2125, 0.2125, 1), (2, None, 1)])
def test_other_coordinates_in_pixels_or_mm_do_not_contradict_um(units):
    sdata, adata = in_two_units(*units)
    count(sdata, radius=80.1), count(adata, radius=80.1)
    assert_same_counts(sdata, adata)
