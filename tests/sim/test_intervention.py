"""Interventions against closed forms, in the ODE and in space."""

import numpy as np
import pytest

import tissuedyn as td
from tissuedyn.sim import Intervention

STILL = td.Model.from_functions(["A", "B"], lambda n: 0, 0)
T = np.arange(21)


def in_space(model, **options):
    return td.sim.population(model, size=2_000, rng=0, progress=False, **options)


@pytest.mark.parametrize(("simulate", "tolerance"), [(td.sim.ode, 1e-4), (in_space, 0.06)], ids=["ode", "space"])
@pytest.mark.parametrize(
    ("interventions", "expected"),
    [
        ([Intervention("B", add=5, at=[0, 7, 20])], 25 + 5 * (T >= 7) + 5 * (T == 20)),
        ([Intervention("B", remove=0.5, at=3)], np.where(T < 3, 20, 10)),
        ([Intervention("B", remove=1, at=3)], np.where(T < 3, 20, 0)),
        (Intervention("B", remove=1, add=3, at=3), np.where(T < 3, 20, 3)),
        ([Intervention("B", add=0.5)], 20 + T / 2),
        ([Intervention("B", add=1, during=(5, 9))], 20 + np.clip(T - 5, 0, 4)),
        ([Intervention("B", remove=0.1, during=(0, 6))], 20 * 0.9 ** np.minimum(T, 6)),
        ([Intervention("B", add=1), Intervention("B", remove=0.5, at=10)], np.where(T < 10, 20 + T, 5 + T)),
        ([Intervention("B", remove=0.5, at=10), Intervention("B", add=4)], np.where(T < 10, 20, -10) + 4 * T),
    ],
)
def test_interventions_follow_their_closed_forms(simulate, tolerance, interventions, expected):
    counts = simulate(STILL, initial=[2, 20], n_steps=20, interventions=interventions).X
    np.testing.assert_allclose(counts[:, 1], expected, rtol=tolerance)
    assert np.ptp(counts[:, 0]) == 0


@pytest.mark.parametrize(("simulate", "tolerance"), [(td.sim.ode, 1e-4), (in_space, 0.05)], ids=["ode", "space"])
def test_an_influx_balances_death(simulate, tolerance):
    model = td.Model.from_functions(["A"], lambda n: 0.05, 0.15)
    counts = simulate(model, initial=[0], n_steps=100, interventions=[Intervention("A", add=1)]).X
    assert counts[80:].mean() == pytest.approx(10, rel=max(tolerance, 1e-3))


@pytest.mark.parametrize("simulate", [td.sim.ode, in_space])
def test_a_steady_action_needs_a_step(simulate):
    assert not simulate(STILL, initial=[0, 0], n_steps=0, interventions=[Intervention("A", add=9)]).X.any()


def test_a_dose_between_saved_times_counts():
    model, dose = td.Model.from_functions(["A"], lambda n: 0, 0.01), Intervention("A", add=10, at=33)
    counts = td.sim.ode(model, initial=[0], n_steps=100, save_every=50, interventions=[dose]).X[:, 0]
    np.testing.assert_allclose(counts, [0, 10 * np.exp(-0.17), 10 * np.exp(-0.67)], rtol=1e-5)


@pytest.mark.parametrize("simulate", [td.sim.ode, in_space])
def test_an_intervention_finds_its_type_in_a_section(simulate):
    counts = simulate(STILL.hold({"A": 3}), initial=[0], n_steps=1, interventions=[Intervention("B", add=5, at=1)]).X
    np.testing.assert_allclose(counts, [[0], [5]], atol=0.01)


@pytest.mark.parametrize(("simulate", "tolerance"), [(td.sim.ode, 1e-4), (in_space, 0.06)], ids=["ode", "space"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"remove": 1, "at": 3}, np.where(T < 3, 20, 15)),
        ({"remove": 0.2}, 20 * 0.95**T),
        ({"add": 4, "at": 3}, np.where(T < 3, 20, 24)),
    ],
)
def test_an_intervention_on_a_state_falls_on_its_type(simulate, tolerance, options, expected):
    states = {"states": {"T": ["PD1-", "PD1+"]}, "state_shares": lambda n: np.tile([0.75, 0.25], (len(n), 1))}
    model = td.Model.from_functions(["T"], lambda n: 0, 0, **states)
    run = simulate(model, initial=[20], n_steps=20, interventions=[Intervention("T: PD1+", **options)])
    np.testing.assert_allclose(run.X[:, 0], expected, rtol=tolerance)
    np.testing.assert_allclose(run.obsm["states"]["T: PD1+"], expected / 4, rtol=3 * tolerance)


@pytest.mark.parametrize(("simulate", "tolerance"), [(td.sim.ode, 1e-4), (in_space, 0.06)], ids=["ode", "space"])
@pytest.mark.parametrize(
    ("options", "exposure"),
    [({"remove": 1, "at": 5}, 20 * np.minimum(T, 5)), ({"add": 1, "during": (0, 20)}, 20 * T + T**2 / 2)],
)
def test_an_intervention_moves_a_held_type(simulate, tolerance, options, exposure):
    killed_by_a = td.Model.from_functions(["A", "B"], lambda n: 0, lambda n: 0.001 * n[:, [0, 0]]).hold({"A": 20})
    run = simulate(killed_by_a, initial=[30], n_steps=20, interventions=[Intervention("A", **options)])
    np.testing.assert_allclose(run.X[:, 0], 30 * np.exp(-0.001 * exposure), rtol=tolerance)


def test_a_depleted_covariate_takes_the_forecast_and_its_interval_out_of_the_data(fitted):
    td.tl.fit(fitted, ["Macrophage"], covariates=["Fibroblast"], patient_key="patient")
    run = td.sim.ode(fitted, initial=[30], n_steps=50, interventions=[Intervention("Fibroblast", remove=1, at=0)])
    held = td.sim.ode(fitted, initial=[30], n_steps=50, hold={"Fibroblast": 0})
    for ours, theirs in ((run.X, held.X), (run.layers["upper"], held.layers["upper"])):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    assert not run.obs["in_data"].any()


def test_a_trickle_of_less_than_one_cell_per_step_arrives():
    result = td.sim.population(
        STILL, initial=[0, 0], size=200, n_steps=50, n_replicates=100, interventions=Intervention("A", add=0.1), rng=0
    )
    assert result[result.obs["time"] == 50].X[:, 0].mean() == pytest.approx(5, rel=0.08)


def test_added_cells_are_new_and_spread_evenly():
    cells = td.sim.tissue(
        STILL, initial=[5, 0], size=(2_000, 500), n_steps=1, interventions=Intervention("B", add=60, at=1), rng=0
    )
    last = cells[cells.obs["time"] == 1]
    assert last.obs["cell_id"].is_unique
    assert (last.obs["parent_id"] == -1).all()
    added = last.obsm["spatial"][last.obs["cell_type"] == "B"] / [2_000, 500]
    np.testing.assert_allclose(np.quantile(added, [0, 0.25, 0.75, 1], axis=0).T, [[0, 0.25, 0.75, 1]] * 2, atol=0.03)


def test_the_flare_has_a_refractory_period():
    model = td.datasets.immune_flare(max_counts=[70, 40, 45])
    doses = Intervention("CD4", add=40, at=[280, 1_300])
    cd4, _, b = td.sim.population(model, initial=[40, 4, 1], size=800, n_steps=1_400, interventions=doses, rng=0).X.T
    assert cd4[:200].max() > 50 > 2 * cd4[279]
    assert b[280] > 2 * b[1_300]
    assert cd4[290:400].max() < cd4[280]
    assert cd4[1_300:].max() > 1.2 * cd4[1_300]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "does nothing"),
        ({"add": -1}, "add must be"),
        ({"remove": 1.5}, "remove must be .* at most 1"),
        ({"remove": 1}, "steady removal must leave some"),
        ({"add": 1, "at": []}, "at is empty"),
        ({"add": 1, "at": 1, "during": (1, 2)}, "not both"),
        ({"add": 1, "during": (2, 2)}, "a first and a later last time"),
        ({"add": 1, "during": 2}, "a first and a later last time"),
    ],
)
def test_a_senseless_intervention_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Intervention("A", **options)


@pytest.mark.parametrize("simulate", [td.sim.ode, td.sim.population, td.sim.tissue])
@pytest.mark.parametrize(
    ("intervention", "error", "message"),
    [
        (Intervention("B", add=1, at=[3, 11]), ValueError, "ends at step 11, after the last step, 10"),
        (Intervention("B", add=1, during=(3, 11)), ValueError, "after the last step"),
        (Intervention("B", add=1, at=-1), ValueError, "whole number of at least 0"),
        (Intervention("B", add=1, at=1.5), ValueError, "whole number"),
        (Intervention("C", add=1), KeyError, "'C' is not among the model's types and states"),
        (("B", 1), TypeError, "must hold sim.Intervention objects"),
    ],
)
def test_an_intervention_must_fit_the_run(simulate, intervention, error, message):
    with pytest.raises(error, match=message):
        simulate(STILL.hold({"A": 1}), initial=[1], n_steps=10, interventions=[intervention])


@pytest.mark.parametrize("dose", [1e7, 1e30])
def test_a_dose_that_could_not_fit_is_refused(dose):
    with pytest.raises(td.sim.PopulationCapError, match="cells of 'A' would pass the cap"):
        td.sim.population(STILL, initial=[1, 1], n_steps=1, interventions=[Intervention("A", add=dose, at=1)])
