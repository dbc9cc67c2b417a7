"""tl.diagnose."""

import numpy as np
import pytest
from scipy.special import expit

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def answers(adata, name):
    td.tl.diagnose(adata, n_resamples=10)
    table = adata.uns["osdr"]["diagnose"]
    assert table["question"].str.fullmatch(r"(Are|Is|Do|Does|Can) .{25,}\?").all()
    assert table["figure"].str.endswith(".").all()
    assert (table.loc[table["answer"] == "yes", "next_step"] == "Nothing.").all()
    assert not table.loc[table["answer"] == "no", "next_step"].str.startswith("Nothing").any()
    return table.loc[table["cell_type"] == name, "answer"].tolist()


def test_diagnose_cannot_tell_from_one_image(one_image):
    assert set(answers(one_image, "Fibroblast")[1:]) == {"cannot tell"}


def test_diagnose_passes_the_demo(fitted, young):
    found = answers(fitted, "Fibroblast")
    assert found.pop(2) != "no"  # images at rest divide alike, which leaves little to measure between them
    assert found[:6] == ["yes"] * 6
    assert answers(young, "Fibroblast")[:3] == ["yes"] * 3


def test_diagnose_names_no_effect(fitted):
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < 0.04
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert answers(fitted, "Fibroblast") == ["yes", "no", *["cannot tell"] * 7]


def own_count_and_image_mean(adata):
    own = np.log2(1 + adata.obsm["neighborhood"]["Fibroblast"])
    return own, own.groupby(adata.obs["image"], observed=True).transform("mean")


@pytest.mark.parametrize("random_intercepts", [True, False])
def test_diagnose_takes_no_difference_between_images_for_an_effect(fitted, random_intercepts):
    _, mean = own_count_and_image_mean(fitted)
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < expit(2 - 1.1 * mean)
    td.tl.fit(fitted, TYPES, patient_key="patient", random_intercepts=random_intercepts)
    alike = "cannot tell" if random_intercepts else "no"
    assert answers(fitted, "Fibroblast") == ["yes", "no", alike, *["cannot tell"] * 6]
    summary = fitted.uns["osdr"]["summary"].loc["Fibroblast"]
    assert summary["pvalue"] > 0.01
    assert (summary["heldout_gain"] > summary["heldout_error"]) == (not random_intercepts)


def test_diagnose_names_an_effect_that_images_do_not_follow(fitted):
    own, mean = own_count_and_image_mean(fitted)
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < expit(-3 - 1.1 * (own - mean))
    td.tl.fit(fitted, ["Fibroblast"], patient_key="patient")
    assert answers(fitted, "Fibroblast")[:3] == ["yes", "yes", "cannot tell"]
    assert any("differs within and between images" in caveat for caveat in td.Model.from_adata(fitted).caveats)


def test_diagnose_names_too_few_divisions(fitted):
    fitted.obs["dividing"] &= (fitted.obs["cell_type"] != "Macrophage") | (np.arange(fitted.n_obs) % 400 == 0)
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert answers(fitted, "Macrophage") == ["no", *["cannot tell"] * 8]


@pytest.mark.parametrize(("death", "max_density"), [(0.002, "boundary"), (0.0, None)])
def test_diagnose_names_attractors_outside_the_data(fitted, death, max_density):
    td.tl.fit(fitted, TYPES, patient_key="patient", death=death, max_density=max_density)
    assert answers(fitted, "Fibroblast")[3:5] == ["cannot tell", "no"]
