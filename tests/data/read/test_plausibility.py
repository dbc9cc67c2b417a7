"""Positions that no tissue has are refused, and unusual ones that real tissue has are not."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from small_cohorts import assert_same, cells_at

import tissuedyn as td


def count(adata, **options):
    td.tl.neighborhoods(adata, None, **{"library_key": "image", "um_per_unit": 1, **options})


def assert_refused(adata, message, **options):
    before = adata.copy()
    with pytest.raises(ValueError, match=message):
        count(adata, **options)
    assert_same(adata, before)


@pytest.fixture
def few(_demo):
    return _demo[_demo.obs["image"].isin([f"image_{i}" for i in range(6)])].copy()


def with_copies(adata, copied, error):
    rows = np.concatenate((np.arange(adata.n_obs), np.flatnonzero(copied)))
    xy = adata.obsm["spatial"][rows]
    xy[adata.n_obs :] += np.random.default_rng(0).normal(0, error, (len(rows) - adata.n_obs, 2))
    return cells_at(xy, image=adata.obs["image"].to_numpy()[rows])


@pytest.mark.parametrize("error", [0, 0.005, 1])
def test_every_cell_listed_twice(few, error):
    assert_refused(with_copies(few, np.ones(few.n_obs), error), "'image_0'.*'image_5'.*listed twice.*one row")


@pytest.mark.parametrize("error", [0, 0.7])
def test_part_of_one_image_listed_twice(few, error):
    copied = (few.obs["image"] == "image_3") & (few.obsm["spatial"][:, 0] < 150)
    assert_refused(with_copies(few, copied, error), r"images \['image_3'\] are listed twice")


@pytest.mark.parametrize("pitch", [0.5, 1, 2, 8])
def test_a_grid_is_no_duplicate_but_can_hold_them(demo, few, pitch):
    for adata in (demo, few):
        adata.obsm["spatial"] = np.round(adata.obsm["spatial"] / pitch) * pitch @ [[0.8, 0.6], [-0.6, 0.8]]
    count(demo)
    assert_refused(with_copies(few, np.ones(few.n_obs), 0), "listed twice")


@pytest.mark.parametrize("scene", ["lymphoid", "clustered", "bins", "culture", "small simulation"])
def test_unusual_tissues_are_counted(scene):
    rng = np.random.default_rng(0)
    if scene == "small simulation":  # half the daughters cannot leave, and stay next to their parent
        return count(td.sim.cohort(td.datasets.circuit("coexistence"), n_images=20, size=150, initial=[60, 60], rng=0))
    xy = {
        "lymphoid": np.vstack((rng.uniform(0, 400, (5_000, 2)), rng.normal(200, 30, (300, 2)))),
        "clustered": rng.uniform(0, 600, (100, 2)).repeat(20, axis=0) + rng.normal(0, 5, (2_000, 2)),
        "bins": 8.0 * np.mgrid[:50, :50].reshape(2, -1).T,
        "culture": rng.uniform(0, 6_000, (700, 2)),
    }[scene]
    return count(cells_at(xy), library_key=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"library_key": None}, r"cells per square mm.*library_key is None.*\['image'\]"),
        ({"library_key": "response"}, r"share a name in obs\['response'\]"),
        ({"library_key": None, "tissue": "box"}, "library_key is None"),
        ({"library_key": "patient"}, r"obs\['image'\] cover the same area"),
        ({"um_per_unit": 0.2125}, "um_per_unit is too small"),
        ({"um_per_unit": 40}, "um_per_unit is probably too large"),
    ],
)
def test_densities_that_no_tissue_has(demo, options, message):
    with pytest.raises(ValueError, match=message):
        count(demo, **options)


def test_cells_that_never_touch_are_in_pixels():
    pixels = np.mgrid[:30, :30].reshape(2, -1).T * 120 + np.random.default_rng(0).uniform(0, 60, (900, 2))
    assert_refused(cells_at(pixels), "size of a pixel", library_key=None)
    count(cells_at(pixels), library_key=None, um_per_unit=0.12)


@pytest.mark.parametrize("name", ["fov", "ImageNumber", "Sample Name", "roi_id"])
def test_two_images_on_top_of_each_other_but_not_side_by_side(name):
    xy, field = np.random.default_rng(0).uniform(0, 400, (1_000, 2)), np.arange(1_000) % 3 == 0
    assert_refused(cells_at(xy, **{name: field}), f"Set library_key to '{name}'", library_key=None)
    count(cells_at(xy, **{name: xy[:, 0] // 100 + 4 * (xy[:, 1] // 100)}), library_key=None)


def test_cell_types_are_never_taken_for_images():
    xy, label = np.random.default_rng(0).uniform(0, 400, (1_000, 2)), np.arange(1_000) % 3
    adata = cells_at(xy, phenotype=label, image_cluster=label, sample=label, fov=np.where(label, 1, np.nan))
    td.tl.neighborhoods(adata, "sample", library_key=None, um_per_unit=1)


def test_real_dense_tissue_and_a_sparse_culture_are_counted(data_folder):
    count(ad.read_h5ad(data_folder / "tornaas_hnscc_imc_3img.h5ad"), library_key="image_id")
    tracks = pd.read_csv(data_folder / "tracks/c2c12.csv.gz").query("frame < 20 or frame % 40 == 0")
    count(cells_at(tracks[["x", "y"]], image=tracks["frame"].to_numpy()), um_per_unit=1.3)
