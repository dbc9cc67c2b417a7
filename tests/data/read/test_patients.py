"""Finding the patients where patient_key is left out."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from small_cohorts import cells_at, small_cohort

import tissuedyn as td
from tissuedyn._data.read.patients import find_patient_key

IMAGE = np.repeat(np.arange(12), 50)
XY = np.random.default_rng(0).uniform(0, 300, (len(IMAGE), 2))


def find(**obs):
    return find_patient_key(cells_at(XY, **obs), IMAGE, "image", lambda: XY)


@pytest.mark.parametrize(
    "name",
    ["patient", "Patient ID", "PatientID", "PATIENTID", "patient.id", "donor", "subject_no", "Mouse", "animal",
     "participant", "case_id", "Case", "studyPatientId", "pt_id", "Patient #"],
)  # fmt: skip
def test_the_usual_spellings_are_found(name):
    with pytest.warns(UserWarning, match="4 patients in 12 images.*patient_key='image' to take each image"):
        assert find(**{name: IMAGE // 3}) == name


@pytest.mark.filterwarnings("error")
def test_attributes_and_columns_that_change_nothing_are_passed_over():
    for name in ("patient_age", "PatientSex", "mouse_strain", "donor_type", "cells_per_patient", "showcase_id", "pt"):
        assert find(**{name: IMAGE // 3}) is None
    assert find(case=IMAGE % 2) is None
    assert find(patient=IMAGE < 6) is None
    assert find(animal="mouse") is None
    assert find(patient=np.nan) is None
    assert find(patient=100 - IMAGE, subject="study 1") is None
    assert find(patient=np.where(IMAGE < 3, np.nan, IMAGE)) is None


def test_several_columns():
    assert find(case_id=IMAGE // 2, subject=IMAGE, patient=IMAGE // 4) == "patient"
    assert find(donor=np.where(IMAGE, IMAGE // 4, np.nan), patient=IMAGE // 4) == "patient"
    with pytest.raises(ValueError, match=r"\['donor', 'mouse'\].*patient_key='image'"):
        find(donor=IMAGE // 4, mouse=IMAGE % 4)


def test_missing_patients_are_refused():
    with pytest.raises(ValueError, match="50 cells have no value"):
        find(patient=np.where(IMAGE, IMAGE // 4, np.nan))


def test_a_slide_may_hold_several_patients_side_by_side():
    assert find(patient=2 * IMAGE + (XY[:, 0] > 150)) == "patient"
    with pytest.warns(UserWarning, match="cover the same area"):
        assert find(donor=np.arange(len(IMAGE)) % 2) is None


def test_the_fit_records_the_column_and_equals_one_that_names_it(fitted):
    types = ["Fibroblast", "Macrophage"]
    with pytest.warns(UserWarning, match=r"obs\['patient'\] is used"):
        td.tl.fit(fitted, types, key_added="found")
    assert fitted.uns["found"]["params"]["patient_key"] == "patient"
    np.testing.assert_array_equal(fitted.obs["found_division"], fitted.obs["osdr_division"])
    td.tl.patient_table(fitted, key="found")
    assert len(td.get.patient_table(fitted, key="found")) == 60
    with pytest.warns(UserWarning, match=r"obs\['patient'\] is used"):
        td.Model.from_estimator(fitted, LogisticRegression(), types)


def test_four_patients_with_many_images_give_few_false_effects():
    adata = small_cohort(n_images=60, n_cells=200)
    patient = np.repeat(np.arange(4), 15 * 200)
    adata.obs["Patient ID"] = patient
    rng = np.random.default_rng(0)
    # Patients differ in their composition and in their level of division, and within each nothing matters.
    adata.obs["cell_type"] = np.where(rng.random(adata.n_obs) < 0.3 + 0.13 * patient, "A", "B")
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    pvalues = []
    for _ in range(20):
        adata.obs["dividing"] = rng.random(adata.n_obs) < 0.06 * rng.lognormal(0, 0.6, 4)[patient]
        td.tl.fit(adata, penalty=1)
        pvalues += td.get.summary(adata)["pvalue"].tolist()
    assert adata.uns["osdr"]["params"]["patient_key"] == "Patient ID"
    assert np.sum(np.array(pvalues) < 0.05) <= 6  # of 40; at a true 5%, more has a chance of 0.3%


def test_responses_that_differ_by_patient_are_no_effect_of_the_cohort():
    adata = small_cohort(n_images=80, n_cells=200)
    patient = np.repeat(np.arange(10), 8 * 200)
    adata.obs["donor"] = patient
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    neighbors = np.log2(1 + np.asarray(adata.obsm["neighborhood"])[:, 1])
    neighbors = (neighbors - neighbors.mean()) / neighbors.std()
    rng = np.random.default_rng(0)
    n_false = {None: 0, "image": 0}
    for _ in range(30):
        log_odds = -2 + rng.normal(0, 0.8, 10)[patient] * neighbors
        adata.obs["dividing"] = rng.logistic(size=adata.n_obs) < log_odds
        for patient_key in n_false:
            td.tl.fit(adata, ["A"], covariates=["B"], patient_key=patient_key, penalty=1)
            n_false[patient_key] += td.get.summary(adata)["pvalue"].iloc[0] < 0.05
    assert n_false[None] <= 5  # of 30; at a true 5%, more has a chance of 0.3%
    assert n_false["image"] > 5
