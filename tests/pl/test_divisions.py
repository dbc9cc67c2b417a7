"""pl.divisions."""

import numpy as np
import pytest
from pl.plots import artist, rows

import tissuedyn as td


def test_divisions_shows_each_cutoff_and_share(fitted):
    ax, summary = td.pl.divisions(fitted), fitted.uns["dividing"]["summary"]
    assert [line.get_xdata()[0] for line in ax.lines if line.get_label() == "Cutoff"] == summary["cutoff"].tolist()
    assert artist(ax, "Noise level").get_xdata()[0] == fitted.uns["dividing"]["params"]["noise"]
    tumor = fitted.obs["cell_type"] == "Tumor"
    assert rows(ax)[2] == f"Tumor\n{fitted.obs['dividing'][tumor].mean():.1%} of {tumor.sum():,}"
    tops, edges, floor = artist(ax, "Tumor").get_data()
    heights = np.log1p(np.histogram(fitted.X[tumor, 0].astype(float), edges)[0])
    np.testing.assert_allclose((floor - tops) / (floor - tops).max(), heights / heights.max())


def test_divisions_takes_sparse_counts_and_a_type_without_signal(demo):
    demo.obs["counts"] = np.where(demo.obs["cell_type"] == "Tumor", 0, np.floor(demo.X[:, 0] / 2))
    td.tl.call_divisions(demo, "counts", cluster_key="cell_type", noise=0)
    ax = td.pl.divisions(demo)
    assert sum(line.get_label() == "Cutoff" for line in ax.lines) == 2
    assert rows(ax)[2].startswith("Tumor\n0.0%")
    with pytest.raises(ValueError, match="No cell has a type"):
        td.pl.divisions(demo[:0])
