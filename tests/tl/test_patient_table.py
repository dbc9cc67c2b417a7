"""tl.patient_table."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from planted_effects import planted

import tissuedyn as td

TYPES = ["Tumor", "Macrophage"]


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
    with pytest.raises(ValueError, match=r"patients .* have changed.*Run tl\.fit again"):
        td.tl.patient_table(trial)
    td.tl.fit(trial, TYPES, patient_key="patient")
    with pytest.raises(ValueError, match="several patients"):
        td.tl.patient_table(trial)


def test_the_times_of_a_fit_get_a_row_each(course):
    td.tl.patient_table(course, n_steps=5)
    table = td.get.patient_table(course)
    assert len(table) == 60
    assert table.loc["patient_3, 50", ["patient", "time", "n_images"]].tolist() == ["patient_3", 50, 1]
    image = course.uns["neighborhood"]["images"].loc["image_3 at 50"]
    n_cells = ((course.obs["image"] == image.name) & (course.obs["cell_type"] == "A")).sum()
    assert table.loc["patient_3, 50", "A_density"] == pytest.approx(n_cells * np.pi * 80**2 / image["area"])
    td.tl.patient_table(course, groupby=[], n_steps=5)
    assert set(td.get.patient_table(course)["n_images"]) == {2}


@pytest.mark.parametrize(
    ("column", "values", "message", "n_rows"),
    [
        ("BiopsyPhase", ["x", "y"], "looks like a time point", 20),
        ("sample", ["Baseline", "On-treatment"], "looks like a time point", 20),
        ("site", ["core", "margin"], r"pooled although they differ in \['site'\]", 10),
    ],
)
def test_what_differs_within_patients_is_never_pooled_in_silence(column, values, message, n_rows):
    cells = planted()
    cells.obs[column] = np.array(values)[cells.obs["image"].astype(int) % 2]
    td.tl.fit(cells, cells.obs["cell_type"].cat.categories[:1], patient_key="patient", degree=1)
    with pytest.warns(UserWarning, match=message):
        td.tl.patient_table(cells, n_steps=5)
    assert len(td.get.patient_table(cells)) == n_rows
    td.tl.patient_table(cells, [column], n_steps=5)
    assert td.get.patient_table(cells)[column].tolist() == values * 10


def test_images_that_were_not_fitted_have_no_say_in_a_patients_values(fitted):
    first = fitted.obs.groupby("patient", observed=True)["image"].transform("first")
    is_first = (fitted.obs["image"] == first).to_numpy()
    assert not is_first.all()
    fitted.obs["site"] = np.where(is_first, "tumour", "margin")
    td.tl.fit(fitted, ["Fibroblast"], patient_key="patient", mask_obs=is_first)
    td.tl.patient_table(fitted, ["site"])
    assert set(td.get.patient_table(fitted)["site"]) == {"tumour"}
