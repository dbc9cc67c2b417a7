"""What the release ff4ac34 stored, in format 1, still opens, plots and refits with the numbers that it gave."""

import json
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from released.freeze import ANALYSES, COMPOSITIONS, FITS
from small_cohorts import written_and_read

import tissuedyn as td

FOLDER = Path(__file__).parent / "format_1"
RATES = json.loads((FOLDER / "rates.json").read_text())
POOLED = {"patient_key": "patient", "random_intercepts": False, "max_density": "boundary"}  # the release's defaults
NEW = {
    "backtest": lambda adata: td.tl.backtest(with_days(adata), time_key="day", time_per_step=1),
    "call_states": lambda adata: td.tl.call_states(adata, "PD1", "T/NK", cluster_key="cell_type", cutoff=1),
    "interactions": lambda adata: td.tl.interactions(adata, patient_key="patient"),
    "perturb": lambda adata: td.tl.perturb(adata, {"drug": lambda m: m.scale("Tumor", death=2)}, target="Tumor"),
}
"""What format 1 did not store."""
VERDICTS = {"supported", "reason", "status", "answer", "figure"}  # which follow the present rule
REFITS = {"rtol": 0.015, "atol": 2e-3}  # by which the release's refits stopped short
SCORES = {"heldout_gain", "heldout_error", "pvalue"}


@pytest.fixture(scope="module")
def _frozen():
    return ad.read_h5ad(FOLDER / "cohort.h5ad")


@pytest.fixture
def frozen(_frozen):
    return _frozen.copy()


def with_days(adata):
    adata.obs["day"] = adata.obs["patient"].cat.codes % 3
    return adata


def assert_same_numbers(now, then, apart_from=(), refits=False):
    """Compare every table, column and number that the release stored; more may have been added since."""
    if isinstance(then, dict | pd.DataFrame):
        for name in set(then) - {"dynamics"}:
            assert name in now
            if name not in apart_from:
                assert_same_numbers(now[name], then[name], apart_from, refits)
    elif np.asarray(then).dtype.kind == "f":
        np.testing.assert_allclose(now, then, **(REFITS if refits else {"rtol": 1e-5, "atol": 1e-8}))
    else:
        assert pd.Series(np.ravel(now), dtype=object).equals(pd.Series(np.ravel(then), dtype=object))


@pytest.mark.parametrize("key", RATES)
def test_the_rates_come_back(frozen, key):
    model = td.Model.from_adata(frozen, key)
    for name, expected in RATES[key].items():
        np.testing.assert_allclose(getattr(model, name)(COMPOSITIONS), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", sorted(set(td.pl.__all__) - {"animate", "trajectories"}))
def test_every_plot_draws(frozen, name):
    if name in NEW:
        NEW[name](frozen)
    assert any(ax.has_data() or ax.texts for ax in np.ravel(getattr(td.pl, name)(frozen)))


def again_and_released(adata, name, key="osdr"):
    released = adata.uns[key].pop(name)
    ANALYSES[name](adata, key=key)
    return adata.uns[key][name], released


@pytest.mark.parametrize(
    ("name", "key"),
    [
        *((name, "osdr") for name in ANALYSES if name not in ("compare", "cross_validate", "sensitivity", "diagnose")),
        ("bootstrap", "marker"),
        ("bootstrap", "paper"),
    ],
)
def test_analyses_and_refits_give_the_numbers_of_the_release(frozen, name, key):
    now, then = again_and_released(frozen, name, key)
    if name == "bootstrap" and key != "marker":  # an assumed death now widens these
        assert now["forecast"].eval("upper - lower").mean() > then["forecast"].eval("upper - lower").mean()
        for table in ("fixed_points", "forecast"):
            then[table] = then[table].drop(columns=["lower", "upper", "frequency"], errors="ignore")
    if name == "calibration":  # a cell at a bin's edge can change bins
        np.testing.assert_allclose(now["observed"], then.pop("observed"), atol=1.1 / then["n_cells"].min())
        np.testing.assert_allclose(now["error"], then.pop("error"), atol=1.1 / then["n_cells"].min())
    assert_same_numbers(now, then, apart_from=VERDICTS, refits=name in ("bootstrap", "calibration", "extremes"))


def test_the_diagnosis_still_asks_all_that_it_did(frozen):
    then = td.get.diagnose(frozen)
    assert then["question"].tolist() == frozen.uns["osdr"]["diagnose"]["question"].tolist()
    now, _ = again_and_released(frozen, "diagnose")
    assert set(then["check"]) < set(now["check"])


def test_nothing_bounds_an_assumed_death_until_the_next_fit(frozen):
    model = td.Model.from_adata(frozen)
    assert any("fit again for intervals" in text for text in model.caveats)
    assert model.death.lower["Tumor"] == pytest.approx(model.death["Tumor"] / 8)


@pytest.mark.parametrize("name", ["cross_validate", "sensitivity"])
def test_new_fits_of_other_forms_score_about_as_they_did(frozen, name):
    now, then = again_and_released(frozen, name)
    assert_same_numbers(now, then, apart_from=VERDICTS | SCORES)
    if name == "sensitivity":
        now, then = now["summary"], then["summary"]
    for column in ("heldout_gain", "heldout_error"):
        assert (np.abs(now[column] - then[column]) < then["heldout_error"] / 4).all()


def test_a_comparison_repeats_apart_from_what_is_drawn(frozen):
    drawn = {"null", "pvalue", "pvalue_adjusted", "resampled", "roc", "lower", "upper"}
    drawn |= {"resampled_fits_auc", "resampled_fits_mannwhitney"}
    assert_same_numbers(*again_and_released(frozen, "compare"), apart_from=drawn, refits=True)


def test_a_migration_leaves_every_stored_result_as_it_was(_frozen, frozen):
    td.tl.division_map(frozen)
    assert frozen.uns["osdr"]["format_version"] == 2
    for name in (*ANALYSES, "summary", "coefficients"):
        assert_same_numbers(frozen.uns["osdr"][name], _frozen.uns["osdr"][name])


def test_the_stored_tests_are_judged_by_the_present_rule(frozen):
    assert (frozen.uns["osdr"]["summary"]["n_dividing"] < 90).all()  # ten for each of nine terms
    assert set(td.Model.from_adata(frozen).fixed_points()["reason"]) == {"too few divisions"}
    assert not td.get.summary(frozen)["shows_effect"].any()


def test_simulations_open_and_repeat(frozen):
    forecast, cells = ad.read_h5ad(FOLDER / "forecast.h5ad"), ad.read_h5ad(FOLDER / "tissue.h5ad")
    assert "neighbourhood effect" in td.pl.trajectories(forecast).texts[0].get_text()
    assert len(td.pl.tissue(cells)) == 2
    assert len(td.get.trajectories(forecast)) == forecast.X.size
    again = td.sim.ode(frozen, n_steps=4, images=["image_0", "image_1"], key="tiles")
    np.testing.assert_allclose(again.X, forecast.X, rtol=1e-9)
    again = td.sim.tissue(frozen, n_steps=1, images=["image_0"], rng=0)
    np.testing.assert_allclose(again.obsm["spatial"], cells.obsm["spatial"])


def assert_rates_of(model, key, atol=1e-12):
    for name, expected in RATES[key].items():
        np.testing.assert_allclose(getattr(model, name)(COMPOSITIONS), expected, rtol=0, atol=atol)


@pytest.mark.parametrize("name", sorted(set(td.get.__all__) - {"reassign", "trajectories"}))
def test_every_table_is_read_and_nothing_is_rewritten(frozen, name):
    if name in NEW:
        NEW[name](frozen)
    assert len(getattr(td.get, name)(frozen))
    assert frozen.uns["osdr"]["format_version"] == (2 if name in ("backtest", "perturb") else 1)


def test_no_lineage_is_not_stale(frozen):
    lineage = td.get.lineage(frozen)
    assert set(lineage["status"]) == {"ok"}
    assert set(lineage["version"]) == {"0.1.0"}


def test_the_models_know_their_death_and_caveats(frozen):
    assert set(td.Model.from_adata(frozen, "marker").death.sources.values()) == {"marker"}
    paper = td.Model.from_adata(frozen, "paper")
    assert paper.death.sources == {"T/NK": "assumed", "Tumor": "given"}
    assert "Assumes a steady state for T/NK: death is mean division." in paper.caveats
    assert any("Tiles" in text for text in td.Model.from_adata(frozen, "tiles").caveats)


@pytest.mark.parametrize("key", FITS)
def test_a_new_analysis_migrates_the_fit_whole(_frozen, frozen, key, tmp_path):
    td.tl.extremes(frozen, key=key)
    again = written_and_read(frozen, tmp_path, "h5ad")
    assert again.uns[key]["format_version"] == 2
    assert set(_frozen.uns[key]) <= set(again.uns[key])
    assert_rates_of(td.Model.from_adata(again, key), key)
    td.Model.from_adata(again, key).save(tmp_path / "model.json")
    assert_rates_of(td.Model.load(tmp_path / "model.json"), key)
    if key in ("osdr", "marker", "paper"):
        assert_same_numbers(td.get.bootstrap(again, key=key), _frozen.uns[key]["bootstrap"]["coefficients"])
        assert td.pl.coefficients(again, key=key).has_data()


@pytest.mark.parametrize("key", FITS)
def test_a_pooled_fit_on_the_frozen_counts_gives_the_same_rates(frozen, key):
    td.tl.fit(frozen, key_added=key, **POOLED | FITS[key])
    assert_rates_of(td.Model.from_adata(frozen, key), key, atol=1e-8)
    assert ("osdr_response_PD" in frozen.uns) == (key != "osdr")


def test_the_papers_estimator_needs_no_new_option(frozen):
    td.tl.fit(frozen, patient_key="patient", key_added="paper", **FITS["paper"])
    assert_rates_of(td.Model.from_adata(frozen, "paper"), "paper", atol=1e-9)


def test_the_steps_run_again_and_after_concat(frozen):
    joined = ad.concat([frozen[::2], frozen[1::2]])
    for adata in (frozen, joined):
        columns = set(adata.obs.columns)
        td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
        td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, state_key="state")
        td.tl.outliers(adata, n_sd=1.5)
        assert set(adata.obs.columns) == columns
    td.tl.fit(frozen, **POOLED, **FITS["osdr"])
    with pytest.warns(UserWarning, match="is kept as"):  # nothing is left to say that the old rates are not the user's
        td.tl.fit(joined, **POOLED, **FITS["osdr"])
    for adata in (frozen, joined):
        assert_rates_of(td.Model.from_adata(adata), "osdr", atol=1e-8)


def test_counting_again_is_noticed(frozen):
    td.tl.neighborhoods(frozen, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.fates(frozen)
    td.tl.neighborhoods(frozen, "cell_type", library_key="image", um_per_unit=2, state_key="state")
    with pytest.raises(ValueError, match=r"Run tl\.fit again"):
        td.sim.ode(frozen, n_steps=1)
