"""tl.bootstrap."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import tissuedyn as td
from tissuedyn._core.inference import resampling
from tissuedyn._data.results.stored_fit import StoredFit

TYPES = ["Fibroblast", "Macrophage"]


@pytest.fixture
def linear(fitted):
    td.tl.fit(fitted, TYPES, patient_key="patient", degree=1, penalty=0)
    return fitted


def test_a_refit_equals_a_weighted_glm(linear, design):
    weights = resampling.resampled_weights(np.arange(60), 60, 1, np.random.default_rng(0))
    refits = resampling.refit(StoredFit.read(linear, "osdr").resume(), weights, n_jobs=1)
    labels, features, patient = design(linear, "Fibroblast")
    reference = sm.GLM(labels, features, sm.families.Binomial(), freq_weights=weights[0, patient]).fit()
    np.testing.assert_allclose(refits.coefficients[0, :3], reference.params, atol=5e-3)
    assert refits.models[0].death.means[0] == pytest.approx(np.average(labels, weights=weights[0, patient]))


@pytest.mark.parametrize("unit", ["patients", "cells"])
def test_intervals_match_the_sandwich(linear, design, unit):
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


def test_one_image_is_too_little_to_resample(one_image):
    with pytest.raises(ValueError, match="too few to resample"):
        td.tl.bootstrap(one_image)
