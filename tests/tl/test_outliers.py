"""tl.outliers."""

import anndata as ad
import numpy as np
import pytest

import tissuedyn as td


def test_outliers_need_both_scores(fitted):
    extra = fitted[fitted.obs["image"].isin(["image_0", "image_1"])].copy()
    extra.obs["dividing"] = extra.obs["image"] == "image_0"
    crowded = ad.concat([fitted, *[extra] * 5], index_unique="-")
    crowded.obsm["spatial"][fitted.n_obs :] = np.random.default_rng(0).uniform(0, 500, (5 * extra.n_obs, 2))
    crowded.obs.loc[crowded.obs["image"] == "image_1", "dividing"] = False
    td.tl.neighborhoods(crowded, "cell_type", library_key="image", um_per_unit=1)
    td.tl.outliers(crowded, n_sd=4)
    assert crowded.obs.loc[crowded.obs["outlier"], "image"].unique().tolist() == ["image_0"]
    assert crowded.uns["outlier"]["images"].loc["image_1", "density_z"] > 4
    with pytest.warns(UserWarning, match="finds nothing"):
        td.tl.outliers(crowded, n_sd=11)
