import anndata as ad
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import tissuedyn as td
from tissuedyn._core.inference import flux, heldout, resampling
from tissuedyn._data.results.fits import StoredFit

TYPES = ["Fibroblast", "Macrophage"]


def design(adata, name):
    cells = adata[adata.obs["cell_type"] == name]
    features = sm.add_constant(np.log2(1 + cells.obsm["neighborhood"][TYPES].to_numpy()))
    return cells.obs["dividing"].to_numpy(), features, cells.obs["patient"].cat.codes.to_numpy()


@pytest.fixture
def linear(fitted):
    td.tl.fit(fitted, TYPES, patient_key="patient", degree=1, penalty=0)
    return fitted


def answers(adata, name):
    td.tl.diagnose(adata, n_resamples=10)
    table = adata.uns["osdr"]["diagnose"]
    return table.loc[table["cell_type"] == name, "answer"].tolist()


def test_a_refit_equals_a_weighted_glm(linear):
    weights = resampling.resampled_weights(np.arange(60), 60, 1, np.random.default_rng(0))
    refits = resampling.refit(StoredFit.read(linear, "osdr").regressions(), weights, n_jobs=1)
    labels, features, patient = design(linear, "Fibroblast")
    reference = sm.GLM(labels, features, sm.families.Binomial(), freq_weights=weights[0, patient]).fit()
    np.testing.assert_allclose(refits.coefficients[0, :3], reference.params, atol=5e-3)
    assert refits.models[0].death.values[0] == pytest.approx(np.average(labels, weights=weights[0, patient]))


@pytest.mark.parametrize("unit", ["patients", "cells"])
def test_intervals_match_the_sandwich(linear, unit):
    td.tl.bootstrap(linear, 200, unit=unit, n_steps=10)
    labels, features, patient = design(linear, "Fibroblast")
    options = {"cov_type": "cluster", "cov_kwds": {"groups": patient}} if unit == "patients" else {}
    expected = np.diff(sm.Logit(labels, features).fit(disp=0, **options).conf_int())[:, 0]
    table = linear.uns["osdr"]["bootstrap"]["coefficients"][:3]
    np.testing.assert_allclose(table["upper"] - table["lower"], expected, rtol=0.25)


def test_bootstrap_finds_the_stable_points_whatever_the_threads(fitted):
    td.tl.bootstrap(fitted, 30, n_jobs=1, at=[[31, 31]])
    result = fitted.uns["osdr"]["bootstrap"]
    stable = result["fixed_points"].query("stability == 'stable'")
    assert (stable["frequency"] > 0.9).all()
    assert ((stable["lower"] <= stable["estimate"]) & (stable["estimate"] <= stable["upper"])).all()
    np.testing.assert_allclose(result["rates"]["estimate"], td.Model.from_adata(fitted).division([31, 31]))
    run = td.sim.ode(fitted, n_steps=1000, save_every=1000)
    np.testing.assert_allclose(
        result["forecast"]["estimate"][-2:], np.exp2(np.log2(1 + run.X[1::2]).mean(axis=0)) - 1, rtol=1e-4
    )
    td.tl.bootstrap(fitted, 30, n_jobs=3, at=[[31, 31]])
    for name in ("coefficients", "fixed_points", "forecast"):
        pd.testing.assert_frame_equal(fitted.uns["osdr"]["bootstrap"][name], result[name], check_exact=True)


def test_null_data_get_wide_intervals(fitted):
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < 0.04
    td.tl.fit(fitted, TYPES, patient_key="patient")
    td.tl.bootstrap(fitted, 20, n_steps=10)
    table = fitted.uns["osdr"]["bootstrap"]["coefficients"].query("term in @TYPES")
    assert (table["upper"] - table["lower"] > 0.05).all()


def test_failed_resamples_are_counted(fitted):
    fitted.obs["dividing"] &= (fitted.obs["cell_type"] != "Macrophage") | (fitted.obs["patient"] == "patient_1")
    fitted.obs.loc[(fitted.obs["patient"] == "patient_1") & (np.arange(fitted.n_obs) % 5 == 0), "dividing"] = True
    td.tl.fit(fitted, TYPES, patient_key="patient")
    with pytest.warns(UserWarning, match="of 20 resamples"):
        td.tl.bootstrap(fitted, 20, n_steps=10)
    assert 0 < fitted.uns["osdr"]["bootstrap"]["params"]["n_failed"] < 20


def test_too_little_tissue(fitted):
    small = fitted[fitted.obs["image"] == "image_0"].copy()
    td.tl.fit(small, TYPES)
    with pytest.raises(ValueError, match="too few to resample"):
        td.tl.bootstrap(small)
    with pytest.raises(ValueError, match="1 images are too few"):
        td.tl.fokker_planck(small)
    assert set(answers(small, "Fibroblast")[1:]) == {"cannot tell"}
    corner = small[(small.obsm["spatial"] < 300).all(axis=1)].copy()
    td.tl.fit(corner, TYPES)
    with pytest.raises(ValueError, match="none can be held out"):
        td.tl.calibration(corner)


@pytest.mark.parametrize(
    "analysis", [td.tl.bootstrap, td.tl.sensitivity, td.tl.cross_validate, td.tl.division_map, td.tl.diagnose]
)
@pytest.mark.parametrize("change", ["labels", "subset", "radius"])
def test_a_stale_fit_is_refused(fitted, analysis, change):
    if change == "labels":
        fitted.obs["dividing"] = np.roll(fitted.obs["dividing"], 1)
    elif change == "subset":
        fitted = fitted[::2].copy()
    else:
        td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, radius=60)
    with pytest.raises(ValueError, match=r"Run tl\.fit again"):
        analysis(fitted)


def test_calibration_and_extremes(fitted):
    td.tl.calibration(fitted, bin_size=4000)
    td.tl.extremes(fitted)
    bins = fitted.uns["osdr"]["calibration"].query("cell_type == 'Fibroblast'")
    labels = design(fitted, "Fibroblast")[0]
    assert bins["n_cells"].sum() == len(labels)
    for column in ("observed", "shuffled"):
        assert bins["n_cells"] @ bins[column] == pytest.approx(labels.sum())
    assert (np.abs(bins["observed"] - bins["predicted"]) < 4 * bins["error"]).all()
    assert bins["shuffled"].std() < bins["observed"].std() / 2
    result = fitted.uns["osdr"]["extremes"]
    least, most = result["rates"]["observed"][:2]
    crowded, sparse = result["compositions"].query("cell_type == neighbor == 'Fibroblast'")["count"]
    assert most > 1.5 * least
    assert crowded > sparse


def test_binned_errors_are_cluster_robust():
    rng = np.random.default_rng(0)
    patient = rng.integers(0, 12, 500)
    values = rng.normal(size=12)[patient] + rng.normal(size=500)
    reference = sm.OLS(values, np.ones(500)).fit(cov_type="cluster", cov_kwds={"groups": patient})
    np.testing.assert_allclose(
        np.ravel(heldout.binned_means(values, np.zeros(500, int), patient)), [*reference.params, *reference.bse]
    )


def test_division_map_is_a_kernel_average(fitted):
    td.tl.division_map(fitted, y="Fibroblast")
    result = fitted.uns["osdr"]["division_map"]
    assert result["cell_types"].tolist() == TYPES[::-1]
    labels, features, _ = design(fitted, "Fibroblast")
    weights = np.exp(
        -2 * ((features[:, 2] - result["grid"][0, 30]) ** 2 + (features[:, 1] - result["grid"][1, 45]) ** 2)
    )
    assert result["rate"][1, 30, 45] == pytest.approx(np.average(labels, weights=weights), rel=0.03)
    assert result["n_cells"][1, 30, 45] == pytest.approx(weights.sum(), rel=0.05)
    with pytest.raises(ValueError, match="both"):
        td.tl.division_map(fitted, "Fibroblast", "Fibroblast")


def test_sensitivity_equals_separate_runs(fitted):
    td.tl.sensitivity(fitted)
    summary, points = (fitted.uns["osdr"]["sensitivity"][name] for name in ("summary", "fixed_points"))
    assert summary["setting"].unique().tolist() == ["fit", "radius", "threshold", "death", "covariates"]

    def check(setting, value, adata, scale=1, **options):
        td.tl.fit(adata, TYPES, patient_key="patient", **options)
        own = f"setting == '{setting}' and value == '{value}'"
        np.testing.assert_allclose(summary.query(own)["heldout_gain"], adata.uns["osdr"]["summary"]["heldout_gain"])
        np.testing.assert_allclose(
            points.query(own)[TYPES], td.Model.from_adata(adata).fixed_points()[TYPES] * scale, rtol=1e-5
        )

    check(
        "radius",
        40,
        td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, radius=40, copy=True),
        4,
    )
    check("threshold", 1, td.tl.call_divisions(fitted, "Ki67", cluster_key="cell_type", threshold=1, copy=True))
    check("death", 0.8, fitted.copy(), death=0.8 * fitted.uns["osdr"]["summary"]["death"])
    check("covariates", "Tumor", fitted.copy(), covariates=["Tumor"])


def test_sensitivity_refuses_what_it_cannot_do(fitted):
    fitted.obs["divides"] = fitted.obs["dividing"]
    with pytest.raises(ValueError, match="subgroup 'False' no fitted cell divides"):
        td.tl.sensitivity(fitted, groupby="divides")
    thinned = fitted[::2].copy()
    td.tl.fit(thinned, TYPES, division_key="divides")
    with pytest.raises(ValueError, match="would miss neighbours"):
        td.tl.sensitivity(thinned, radius=[40])
    td.tl.sensitivity(thinned)
    assert thinned.uns["osdr"]["sensitivity"]["summary"]["setting"].unique().tolist() == ["fit", "death", "covariates"]


def test_cross_validation_prefers_the_true_degree(fitted):
    td.tl.cross_validate(fitted, degrees=[1, 2], transforms=["log"])
    gains = fitted.uns["osdr"]["cross_validate"].query("cell_type == 'Macrophage' and penalized")["heldout_gain"]
    assert (
        gains.iloc[0] < gains.iloc[1] == pytest.approx(fitted.uns["osdr"]["summary"].loc["Macrophage", "heldout_gain"])
    )
    with pytest.raises(ValueError, match="at least one"):
        td.tl.cross_validate(fitted, degrees=[])


def test_fates_are_where_the_ode_ends(fitted):
    td.tl.fates(fitted)
    result = fitted.uns["osdr"]["fates"]
    ends = td.sim.ode(fitted, n_steps=20_000, save_every=20_000).X[1::2]
    np.testing.assert_allclose(result["fixed_points"][TYPES].to_numpy()[result["images"]["point"]], ends, atol=0.01)
    assert fitted.obs["osdr_fate"].tolist() == result["images"]["attractor"].loc[fitted.obs["image"]].tolist()
    td.tl.fit(fitted, TYPES)
    assert "osdr_fate" not in fitted.obs


def test_bifurcation_follows_a_covariate(fitted):
    td.tl.fit(fitted, ["Fibroblast"], covariates=["Macrophage"], patient_key="patient")
    td.tl.bifurcation(fitted, "Macrophage")
    stable = fitted.uns["osdr"]["bifurcation"]["fixed_points"].query("stability == 'stable' and supported")
    assert len(stable) > 15
    np.testing.assert_allclose(np.log2(1 + stable["Fibroblast"]), 4 + 0.2 * np.log2(1 + stable["value"]), atol=0.5)


@pytest.mark.parametrize("n_types", [1, 2])
def test_fokker_planck_recovers_sigma_of_the_stochastic_logistic(n_types):
    # dX = r X (1 - X / K) dt + s X dW has a gamma density at steady state, and sigma^2 = s^2 / 2.
    rate, capacity, sigma = 0.03, 30, 0.07
    counts = np.random.default_rng(0).gamma(rate / sigma**2 - 1, capacity * sigma**2 / rate, (5000, n_types))
    result = flux.balance(counts, rate * counts * (1 - counts / capacity))
    assert result.sigma == pytest.approx(sigma, rel=0.08)
    assert result.explained + result.sampling_noise == pytest.approx(1, abs=0.1)


def test_a_hidden_influx_is_a_source_at_low_density_and_a_sink_at_high():
    counts = np.random.default_rng(0).gamma(6, 5, (5000, 1))
    result = flux.balance(counts, 0.03 * counts * (1 - counts / 35) - 0.3, bandwidth=0.3)
    assert result.residual.argmax() < result.density.argmax() < result.residual.argmin()


def test_outliers_need_both_scores(fitted):
    extra = fitted[fitted.obs["image"].isin(["image_0", "image_1"])].copy()
    extra.obs["dividing"] = extra.obs["image"] == "image_0"
    crowded = ad.concat([fitted, *[extra] * 40], index_unique="-")
    crowded.obs.loc[crowded.obs["image"] == "image_1", "dividing"] = False
    td.tl.neighborhoods(crowded, "cell_type", library_key="image", um_per_unit=1)
    td.tl.outliers(crowded, n_sd=4)
    assert crowded.obs.loc[crowded.obs["outlier"], "image"].unique().tolist() == ["image_0"]
    assert crowded.uns["outlier"]["images"].loc["image_1", "density_z"] > 4
    with pytest.warns(UserWarning, match="finds nothing"):
        td.tl.outliers(crowded, n_sd=11)


def test_diagnose_passes_the_demo(fitted):
    assert answers(fitted, "Fibroblast")[:5] == ["yes"] * 5


def test_diagnose_names_no_effect(fitted):
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < 0.04
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert answers(fitted, "Fibroblast") == ["yes", "no", *["cannot tell"] * 5]


def test_diagnose_names_an_effect_between_patients(fitted):
    mean = (
        np.log2(1 + fitted.obsm["neighborhood"]["Fibroblast"])
        .groupby(fitted.obs["image"], observed=True)
        .transform("mean")
    )
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < expit(2 - 1.1 * mean)
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert answers(fitted, "Fibroblast")[:3] == ["yes", "yes", "no"]
    assert fitted.uns["osdr"]["summary"].loc["Fibroblast", "pvalue"] > 0.01


def test_diagnose_names_too_few_divisions(fitted):
    fitted.obs["dividing"] &= (fitted.obs["cell_type"] != "Macrophage") | (np.arange(fitted.n_obs) % 400 == 0)
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert answers(fitted, "Macrophage") == ["no", *["cannot tell"] * 6]


@pytest.mark.parametrize(("death", "max_density"), [(0.002, "boundary"), (0.0, None)])
def test_diagnose_names_attractors_outside_the_data(fitted, death, max_density):
    td.tl.fit(fitted, TYPES, patient_key="patient", death=death, max_density=max_density)
    assert answers(fitted, "Fibroblast")[:4] == ["yes", "yes", "yes", "no"]


def test_every_analysis_works_with_states_and_a_death_marker(fitted):
    td.tl.call_states(fitted, "SMA", "Fibroblast", cluster_key="cell_type")
    td.tl.call_divisions(fitted, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.fit(fitted, TYPES, patient_key="patient", death="dying", durations=(1, 1.1))
    td.tl.bootstrap(fitted, 10, n_steps=100)
    td.tl.sensitivity(fitted, radius=60, covariates="Tumor")
    td.tl.cross_validate(fitted, degrees=[1])
    td.tl.diagnose(fitted, n_resamples=5)
    for analysis in (td.tl.calibration, td.tl.division_map, td.tl.extremes, td.tl.fates, td.tl.fokker_planck):
        analysis(fitted)
    result = fitted.uns["osdr"]
    shares = result["calibration"].query("rate == 'state'")
    assert shares["cell_type"].nunique() == 2
    assert np.abs(shares["predicted"] - shares["observed"]).max() < 0.04
    assert result["calibration"].query("rate == 'death'")["predicted"].mean() == pytest.approx(0.04, rel=0.15)
    assert "Fibroblast: SMA+" in result["bootstrap"]["forecast"]["cell_type"].tolist()
    assert len(result["bootstrap"]["state_coefficients"]) == 6
    assert len(result["diagnose"]) == 14
