import anndata as ad
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

import tissuedyn as td
from tissuedyn._core.inference import classification, comparison
from tissuedyn._data.results.groups import model_keys

TYPES = ["Tumor", "Macrophage"]
QUICK = {"target": "Tumor", "n_permutations": 39, "n_resamples": 10, "n_steps": 300}


@pytest.fixture
def trial(fitted):
    td.tl.fit(fitted, TYPES, patient_key="patient")
    return fitted


def by_patient(adata, values):
    return np.asarray(values, object)[adata.obs["patient"].cat.codes]


def test_compare_detects_the_response_and_stores_usable_fits(trial):
    td.tl.compare(trial, "response", n_jobs=1, **QUICK)
    result = trial.uns["osdr"]["compare"]
    summary = result["summary"].iloc[0]
    assert (
        result["pvalue"] == (1 + (result["null"]["difference"].abs() >= abs(summary["difference"])).sum()) / 40 < 0.05
    )
    ends = []
    for group, key in result["models"][["group", "key"]].to_numpy():
        own = trial.obs[(trial.obs["response"] == group) & (trial.obs["cell_type"] == "Tumor")]
        assert trial.uns[key]["summary"].loc["Tumor", "death"] == pytest.approx(own["dividing"].mean())
        ends.append(np.log2(1 + td.sim.ode(trial, n_steps=300, save_every=300, key=key).X[1::2, 0]).mean())
    assert summary["difference"] == pytest.approx(ends[1] - ends[0], abs=0.02)
    assert summary["difference"] < 0
    td.tl.bootstrap(trial, 5, key=key, n_steps=10)
    resampled = result["resampled"]
    assert summary["resampled_fits_auc"] == pytest.approx(
        roc_auc_score(resampled["group"] == group, resampled["value"])
    )
    assert summary["resampled_fits_mannwhitney"] == pytest.approx(
        mannwhitneyu(*resampled["value"].to_numpy().reshape(2, -1)).pvalue
    )
    assert (result["coefficients"]["pvalue_adjusted"] >= result["coefficients"]["pvalue"]).all()
    td.tl.compare(trial, "response", n_jobs=3, **QUICK)
    pd.testing.assert_frame_equal(trial.uns["osdr"]["compare"]["null"], result["null"], check_exact=True)


def test_permutations_move_whole_patients_and_keep_the_sizes():
    group = np.array([0, 0, -1, 1, 1, 1])
    permuted = comparison.permuted_groups(group, 200, np.random.default_rng(0))
    assert (permuted[0] == group).all()
    assert (permuted[:, 2] == -1).all()
    assert ((permuted == 1).sum(axis=1) == 3).all()
    assert len(np.unique(permuted, axis=0)) == 10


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
    with pytest.raises(ValueError, match=r"two groups, not \['a', 'b', 'c'\]"):
        analysis(trial, "three", **options)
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
    assert len({key.casefold() for key in model_keys("osdr", "g", [["α"], ["β"], ["a"], ["A"]])}) == 4


def test_enriched_rates_are_plain_shares(trial):
    td.tl.enriched_rates(trial, "response", target="Tumor", neighbor="Macrophage")
    tumor = trial[trial.obs["cell_type"] == "Tumor"]
    macrophages = tumor.obsm["neighborhood"]["Macrophage"]
    expected = tumor.obs[macrophages >= macrophages.quantile(0.9)].groupby("response", observed=True)["dividing"].mean()
    result = trial.uns["osdr"]["enriched_rates"]
    richest = result["rates"][:2]
    np.testing.assert_allclose(richest["estimate"], expected)
    assert ((richest["lower"] < richest["estimate"]) & (richest["estimate"] < richest["upper"])).all()
    assert result["summary"]["difference"][0] == pytest.approx(expected.diff().iloc[1])


def test_predict_group_scores_unseen_and_new_patients(trial):
    truth = trial.obs.groupby("patient", observed=True)["response"].first()
    trial.obs.loc[trial.obs["patient"].cat.codes >= 44, "response"] = np.nan
    td.tl.predict_group(trial, "response", n_repeats=2)
    result = trial.uns["osdr"]["predict_group"]
    scores, summary = result["scores"].set_index("patient"), result["summary"]
    assert ((summary["lower"] <= summary["auc"]) & (summary["auc"] <= summary["upper"])).all()
    assert result["auc"] > 0.6
    new = scores[scores["group"].isna()]
    assert len(new) == 16
    assert roc_auc_score(truth[new.index] == "Responder", new["dynamics"]) > 0.6


def test_auc_in_one_fold_is_the_usual_one():
    rng = np.random.default_rng(0)
    scores, second = rng.integers(0, 5, 30).astype(float), np.arange(30) < 12
    auc = classification.heldout_auc(scores[None], np.zeros((1, 30)), second, (np.ones((1, 18)), np.ones((1, 12))))
    assert auc[0] == pytest.approx(roc_auc_score(second, scores))


def test_patient_table_goes_into_lifelines(tmp_path):
    rng, model = np.random.default_rng(0), td.datasets.circuit("threshold")
    cells = td.sim.cohort(model, n_images=400, rng=rng)
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(cells, patient_key="patient")
    ends = td.sim.ode(cells, model=model, n_steps=20_000, save_every=20_000)[1::2]
    months = pd.Series(rng.exponential(np.where(ends.X[:, 0] > 1, 20, 60)), ends.obs["image"].astype(str))
    months.iloc[:3] = np.nan
    for name, values in {
        "months": months.clip(upper=100),
        "died": months < 100,
        "age": months * 0 + rng.normal(60, 9, len(months)),
    }.items():
        cells.obs[name] = values.reindex(cells.obs["image"]).to_numpy()
    with pytest.warns(UserWarning, match="3 patients lack a value"):
        td.tl.patient_table(cells, ["months", "died", "age"])
    cells.write_h5ad(tmp_path / "cells.h5ad")
    table = ad.read_h5ad(tmp_path / "cells.h5ad").uns["osdr"]["patient_table"]
    table["persists"] = table["attractor"].str.startswith("A")
    medians = {
        fate: KaplanMeierFitter().fit(own["months"], own["died"]).median_survival_time_
        for fate, own in table.groupby("persists")
    }
    assert medians[True] < medians[False] / 2
    assert multivariate_logrank_test(table["months"], table["attractor"], table["died"]).p_value < 1e-6
    cox = CoxPHFitter().fit(table[["months", "died", "age", "persists"]], "months", "died")
    assert cox.hazard_ratios_["persists"] == pytest.approx(3, rel=0.3)


def test_patient_table_pools_images_by_area(trial):
    td.tl.patient_table(trial, "response")
    own = trial.obs[trial.obs["patient"] == "patient_3"]
    area = trial.uns["neighborhood"]["images"].loc[own["image"].unique(), "area"].sum()
    row = trial.uns["osdr"]["patient_table"].loc["patient_3"]
    assert row["Tumor_density"] == pytest.approx((own["cell_type"] == "Tumor").sum() * np.pi * 80**2 / area)
    assert (row["n_images"], row["response"]) == (2, "Responder")
    trial.obs["attractor"], trial.obs["nothing"] = 1, np.nan
    with pytest.raises(ValueError, match="of its own"):
        td.tl.patient_table(trial, ["attractor"])
    with pytest.raises(ValueError, match="No patient"):
        td.tl.patient_table(trial, ["nothing"])
    trial.obs.iloc[0, trial.obs.columns.get_loc("patient")] = "patient_9"
    with pytest.raises(ValueError, match="several patients"):
        td.tl.patient_table(trial)
