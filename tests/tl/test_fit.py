"""tl.fit."""

from contextlib import nullcontext

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.preprocessing import PolynomialFeatures

import tissuedyn as td
from tissuedyn._data.results.stored_fit import StoredFit

TYPES = ["Fibroblast", "Macrophage"]


def own(adata, name, types=TYPES):
    cells = (adata.obs["cell_type"] == name).to_numpy()
    return adata.obsm["neighborhood"].loc[cells, types].to_numpy(), adata.obs["dividing"].to_numpy()[cells], cells


def estimates(adata, name):
    table = adata.uns["osdr"]["coefficients"]
    return table.loc[table["cell_type"] == name, "estimate"].to_numpy()


def scattered(rng, n_images=10, n_cells=400):
    n = n_images * n_cells
    obs = {
        "cell_type": rng.choice(["A", "B"], n),
        "image": np.repeat(np.arange(n_images), n_cells),
        "dividing": rng.random(n) < 0.1,
    }
    return ad.AnnData(obs=pd.DataFrame(obs, np.arange(n).astype(str)), obsm={"spatial": rng.uniform(0, 500, (n, 2))})


def count(adata, **options):
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, **options)
    return adata


@pytest.mark.parametrize(("degree", "transform"), [(1, None), (2, None), (2, "log"), (3, "log")])
def test_unpenalised_fit_equals_statsmodels(fitted, degree, transform):
    td.tl.fit(fitted, TYPES[::-1], covariates=["Tumor"], degree=degree, transform=transform, penalty=0)
    inputs, summary = [*TYPES[::-1], "Tumor"], fitted.uns["osdr"]["summary"]
    assert summary.index.tolist() == TYPES[::-1]
    for name in TYPES:
        counts, labels, cells = own(fitted, name, inputs)
        features = PolynomialFeatures(degree).fit(counts)
        reference = sm.Logit(labels, features.transform(np.log2(1 + counts) if transform else counts)).fit(disp=0)
        np.testing.assert_allclose(estimates(fitted, name), reference.params, rtol=1e-5, atol=1e-9)
        np.testing.assert_allclose(fitted.obs["osdr_division"][cells], reference.predict(), rtol=1e-6)
        assert summary.loc[name, "pvalue_cells"] == pytest.approx(reference.llr_pvalue, rel=1e-2, abs=0)
        assert summary.loc[name, "death"] == pytest.approx(labels.mean())
    terms = fitted.uns["osdr"]["coefficients"]["term"].unique().tolist()
    assert terms == features.get_feature_names_out(inputs).tolist()


def test_many_terms_reach_the_same_optimum():
    adata = scattered(np.random.default_rng(0), n_images=20)
    adata.obs["cell_type"] = np.random.default_rng(1).integers(0, 11, adata.n_obs).astype(str)
    types = [str(i) for i in range(11)]
    td.tl.fit(count(adata), types[:1], covariates=types[1:], penalty=0, transform=None)
    counts, labels, cells = own(adata, "0", types)
    reference = sm.Logit(labels, PolynomialFeatures(2).fit_transform(counts)).fit(disp=0)
    np.testing.assert_allclose(adata.obs["osdr_division"][cells], reference.predict(), atol=1e-5)


def test_the_pooled_ridge_minimises_the_stated_objective(fitted):
    td.tl.fit(fitted, TYPES, penalty=200, random_intercepts=False)
    counts, labels, cells = own(fitted, "Macrophage")
    logs = np.log2(1 + counts)
    features = PolynomialFeatures(2).fit_transform((logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 0.5))
    weights = 200 * np.array([0, 1, 1, 10, 10, 10])

    def objective(beta):
        logit = features @ beta
        loss = (np.logaddexp(0, logit) - labels * logit).sum() + weights @ beta**2 / 2
        return loss, features.T @ (expit(logit) - labels) + weights * beta

    best = minimize(objective, np.zeros(6), jac=True).x
    np.testing.assert_allclose(fitted.obs["osdr_division"][cells], expit(features @ best), rtol=1e-4)


def test_heldout_gain_equals_real_refits(fitted):
    fitted = fitted[fitted.obs["patient"].cat.codes < 12].copy()
    td.tl.fit(fitted, TYPES, patient_key="patient", penalty=0, degree=1)
    counts, labels, cells = own(fitted, "Fibroblast")
    features, patient = sm.add_constant(np.log2(1 + counts)), fitted.obs["patient"].to_numpy()[cells]
    losses = np.zeros(2)
    for test in (patient == name for name in set(patient)):
        rate = sm.Logit(labels[~test], features[~test]).fit(disp=0).predict(features[test])
        losses += [-np.log(np.where(labels[test], p, 1 - p)).sum() for p in (rate, labels[~test].mean())]
    assert fitted.uns["osdr"]["summary"].loc["Fibroblast", "heldout_gain"] == pytest.approx(
        1 - losses[0] / losses[1], rel=0.01
    )


def test_demo_effect_and_stable_points_are_found(fitted):
    summary = fitted.uns["osdr"]["summary"]
    assert (summary["pvalue"] < 0.05).all()
    assert (summary["heldout_gain"] > 0).all()
    stable = td.Model.from_adata(fitted).fixed_points().query("stability == 'stable'")
    assert stable["supported"].all()
    np.testing.assert_allclose(np.log2(1 + stable[TYPES]), [[4, 0], [5, 5]], atol=0.5)


def test_patient_differences_fool_only_the_cell_level_test(young):
    rng, patient, results = np.random.default_rng(0), young.obs["patient"].cat.codes, []
    for _ in range(80):
        young.obs["dividing"] = rng.random(young.n_obs) < expit(-3.3 + rng.normal(0, 1, 60))[patient]
        td.tl.fit(young, TYPES, patient_key="patient")
        results.append(young.uns["osdr"]["summary"])
    results = pd.concat(results)
    assert (results["pvalue"] < 0.05).mean() < 0.15
    assert 0.35 < results["pvalue"].mean() < 0.65
    assert (results["pvalue_cells"] < 0.05).mean() > 0.5
    assert results["heldout_gain"].min() > -0.02


def test_an_effect_that_fails_in_new_patients_supports_nothing(melanoma):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type")
    td.tl.fit(count(melanoma), patient_key="patient", penalty=0)
    summary, evidence = melanoma.uns["osdr"]["summary"], StoredFit.read(melanoma, "osdr").evidence
    assert ((summary["pvalue"] < 0.05) & (summary["heldout_gain"] < 0)).any()
    holds = (summary["pvalue_adjusted"] < 0.05) & (summary["heldout_gain"] > summary["heldout_error"])
    assert evidence.has_effect.tolist() == summary["shows_effect"].tolist() == holds.tolist()


def test_mask_equals_subset_and_threads_change_nothing(fitted):
    keep = np.random.default_rng(0).random(fitted.n_obs) < 0.6
    subset = fitted[keep].copy()
    td.tl.fit(subset, TYPES, patient_key="patient", n_jobs=1)
    fitted.obs["keep"] = keep
    td.tl.fit(fitted, TYPES, patient_key="patient", mask_obs="keep", n_jobs=3)
    for table in ("coefficients", "summary"):
        pd.testing.assert_frame_equal(fitted.uns["osdr"][table], subset.uns["osdr"][table], check_exact=True)
    assert fitted.obs["osdr_division"].notna().tolist() == (keep & fitted.obs["cell_type"].isin(TYPES)).tolist()


def test_growth_per_cell_is_the_models(fitted):
    counts, _, cells = own(fitted, "Macrophage")
    np.testing.assert_allclose(fitted.obs["osdr_growth"][cells], td.Model.from_adata(fitted).growth(counts)[:, 1])


def test_division_is_capped_at_the_largest_fitted_rate(fitted):
    cap = fitted.obs.loc[fitted.obs["cell_type"] == "Fibroblast", "osdr_division"].max()
    assert td.Model.from_adata(fitted).division([0, 500])[0] == pytest.approx(cap)


@pytest.mark.parametrize("rule", ["boundary", "global"])
def test_maximal_counts_are_quantiles(fitted, rule):
    td.tl.fit(fitted, TYPES, max_density=rule)
    counts, types = fitted.obsm["neighborhood"], fitted.obs["cell_type"]
    expected = [counts.loc[types.isin([name] if rule == "boundary" else TYPES), name].quantile(0.95) for name in TYPES]
    np.testing.assert_allclose(StoredFit.read(fitted, "osdr").dynamics.extent.max_counts, expected)


def test_one_slide_of_many_patients_needs_no_tiles():
    adata = scattered(np.random.default_rng(0))
    adata.obsm["spatial"][:, 0] += 1000 * adata.obs["image"].to_numpy()
    td.tl.fit(count(adata, edge="none"), patient_key="image")
    by_image = adata.uns["osdr"]["summary"]
    td.tl.neighborhoods(adata, "cell_type", library_key=None, um_per_unit=1, edge="none")
    td.tl.fit(adata, patient_key="image")
    pd.testing.assert_frame_equal(adata.uns["osdr"]["summary"], by_image)


def test_images_that_share_a_name_across_patients_are_refused():
    adata = scattered(np.random.default_rng(0))
    adata.obs["patient"], adata.obs["image"] = adata.obs["image"], "ROI_1"
    with pytest.raises(ValueError, match=r"\['ROI_1'\], several patients' cells cover the same area"):
        td.tl.fit(count(adata), patient_key="patient")


def test_tiles_stand_in_for_one_biopsy():
    cells = td.sim.cohort(td.datasets.circuit("coexistence"), n_images=1, size=5000, initial=[7, 7], n_steps=5, rng=0)
    td.tl.fit(count(cells))
    summary = cells.uns["osdr"]["summary"]
    assert summary["status"].str.contains("tiles stand in for patients").all()
    assert (summary["pvalue"] < 0.05).all()


def test_one_tile_gets_a_fixed_penalty_and_no_verdict():
    adata = scattered(np.random.default_rng(0), n_images=1)
    adata.obsm["spatial"] *= 0.6
    td.tl.fit(count(adata))
    summary = adata.uns["osdr"]["summary"]
    assert summary["status"].str.contains("too few patients").all()
    assert summary["heldout_gain"].isna().all()
    assert (summary["pvalue"] == 1).all()


@pytest.mark.parametrize("penalty", ["auto", 0])
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("none divide", "no divisions"),
        ("all divide", "too few divisions"),
        ("rare", "too few divisions"),
        ("masked", "no cells"),
        ("collinear", "collinear"),
        ("separated", "separation"),
        ("many terms", "too few divisions for 21 terms"),
    ],
)
def test_degenerate_data_get_a_status(fault, status, penalty, monkeypatch):
    adata = scattered(np.random.default_rng(1))
    is_b, options = (adata.obs["cell_type"] == "B").to_numpy(), {}
    if fault == "rare":
        adata.obs["cell_type"] = np.where(np.arange(adata.n_obs) % 200, "A", "B")
    elif fault == "collinear":
        monkeypatch.setattr("tissuedyn._data.read.plausibility.refuse_impossible", lambda *_: None)
        adata.obsm["spatial"][1::2] = adata.obsm["spatial"][::2]
        adata.obs["cell_type"] = np.tile(["A", "B"], adata.n_obs // 2)
    count(adata, edge="none")
    if fault in ("none divide", "all divide"):
        adata.obs.loc[is_b, "dividing"] = fault == "all divide"
    elif fault == "separated":
        adata.obs["dividing"] = adata.obsm["neighborhood"]["A"] > 18
        status = status if penalty == 0 else "ok"
    elif fault == "masked":
        options = {"mask_obs": ~is_b}
    elif fault == "many terms":
        options = {"degree": 5, "mask_obs": np.arange(adata.n_obs) % 3 == 0}
        status = status if penalty == 0 else "no neighbourhood effect shown"  # in the terms that it can carry
    with pytest.warns(UserWarning, match="merely encode") if fault == "all divide" else nullcontext():
        td.tl.fit(adata, ["A", "B"], penalty=penalty, **options)
    assert status in adata.uns["osdr"]["summary"].loc["B", "status"]
    division = td.Model.from_adata(adata).division(adata.obsm["neighborhood"].to_numpy())
    assert ((division >= 0) & (division <= 1)).all()
    assert fault == "many terms" or np.abs(estimates(adata, "B")).max() < 200


def test_a_neighbour_that_one_patient_alone_has_leaves_the_jackknife_finite():
    adata = scattered(np.random.default_rng(0))
    adata.obs.loc[adata.obs["image"] > 0, "cell_type"] = "A"
    td.tl.fit(count(adata), ["A"], covariates=["B"], penalty=0, degree=1)
    assert np.abs(StoredFit.read(adata, "osdr").evidence.deviations["division", 0].coefficients).max() < 10


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cell_types": ["fibroblast"]}, KeyError, "Did you mean 'Fibroblast'"),
        ({"cell_types": ["B"]}, KeyError, r"^(?!.*Did you mean)"),
        ({"cell_types": ["Tumor"], "covariates": ["Tumor"]}, ValueError, "more than once"),
        ({"cell_types": []}, ValueError, "at least one"),
        ({"division_key": "Ki67"}, KeyError, "tl.call_divisions"),
        ({"division_key": "image"}, ValueError, "true or false"),
        ({"neighborhood_key": "other"}, KeyError, "neighborhood"),
        ({"patient_key": "Patient"}, KeyError, "patient"),
        ({"mask_obs": [True]}, ValueError, "1 values"),
        ({"degree": 1.5}, ValueError, "degree"),
        ({"degree": 30}, ValueError, "limit"),
        ({"transform": "sqrt"}, ValueError, "transform"),
        ({"penalty": -1}, ValueError, "penalty"),
        ({"random_intercepts": "yes"}, ValueError, "random_intercepts"),
        ({"death": 2}, ValueError, "death"),
        ({"max_density": "yes"}, ValueError, "max_density"),
        ({"key_added": "neighborhood"}, ValueError, "something else"),
    ],
)
def test_bad_options(fitted, options, error, message):
    before = fitted.uns["osdr"]
    with pytest.raises(error, match=message):
        td.tl.fit(fitted, **options)
    assert fitted.uns["osdr"] is before


def test_nothing_left_to_fit(fitted):
    with pytest.raises(ValueError, match="left to fit"):
        td.tl.fit(fitted, mask_obs=np.zeros(fitted.n_obs, bool))


def test_steps_out_of_order(demo):
    with pytest.raises(KeyError, match=r"Run tl\.neighborhoods first"):
        td.tl.fit(demo)
    with pytest.raises(KeyError, match=r"Run tl\.fit first"):
        td.tl.fixed_points(demo)


def test_a_series_as_mask_is_matched_by_the_cells_names(fitted):
    mask = fitted.obs["response"] == "Responder"
    td.tl.fit(fitted, degree=1, mask_obs=mask.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(fitted.obs["osdr_division"].notna(), mask)
    with pytest.raises(ValueError, match="does not name each cell"):
        td.tl.fit(fitted, degree=1, mask_obs=mask.add_prefix("other_"))
