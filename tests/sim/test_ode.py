"""The ODE against scipy, closed forms and the paper's flare."""

import anndata as ad
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import tissuedyn as td
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import integrate
from tissuedyn._model.parts import dynamics_of

LOGISTIC = td.Model.from_functions(["A"], lambda n: 0.05, lambda n: 0.01 + n / 1_000)


def by_scipy(model, starts, times):
    def velocity(_, counts):
        return counts * model.growth(np.maximum(counts, 0).reshape(starts.shape)).ravel()

    solution = solve_ivp(velocity, (0, times[-1]), starts.ravel(), "DOP853", times, rtol=1e-10, atol=1e-20)
    return solution.y.reshape(*starts.shape, -1).transpose(0, 2, 1).reshape(-1, starts.shape[1])


@pytest.mark.parametrize(
    "model",
    [td.datasets.circuit("threshold"), td.datasets.circuit("exclusion"), td.datasets.immune_flare(max_counts=50)],
    ids=["threshold", "exclusion", "flare"],
)
def test_trajectories_match_scipy(model):
    starts = 2 ** np.random.default_rng(0).uniform(0, 6.5, (12, len(model.cell_types))) - 1
    result = td.sim.ode(model, initial=starts, n_steps=400)
    np.testing.assert_allclose(result.X, by_scipy(model, starts, np.arange(401)), rtol=1e-3)


def test_logistic_growth_matches_its_closed_form():
    starts, times = np.array([[1e-9], [1], [500]]), np.arange(1_001)
    expected = 40 / (1 + (40 / starts - 1) * np.exp(-0.04 * times))
    np.testing.assert_allclose(td.sim.ode(LOGISTIC, initial=starts, n_steps=1_000).X[:, 0], expected.ravel(), rtol=5e-5)


def test_the_flare_peaks_as_in_the_paper():
    pulse = td.sim.ode(td.datasets.immune_flare(), initial=[40, 4, 1], n_steps=1_000).X
    np.testing.assert_allclose(pulse.max(axis=0), [65.868, 23.249, 39.543], atol=2e-3)
    assert pulse.argmax(axis=0).tolist() == [40, 151, 263]


def test_a_start_does_not_depend_on_its_company_or_on_the_saved_times():
    model, starts = td.datasets.circuit("exclusion"), [[5, 4], [0, 9], [0, 0]]
    together = td.sim.ode(model, initial=starts, n_steps=250).X.reshape(3, 251, 2)
    alone = td.sim.ode(model, initial=starts[1], n_steps=250, save_every=100)
    assert alone.obs["time"].tolist() == [0, 100, 200, 250]
    np.testing.assert_allclose(alone.X, together[1, [0, 100, 200, 250]], rtol=1e-12)
    assert not together[1, :, 0].any()
    assert not together[2].any()


def test_no_steps_return_the_start():
    assert td.sim.ode(LOGISTIC, initial={"A": [3, 4]}, n_steps=0).X.tolist() == [[3], [4]]


def test_a_jump_in_the_rates_does_not_stall_the_solver():
    model = td.Model.from_functions(["A"], lambda n: 0.04 * (n < 20), 0.02)
    assert td.sim.ode(model, initial=[5], n_steps=150).X[-1, 0] == pytest.approx(20, abs=0.1)


def test_images_start_from_their_compositions(fitted):
    fitted.uns["cell_type_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    keys = set(fitted.uns)
    result = td.sim.ode(fitted, n_steps=2)
    first = result[result.obs["time"] == 0]
    sizes = fitted.obs.groupby(["image", "cell_type"], observed=False).size().unstack().loc[first.obs["image"]]
    area = fitted.uns["neighborhood"]["images"]["area"].loc[first.obs["image"]].to_numpy()
    np.testing.assert_allclose(first.X, sizes.to_numpy()[:, :2] * np.pi * 80**2 / area[:, None])
    assert result.obs["trajectory"].tolist() == np.repeat(np.arange(120), 3).tolist()
    assert result.uns["cell_type_colors"].tolist() == ["#ff0000", "#00ff00"]
    assert set(fitted.uns) == keys
    chosen = td.sim.ode(fitted, n_steps=2, images=["image_7", "image_3"])
    np.testing.assert_allclose(chosen.X[:3], result[result.obs["image"] == "image_7"].X)


def test_another_model_runs_on_the_images_by_name(fitted):
    model = td.Model.from_functions(["Tumor", "Fibroblast"], lambda n: 0.03, 0.02)
    compositions = fitted.uns["neighborhood"]["compositions"][["Tumor", "Fibroblast"]]
    del fitted.uns["osdr"]
    result = td.sim.ode(fitted, model=model, n_steps=100, save_every=100)
    np.testing.assert_allclose(result.X[1::2], compositions * np.e, rtol=1e-5)


def test_densities_follow_the_models_radius(fitted):
    model, before = td.Model.from_adata(fitted), td.sim.ode(fitted, n_steps=0).X
    td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, radius=40)
    np.testing.assert_allclose(td.sim.ode(fitted, model=model, n_steps=0).X, before)


def test_held_types_and_covariates_stay_out_of_the_result(fitted):
    td.tl.fit(fitted, ["Fibroblast", "Macrophage"], covariates=["Tumor"])
    hold, starts = {"Macrophage": 20, "Tumor": 3}, np.array([[5.0], [50]])
    result = td.sim.ode(fitted, initial=starts, hold=hold, n_steps=100)
    assert result.var_names.tolist() == ["Fibroblast"]
    expected = by_scipy(td.Model.from_adata(fitted).hold(hold), starts, np.arange(101))
    np.testing.assert_allclose(result.X, expected, rtol=1e-4)


def test_a_stack_forecasts_each_member():
    models, starts = [td.datasets.circuit(name) for name in ("threshold", "exclusion")], np.array([[9.0, 2], [2, 30]])
    stack = Dynamics.stack([dynamics_of(model) for model in models])
    joined = integrate(stack, np.tile(starts, (2, 1)), np.arange(0, 201, 50), member=np.repeat([0, 1], 2)).counts
    for ours, model in zip(np.split(joined, 2), models, strict=True):
        np.testing.assert_allclose(ours.reshape(-1, 2), td.sim.ode(model, initial=starts, n_steps=200, save_every=50).X)


@pytest.mark.parametrize("interventions", [[], [td.sim.Intervention("B", remove=1, at=300)]])
def test_a_runaway_stops_at_the_cap(interventions):
    model = td.Model.from_functions(["A", "B"], lambda n: np.tile([0.02, 0.12], (len(n), 1)), 0.02)
    with pytest.warns(UserWarning, match=r"1 trajectories pass the cap of 1,000,000 .* first 'B' at step 139"):
        result = td.sim.ode(model, initial=[[5, 1], [5, 0]], n_steps=400, interventions=interventions)
    counts = result.X.reshape(2, 401, 2)
    np.testing.assert_allclose(counts[0, :139, 1], np.exp(0.1 * np.arange(139)), rtol=1e-4)
    assert np.isnan(counts[0, 139:]).all()
    assert (counts[1] == [5, 0]).all()


def test_a_forecast_survives_h5ad(fitted, tmp_path):
    result = td.sim.ode(fitted, n_steps=3)
    result.write_h5ad(tmp_path / "forecast.h5ad")
    back = ad.read_h5ad(tmp_path / "forecast.h5ad")
    np.testing.assert_array_equal(back.X, result.X)
    assert back.obs.to_dict("list") == result.obs.to_dict("list")


@pytest.mark.parametrize(
    ("division", "death", "message"),
    [
        (lambda n: 1.2, 0, "'A' has division 1.2 and death 0 "),
        (lambda n: -0.1, 0, "division -0.1"),
        (lambda n: 0.1, lambda n: -0.1, "death -0.1"),
        (lambda n: 0.6, 0.6, "their sum at most 1"),
        (lambda n: np.nan, 0.1, "division nan"),
        (lambda n: 0.05, lambda n: 0.02 - 0.001 * np.minimum(n, 30), "death -0.0"),
        (lambda n: np.where(n < 20, 0.05, np.nan), 0.01, "not finite at"),
    ],
)
def test_rates_that_are_no_probabilities_are_refused(division, death, message):
    with pytest.raises(ValueError, match=message):
        td.sim.ode(td.Model.from_functions(["A"], division, death), initial=[10], n_steps=100)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": LOGISTIC}, KeyError, "'A' is not among the cell types of the data"),
        ({"images": ["image_x"]}, KeyError, "'image_x' is not among the images"),
        ({"images": []}, ValueError, "No image"),
        ({"images": ["image_0"], "initial": [1, 1]}, ValueError, "initial or images, not both"),
        ({"initial": np.empty((0, 2))}, ValueError, "initial is empty"),
        ({"initial": [1, 2, 3]}, ValueError, "a column for each of"),
        ({"initial": [1, np.nan]}, ValueError, "finite"),
        ({"n_steps": -1}, ValueError, "n_steps must be a whole number"),
        ({"save_every": 0}, ValueError, "save_every must be a whole number"),
        ({"n_steps": 10**9}, ValueError, "rows of output.*Raise save_every"),
        ({"key": "other"}, KeyError, r"results are under \['osdr'\]"),
    ],
)
def test_bad_requests_are_refused(fitted, options, error, message):
    with pytest.raises(error, match=message):
        td.sim.ode(fitted, **{"n_steps": 10} | options)


def test_a_model_needs_starts():
    with pytest.raises(ValueError, match="A model has no cells: give initial"):
        td.sim.ode(LOGISTIC, n_steps=10)
