"""Plots of forecasts and of tissues."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from pl.plots import ACTIVE, COLORS, A, B, C, analysed, artist, assert_nothing_is_cut_off, legend, logs, notes

import tissuedyn as td


@pytest.fixture(scope="module")
def forecast():
    return td.sim.ode(analysed(), n_steps=40)


@pytest.fixture(scope="module")
def cells():
    return td.sim.tissue(analysed(), n_steps=8, save_every=4, images=["image_0", "image_1"], n_replicates=2, rng=0)


def test_bands_are_quantiles_over_time_in_days(forecast):
    ax = td.pl.trajectories(forecast, [B, ACTIVE], band=0.5, hours_per_step=6)
    densities = forecast.X[:, 1].reshape(120, 41)
    np.testing.assert_allclose(artist(ax, B).get_data(), [np.arange(41) / 4, np.median(densities, axis=0)])
    outline = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(outline[outline[:, 0] == 10, 1]), np.quantile(densities[:, -1], [0.25, 0.75]))
    active = forecast.obsm["states"].iloc[:, 1].to_numpy().reshape(120, 41)
    np.testing.assert_allclose(artist(ax, ACTIVE).get_ydata(), np.median(active, axis=0))
    assert legend(ax) == [B, ACTIVE]
    assert ax.get_ylim()[0] == 0
    assert_nothing_is_cut_off(ax.figure)


def test_a_few_trajectories_are_drawn_each_and_many_are_thinned(forecast):
    two = forecast[forecast.obs["trajectory"].isin([3, 7])]
    np.testing.assert_allclose(
        [line.get_ydata() for line in td.pl.trajectories(two, B).lines], two.X[:, 1].reshape(2, 41)
    )
    many = td.sim.ode(td.datasets.circuit("coexistence"), n_steps=2, initial=np.ones((300, 2)))
    assert "200 of 300 trajectories" in notes(td.pl.trajectories(many, "A", band=None))


def test_a_runaway_ends_the_band_instead_of_leaving_the_survivors(forecast):
    broken = forecast.copy()
    broken.X[20:41] = np.nan
    ax = td.pl.trajectories(broken)
    assert np.isnan(artist(ax, B).get_ydata()[20:]).all()
    assert "1 of 120 trajectories ran away" in notes(ax)


def test_paths_in_three_and_two_dimensions(forecast):
    flare = td.sim.ode(td.datasets.immune_flare(), n_steps=300, initial=[40, 4, 1])
    ax = td.pl.trajectories(flare, kind="path")
    np.testing.assert_allclose(np.transpose(artist(ax, "Simulated paths").get_data_3d())[:-1], logs(flare.X))
    assert ax.get_zlabel().startswith("B\n")
    assert_nothing_is_cut_off(ax.figure)
    ends = artist(td.pl.trajectories(forecast, [ACTIVE, B], kind="path"), "End").get_xdata()
    np.testing.assert_allclose(ends, logs(forecast.obsm["states"].iloc[40::41, 1]))


def test_trajectories_refuses_bad_input(forecast, cells):
    for data, options, message in [
        (cells, {}, "sim.ode or sim.population"),
        (forecast[:0], {}, "no rows"),
        (forecast, {"kind": "path", "cell_types": A}, "two or three axes"),
        (forecast, {"band": 90}, "at most 1"),
        (forecast, {"cell_types": []}, "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            td.pl.trajectories(data, **options)
    assert not plt.get_fignums()
    with pytest.raises(ValueError, match="projection='3d'"):
        td.pl.trajectories(forecast, [A, B, ACTIVE], kind="path", ax=plt.subplots()[1])


def drawn(ax):
    dots = ax.collections[1]
    return {tuple(xy): to_hex(color) for xy, color in zip(dots.get_offsets(), dots.get_facecolor(), strict=True)}


def expected(cells):
    return {tuple(xy): COLORS[name] for xy, name in zip(cells.obsm["spatial"], cells.obs["cell_type"], strict=True)}


def test_tissue_draws_the_chosen_frames(cells):
    axes = td.pl.tissue(cells, "image_1", times=[8, 0], replicate=1, hours_per_step=6)
    assert [ax.get_title() for ax in axes] == ["image_1, day 2", "image_1, day 0"]
    assert drawn(axes[0]) == expected(cells[cells.obs["frame"] == "image_1_1_8"])
    assert legend(axes[1]) == [A, B, C]
    assert_nothing_is_cut_off(axes[0].figure)
    assert legend(td.pl.tissue(cells, color="state")[-1]) == [f"{A}: resting", ACTIVE, B, C]


def test_own_images_are_drawn_in_micrometres(demo):
    adata = demo[demo.obs["image"] == "image_2"].copy()
    adata.obs.loc[adata.obs_names[0], "cell_type"] = np.nan
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=2, tissue="box")
    ax, xy = td.pl.tissue(adata), 2 * adata.obsm["spatial"]
    assert set(drawn(ax)) == set(map(tuple, xy))
    corners = np.concatenate(artist(ax, "_outline").get_segments())
    np.testing.assert_allclose([corners.min(axis=0), corners.max(axis=0)], [xy.min(axis=0), xy.max(axis=0)], atol=1e-3)
    assert notes(ax) == f"{np.ptp(ax.lines[0].get_xdata()):.0f} µm"
    assert legend(ax)[-1] == "No label"


def test_tissue_by_a_flag_and_with_too_many_cells(fitted, monkeypatch):
    colors = list(drawn(td.pl.tissue(fitted, color="dividing")).values())
    assert colors.count("#a50f15") == fitted.obs["dividing"][fitted.obs["image"] == "image_0"].sum()
    monkeypatch.setattr("tissuedyn.pl._tissue._MAX_DOTS", 100)
    ax = td.pl.tissue(fitted)
    assert len(drawn(ax)) == 100
    assert "100 of" in ax.get_title()


def test_the_animation_plays_every_saved_time(cells, tmp_path):
    from PIL import Image

    ax = plt.subplots(figsize=(4, 2), dpi=40)[1]
    td.pl.animate(cells, "image_1", ax=ax).save(tmp_path / "tissue.gif", writer="pillow")
    with Image.open(tmp_path / "tissue.gif") as film:
        assert film.n_frames == 3
    assert ax.get_title() == "image_1, step 8"
    assert drawn(ax) == expected(cells[cells.obs["frame"] == "image_1_0_8"])


def test_tissue_refuses_bad_input(fitted, forecast, cells):
    for data, options, error, message in [
        (forecast, {}, ValueError, "pl.trajectories"),
        (fitted, {"times": 0}, ValueError, "sim.tissue"),
        (fitted, {"color": "state"}, ValueError, "no states"),
        (fitted, {"color": "osdr_growth"}, ValueError, "column of labels"),
        (fitted, {"images": []}, ValueError, "no image"),
        (fitted, {"images": fitted.obs["image"].cat.categories}, ValueError, "fewer images"),
        (cells, {"times": 5}, KeyError, "saved times"),
        (cells, {"times": []}, ValueError, "empty"),
        (cells, {"replicate": 2}, KeyError, "replicates"),
    ]:
        with pytest.raises(error, match=message):
            td.pl.tissue(data, **options)
    assert not plt.get_fignums()
