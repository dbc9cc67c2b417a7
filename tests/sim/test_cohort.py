"""Synthetic cohorts follow their model and the paper's protocol."""

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

import tissuedyn as td
from tissuedyn._core.simulate import batches

CIRCUIT = td.datasets.circuit("threshold")
NEUTRAL = td.Model.from_functions(["A"], lambda n: 0.1, 0.1)


def test_tissues_start_by_the_papers_protocol():
    cells = td.sim.cohort(CIRCUIT, n_images=300, n_steps=0, rng=0)
    density = cells.obs.groupby(["image", "cell_type"], observed=False).size() * np.pi * 80**2 / 500**2
    assert stats.kstest(np.log2(1 + density) / 7, "beta", (2, 4)).pvalue > 0.001
    assert stats.kstest(cells.obsm["spatial"].ravel() / 500, "uniform").pvalue > 0.001


def test_labels_follow_the_model_at_each_cells_neighbourhood():
    cells = td.sim.cohort(CIRCUIT, n_images=150, rng=0)
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1, tissue=shapely.box(0, 0, 500, 500))
    chance = CIRCUIT.division(cells.obsm["neighborhood"])[np.arange(cells.n_obs), cells.obs["cell_type"].cat.codes]
    bins = cells.obs.assign(chance=chance).groupby(np.digitize(chance, [0.005, 0.01, 0.02, 0.03, 0.04]))
    observed, expected = bins["dividing"].sum(), bins["chance"].sum()
    assert (np.abs(observed - expected) < 3.5 * np.sqrt(expected)).all()
    assert cells.obs["dying"].mean() == pytest.approx(0.02, abs=0.003)
    assert not (cells.obs["dividing"] & cells.obs["dying"]).any()


def test_patients_differ_in_turnover_but_not_on_average():
    cells = td.sim.cohort(NEUTRAL, n_images=200, n_steps=0, initial=[60], images_per_patient=2, patient_sd=0.5, rng=0)
    rates = cells.obs.groupby("image", observed=True)[["dividing", "dying"]].mean()
    assert rates.mean().tolist() == pytest.approx([0.1, 0.1], abs=0.015)
    assert np.log(rates.sum(axis=1)).std() == pytest.approx(0.5, abs=0.1)
    assert np.corrcoef(rates["dividing"].iloc[::2], rates["dying"].iloc[1::2])[0, 1] > 0.85
    assert (cells.obs.groupby("patient", observed=True)["image"].nunique() == 2).all()


def test_patients_too_different_for_the_model_are_reported():
    with pytest.warns(UserWarning, match="patient_sd=2 takes division and death past a sum of 1"):
        td.sim.cohort(NEUTRAL, n_images=200, n_steps=0, initial=[2], patient_sd=2, rng=0)


def test_each_image_can_have_its_own_start_in_any_outline():
    ring = shapely.Point(0, 0).buffer(400) - shapely.Point(0, 0).buffer(200)
    cells = td.sim.cohort(NEUTRAL, n_images=3, n_steps=0, initial={"A": [10, 0, 30]}, size=ring, images_per_patient=2)
    sizes = cells.obs["image"].value_counts(sort=False)
    np.testing.assert_allclose(sizes, np.array([10, 0, 30]) * ring.area / (np.pi * 80**2), atol=1)
    assert shapely.contains_xy(ring, *cells.obsm["spatial"].T).all()
    assert cells.obs["patient"].cat.categories.tolist() == ["patient_0", "patient_1"]


def test_a_fit_can_be_the_truth(fitted):
    td.tl.fit(fitted, ["Macrophage"], covariates=["Tumor"])
    cells = td.sim.cohort(td.Model.from_adata(fitted), n_images=10, rng=0)
    events = cells.obs.groupby("cell_type", observed=True)[["dividing", "dying"]].any()
    assert events.to_dict("index") == {
        "Macrophage": {"dividing": True, "dying": True},
        "Tumor": {"dividing": False, "dying": False},
    }


def test_batches_change_nothing(monkeypatch):
    whole = td.sim.cohort(CIRCUIT, n_images=8, patient_sd=0.3, rng=3, n_jobs=1)
    monkeypatch.setattr(batches, "_BATCH_CELLS", 300)
    split = td.sim.cohort(CIRCUIT, n_images=8, patient_sd=0.3, rng=3, n_jobs=2)
    pd.testing.assert_frame_equal(split.obs, whole.obs)
    np.testing.assert_array_equal(split.obsm["spatial"], whole.obsm["spatial"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "threshold"}, TypeError, "Expected a Model"),
        ({"n_images": 0}, ValueError, "n_images must be"),
        ({"n_steps": None}, ValueError, "n_steps must be"),
        ({"initial": [[1, 1], [2, 2]]}, ValueError, "one for each of 3 images"),
        ({"images_per_patient": 0}, ValueError, "images_per_patient must be"),
        ({"patient_sd": -1}, ValueError, "patient_sd must be"),
        ({"size": 1e7}, ValueError, "rows of output"),
    ],
)
def test_bad_requests_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        td.sim.cohort(**{"model": CIRCUIT, "n_images": 3} | options)
