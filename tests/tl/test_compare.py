"""tl.compare."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score, roc_curve

import tissuedyn as td
from tissuedyn._core.fit import all_rates
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit

TYPES = ["Tumor", "Macrophage"]
QUICK = {"target": "Tumor", "n_permutations": 39, "n_resamples": 10, "n_steps": 300}


def by_patient(adata, values):
    return np.asarray(values, object)[adata.obs["patient"].cat.codes]


def test_compare_detects_the_response_and_stores_usable_fits(trial):
    td.tl.compare(trial, "response", n_jobs=1, **QUICK)
    result = trial.uns["osdr"]["compare"]
    summary = result["summary"].iloc[0]
    assert result["pvalue"] == (1 + (result["null"]["statistic"] >= summary["statistic"]).sum()) / 40 < 0.05
    named = result["interactions"].query("significant")
    assert named[["cell_type", "neighbor"]].to_numpy().tolist() == [["Tumor", "Macrophage"]]
    assert named["difference"].item() == pytest.approx(-0.3, abs=0.15)
    ends = []
    for group, key in result["models"][["group", "key"]].to_numpy():
        own = trial.obs[(trial.obs["response"] == group) & (trial.obs["cell_type"] == "Tumor")]
        assert trial.uns[key]["summary"].loc["Tumor", "death"] == pytest.approx(own["dividing"].mean())
        ends.append(np.log2(1 + td.sim.ode(trial, n_steps=300, save_every=300, key=key).X[1::2, 0]).mean())
    assert summary["difference"] == pytest.approx(ends[1] - ends[0], abs=1e-6)
    drawn = np.log2(1 + result["forecast"].query("cell_type == 'Tumor' and time == 300")["estimate"])
    assert summary["difference"] == pytest.approx(drawn.diff().iloc[1], abs=1e-9)
    assert summary["lower"] < summary["difference"] < summary["upper"] < 0
    td.tl.bootstrap(trial, 5, key=key, n_steps=10)
    resampled = result["resampled"]
    assert summary["resampled_fits_auc"] == pytest.approx(
        roc_auc_score(resampled["group"] == group, resampled["value"])
    )
    curve = roc_curve(resampled["group"] == group, resampled["value"], drop_intermediate=False)[:2]
    np.testing.assert_allclose(result["roc"][["fpr", "tpr"]].T, curve, atol=1e-12)
    assert summary["resampled_fits_mannwhitney"] == pytest.approx(
        mannwhitneyu(*resampled["value"].to_numpy().reshape(2, -1)).pvalue
    )
    assert (result["coefficients"]["pvalue_adjusted"] >= result["coefficients"]["pvalue"]).all()
    td.tl.compare(trial, "response", n_jobs=3, **QUICK)
    pd.testing.assert_frame_equal(trial.uns["osdr"]["compare"]["null"], result["null"], check_exact=True)


def test_the_test_is_the_same_whatever_death_is(trial):
    quick = QUICK | {"n_resamples": 2, "n_steps": 2}
    statistics = []
    for death in (None, 0.04):
        td.tl.fit(trial, TYPES, patient_key="patient", death=death)
        td.tl.compare(trial, "response", **quick)
        statistics.append(td.get.compare(trial, "null")["statistic"])
    np.testing.assert_array_equal(*statistics)


def test_refits_are_the_fits_of_their_patients(trial):
    stored = StoredFit.read(trial, "osdr")
    pooled, cohort = stored.resume(), stored.cohort
    kept = np.random.default_rng(0).permutation(60) < 15
    fresh = all_rates.fit(cohort.only(kept[cohort.image_patient[cohort.image]]), stored.settings, 1, like=pooled)
    counts = stored.evidence.counts
    np.testing.assert_allclose(*(fit.dynamics().growth(counts) for fit in (pooled.reweighted(kept), fresh)), atol=1e-5)


def test_random_halves_do_not_differ(trial):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(6):
        trial.obs["half"] = by_patient(trial, rng.permutation(60) < 30)
        td.tl.compare(trial, "half", **QUICK | {"n_permutations": 19, "n_resamples": 2, "n_steps": 50})
        pvalues.append(trial.uns["osdr"]["compare"]["pvalue"])
    assert np.median(pvalues) > 0.15


def test_strata_states_and_missing_groups(trial):
    td.tl.call_states(trial, "SMA", "Fibroblast", cluster_key="cell_type")
    td.tl.neighborhoods(trial, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.fit(trial, patient_key="patient", degree=1)
    trial.obs["arm"] = by_patient(trial, np.where(np.arange(60) < 30, "C", "C&I"))
    trial.obs.loc[trial.obs["patient"] == "patient_0", "response"] = np.nan
    options = {"stratify": "arm", "groups": ["Responder", "Non-responder"]}
    td.tl.compare(trial, "response", **options, **QUICK | {"target": "Fibroblast: SMA+", "n_permutations": 3})
    td.tl.enriched_rates(trial, "response", target="Fibroblast", neighbor="Fibroblast: SMA+", **options)
    td.tl.predict_group(trial, "response", n_repeats=1, **options)
    result = trial.uns["osdr"]
    assert result["compare"]["pvalue"].shape == result["predict_group"]["auc"].shape == (2,)
    counts = result["compare"]["summary"][["stratum", "n_first", "n_second", "n_without_group"]]
    assert counts.to_numpy().tolist() == [["C", 15, 14, 1], ["C&I", 15, 15, 0]]
    assert result["compare"]["models"]["key"].iloc[-1] == "osdr_response_C_I_Non-responder"
    assert len(result["enriched_rates"]["rates"]) == 8


def test_spatial_forecasts_follow_the_ode(trial):
    trial = trial[trial.obs["patient"].cat.codes < 12].copy()
    td.tl.fit(trial, TYPES, patient_key="patient")
    forecasts = []
    for method in ("ode", "spatial"):
        td.tl.compare(trial, "response", target="Tumor", method=method, n_steps=10, n_permutations=2, n_resamples=2)
        forecasts.append(trial.uns["osdr"]["compare"]["forecast"]["estimate"])
    np.testing.assert_allclose(*forecasts, rtol=0.12)


@pytest.mark.parametrize("analysis", [td.tl.compare, td.tl.predict_group])
def test_bad_groups_are_named(trial, analysis):
    options = {"target": "Tumor"} if analysis is td.tl.compare else {}
    trial.obs["three"] = by_patient(trial, np.tile(["a", "b", "c"], 20))
    with pytest.raises(ValueError, match=r"groups, not \['a'\]"):
        analysis(trial, "three", groups=["a"], **options)
    with pytest.raises(ValueError, match=r"groups, not \['patient_0', .* and 45 more"):
        analysis(trial, "patient", **options)
    with pytest.raises(ValueError, match=r"The images .* have more than one value of obs\['cell_type'\]"):
        analysis(trial, "cell_type", **options)
    trial.obs["few"] = by_patient(trial, np.arange(60) < 2)
    with pytest.raises(ValueError, match=r"'True' has 2 patients, \['patient_0', 'patient_1'\]"):
        analysis(trial, "few", **options)
    trial.obs["nothing"] = np.nan
    with pytest.raises(ValueError, match="No fitted cell"):
        analysis(trial, "response", stratify="nothing", **options)
    trial.obs.loc[trial.obs["image"] == "image_0", "response"] = "Responder"
    with pytest.raises(ValueError, match=r"\['patient_0'\] have more than one"):
        analysis(trial, "response", **options)


def test_group_keys_never_collide():
    design = Design("g", None, ["α", "β", "a", "A"], [Stratum("all", None, None, None)])
    assert len({key.casefold() for key in design.fit_keys("osdr")}) == 4


def test_a_patients_cells_without_a_group_are_left_out(fitted):
    is_later_biopsy = fitted.obs["image"].cat.codes % 4 == 3
    fitted.obs["group"] = fitted.obs["response"].where(~is_later_biopsy)
    td.tl.compare(fitted, "group", target="Macrophage", n_steps=2, n_permutations=2, n_resamples=2)
    expected = (fitted.obs["group"] == "Responder") & (fitted.obs["cell_type"] != "Tumor")
    np.testing.assert_array_equal(fitted.obs["osdr_group_Responder_division"].notna(), expected)
