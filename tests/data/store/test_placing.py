"""Labels are finished by whichever of their call and the count comes last, and what the user edited stays."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from planted_markers import Tissue, count, labelled, packed
from small_cohorts import assert_same, written_and_read

import tissuedyn as td


@pytest.fixture(scope="module")
def _bled():
    tissue, rng = Tissue(packed(8, side=30), "A"), np.random.default_rng(0)
    cells = tissue.marked(rng, tissue.divisions(rng), bleed=0.25)
    cells.X[tissue.image < 3] *= 4
    return cells


@pytest.fixture
def cells(_bled):
    return _bled.copy()


@pytest.fixture(scope="module")
def finished(_bled):
    return labelled(_bled.copy())


def call(cells):
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    td.tl.call_states(cells, "Ki67", "B", cluster_key="cell_type", names=("off", "on"))
    return cells


def test_the_order_of_the_steps_and_of_the_rows_does_not_matter(cells, finished):
    shuffled = cells[np.random.default_rng(0).permutation(cells.n_obs)].copy()
    for other in (call(count(cells.copy())), count(call(shuffled), n_jobs=1)[cells.obs_names]):
        np.testing.assert_array_equal(other.obs["dividing"], finished)
        np.testing.assert_array_equal(other.obs["state"] == "on", finished & (cells.obs["cell_type"] == "B"))
    assert (call(cells).obs["dividing"] != finished).any()


def test_a_logarithm_and_a_file_between_the_steps(cells, finished, tmp_path):
    call(cells).X = np.log1p(cells.X)
    cells = count(written_and_read(cells, tmp_path, "h5ad"), state_key="state")
    np.testing.assert_array_equal(cells.obs["dividing"], finished)
    td.tl.fit(cells, ["A"], degree=1)
    assert td.get.quality(cells, "summary")["bleed"].item() > 0.15


def test_other_thresholds_start_from_the_finished_scores(cells):
    td.tl.fit(count(call(cells)), ["A"], degree=1)
    td.tl.sensitivity(cells, threshold=[0.5, 1], progress=False)
    as_fitted, the_same, stricter = cells.uns["osdr"]["sensitivity"]["summary"]["n_dividing"]
    assert as_fitted == the_same > stricter


def test_edited_labels_and_states_stay(cells):
    call(cells)
    cells.obs["dividing"] &= cells.obs["image"] != "image_0"
    cells.obs.loc[cells.obs["state"].notna() & (cells.obs["image"] == "image_0"), "state"] = "off"
    expected = cells.obs[["dividing", "state"]].copy()
    pd.testing.assert_frame_equal(count(cells).obs[["dividing", "state"]], expected)
    assert td.get.quality(cells)["cutoff"].isna().all()


@pytest.mark.parametrize("cause", ["edit", "concat", "edited states"])
def test_a_fit_says_that_labels_were_never_finished(cells, cause):
    call(cells)
    if cause == "concat":
        cells = ad.concat([cells[:1000], cells[1000:]])
    elif cause == "edit":
        cells.obs["dividing"] &= cells.obs["cell_type"] != "C"
    else:
        cells.obs["state"] = cells.obs["state"].cat.rename_categories({"on": "active"})
    with pytest.warns(UserWarning, match="Call it again now"):
        td.tl.fit(count(cells, state_key="state"), ["A", "B"], degree=1)
    assert any("never finished" in caveat for caveat in td.Model.from_adata(cells).caveats)


def test_other_images_are_used_anew_but_a_subset_or_a_radius_is_not(cells, finished):
    call(cells)
    cells.obs["pairs"] = cells.obs["image"].cat.codes // 4
    cells.obsm["spatial"] = cells.obsm["spatial"] + 1000 * cells.obs["image"].cat.codes.to_numpy(int)[:, None]
    assert (count(cells, library_key="pairs").obs["dividing"] != finished).any()
    np.testing.assert_array_equal(count(cells).obs["dividing"], finished)
    count(cells, library_key="pairs", key_added="other")
    of_a = (cells.obs["cell_type"] == "A").to_numpy()
    np.testing.assert_array_equal(count(cells[of_a].copy(), radius=50).obs["dividing"], finished[of_a])


def test_a_count_that_fails_leaves_the_labels_as_they_were(cells):
    call(cells).obsm["neighborhood"] = np.zeros((cells.n_obs, 1))
    before = cells.copy()
    with pytest.raises(ValueError, match="would overwrite"):
        count(cells)
    assert_same(cells, before)


def test_labels_that_missed_the_positions_are_not_fitted(cells):
    count(cells).obsm["spatial"] = 2 * cells.obsm["spatial"]
    call(cells).obsm["spatial"] /= 2
    with pytest.raises(ValueError, match=r"without the cells' images.*Run tl\.neighborhoods again"):
        td.tl.fit(cells, ["A"])
