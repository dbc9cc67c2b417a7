"""Paired patients, several arms and few mice, in tl.compare and tl.enriched_rates."""

import numpy as np
import pytest
from planted_effects import A, B, C, planted
from scipy.special import expit

import tissuedyn as td

QUICK = {"target": A, "n_steps": 5, "n_resamples": 2, "n_permutations": 199}


def trial(n_patients, group_of, *, slopes=(0, 0, 0), levels=(0, 0, 0), patient_sd=0.3, seed=0):
    """Give each of a patient's two images a group, in which B has its own effect on A, and A its own level."""
    cells, rng = planted(n_patients, seed=seed), np.random.default_rng(seed + 1)
    image = cells.obs["image"].astype(int).to_numpy()
    group = group_of(image)
    helpers = np.log2(1 + cells.obsm["neighborhood"].iloc[:, sorted([A, B, C]).index(B)].to_numpy())
    own = np.take(slopes, group) * (helpers - helpers.mean()) + np.take(levels, group)
    logits = -1.5 + rng.normal(0, patient_sd, n_patients)[image // 2] + (cells.obs["cell_type"] == A).to_numpy() * own
    cells.obs["dividing"], cells.obs["group"] = rng.random(len(image)) < expit(logits), group
    td.tl.fit(cells, [A, B], patient_key="patient", degree=1)
    return cells


def test_pairing_finds_a_change_that_the_patients_differences_hide():
    cells = trial(12, lambda image: image % 2, levels=(0, 0.5), patient_sd=1.2)
    td.tl.compare(cells, "group", **QUICK)
    td.tl.enriched_rates(cells, "group", target=A, neighbor=B)
    summary = td.get.compare(cells).iloc[0]
    assert summary[["n_first", "n_second", "n_paired"]].tolist() == [12, 12, 12]
    assert "paired" in summary["caveats"]
    assert summary["pvalue"] < 0.02
    assert td.get.compare(cells, "levels")["significant"].tolist() == [True, False]
    assert not td.get.compare(cells, "interactions")["significant"].any()
    assert td.get.enriched_rates(cells, "summary")["pvalue"].iloc[1] < 0.02
    with pytest.raises(ValueError, match="cannot be predicted"):
        td.tl.predict_group(cells, "group")

    td.tl.fit(cells, [A, B], patient_key="image", degree=1)
    td.tl.compare(cells, "group", **QUICK)
    assert cells.uns["osdr"]["compare"]["pvalue"] > 0.2


def test_of_three_arms_the_one_that_differs_is_named():
    cells = trial(36, lambda image: image // 2 % 3, slopes=(0, 0, 2))
    td.tl.compare(cells, "group", **QUICK)
    assert cells.uns["osdr"]["compare"]["pvalue"] == 0.005
    assert (td.get.compare(cells, "contrasts")["pvalue_adjusted"] < 0.05).tolist() == [False, True, True]
    named = td.get.compare(cells, "interactions").query("significant")
    assert named[["first_group", "second_group", "cell_type", "neighbor"]].to_numpy().tolist() == [
        [first, "2", A, B] for first in "01"
    ]
    assert len(set(td.get.compare(cells, "models")["key"]) & set(cells.uns)) == 3

    td.tl.enriched_rates(cells, "group", target=A, neighbor=B)
    assert td.get.enriched_rates(cells, "summary")["pvalue"].iloc[0] < 0.01
    contrasts, rates = td.get.enriched_rates(cells, "contrasts")[:3], td.get.enriched_rates(cells)["estimate"]
    np.testing.assert_allclose(contrasts["difference"], rates[[1, 2, 2]].to_numpy() - rates[[0, 0, 1]].to_numpy())
    assert (contrasts["pvalue_adjusted"] < 0.05).tolist() == [False, True, True]


def test_three_mice_against_three_are_told_how_small_p_can_be():
    cells = trial(6, lambda image: image // 6, slopes=(0, 2), levels=(0, 1.5))
    assert cells.uns["osdr"]["params"]["tiles"]
    td.tl.compare(cells, "group", **QUICK)
    td.tl.enriched_rates(cells, "group", target=A, neighbor=B)
    for table in (td.get.compare(cells), td.get.enriched_rates(cells, "summary")):
        assert table.iloc[0][["n_first", "n_second", "pvalue", "smallest_pvalue"]].tolist() == [3, 3, 0.1, 0.1]
        assert "the smallest possible p is 0.1" in table["caveats"].iloc[0]
    assert len(td.get.compare(cells, "null")) == 19
    assert td.get.compare(cells, "interactions")["qvalue"].min() >= 0.1
    for plot in (td.pl.compare, td.pl.enriched_rates):
        assert "p cannot fall below 0.1" in " ".join(plot(cells)[0].texts[0].get_text().split())
    td.tl.bootstrap(cells, 2, n_steps=2, key="osdr_group_1")


def test_the_times_of_a_time_course_can_be_its_groups(course):
    td.tl.compare(course, "time", **QUICK | {"target": "A"})
    summary = td.get.compare(course).iloc[0]
    assert summary["n_paired"] == 30
    assert summary["pvalue"] > 0.05  # one rule at both times, though the densities differ
    assert "not found at two times" in summary["caveats"]


def test_a_third_group_is_left_out(fitted):
    fitted.obs["biopsy"] = fitted.obs["response"].astype(str).where(fitted.obs["image"].cat.codes % 2 == 0, "normal")
    td.tl.compare(fitted, "biopsy", groups=["Responder", "Non-responder"], **QUICK | {"target": "Macrophage"})
    assert td.get.compare(fitted)[["n_first", "n_second", "n_paired"]].iloc[0].tolist() == [30, 30, 0]


def test_a_group_without_divisions_of_a_type_claims_nothing_about_it():
    cells = trial(6, lambda image: image // 2 % 2)
    cells.obs["dividing"] &= (cells.obs["group"] == 1) | (cells.obs["cell_type"] != B)
    td.tl.fit(cells, [A, B], patient_key="patient", degree=1)
    td.tl.compare(cells, "group", **QUICK | {"target": B, "n_steps": 500, "n_resamples": 20})
    interactions, forecast = (td.get.compare(cells, name) for name in ("interactions", "forecast"))
    for column in ("first", "difference", "pvalue", "qvalue"):
        assert interactions[column].isna().equals(interactions["cell_type"] == B)
    assert forecast["upper"].isna().equals((forecast["cell_type"] == B) & (forecast["group"] == "0"))
    assert td.get.compare(cells)[["lower", "upper"]].isna().all(axis=None)
    assert forecast["upper"].max() < 3 * cells.obsm["neighborhood"].max(axis=None)  # stretched for three patients


def test_a_group_in_another_case_is_not_taken_for_its_opposite(fitted):
    with pytest.raises(KeyError, match="Did you mean 'Responder'"):
        td.tl.compare(fitted, "response", target="Fibroblast", groups=["responder", "Non-responder"])
