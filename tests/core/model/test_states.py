"""Cell states in written models, fits, simulations and files."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import shapely
from benchmarks.truths import ESCAPE, TRUTHS, fit, grow, log, share_error, stable_points, twin_models
from scipy.integrate import solve_ivp
from scipy.special import expit, softmax
from sklearn.preprocessing import PolynomialFeatures

import tissuedyn as td

BOTH = TRUTHS["two states in each type"]
STARTS = 2 ** np.random.default_rng(0).uniform(0, 6, (8, 2)) - 1


@pytest.fixture(scope="module")
def _cohort():
    adata = grow(BOTH, 0, 60)
    fit(adata)
    return adata


@pytest.fixture
def cohort(_cohort):
    return _cohort.copy()


def count(adata):
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue="box", state_key="state")


def test_a_polynomial_with_states_follows_the_formula():
    rng = np.random.default_rng(0)
    beta, gamma = rng.normal(0, 0.1, (4, 5)) - [3, 0, 0, 0, 0], rng.normal(0, 0.5, (3, 3))
    model = td.Model.polynomial(
        ["A", "B"], beta, death={"A": 0.02, "A: z": 0.05, "B": 0.01}, degree=1, transform="log",
        states={"A": ["x", "y", "z"]}, state_coefficients=gamma,
    )  # fmt: skip
    features = PolynomialFeatures(1).fit_transform

    def shares_and_growth(totals):
        q = softmax(features(log(totals)) @ gamma.T, axis=1)
        growth = expit(features(log(np.column_stack((q * totals[:, :1], totals[:, 1])))) @ beta.T)
        growth -= [0.02, 0.02, 0.05, 0.01]
        return q, np.column_stack(((q * growth[:, :3]).sum(axis=1), growth[:, 3]))

    assert repr(model) == "Model(['A', 'B'], states=['A: x', 'A: y', 'A: z'])"
    np.testing.assert_allclose(model.state_shares(STARTS), shares_and_growth(STARTS)[0])
    np.testing.assert_allclose(model.growth(STARTS), shares_and_growth(STARTS)[1])
    result = td.sim.ode(model, initial=STARTS[0], n_steps=50, save_every=50)
    expected = solve_ivp(lambda _, x: x * shares_and_growth(x[None])[1][0], (0, 50), STARTS[0], rtol=1e-8).y[:, -1]
    np.testing.assert_allclose(result.X[-1], expected, rtol=1e-5)
    np.testing.assert_allclose(result.obsm["states"], shares_and_growth(result.X)[0] * result.X[:, :1])


def test_states_that_share_their_rates_change_no_total():
    plain, split = twin_models()
    ode = [td.sim.ode(model, initial=STARTS, n_steps=300).X for model in (plain, split)]
    np.testing.assert_allclose(*ode, rtol=1e-7)
    np.testing.assert_allclose(stable_points(plain), stable_points(split), atol=1e-7)
    options = {"initial": [30, 3], "size": 3_000, "n_steps": 50, "rng": 0}
    np.testing.assert_allclose(*(td.sim.population(model, **options).X for model in (plain, split)), rtol=0.08)


def test_a_state_can_decide_the_fate():
    ends = td.sim.ode(ESCAPE, initial=[[10, 15], [13, 15]], n_steps=2_000, save_every=2_000).X[1::2]
    np.testing.assert_allclose(log(ends), stable_points(ESCAPE), atol=1e-4)


def test_a_held_type_keeps_its_states():
    section = BOTH.hold({"T": 12})
    np.testing.assert_allclose(section.growth([20]), BOTH.growth([20, 12])[:1])
    states = td.sim.ode(section, initial=[20], n_steps=0).obsm["states"]
    np.testing.assert_allclose(states.iloc[0], BOTH.state_shares([20, 12]) * [20, 20, 12, 12])


def test_each_state_has_its_own_maximal_density():
    model = td.Model.from_functions(
        ["A"], lambda n: 0.04, 0.02, states={"A": ["x", "y"]},
        state_shares=lambda n: np.tile([0.25, 0.75], (len(n), 1)), max_counts={"A: x": 10, "A: y": 30},
    )  # fmt: skip
    assert model.fixed_points()["A"].tolist() == pytest.approx([0, 40])


@pytest.mark.parametrize("name", TRUTHS)
def test_known_state_rules_are_recovered(name):
    truth = TRUTHS[name]
    adata = grow(truth, 10, 80)
    model = fit(adata)
    assert model.states == truth.states
    assert share_error(truth, model, adata) < 0.03
    assert (adata.uns["osdr"]["state_summary"]["pvalue"] < 0.05).all()
    coexistence = stable_points(truth)[-1]
    assert np.linalg.norm(stable_points(model) - coexistence, axis=1).min() < 1.25


@pytest.mark.parametrize("name", TRUTHS)
def test_states_are_drawn_again_from_the_types_around_each_cell(name):
    truth = TRUTHS[name]
    cells = td.sim.tissue(truth, initial=[[2, 30], [40, 10]], size=2_000, n_steps=1, rng=0)
    last = cells[cells.obs["time"] == 1].copy()
    td.tl.neighborhoods(last, "cell_type", library_key="frame", um_per_unit=1, tissue=shapely.box(0, 0, 2_000, 2_000))
    for state, chance in zip(truth.states, truth.state_shares(last.obsm["neighborhood"]).T, strict=True):
        cell_type, label = state.split(": ")
        own = last.obs.assign(chance=chance, found=last.obs["state"] == label)[last.obs["cell_type"] == cell_type]
        sums = own.groupby([own["trajectory"], own["chance"] > own["chance"].median()])[["found", "chance"]].sum()
        assert ((sums["found"] - sums["chance"]).abs() < 4 * np.sqrt(sums["chance"])).all()
    assert cells.obs["state"].isna().any() == (len(truth.states) < 4)
    assert (cells.obs.groupby(["trajectory", "cell_id"])["state"].nunique() > 1).any()


def test_population_reports_the_states_of_tissue(cohort):
    options = {"images": ["image_0", "image_1"], "n_steps": 4, "rng": 0}
    options["interventions"] = td.sim.Intervention("T", add=10, remove=1, at=[0, 3])
    cells, result = td.sim.tissue(cohort, **options), td.sim.population(cohort, n_jobs=1, **options)
    sizes = cells.obs.groupby(["trajectory", "time", "state"], observed=False).size().unstack().to_numpy()
    states = result.obsm["states"]
    assert tuple(states.columns) == BOTH.states
    assert (sizes > 0).all()
    np.testing.assert_allclose(states.to_numpy().reshape(-1, 2, 2).sum(axis=2), result.X)
    np.testing.assert_allclose(states / result.X.sum(axis=1, keepdims=True), sizes / sizes.sum(axis=1, keepdims=True))


def test_a_run_starts_from_the_labelled_states(cohort):
    cells = td.sim.tissue(cohort, n_steps=0)
    assert cells.obs["state"].tolist() == cohort.obs["state"].iloc[cells.obs["cell_id"]].tolist()


def test_states_that_the_model_lacks_are_not_merged_into_its_first():
    adata = grow(TRUTHS["three states"], 0, 20)
    model = TRUTHS["two states"]
    cells = td.sim.tissue(adata, model=model, n_steps=0, rng=0)
    is_t = (adata.obs["cell_type"] == "T").to_numpy()
    expected = model.state_shares(adata.obsm["neighborhood"])[is_t, 0].mean()
    assert (cells.obs["state"].dropna() == "effector").mean() == pytest.approx(expected, abs=0.025)


def test_a_fit_can_ignore_the_states(cohort):
    ignoring = fit(cohort, use_states=False)
    assert ignoring.states == ()
    assert "state" not in td.sim.tissue(cohort, n_steps=1, images="image_0").obs
    td.tl.neighborhoods(cohort, "cell_type", library_key="image", um_per_unit=1, tissue="box")
    np.testing.assert_allclose(fit(cohort).growth(STARTS), ignoring.growth(STARTS), atol=1e-7)


def test_extinction_and_runaways_keep_their_states():
    def model(division, death):
        return td.Model.from_functions(
            ["A"], lambda n: division, death, states={"A": ["x", "y"]}, state_shares=lambda n: 0.5
        )

    assert not td.sim.population(model(0, 1), initial=[5], n_steps=2).obsm["states"].iloc[1:].any(axis=None)
    with pytest.warns(UserWarning, match="pass the cap"):
        result = td.sim.ode(model(0.5, 0), initial=[5], n_steps=50)
    np.testing.assert_allclose(result.obsm["states"], result.X.repeat(2, axis=1) / 2)


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_states_survive_a_file(cohort, tmp_path, form):
    def round_trip(adata, name):
        getattr(adata, f"write_{form}")(tmp_path / f"{name}.{form}")
        return getattr(ad, f"read_{form}")(tmp_path / f"{name}.{form}")

    cohort = cohort[cohort.obs["image"].cat.codes < 12].copy()
    cohort.obs["state"] = cohort.obs["state"].cat.rename_categories({"exhausted": "PD1+/TIM3+"})
    count(cohort)
    model, back = fit(cohort), round_trip(cohort, "cells")
    rebuilt = td.Model.from_adata(back)
    assert rebuilt.states == model.states
    assert "T: PD1+/TIM3+" in rebuilt.states
    np.testing.assert_array_equal(rebuilt.growth(STARTS), model.growth(STARTS))
    pd.testing.assert_frame_equal(rebuilt.fixed_points(), model.fixed_points())
    before, after = (td.sim.population(data, n_steps=3, rng=0) for data in (cohort, back))
    np.testing.assert_array_equal(round_trip(after, "forecast").obsm["states"], before.obsm["states"])


def test_a_type_labelled_in_part_is_refused(cohort):
    cohort.obs.loc[cohort.obs["state"] == "dormant", "state"] = np.nan
    with pytest.raises(ValueError, match=r"Only some cells of \['Tumor'\] have a state"):
        count(cohort)


def test_a_state_name_shared_by_two_types_is_not_merged(cohort):
    before = td.Model.from_adata(cohort)
    names = {"cycling": "a", "dormant": "b", "effector": "a", "exhausted": "b"}
    cohort.obs["state"] = pd.Categorical(cohort.obs["state"].astype(str).map(names))
    count(cohort)
    model = fit(cohort)
    assert model.states == ("Tumor: a", "Tumor: b", "T: a", "T: b")
    np.testing.assert_allclose(model.growth(STARTS), before.growth(STARTS), atol=1e-9)
    cells = td.sim.tissue(cohort, n_steps=0)
    assert cells.obs["state"].tolist() == cohort.obs["state"].iloc[cells.obs["cell_id"]].tolist()


@pytest.mark.parametrize(("n_cells", "status"), [(3, "constant rate"), (500, "too few divisions")])
def test_a_rare_state_is_reported_and_stays_rare(cohort, n_cells, status):
    rows = np.random.default_rng(0).choice(np.flatnonzero(cohort.obs["cell_type"] == "T"), n_cells, replace=False)
    cohort.obs["state"] = cohort.obs["state"].cat.add_categories("rare")
    cohort.obs.loc[cohort.obs_names[rows], "state"] = "rare"
    count(cohort)
    model = fit(cohort)
    assert status in cohort.uns["osdr"]["summary"].loc["T: rare", "status"]
    share = model.state_shares([20, 15])[model.states.index("T: rare")]
    assert 0.5 < share / (n_cells / (cohort.obs["cell_type"] == "T").sum()) < 2
    assert np.isfinite(td.sim.ode(cohort, n_steps=100).X).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"states": None}, ValueError, "both the states and the rule"),
        ({"state_shares": None}, ValueError, "both the states and the rule"),
        ({"states": {"C": ["x", "y"]}}, KeyError, "'C' is not among"),
        ({"states": {"A": ["x", "x"]}}, ValueError, "more than once"),
        ({"states": {"A": "on"}}, ValueError, "a list of at least two states"),
        ({"states": {"A": []}}, ValueError, "a list of at least two states"),
        ({"state_shares": [0.5, 0.5]}, TypeError, "state_shares must be a function"),
        ({"state_shares": lambda n: 0.4}, ValueError, "sum to one"),
        ({"state_shares": lambda n: np.array([[1.5, -0.5]])}, ValueError, "must return probabilities"),
    ],
)
def test_badly_written_states_are_refused(options, error, message):
    options = {"states": {"A": ["x", "y"]}, "state_shares": lambda n: 0.5} | options
    with pytest.raises(error, match=message):
        td.Model.from_functions(["A"], lambda n: 0.02, 0.02, **options).growth([5])


def test_states_and_a_death_marker_run_on_melanoma(melanoma):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type")
    td.tl.call_divisions(melanoma, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.call_states(melanoma, "ICOS", "T", cluster_key="cell_type")
    count(melanoma)
    model = fit(melanoma, cell_types=["Tumor", "T"], death="dying")
    assert model.states == ("T: ICOS-", "T: ICOS+")
    for table in ("summary", "death_summary", "state_summary"):
        rates = melanoma.uns["osdr"][table]
        assert (rates["pvalue"].between(0, 1) | rates["status"].str.contains("too few")).all()
        assert rates["pvalue"].notna().any()
    assert np.isfinite(td.sim.ode(melanoma, n_steps=200).obsm["states"]).all(axis=None)
