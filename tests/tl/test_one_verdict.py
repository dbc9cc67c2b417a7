"""The summary, the fixed points, tl.diagnose and the plots give one verdict, and nothing drawn has a say in it."""

import numpy as np
import pandas as pd
import pytest
from benchmarks.truths import CROWDED, fit, grow
from pl.plots import legend, notes
from planted_rates import codes, drawn, log_count, means_by, tissue

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def with_macrophages(adata, labels):
    adata.obs["dividing"] = np.where(adata.obs["cell_type"] == "Macrophage", labels, adata.obs["dividing"])


def too_few(adata):
    with_macrophages(adata, adata.obs["dividing"] & (np.arange(adata.n_obs) % 40 == 0))


def noise(adata):
    with_macrophages(adata, drawn(np.full(adata.n_obs, -3.2)))


def faster_between_images(adata):
    own = log_count(adata, "Macrophage")
    with_macrophages(adata, drawn(-3.2 - 0.7 * own - 1.5 * means_by(codes(adata, "image"), own)))


@pytest.mark.parametrize(
    ("relabel", "options", "reason", "check"),
    [
        (None, {}, "", None),
        (too_few, {}, "too few divisions", "divisions"),
        (noise, {}, "no neighbourhood effect", "effect"),
        (faster_between_images, {"penalty": 0}, "differs within and between images", "images"),
        (None, {"death": 0.002}, "outside the data", "in data"),
    ],
)
def test_tables_and_plots_agree(fitted, relabel, options, reason, check):
    if relabel:
        relabel(fitted)
    td.tl.fit(fitted, TYPES, patient_key="patient", **options)
    td.tl.diagnose(fitted, n_resamples=2)
    td.tl.fates(fitted)
    summary = td.get.summary(fitted)
    answers = td.get.diagnose(fitted).pivot(index="cell_type", columns="check", values="answer")

    has_effect = (answers[["divisions", "effect"]] == "yes").all(axis=1)
    assert summary["shows_effect"].tolist() == (summary["status"] == "ok").tolist() == has_effect.tolist()

    fates_are_supported = td.get.fates(fitted, "images")["supported"].mean() > 0.9
    assert fates_are_supported == (answers != "no").all(axis=None) == (not reason)
    points = td.Model.from_adata(fitted).fixed_points()
    if reason:
        assert answers.loc["Macrophage", check] == "no"
        assert not points["supported"].any()
        assert reason in set(points["reason"])
    drawn_as_found = [entry for entry in legend(td.pl.phase_portrait(fitted)) if entry.lower() == "stable"]
    assert bool(drawn_as_found) == points.query("stability == 'stable'")["supported"].any()


def test_tissues_that_are_still_on_their_way_leave_the_flux_open_and_a_true_point_supported():
    adata = grow(CROWDED, 10)
    stable = fit(adata, death="dying").fixed_points().query("stability == 'stable'")
    td.tl.diagnose(adata, n_resamples=2)
    assert stable["supported"].tolist() == [True]
    left_open = set(td.get.diagnose(adata).query("answer != 'yes'")["check"])
    assert left_open == {"rest", "flux", "later samples"}
    assert "no" not in set(td.get.diagnose(adata)["answer"])


def test_images_that_refute_a_steady_state_reach_the_points_the_portrait_and_the_forecast():
    adata = tissue(60)
    adata.obs["dividing"] = drawn(-2.5 + log_count(adata))  # so the flow drives the images apart
    td.tl.fit(adata, ["A"], patient_key="patient", degree=1)
    td.tl.diagnose(adata, n_resamples=2)
    assert td.get.summary(adata)["shows_effect"].all()
    assert td.get.diagnose(adata).set_index("check").loc["rest", "answer"] == "no"
    assert not td.Model.from_adata(adata).fixed_points()["supported"].any()
    assert "Rest is refuted" in notes(td.pl.phase_portrait(adata))
    forecast = td.sim.ode(adata, n_steps=500, save_every=100)
    assert not forecast.obs["supported"].any()
    assert (forecast.X[5::6] < 1).any()
    assert (forecast.layers["upper"][5::6] > forecast.X[::6]).all()  # no image is sure even to shrink
    ax = td.pl.trajectories(forecast)
    assert "Rest is refuted" in notes(ax)
    assert legend(ax)[0] == "A (unsupported)"

    td.tl.fit(adata, ["A"], patient_key="patient", degree=1, death=0.08)  # which assumes no rest
    td.tl.diagnose(adata, n_resamples=2)
    assert td.get.diagnose(adata)["answer"].iloc[[3, -2]].tolist() == ["cannot tell"] * 2
    assert "rest" not in notes(td.pl.phase_portrait(adata))


def test_a_point_without_macrophages_needs_evidence_on_them(fitted):
    def fibroblasts_alone(model):
        return model.fixed_points().query("Fibroblast > 0 and Macrophage == 0").squeeze()

    assert fibroblasts_alone(td.Model.from_adata(fitted))["supported"]
    noise(fitted)
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert td.get.summary(fitted)["shows_effect"].tolist() == [True, False]
    model = td.Model.from_adata(fitted)
    assert fibroblasts_alone(model)["reason"] == "no neighbourhood effect"


@pytest.mark.parametrize("n_patients", [2, 5, 20])
def test_no_verdict_depends_on_the_seed_or_the_threads(n_patients):
    adata = tissue(n_patients, n_images=20 // n_patients)
    adata.obs["dividing"] = drawn(-2 - 0.35 * np.choose(codes(adata, "cell_type"), [log_count(adata, t) for t in "AB"]))
    results = []
    for options in ({"rng": 0, "n_jobs": 1}, {"rng": 1, "n_jobs": 3}, {"rng": None, "n_jobs": 2}):
        td.tl.fit(adata, patient_key="patient", **options)
        td.tl.diagnose(adata, n_resamples=3, **options)
        points, answers = td.Model.from_adata(adata).fixed_points(), td.get.diagnose(adata)[["answer"]]
        results.append([td.get.summary(adata), td.get.coefficients(adata), points, answers])
    for first, *others in zip(*results, strict=True):
        for other in others:
            pd.testing.assert_frame_equal(other, first, check_exact=True)
