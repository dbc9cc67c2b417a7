"""Synthetic cohorts of any size, for timing."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy.special import expit
from shared import counted

import tissuedyn as td


def scattered(n_images=715, per_image=1_200, n_types=6, clustered=False, seed=0):
    """Place cells at 1,200 per 500 um square: evenly, or half of them in nests of one type each."""
    rng, n = np.random.default_rng(seed), n_images * per_image
    side, image = 500 * np.sqrt(per_image / 1_200), np.repeat(np.arange(n_images), per_image)
    xy, cell_type = rng.uniform(0, side, (n, 2)), rng.integers(0, n_types, n)
    if clustered:
        nested = np.flatnonzero(rng.random(n) < 0.5)
        first = nested // 200 * 200
        xy[nested] = np.abs(side - np.abs(side - xy[first] - rng.normal(0, 25, (len(nested), 2))))
        cell_type[nested] = cell_type[first]
    obs = {
        "cell_type": pd.Categorical.from_codes(cell_type, [f"type_{i}" for i in range(n_types)]),
        "image": pd.Categorical.from_codes(image, [f"image_{i}" for i in range(n_images)]),
        "patient": pd.Categorical.from_codes(image, [f"patient_{i}" for i in range(n_images)]),
        "response": pd.Categorical.from_codes(image % 2, ["no", "yes"]),
    }
    return ad.AnnData(obs=pd.DataFrame(obs, pd.RangeIndex(n).astype(str)), obsm={"spatial": xy})


def cohort(*args, seed=0, **options):
    """Add a Ki67 that each type inhibits in itself and helps in the next, with differences between patients."""
    cells, rng = counted(scattered(*args, seed=seed, **options)), np.random.default_rng(seed + 1)
    own, rows = cells.obs["cell_type"].cat.codes.to_numpy(), np.arange(cells.n_obs)
    counts, image = cells.obsm["neighborhood"].to_numpy(), cells.obs["image"].cat.codes.to_numpy()
    logit = 0.25 * np.log2(1 + counts[rows, own - 1]) - 0.5 * np.log2(1 + counts[rows, own])
    positive = rng.random(cells.n_obs) < expit(logit - logit.mean() - 3.3 + rng.normal(0, 0.5, image.max() + 1)[image])
    ki67 = rng.gamma(4, 0.05, cells.n_obs) + positive * rng.lognormal(1.5, 0.45, cells.n_obs)
    cells = ad.AnnData(
        ki67[:, None].astype(np.float32), cells.obs, pd.DataFrame(index=["Ki67"]), cells.uns, obsm=cells.obsm
    )
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    return cells


def repeated(cells, n_copies, one_slide=False):
    """Repeat a cohort's geometry under new image names, or lay all its images 300 um apart on one slide."""
    image = cells.obs["image"].cat.codes.to_numpy(int)
    image = np.concatenate([image + copy * (image.max() + 1) for copy in range(n_copies)])
    xy = np.tile(cells.obsm["spatial"], (n_copies, 1)).astype(float)
    if one_slide:
        xy, image = xy + (np.ptp(xy) + 300) * np.column_stack(np.divmod(image, 15)), 0 * image
    obs = {"cell_type": pd.Categorical(np.tile(cells.obs["cell_type"], n_copies)), "image": pd.Categorical(image)}
    return ad.AnnData(obs=pd.DataFrame(obs, pd.RangeIndex(len(xy)).astype(str)), obsm={"spatial": xy})


def as_spatialdata(cells):
    """Hold the cells as one element of circles that a table annotates."""
    from spatialdata import SpatialData
    from spatialdata.models import ShapesModel, TableModel

    table = cells.copy()
    table.obs["region"], table.obs["instance"] = pd.Categorical(["cells"] * cells.n_obs), np.arange(cells.n_obs)
    circles = ShapesModel.parse(table.obsm.pop("spatial"), geometry=0, radius=4.0)
    table = TableModel.parse(table, region="cells", region_key="region", instance_key="instance")
    return SpatialData(shapes={"cells": circles}, tables={"table": table})
