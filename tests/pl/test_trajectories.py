"""pl.trajectories."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from pl.plots import ACTIVE, A, B, artist, assert_nothing_is_cut_off, legend, logs, notes

import tissuedyn as td


def test_bands_are_quantiles_over_time_in_days(forecast):
    forecast = forecast[np.repeat(forecast.X[40::41, 1] > 10, 41)]  # the images that end together
    ax = td.pl.trajectories(forecast, [B, ACTIVE], band=0.5, hours_per_step=6)
    densities = forecast.X[:, 1].reshape(-1, 41)
    np.testing.assert_allclose(artist(ax, B).get_data(), [np.arange(41) / 4, np.median(densities, axis=0)])
    outline = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(outline[outline[:, 0] == 10, 1]), np.quantile(densities[:, -1], [0.25, 0.75]))
    active = forecast.obsm["states"].iloc[:, 1].to_numpy().reshape(-1, 41)
    np.testing.assert_allclose(artist(ax, ACTIVE).get_ydata(), np.median(active, axis=0))
    assert legend(ax) == [B, ACTIVE, "95% interval of\nthe median"]
    assert ax.get_ylim()[0] == 0
    assert_nothing_is_cut_off(ax.figure)


def test_a_few_trajectories_are_drawn_each_and_many_are_thinned(forecast):
    two = forecast[forecast.obs["trajectory"].isin([3, 7])]
    np.testing.assert_allclose(
        [line.get_ydata() for line in td.pl.trajectories(two, B).lines], two.X[:, 1].reshape(2, 41)
    )
    many = td.sim.ode(td.datasets.circuit("coexistence"), n_steps=2, initial=np.ones((300, 2)))
    assert "200 of 300 trajectories" in notes(td.pl.trajectories(many, "A", band=None))


def test_trajectories_that_end_apart_get_a_median_each():
    starts = np.column_stack((np.geomspace(0.5, 30, 20), np.full(20, 15)))
    ax = td.pl.trajectories(td.sim.ode(td.datasets.circuit("threshold"), n_steps=2000, initial=starts), "A")
    np.testing.assert_allclose([line.get_ydata()[-1] for line in ax.lines], [0, 15], atol=0.01)
    n_below = (starts[:, 0] < 3).sum()
    assert f"A: the trajectories end apart, {n_below} near 0 and {20 - n_below} near 15." in notes(ax)


def test_treated_and_control_are_told_apart_and_the_dose_is_marked():
    run = partial(td.sim.ode, td.datasets.circuit("coexistence"), n_steps=80, initial=[15, 15])
    treated, control = run(interventions=[td.sim.Intervention("A", remove=0.5, at=40)]), run()
    ax = td.pl.trajectories(treated, "A", control=control, hours_per_step=6)
    with_dots, without, dose = ax.lines
    assert (with_dots.get_marker(), without.get_marker()) == ("o", "None")
    np.testing.assert_allclose([with_dots.get_ydata(), without.get_ydata()], [treated.X[:, 0], control.X[:, 0]])
    assert list(dose.get_xdata()) == [10, 10]
    assert legend(ax) == ["A", "Treated", "Control", "Intervention"]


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
    np.testing.assert_allclose(ends, logs(forecast.obsm["states"].iloc[40::41, 1][forecast.obs["in_data"]]))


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
