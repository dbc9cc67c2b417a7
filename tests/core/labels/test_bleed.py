"""Bleed between touching cells: measured, taken out, or carried as a caveat."""

import numpy as np
import pandas as pd
import pytest
from planted_markers import STAINS, Tissue, count, f1, labelled, packed
from scipy.spatial.distance import cdist

import tissuedyn as td


@pytest.fixture(scope="module")
def tissue():
    return Tissue(packed(20, side=45), "A")


def summary(cells, **options):
    return td.get.quality(cells, "summary", **options).iloc[0]


def slope(tissue, labels):
    """The log-odds per doubling of A among the cells of A, to first order."""
    own = tissue.cell_type == 0
    return np.polyfit(tissue.crowding[own], labels[own], 1)[0] / labels[own].var()


def test_the_contact_excess_against_brute_force():
    rng = np.random.default_rng(0)
    cells = packed(2, side=30)
    cells.obs["own"] = own = rng.random(cells.n_obs) < 0.3
    distance = cdist(*[cells.obsm["spatial"] + 1e4 * cells.obs["image"].cat.codes.to_numpy()[:, None]] * 2)
    spacing = max(1.05 * np.median(np.sort(distance[own])[:, 1]), 8.5)
    cell_type = cells.obs["cell_type"].to_numpy()
    expected = cells.obs.groupby(["image", "cell_type"], observed=True)["own"].transform("mean").to_numpy()
    beside_positive = own[:, None] & (cell_type[:, None] != cell_type)
    rings = [distance < spacing, (distance > 1.6 * spacing) & (distance < 2.4 * spacing)]
    near, apart = ((beside_positive & ring).sum(axis=0) for ring in rings)
    excess = (near @ own / (near @ expected)) / (apart @ own / (apart @ expected))
    assert summary(count(cells), key="own")["contact_excess"] == pytest.approx(excess)


@pytest.mark.parametrize("stain", STAINS)
@pytest.mark.parametrize("plan", [{"bleed": 0.25}, {"bleed": 0.12, "uneven": True}, {"bleed": 0.12, "conserved": True}])
def test_bleed_no_longer_looks_like_an_effect_of_crowding(tissue, stain, plan):
    dividing = tissue.divisions(np.random.default_rng(0), image_sd=0)
    clean, cells = (tissue.marked(np.random.default_rng(1), dividing, stain=stain, **own) for own in ({}, plan))
    # The standard error of a slope is about 0.06, and bleed that is left in moves it by up to 0.3.
    assert slope(tissue, labelled(cells)) == pytest.approx(slope(tissue, labelled(clean)), abs=0.1)
    found = summary(cells)
    assert found["contact_excess"] < 1 + 2 * found["contact_excess_error"] < found["contact_excess_before"]


def test_constant_rates_with_bleed_show_no_effect():
    tissue, rng, pvalues = Tissue(packed(), "A"), np.random.default_rng(0), []
    for _ in range(6):
        cells = tissue.marked(rng, tissue.divisions(rng), bleed=0.12, stain="zero-inflated", conserved=True)
        for bleed in (False, True):
            labelled(cells, bleed=bleed)
            td.tl.fit(cells, ["A"], degree=1)
            pvalues.append(td.get.summary(cells)["pvalue"].item())
    left_in, taken_out = (np.reshape(pvalues, (-1, 2)) < 0.05).sum(axis=0)
    assert taken_out <= 1 < left_in


def test_an_even_share_is_measured_and_a_true_slope_stays(tissue):
    rng = np.random.default_rng(0)
    dividing = tissue.divisions(rng, slope=0.2, image_sd=0)
    cells = tissue.marked(rng, dividing, bleed=0.25)
    called = labelled(cells)
    assert f1(called, dividing) > 0.97 > 0.9 > f1(labelled(cells.copy(), bleed=False), dividing)
    assert summary(cells)["bleed"] == pytest.approx(0.25, rel=0.2)
    assert slope(tissue, called) == pytest.approx(slope(tissue, dividing), rel=0.25)


@pytest.mark.parametrize(("scale", "one_type"), [(2, False), (0.65, False), (1, True)])
def test_large_cells_small_cells_and_cells_without_types(tissue, scale, one_type):
    rng = np.random.default_rng(0)
    dividing = tissue.divisions(rng)
    cells = tissue.marked(rng, dividing, bleed=0.25)
    cells.obsm["spatial"] = scale * tissue.xy
    if one_type:
        cells.obs["cell_type"] = "all"
    assert f1(labelled(cells), dividing) > 0.97


@pytest.mark.parametrize("stain", STAINS)
def test_hot_spots_and_sisters_are_kept(tissue, stain):
    rng = np.random.default_rng(0)
    cells = tissue.marked(rng, tissue.divisions(rng, clustered=True), stain=stain)
    assert labelled(cells).sum() >= 0.97 * labelled(cells, bleed=False).sum()


def test_cells_on_a_grid_touch():
    cells = packed(10, side=40)
    cells.obsm["spatial"] = 10.0 * np.column_stack(np.divmod(cells.obs.groupby("image", observed=True).cumcount(), 35))
    tissue, rng = Tissue(cells, "A"), np.random.default_rng(0)
    dividing = tissue.divisions(rng)
    cells = tissue.marked(rng, dividing, bleed=0.3)
    assert f1(labelled(cells), dividing) > 0.97
    assert summary(cells)["contact_excess_before"] > 1.5


def test_states_lose_their_bleed_before_they_are_counted(tissue):
    rng = np.random.default_rng(0)
    truth = tissue.divisions(rng)
    cells, of_b = tissue.marked(rng, truth, bleed=0.25), tissue.cell_type == 1
    td.tl.call_states(cells, "Ki67", "B", cluster_key="cell_type")
    counted_as = count(cells, state_key="state").obs["neighborhood_label"]
    assert f1(counted_as == "B: Ki67+", truth & of_b) > 0.97
    np.testing.assert_array_equal(counted_as == "B: Ki67+", cells.obs["state"] == "Ki67+")


def test_labels_that_keep_their_bleed_carry_a_caveat_and_nothing_else_changes(tissue, tmp_path):
    rng = np.random.default_rng(0)
    truth = tissue.divisions(rng)
    cells = tissue.marked(rng, truth, bleed=0.25)
    cells.obs["own"], cells.obs["true"] = labelled(cells, noise=0.6), truth
    labelled(cells, noise=0.6, bleed=True, key_added="corrected")

    def fit(cells, **options):
        td.tl.fit(cells, ["A", "B"], degree=1, **options)
        return " ".join(td.Model.from_adata(cells).caveats)

    assert "contact excess" not in fit(cells, division_key="true") + fit(cells, division_key="corrected")
    assert "The death labels have a contact excess" in fit(cells, division_key="true", death="own")
    excess = f"division labels have a contact excess of {summary(cells)['contact_excess']:.2f}"
    assert excess in fit(cells)
    assert excess in fit(cells, division_key="own")
    td.Model.from_adata(cells).save(tmp_path / "model.json")
    assert td.Model.load(tmp_path / "model.json").caveats == td.Model.from_adata(cells).caveats
    assert td.get.summary(cells)["caveats"].str.contains("labels bleed").all()

    unmeasured = cells.copy()
    del unmeasured.obsm["spatial"]
    assert "contact excess" not in fit(unmeasured, division_key="own")
    pd.testing.assert_frame_equal(cells.uns["osdr"]["summary"], unmeasured.uns["osdr"]["summary"])
