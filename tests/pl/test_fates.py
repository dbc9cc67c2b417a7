"""pl.fates."""

import numpy as np
from pl.plots import B, analysed, legend, logs, stored

import tissuedyn as td


def test_fates_groups_the_images_by_attractor():
    ax, result = td.pl.fates(analysed(), B), stored("fates")
    commonest = result["images"]["point"] == result["images"]["point"].mode()[0]
    np.testing.assert_allclose(ax.collections[1].get_offsets(), logs(result["compositions"][commonest])[:, ::-1])
    assert legend(ax)[0].endswith(f"(n = {commonest.sum()})")


def test_fates_of_one_type():
    adata = td.tl.fates(analysed(), key="single", copy=True)
    drawn = td.pl.fates(adata, key="single").collections
    dots = np.vstack([dots.get_offsets() for dots in drawn if dots.get_label().startswith(("Ends", "All", "Does"))])
    expected = np.sort(logs(adata.uns["single"]["fates"]["compositions"][B]))
    np.testing.assert_allclose(dots[dots[:, 1].argsort(), 0], expected)
