"""pl.divisions."""

import numpy as np
import pytest
from pl.plots import A, analysed, artist, prepared, rows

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


def test_divisions_shows_a_states_cutoff():
    ax = td.pl.divisions(analysed(), key="state")
    assert artist(ax, "Cutoff").get_xdata()[0] == td.get.call_states(analysed()).loc[A, "cutoff"]
    assert rows(ax)[0].startswith(f"{A}\n{(analysed().obs['state'].dropna() == 'active').mean():.1%}")
    assert ax.get_xlabel() == "SMA (intensity)"


def test_divisions_brings_images_to_one_scale(demo):
    demo.X[demo.obs["image"].cat.codes % 2 == 0] *= 4
    ax = td.pl.divisions(prepared(demo), cell_type="Tumor")
    assert ax.get_xlabel() == "Ki67 (corrected intensity)"
    tops, edges, floor = artist(ax, "Tumor").get_data()
    n_cells = np.expm1((floor - tops) / (floor - tops)[floor > tops].min() * np.log(2))  # the lowest bar is one cell
    share = n_cells[edges[:-1] >= artist(ax, "Cutoff").get_xdata()[0]].sum() / n_cells.sum()
    assert share == pytest.approx(demo.obs["dividing"][demo.obs["cell_type"] == "Tumor"].mean(), rel=0.05)


def test_divisions_takes_sparse_counts_and_a_type_without_signal(demo):
    demo.obs["counts"] = np.where(demo.obs["cell_type"] == "Tumor", 0, np.floor(demo.X[:, 0] / 2))
    td.tl.call_divisions(demo, "counts", cluster_key="cell_type", noise=0)
    ax = td.pl.divisions(demo)
    assert sum(line.get_label() == "Cutoff" for line in ax.lines) == 2
    assert rows(ax)[2].startswith("Tumor\n0.0%")
    with pytest.raises(ValueError, match="No cell has a type"):
        td.pl.divisions(demo[:0])
