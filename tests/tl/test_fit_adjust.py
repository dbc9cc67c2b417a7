"""tl.fit's correction for other columns of obs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from planted_rates import codes, drawn, log_count, slope, tissue
from scipy.special import expit
from scipy.stats import chi2
from small_cohorts import assert_same, written_and_read

import tissuedyn as td

LINEAR = {"cell_types": ["A"], "patient_key": "patient", "degree": 1}
COLUMNS = ["area", "zone", "stage", "age"]
COUNTS = [[5], [15], [40]]


@pytest.fixture(scope="module")
def _cohort():
    """A number and a category of each cell, which go with its neighbourhood, and of each patient."""
    adata, rng = tissue(24), np.random.default_rng(1)
    crowding, patient = log_count(adata), codes(adata, "patient")
    area = 100 - 10 * crowding + rng.normal(0, 10, adata.n_obs)
    zone = np.digitize(crowding + rng.normal(0, 1, adata.n_obs), [-0.5, 0.8])
    adata.obs["area"], adata.obs["zone"] = area, pd.Categorical.from_codes(zone, ["rim", "middle", "core"])
    adata.obs["stage"] = np.array(["I", "II", "III"], object)[patient % 3]
    adata.obs["age"] = rng.integers(40, 55, 24)[patient]
    others = 0.04 * (area - 100) - 0.4 * zone + 0.4 * (patient % 3) + 0.03 * (adata.obs["age"].to_numpy() - 47)
    adata.obs["dividing"] = drawn(-1.5 - 0.3 * crowding + others)
    return adata


@pytest.fixture
def cohort(_cohort):
    return _cohort.copy()


def reference(adata, keys):
    """Regress the labels of A on its log count and on some columns, by statsmodels."""
    own = adata[adata.obs["cell_type"] == "A"]
    columns = pd.get_dummies(own.obs[keys], drop_first=True, dtype=float)
    columns["A"] = np.log2(1 + own.obsm["neighborhood"]["A"])
    return sm.Logit(own.obs["dividing"], sm.add_constant(columns)).fit(disp=0)


def fitted_slope(adata):
    return slope(td.get.coefficients(adata))["estimate"]


@pytest.mark.parametrize("keys", [["area"], ["zone"], ["stage"], ["age"], COLUMNS], ids="+".join)
def test_the_pooled_slope_is_that_of_statsmodels_and_the_rate_is_an_average_cells(cohort, keys):
    td.tl.fit(cohort, **LINEAR, penalty=0, adjust=keys)
    assert fitted_slope(cohort) == pytest.approx(reference(cohort, keys).params["A"], abs=1e-4)
    own = cohort.obs[cohort.obs["cell_type"] == "A"]
    assert own["osdr_division"].mean() == pytest.approx(own["dividing"].mean(), rel=1e-6)
    counts = cohort.obsm["neighborhood"].loc[own.index, ["A"]].to_numpy()
    np.testing.assert_allclose(own["osdr_division"], td.Model.from_adata(cohort).division(counts)[:, 0])


def test_the_test_over_cells_is_against_the_columns_alone(cohort):
    td.tl.fit(cohort, **LINEAR, penalty=0, adjust=COLUMNS)
    full = reference(cohort, COLUMNS)
    without = sm.Logit(full.model.endog, full.model.exog[:, :-1]).fit(disp=0)
    statistic = 2 * (full.llf - without.llf)
    assert chi2.isf(td.get.summary(cohort).loc["A", "pvalue_cells"], 1) == pytest.approx(statistic, rel=0.01)


def test_within_images_the_slope_is_near_that_of_a_dummy_for_each(cohort):
    td.tl.fit(cohort, **LINEAR, penalty=1, adjust=["area", "zone"])
    expected = reference(cohort, ["area", "zone", "image"])
    assert fitted_slope(cohort) == pytest.approx(expected.params["A"], abs=expected.bse["A"] / 2)
    assert reference(cohort, ["image"]).params["A"] < expected.params["A"] - 0.3


def test_a_patients_column_explains_how_images_differ(cohort):
    spreads = []
    for keys in (["area", "zone"], COLUMNS):
        td.tl.fit(cohort, **LINEAR, adjust=keys)
        spreads.append(td.get.summary(cohort).loc["A", "image_sd"])
    assert spreads[1] < 0.2 < spreads[0]


@pytest.fixture
def bright_where_large():
    """Crowded cells are small, and a marker's total passes its cutoff more often in large ones. Nothing else acts."""
    adata, rng = tissue(40), np.random.default_rng(1)
    adata.obs["area"] = 100 * np.exp(-0.25 * log_count(adata) + rng.normal(0, 0.3, adata.n_obs))
    total = adata.obs["area"] * rng.lognormal(0, 0.5, adata.n_obs)
    adata.obs["dividing"] = total > total.quantile(0.85)
    return adata


def test_brightness_that_goes_with_size_is_an_effect_only_without_the_area(bright_where_large):
    adata = bright_where_large
    td.tl.fit(adata, **LINEAR)
    assert td.get.summary(adata).loc["A", "shows_effect"]
    assert fitted_slope(adata) < -0.4
    td.tl.fit(adata, **LINEAR, adjust="area")
    assert not td.get.summary(adata).loc["A", "shows_effect"]
    assert abs(fitted_slope(adata)) < 0.1
    assert not td.Model.from_adata(adata).fixed_points()["supported"].any()


def test_refits_keep_the_correction(bright_where_large):
    adata = bright_where_large
    adata.obs["half"] = codes(adata, "patient") % 2 == 0
    td.tl.fit(adata, **LINEAR, penalty=1, adjust="area")
    td.tl.bootstrap(adata, 20, n_steps=2)
    assert slope(td.get.bootstrap(adata))[["lower", "upper"]].abs().max() < 0.25
    td.tl.compare(adata, "half", target="A", n_steps=2, n_permutations=2, n_resamples=2)
    assert slope(td.get.compare(adata, "coefficients"))[["first", "second"]].abs().max() < 0.25
    td.tl.sensitivity(adata, radius=[60])
    assert td.get.sensitivity(adata)["status"].str.startswith("no ").all()
    td.tl.calibration(adata, bin_size=2_000)
    observed = td.get.calibration(adata)["observed"]
    assert observed.max() < 1.3 * observed.min()


def test_a_number_may_act_through_a_curve(cohort):
    rng, crowding = np.random.default_rng(2), log_count(cohort)
    cohort.obs["depth"] = crowding + rng.normal(0, 0.5, cohort.n_obs)
    cohort.obs["dividing"] = rng.random(cohort.n_obs) < expit(-2.5 + 1.5 * np.abs(cohort.obs["depth"]))
    curvatures = {}
    for random_intercepts in (True, False):  # the pooled fit takes a line
        td.tl.fit(cohort, **LINEAR | {"degree": 2}, penalty=1, adjust="depth", random_intercepts=random_intercepts)
        curvatures[random_intercepts] = slope(td.get.coefficients(cohort), term="A^2")["estimate"]
    assert abs(curvatures[True]) < 0.15 < 0.3 < curvatures[False]


def test_columns_that_add_nothing_change_nothing(cohort):
    td.tl.fit(cohort, **LINEAR, penalty=1, adjust="zone")
    expected = fitted_slope(cohort)
    cohort.obs = cohort.obs.assign(one=1.0, site="here", again=cohort.obs["zone"])
    td.tl.fit(cohort, **LINEAR, penalty=1, adjust=["zone", "one", "site", "again", "zone"])
    assert fitted_slope(cohort) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"adjust": "Patient"}, KeyError, "Did you mean 'patient'"),
        ({"adjust": "Ki67"}, KeyError, "is a variable"),
        ({"adjust": "dividing"}, ValueError, "what the model is to explain"),
        ({"adjust": "dying", "death": "dying"}, ValueError, "what the model is to explain"),
        ({"adjust": "as_text"}, ValueError, "pd.to_numeric"),
    ],
)
def test_bad_columns_are_refused(fitted, options, error, message):
    fitted.obs = fitted.obs.assign(dying=fitted.obs["dividing"], as_text=(np.arange(fitted.n_obs) % 500).astype(str))
    before = fitted.uns["osdr"]
    with pytest.raises(error, match=message):
        td.tl.fit(fitted, **options)
    assert fitted.uns["osdr"] is before


@pytest.mark.parametrize(("key", "missing"), [("area", np.nan), ("area", np.inf), ("zone", np.nan), ("stage", None)])
def test_only_fitted_cells_need_a_value(cohort, key, missing):
    lacks = np.arange(cohort.n_obs) < 3
    td.tl.fit(cohort, **LINEAR, adjust=key, mask_obs=~lacks)
    expected = fitted_slope(cohort)
    cohort.obs.loc[lacks | (cohort.obs["cell_type"] == "B"), key] = missing
    with pytest.raises(ValueError, match=rf"3 cells have no finite value in obs\['{key}'\]"):
        td.tl.fit(cohort, **LINEAR, adjust=key)
    td.tl.fit(cohort, **LINEAR, adjust=key, mask_obs=~lacks)
    assert fitted_slope(cohort) == pytest.approx(expected)


@pytest.mark.parametrize("key", ["area", "zone", "stage"])
def test_a_changed_or_dropped_column_makes_the_fit_stale(cohort, key):
    td.tl.fit(cohort, **LINEAR, adjust=key)
    cohort.obs[key] = cohort.obs[key].array[::-1]
    with pytest.raises(ValueError, match=rf"{key}.*Run tl\.fit again"):
        td.tl.fixed_points(cohort)
    del cohort.obs[key]
    with pytest.raises(ValueError, match=key):
        td.tl.bootstrap(cohort, 2)


@pytest.mark.parametrize("keys", [["area"], COLUMNS], ids="+".join)
def test_an_adjusted_fit_survives_files(cohort, keys, tmp_path):
    td.tl.fit(cohort, **LINEAR, adjust=keys)
    model, read = td.Model.from_adata(cohort), written_and_read(cohort.copy(), tmp_path, "h5ad")
    model.save(tmp_path / "model.json")
    for other in (td.Model.from_adata(read), td.Model.load(tmp_path / "model.json")):
        np.testing.assert_array_equal(other.growth(COUNTS), model.growth(COUNTS))
        pd.testing.assert_frame_equal(other.fixed_points(), model.fixed_points())
    for adata in (cohort, read):
        td.tl.bootstrap(adata, 3, n_steps=2)
    assert_same(td.get.bootstrap(read), td.get.bootstrap(cohort))


def test_a_model_says_what_it_was_adjusted_for(fitted):
    fitted.obs["area"] = np.random.default_rng(0).random(fitted.n_obs)
    td.tl.fit(fitted, ["Fibroblast"], patient_key="patient", adjust="area")
    assert "Adjusted for area." in td.Model.from_adata(fitted).caveats
