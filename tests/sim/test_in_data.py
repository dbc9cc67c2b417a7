"""Forecasts mark where they leave the data, in their tables and in their pictures."""

import numpy as np
import pytest
from pl.plots import QUIET, A, analysed, artist, legend, noise, notes

import tissuedyn as td

FLOOD = [td.sim.Intervention("Macrophage", add=400, at=30), td.sim.Intervention("Macrophage", remove=0.97, at=33)]


def marks(simulation):
    return simulation.obs["in_data"].to_numpy().reshape(simulation.obs["trajectory"].nunique(), -1)


def are_inside(adata, compositions):
    return marks(td.sim.ode(adata, n_steps=0, initial=compositions))[:, 0]


@pytest.fixture
def dying(young):
    """A fit whose macrophages die faster than they can divide."""
    td.tl.fit(young, ["Fibroblast", "Macrophage"], patient_key="patient", death={"Fibroblast": 0.2, "Macrophage": 0.2})
    return young


@pytest.mark.parametrize("save_every", [1, 50])
def test_a_forecast_that_comes_back_stays_marked(young, save_every):
    forecast = td.sim.ode(young, n_steps=100, initial=[16, 16], interventions=FLOOD, save_every=save_every)
    assert are_inside(young, forecast.X[-1:]).all()
    np.testing.assert_array_equal(forecast.obs["in_data"], forecast.obs["time"] < 30)
    expected = f"The forecast leaves the data by step {max(30, save_every)}."
    assert expected in list(forecast.uns["simulation"]["caveats"]["alerts"])
    assert expected in td.get.trajectories(forecast).attrs["caveats"]


def test_tissues_are_marked_between_their_frames_too(young):
    options = {"n_steps": 40, "save_every": 20, "initial": [16, 16], "size": 300, "rng": 0, "progress": False}
    cull = [td.sim.Intervention("Macrophage", add=200, at=30), td.sim.Intervention("Macrophage", remove=0.93, at=31)]
    for simulate in (td.sim.population, td.sim.tissue):
        obs = simulate(young, interventions=cull, **options).obs
        np.testing.assert_array_equal(obs["in_data"], obs["time"] < 30)


def test_a_written_model_is_taken_at_its_word():
    forecast = td.sim.ode(td.datasets.circuit("coexistence"), n_steps=5, initial=[5000, 0.01])
    assert forecast.obs["in_data"].all()
    assert "the data" not in notes(td.pl.trajectories(forecast))


def test_the_alert_counts_the_trajectories_at_hand(dying):
    forecast = td.sim.ode(dying, n_steps=60)
    left_at = np.sort([own.argmin() for own in marks(forecast) if not own.all()])
    half = left_at[(len(left_at) - 1) // 2]
    expected = f"{len(left_at)} of 120 forecasts leave the data, half of them by step {half}."
    assert expected in list(forecast.uns["simulation"]["caveats"]["alerts"])
    assert expected in notes(td.pl.trajectories(forecast))
    assert f"by day {half / 2:g}." in notes(td.pl.trajectories(forecast, hours_per_step=12))
    assert "the data" not in notes(td.pl.trajectories(forecast[forecast.obs["in_data"]]))


def test_the_analyses_agree_with_the_simulation(dying):
    td.tl.bootstrap(dying, 4, n_steps=50, **QUIET)
    shares = td.get.bootstrap(dying, "forecast").query("cell_type == 'Macrophage'")["share_in_data"]
    np.testing.assert_allclose(shares, marks(td.sim.ode(dying, n_steps=50)).mean(axis=0))
    assert shares.iloc[0] > 0.9
    assert shares.iloc[-1] < 0.5
    ax = td.pl.bootstrap(dying)
    np.testing.assert_array_equal(np.isnan(artist(ax, "Macrophage").get_ydata()), shares < 0.5)
    assert legend(ax)[-1].startswith("Pale")
    assert "forecasts leave the data" in notes(ax)

    td.tl.compare(dying, "response", target="Macrophage", n_steps=50, n_permutations=2, n_resamples=2, **QUIET)
    table = td.get.compare(dying, "forecast").query("cell_type == 'Fibroblast'")
    for group, key in td.get.compare(dying, "models")[["group", "key"]].to_numpy():
        expected = marks(td.sim.ode(dying, n_steps=50, key=key)).mean(axis=0)
        np.testing.assert_allclose(table.loc[table["group"] == group, "share_in_data"], expected)
    assert "forecasts leave the data" in notes(td.pl.compare(dying)[0])


def test_patients_and_fates_are_marked(dying):
    td.tl.patient_table(dying, n_steps=10)
    table = td.get.patient_table(dying)
    expected = marks(td.sim.ode(dying, n_steps=10, initial=table.filter(like="_density").to_numpy()))[:, -1]
    assert 0 < expected.sum() < 60
    np.testing.assert_array_equal(table["in_data"], expected)
    assert f"For {(~expected).sum()} of 60 patients" in notes(td.pl.patient_table(dying)[0])

    td.tl.fates(dying)
    np.testing.assert_array_equal(td.get.fates(dying)["in_data"], marks(td.sim.ode(dying, n_steps=500))[:, -1])
    assert any("leaves the data" in entry for entry in legend(td.pl.fates(dying)))


def test_lines_and_paths_change_where_they_leave(young):
    forecast = td.sim.ode(young, n_steps=100, initial=[16, 16], interventions=FLOOD)
    inside, outside, *_doses = td.pl.trajectories(forecast, "Macrophage").lines
    assert np.flatnonzero(np.isfinite(inside.get_ydata())).tolist() == list(range(30))
    assert np.flatnonzero(np.isfinite(outside.get_ydata())).tolist() == list(range(29, 101))
    for ax in (td.pl.trajectories(forecast, kind="path"), td.pl.phase_portrait(young, paths=forecast)):
        assert np.isfinite(artist(ax, "Simulated paths").get_xdata()).sum() == 30
        assert np.isfinite(artist(ax, "After leaving the data").get_xdata()).sum() == 72
        assert "leaves the data by step 30" in notes(ax)


def test_every_forecast_of_noise_says_so():
    adata = noise().copy()
    td.tl.bootstrap(adata, 4, n_steps=10, **QUIET)
    td.tl.compare(adata, "response", target=A, n_steps=10, n_permutations=2, n_resamples=2, **QUIET)
    td.tl.fates(adata)
    td.tl.patient_table(adata)
    forecast = td.sim.ode(adata, n_steps=10)
    cells = td.sim.tissue(adata, n_steps=1, initial=[9, 9], size=200, rng=0, progress=False)
    for ax in (
        td.pl.trajectories(forecast),
        td.pl.trajectories(forecast, kind="path"),
        td.pl.phase_portrait(analysed(), paths=forecast),
        td.pl.tissue(cells)[0],
        td.pl.bootstrap(adata),
        td.pl.compare(adata)[0],
        td.pl.fates(adata),
        *td.pl.patient_table(adata),
    ):
        assert "No neighbourhood effect shown" in notes(ax)
