"""An assumed death has a range, which reaches every point and forecast."""

import numpy as np
import pytest
from benchmarks import random_circuits
from pl.plots import artist, legend, logs

import tissuedyn as td
from tissuedyn._data.results.stored_fit import StoredFit

TYPES = ["Fibroblast", "Macrophage"]
DEMO_POINTS = np.array([[15, 0], [31, 31]])


def bounds(points, types):
    return (points[[f"{name}_{end}" for name in types]].to_numpy() for end in ("lower", "upper"))


def test_the_spread_is_that_of_the_images_less_chance(young, fitted):
    for adata, is_at_rest in ((young, False), (fitted, True)):
        cells = adata.obs.query("cell_type == 'Macrophage'").groupby("image", observed=True)["osdr_division"]
        plain = np.sqrt(np.cov(np.log(cells.mean()), aweights=cells.size(), ddof=0))
        spread = StoredFit.read(adata, "osdr").evidence.death.spread[1]
        assert (0 if is_at_rest else 0.8 * plain) <= spread < plain
        assert (spread < 0.05) == is_at_rest


def test_the_demo_is_at_rest_with_two_points_that_hold_the_truth(fitted):
    model = td.Model.from_adata(fitted)
    lower, upper = bounds(model.fixed_points().query("stability == 'stable' and supported"), TYPES)
    assert ((lower <= DEMO_POINTS) & (upper >= DEMO_POINTS)).all()
    assert (logs(upper) - logs(lower) < 1).all()
    assert all(model.death.lower[name] < 0.04 < model.death.upper[name] < 0.06 for name in TYPES)


@pytest.mark.parametrize("seed", range(4))
def test_far_from_rest_the_range_and_the_bands_hold_the_truth(seed):
    _, truth, rng = random_circuits.drawn(seed)
    adata = random_circuits.snapshot(truth, 35, rng)
    td.tl.fit(adata)
    model = td.Model.from_adata(adata)
    assert all(model.death.lower[name] < truth.death[name] < model.death.upper[name] for name in "AB")
    options = {"n_steps": 400, "save_every": 20}
    forecast, path = td.sim.ode(adata, **options), td.sim.ode(adata, model=truth, **options).X
    assert np.mean((forecast.layers["lower"] <= path + 0.01) & (path <= forecast.layers["upper"] + 0.01)) > 0.95


def test_the_bounds_follow_interventions_and_are_the_same_however_many_times_are_saved(fitted):
    options = {
        "n_steps": 300,
        "initial": [30, 30],
        "interventions": [td.sim.Intervention("Fibroblast", remove=0.5, at=101)],
    }
    every, some = td.sim.ode(fitted, **options), td.sim.ode(fitted, **options, save_every=10, n_jobs=1)
    for name in ("lower", "upper"):
        np.testing.assert_allclose(every.layers[name][::10], some.layers[name], rtol=0.01)
        assert every.layers[name][101, 0] == pytest.approx(every.layers[name][100, 0] / 2, rel=0.01)
    table = td.get.trajectories(every)
    assert table.eval("lower <= density <= upper").all()
    assert not td.sim.ode(fitted, **options, intervals=False).layers.keys() & {"lower", "upper"}
    outline = artist(td.pl.trajectories(some, "Fibroblast"), "_interval").get_paths()[0].vertices
    assert outline[:, 1].max() == some.layers["upper"][:, 0].max()


def test_every_forecast_is_wider_than_with_the_same_death_given(young):
    widths = []
    for death in (None, dict(td.Model.from_adata(young).death)):
        td.tl.fit(young, TYPES, patient_key="patient", death=death)
        td.tl.bootstrap(young, 20, n_steps=200)
        td.tl.patient_table(young, n_steps=200)
        in_space = td.sim.population(young, n_steps=50, initial=[30, 30], size=300, rng=0)
        widths.append(
            [
                td.get.bootstrap(young, "forecast").eval("upper - lower").iloc[-2],
                td.get.patient_table(young).eval("Fibroblast_change_upper - Fibroblast_change_lower").median(),
                td.get.trajectories(in_space).eval("upper - lower").iloc[-2],
            ]
        )
    assert (np.divide(*widths) > 1.5).all()


def test_a_loose_point_is_a_region_and_no_dot(fitted):
    assert "Stable" in legend(td.pl.phase_portrait(fitted))
    fitted.uns["osdr"]["model"]["evidence"]["death"]["spread"][0] = 0.12
    point = td.Model.from_adata(fitted).fixed_points().query("stability == 'stable' and supported").iloc[[-1]]
    ax = td.pl.phase_portrait(fitted)
    assert "Stable" not in legend(ax)
    assert "Stable, somewhere in here" in legend(ax)
    (region,) = [patch for patch in ax.patches if patch.get_label() == "_region"]
    np.testing.assert_allclose(region.get_bbox().get_points(), logs(np.vstack(list(bounds(point, TYPES)))))


def test_a_point_that_is_gone_at_one_end_of_the_range_is_unsupported(fitted):
    fitted.uns["osdr"]["model"]["evidence"]["death"]["spread"][1] = 0.3  # macrophages cannot divide that fast
    assert (
        td.Model.from_adata(fitted).fixed_points().query("stability == 'stable'")["reason"].iloc[-1]
        == "lost with other death"
    )


def test_only_images_near_the_threshold_are_unsure_of_their_fate(fitted):
    td.tl.fates(fitted)
    certain, macrophages = td.get.fates(fitted)["certain"], td.get.fates(fitted, "compositions")["Macrophage"]
    assert certain[(macrophages == 0) | (macrophages > 20)].all()
    assert not certain[macrophages.between(1, 6)].any()


def test_the_tiles_of_two_tissues_do_not_bound_death(fitted):
    td.tl.fit(fitted, TYPES, patient_key="response")
    model = td.Model.from_adata(fitted)
    assert td.get.summary(fitted)["shows_effect"].all()
    assert model.death.upper["Fibroblast"] > 8 * model.death["Fibroblast"]
    assert not model.fixed_points()["supported"].any()


def test_a_type_may_be_named_like_a_bound():
    model = td.Model.polynomial(["A", "A_lower"], [[-3, -0.1, 0], [-3, 0, -0.05]], death=0.02, degree=1)
    point = model.fixed_points().iloc[-1]
    assert point.index.is_unique
    assert point["A_lower_upper"] == pytest.approx(2 * point["A_upper"])
