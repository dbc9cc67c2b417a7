"""tl.fit and its refits where images differ in their overall rates, and patients in their slopes."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from planted_rates import codes, count, drawn, log_count, means_by, slope, tissue
from sklearn.linear_model import LogisticRegression

import tissuedyn as td

SLOPE = -0.5
LINEAR = {"patient_key": "patient", "degree": 1}


def confounded_logits(adata):
    """Make a rate fall with A within each image, though images rich in A have the higher rates."""
    image = codes(adata, "image")
    noise = np.random.default_rng(1).normal(0, 0.3, image.max() + 1)[image]
    return -1.5 + SLOPE * log_count(adata) + 2 * means_by(image, log_count(adata)) + noise


@pytest.fixture(scope="module")
def _confounded():
    adata = tissue(30, n_images=2)
    adata.obs["dividing"] = drawn(confounded_logits(adata))
    adata.obs["half"] = pd.Categorical.from_codes(codes(adata, "patient") % 2, ["even", "odd"])
    td.tl.fit(adata, ["A"], **LINEAR)
    return adata


@pytest.fixture
def confounded(_confounded):
    return _confounded.copy()


def test_the_default_finds_the_slope_within_images_and_keeps_the_mean(confounded):
    assert slope(td.get.coefficients(confounded))["estimate"] == pytest.approx(SLOPE, abs=0.2)
    cells = confounded.obs[confounded.obs["cell_type"] == "A"]
    assert cells["osdr_division"].mean() == pytest.approx(cells["dividing"].mean(), rel=1e-6)
    assert td.get.summary(confounded).loc["A", "shows_effect"]


@pytest.mark.parametrize(
    ("options", "pooled"),
    [({"penalty": 0}, True), ({"random_intercepts": False}, True), ({"penalty": 0, "random_intercepts": True}, False)],
)
def test_the_pooled_fit_is_the_one_without_a_penalty_or_the_one_asked_for(confounded, options, pooled):
    td.tl.fit(confounded, ["A"], **LINEAR, **options)
    assert (slope(td.get.coefficients(confounded))["estimate"] > 0) == pooled
    assert (td.get.summary(confounded).loc["A", "image_sd"] == 0) == pooled


@pytest.mark.parametrize("kind", ["death", "state"])
def test_death_and_states_are_fitted_within_images_too(confounded, kind):
    labels, options, name = drawn(confounded_logits(confounded), seed=2), {"death": "dying"}, "A"
    confounded.obs["dying"] = labels
    if kind == "state":
        confounded.obs["state"] = pd.Categorical(np.where(labels, "on", "off"))
        confounded.obs.loc[confounded.obs["cell_type"] == "B", "state"] = np.nan
        count(confounded, state_key="state")
        options, name = {}, "A: on"
    found = {}
    for random_intercepts in (True, False):
        td.tl.fit(confounded, ["A"], penalty=1, random_intercepts=random_intercepts, **LINEAR, **options)
        found[random_intercepts] = slope(td.get.coefficients(confounded, f"{kind}_coefficients"), name)["estimate"]
    assert found[True] == pytest.approx(SLOPE, abs=0.15)
    assert found[False] > 0


@pytest.mark.parametrize("unit", ["patients", "cells"])
def test_resamples_keep_the_intercepts(confounded, unit):
    td.tl.bootstrap(confounded, 40, unit=unit, n_steps=2)
    interval = slope(td.get.bootstrap(confounded))
    assert SLOPE - 0.25 < interval["lower"] < interval["estimate"] < interval["upper"] < SLOPE + 0.25


def test_the_fits_of_compared_groups_keep_the_intercepts(confounded):
    td.tl.compare(confounded, "half", target="A", n_steps=2, n_permutations=2, n_resamples=2)
    both = slope(td.get.compare(confounded, "coefficients"))
    assert both[["first", "second"]].tolist() == pytest.approx([SLOPE, SLOPE], abs=0.2)


def test_the_variants_of_a_fit_keep_the_intercepts(confounded):
    td.tl.sensitivity(confounded, radius=[60], groupby="half")
    points = td.get.sensitivity(confounded, "fixed_points").query("A > 0")
    # Pooled, division rises with A, and the point where it equals death repels.
    nearest = points.loc[np.abs(np.log2(points["A"] / 20)) < 1]
    assert {"fit", "radius", "subgroup"} <= set(nearest["setting"])
    assert set(nearest["stability"]) == {"stable"}


@pytest.mark.parametrize(
    ("slopes", "shows_effect"), [([-1, -1, -1, -1], True), ([-1.5, -1.5, -1.5, 1], False), ([-1, 1, -1, 1], False)]
)
def test_with_four_patients_an_effect_must_hold_across_them(slopes, shows_effect):
    adata = tissue(4, n_cells=6_000, size=1_900)
    adata.obs["dividing"] = drawn(-2 + np.array(slopes)[codes(adata, "patient")] * log_count(adata))
    td.tl.fit(adata, ["A"], **LINEAR)
    summary = td.get.summary(adata).loc["A"]
    assert "tiles stand in for patients" in summary["status"]
    assert summary["shows_effect"] == (summary["pvalue"] < 0.05) == shows_effect


def test_the_default_fit_takes_the_terms_that_the_divisions_can_carry(fitted):
    fitted.obs["dividing"] &= (fitted.obs["cell_type"] != "Tumor") | (
        (fitted.obs["dividing"] & (fitted.obs["cell_type"] == "Tumor")).cumsum() <= 55
    )
    td.tl.fit(fitted, patient_key="patient")
    assert td.get.summary(fitted)["n_terms"].tolist() == [9, 9, 4]
    used = td.get.coefficients(fitted).query("cell_type == 'Tumor' and estimate != 0")["term"]
    assert used.tolist() == ["1", "Fibroblast", "Macrophage", "Tumor", "Tumor^2"]
    td.tl.fit(fitted, patient_key="patient", penalty=10)
    assert td.get.summary(fitted).loc["Tumor", "status"] == "too few divisions for 10 terms"


def test_risoms_epithelium_gets_more_than_a_constant(data_folder):
    adata = ad.read_h5ad(data_folder / "risom2022_dcis.h5ad")
    adata.obs["dividing"] = adata.to_df()["Ki67"] > 0.1
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, patient_key="patient")
    low, high = adata.obs.loc[adata.obs["cell_type"] == "Epithelial", "osdr_division"].quantile([0.05, 0.95])
    assert high > 1.3 * low
    summary = td.get.summary(adata).loc["Epithelial"]
    assert summary["heldout_gain"] > 0
    assert summary["pvalue"] < 0.05
    assert 0.7 < summary["image_sd"] < 1.6


@pytest.mark.parametrize("penalty", ["auto", 0])
def test_images_in_which_all_cells_or_none_divide_show_no_effect(penalty):
    adata = tissue(10)
    adata.obs["dividing"] = codes(adata, "image") % 2 == 0
    td.tl.fit(adata, patient_key="patient", penalty=penalty)
    td.tl.interactions(adata, patient_key="patient")
    assert (td.get.summary(adata)["pvalue"] == 1).all()
    assert not td.get.interactions(adata)["significant"].any()


def test_an_estimator_too_is_tested_across_few_patients():
    adata = tissue(4, n_images=15)
    slopes = np.array([1, 1, 1, -1])[codes(adata, "patient")]
    adata.obs["dividing"] = drawn(-2 + slopes * log_count(adata))
    model = td.Model.from_estimator(adata, LogisticRegression(), ["A"], patient_key="patient")
    assert any("No neighbourhood effect shown" in caveat for caveat in model.caveats)


def test_the_bootstrap_counts_patients_by_their_divisions_and_is_not_dragged_by_the_penalty():
    adata = tissue(24)
    fast = codes(adata, "patient") < 6
    adata.obs["dividing"] = drawn(np.where(fast, -2, -5) + SLOPE * log_count(adata))
    td.tl.fit(adata, ["A"], **LINEAR)
    td.tl.bootstrap(adata, 100, n_steps=1)
    result = adata.uns["osdr"]["bootstrap"]
    divisions = adata.obs.query("cell_type == 'A'").groupby("patient", observed=True)["dividing"].sum()
    assert result["params"]["n_effective"] == round(divisions.sum() ** 2 / (divisions**2).sum()) < 12
    centre = np.median(result["dynamics"]["division"]["coefficients"][:, 1])
    td.tl.fit(adata, ["A"], penalty=1e-3, **LINEAR)
    assert centre == pytest.approx(slope(td.get.coefficients(adata))["estimate"], rel=0.1)
