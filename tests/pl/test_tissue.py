"""pl.tissue."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from pl.plots import (
    ACTIVE,
    A,
    B,
    C,
    artist,
    assert_nothing_is_cut_off,
    drawn_cells,
    expected_cells,
    legend,
    noise,
    notes,
)

import tissuedyn as td


def test_tissue_draws_the_chosen_frames(cells):
    axes = td.pl.tissue(cells, "image_1", times=[8, 0], replicate=1, hours_per_step=6)
    assert [ax.get_title() for ax in axes] == ["image_1, day 2", "image_1, day 0"]
    assert drawn_cells(axes[0]) == expected_cells(cells[cells.obs["frame"] == "image_1_1_8"])
    assert legend(axes[1]) == [A, B, C]
    assert_nothing_is_cut_off(axes[0].figure)
    assert legend(td.pl.tissue(cells, color="state")[-1]) == [f"{A}: resting", ACTIVE, B, C]


def test_own_images_are_drawn_in_micrometres(demo):
    adata = demo[demo.obs["image"] == "image_2"].copy()
    adata.obs.loc[adata.obs_names[0], "cell_type"] = np.nan
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=2, tissue="box")
    ax, xy = td.pl.tissue(adata), 2 * adata.obsm["spatial"]
    assert set(drawn_cells(ax)) == set(map(tuple, xy))
    corners = np.concatenate(artist(ax, "_outline").get_segments())
    np.testing.assert_allclose([corners.min(axis=0), corners.max(axis=0)], [xy.min(axis=0), xy.max(axis=0)], atol=1e-3)
    assert notes(ax) == f"{np.ptp(ax.lines[0].get_xdata()):.0f} µm"
    assert legend(ax)[-1] == "No label"


def test_tissue_by_a_flag_and_with_too_many_cells(fitted, monkeypatch):
    colors = list(drawn_cells(td.pl.tissue(fitted, color="dividing")).values())
    assert colors.count("#a50f15") == fitted.obs["dividing"][fitted.obs["image"] == "image_0"].sum()
    monkeypatch.setattr("tissuedyn.pl._common.cells._MAX_DOTS", 100)
    ax = td.pl.tissue(fitted)
    assert len(drawn_cells(ax)) == 100
    assert "100 of" in ax.get_title()


def test_numbers_share_a_scale_about_zero_that_an_outlier_does_not_stretch(fitted):
    growth = fitted.obs["osdr_growth"].to_numpy(float, copy=True)
    images = ["image_0", "image_1"]
    shown = fitted.obs["image"].isin(images).to_numpy()
    growth[np.flatnonzero(shown & ~np.isnan(growth))[0]] = 1e6
    fitted.obs["own"] = growth
    axes = td.pl.tissue(fitted, images, color="own", palette="PiYG")
    (bar,) = [bar for ax in axes for bar in ax.child_axes]
    limit = np.abs(np.nanquantile(growth[shown], [0.01, 0.99])).max()
    np.testing.assert_allclose(bar.get_ylim(), (-limit, limit))
    for ax, image in zip(axes, images, strict=True):
        own = (fitted.obs["image"] == image).to_numpy()
        colors = [to_hex(plt.get_cmap("PiYG")(0.5 + g / limit / 2)) if g == g else "#cccccc" for g in growth[own]]
        assert drawn_cells(ax) == dict(zip(map(tuple, fitted.obsm["spatial"][own]), colors, strict=True))
    assert legend(axes[1]) == ["No value"]


def test_a_fit_s_rates_come_with_its_alerts_and_markers_and_odd_columns_are_drawn(cells):
    assert "No neighbourhood effect shown" in notes(td.pl.tissue(noise(), color="osdr_growth"))
    assert td.pl.tissue(noise(), color="Ki67").child_axes[0].get_ylabel() == "Ki67"
    cells = cells.copy()
    cells.obs["nothing"], cells.obs["same"] = np.nan, 3
    for color in ("nothing", "same"):
        assert len(set(drawn_cells(td.pl.tissue(cells, times=0, color=color)).values())) == 1


def test_tissue_refuses_bad_input(fitted, forecast, cells):
    for data, options, error, message in [
        (forecast, {}, ValueError, "pl.trajectories"),
        (fitted, {"times": 0}, ValueError, "sim.tissue"),
        (fitted, {"color": "state"}, ValueError, "no states"),
        (fitted, {"color": "Ki-67"}, KeyError, "Did you mean 'Ki67'"),
        (fitted, {"color": "osdr_growth", "palette": {"Tumor": "red"}}, ValueError, "These are numbers"),
        (fitted, {"images": []}, ValueError, "no image"),
        (fitted, {"images": fitted.obs["image"].cat.categories}, ValueError, "fewer images"),
        (cells, {"times": 5}, KeyError, "saved times"),
        (cells, {"times": []}, ValueError, "empty"),
        (cells, {"replicate": 2}, KeyError, "replicates"),
    ]:
        with pytest.raises(error, match=message):
            td.pl.tissue(data, **options)
    assert not plt.get_fignums()
