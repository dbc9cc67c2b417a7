"""What a report analyses, and the sentences that it makes of it."""

import inspect
import re

import anndata as ad
import numpy as np
import pytest
from scipy.special import expit
from small_cohorts import assert_same, small_cohort

import tissuedyn as td
from tissuedyn._core.model import support
from tissuedyn._report import findings, outlook, portraits
from tissuedyn._report.analysis import analyse
from tissuedyn._report.methods import methods
from tissuedyn._report.options import Options
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.pl._portrait.portrait import with_fixed_points

RAW = {"marker": "Ki67", "cluster_key": "cell_type", "library_key": "image", "um_per_unit": 1}
TYPES = ["Fibroblast", "Macrophage"]


def analysed(data, **options):
    return analyse(data, Options(**options), lambda _: None)


def told(analysis):
    forecast = td.sim.ode(analysis.adata, n_steps=50, save_every=50)
    parts = [(own.text, *own.details) for own in findings.about_the_model(analysis, forecast)]
    return " ".join([findings.headline(analysis), *(sentence for part in parts for sentence in part)])


def relabelled(fitted, dividing):
    fitted.obs["dividing"] = dividing
    del fitted.uns["osdr"], fitted.obs["osdr_division"], fitted.obs["osdr_growth"]
    return fitted


def test_the_demo_is_told_as_it_was_grown(demo):
    analysis = analysed(demo, **RAW, patient_key="patient")
    text = told(analysis)
    assert text.startswith("The neighbourhood predicts the division of Fibroblast and Macrophage cells.")
    assert "With more Macrophage cells around, Fibroblast cells divide more" in text
    assert "Tumor cells were not modelled" in text
    bounds = [tuple(map(float, pair)) for pair in re.findall(r"\((\d+) to (\d+)\)", text)]
    assert all(low <= true <= high for true, (low, high) in zip((31, 31, 15), bounds, strict=True))
    low, high = re.search(r"Fibroblast cells divide less.*?interval (\d+)% to (\d+)%", text).groups()
    assert float(low) < 100 * (1 - np.exp(-0.8)) < float(high)
    assert portraits.shown_pairs(analysis) == [tuple(TYPES)]
    assert not demo.uns


def test_noise_is_told_as_no_effect(fitted):
    noise = np.random.default_rng(0).random(fitted.n_obs) < 0.04
    analysis = analysed(relabelled(fitted, noise), patient_key="patient")
    text = told(analysis)
    assert text.startswith("These data show no effect of the neighbourhood on division.")
    assert "settle at" not in text
    assert re.search(r"The labels of [\d,]+ cells were edited", methods(analysis, 50).blocks[0].text)


def test_few_divisions_and_few_patients_are_told():
    text = told(analysed(small_cohort(n_images=2, n_cells=200), **RAW))
    assert "they have too few divisions to tell" in text
    assert "With only 2 patients" in text


def test_an_effect_on_death_alone_is_not_told_as_one_on_division(fitted):
    rng, own = np.random.default_rng(0), np.log2(1 + fitted.obsm["neighborhood"]["Tumor"])
    relabelled(fitted, rng.random(fitted.n_obs) < 0.04).obs["dying"] = rng.random(fitted.n_obs) < expit(own - 8)
    td.tl.fit(fitted, ["Tumor"], patient_key="patient", death="dying")
    text = told(analysed(fitted))
    assert text.startswith("The neighbourhood predicts the death of Tumor cells.")
    assert "For Tumor cells the model finds an effect, though no single pair passes" in text
    assert "only if that choice was made before" in text


def test_a_death_far_from_the_truth_gives_no_stable_point(fitted):
    td.tl.fit(fitted, TYPES, patient_key="patient", death=0.002)
    assert "do not show where the tissue would settle" in told(analysed(fitted))


def test_every_reason_against_a_point_has_plain_words():
    source = re.findall(r'yield "([^"]+)"', inspect.getsource(support))
    assert len(source) > 5
    assert set(source) <= set(outlook._REASONS)


def test_stored_results_are_used_and_new_ones_take_their_cells(fitted, monkeypatch):
    kept = (fitted.obs["response"] == "Responder").to_numpy()
    td.tl.fit(fitted, TYPES, patient_key="patient", mask_obs=kept)
    expected = td.tl.interactions(fitted, patient_key="patient", mask_obs=kept, copy=True)
    for step in ("call_divisions", "neighborhoods", "fit"):
        monkeypatch.setattr(td.tl, step, lambda *_, **__: pytest.fail("A stored step ran again."))
    analysis = analysed(fitted, **RAW, cell_types=TYPES[::-1])
    assert_same(td.get.interactions(analysis.adata), td.get.interactions(expected))


@pytest.mark.parametrize(
    "option", [{"marker": "CASP3"}, {"um_per_unit": 0.5}, {"patient_key": "image"}, {"cell_types": ["Tumor"]}]
)
def test_an_option_that_contradicts_a_stored_result_is_refused(fitted, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}=.* was given, but the data hold"):
        analysed(fitted, **option)


def test_a_stale_result_is_refused(fitted):
    fitted.obsm["spatial"] = fitted.obsm["spatial"] * 2
    with pytest.raises(ValueError, match=r"Run tl\.neighborhoods again"):
        analysed(fitted)


def test_types_are_pooled_only_on_request_and_the_reader_is_told():
    text = told(analysed(small_cohort(), **RAW | {"cluster_key": None}, one_type=True))
    assert "All cells were taken as one type" in text


@pytest.mark.parametrize("missing", ["marker", "cluster_key", "um_per_unit"])
def test_what_cannot_be_guessed_is_asked_for(missing):
    with pytest.raises(ValueError, match=missing):
        analysed(small_cohort(), **RAW | {missing: None})


def test_a_view_and_a_backed_file_give_the_same(tmp_path):
    cells = small_cohort()
    cells.write_h5ad(tmp_path / "cells.h5ad")
    expected = td.get.summary(analysed(cells, **RAW).adata)
    for data in (cells[:], ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")):
        assert_same(td.get.summary(analysed(data, **RAW).adata), expected)
        assert not data.uns


def test_a_time_course_is_backtested(course):
    assert td.get.backtest(analysed(course).adata, "summary")["predicts"].tolist() == ["yes", "yes"]


@pytest.mark.parametrize("place", [-1, 1])
def test_the_sliders_ends_are_fits_with_the_ends_of_deaths_range(fitted, place):
    plane, points = with_fixed_points(Plane.of(Source.read(fitted, "osdr", None), *TYPES, None))
    moved = plane.with_death_at(place)
    death, fitted_death = moved.dynamics.death.means, plane.model.death
    bounds = list((fitted_death.lower if place < 0 else fitted_death.upper).values())
    np.testing.assert_allclose(death, bounds, rtol=0.03)  # which also hold the error of the mean
    td.tl.fit(fitted, TYPES, patient_key="patient", death=death.tolist())
    expected = td.Model.from_adata(fitted).fixed_points().query("stability == 'stable'")
    np.testing.assert_allclose(moved.variant_points(points).query("supported")[TYPES], expected[TYPES], rtol=1e-3)
