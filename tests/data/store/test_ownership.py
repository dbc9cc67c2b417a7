"""No step loses anything that the user wrote."""

from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from small_cohorts import as_plain, assert_same, written_and_read

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]
call_divisions = partial(td.tl.call_divisions, marker="Ki67", cluster_key="cell_type")
call_states = partial(td.tl.call_states, marker="SMA", cell_type="Fibroblast", cluster_key="cell_type")
count = partial(td.tl.neighborhoods, cluster_key="cell_type", library_key="image", um_per_unit=1)
fit = partial(td.tl.fit, cell_types=TYPES, patient_key="patient", degree=1)
compare = partial(td.tl.compare, groupby="response", target="Macrophage", n_steps=5, n_permutations=2, n_resamples=2)


def assert_refused(adata, step):
    before = adata.copy()
    with pytest.raises(ValueError, match=r"overwrite|already holds"):
        step(adata)
    assert_same(adata, before)


@pytest.mark.parametrize("dtype", [bool, float, str])
@pytest.mark.parametrize(
    ("column", "step"),
    [
        ("outlier", td.tl.outliers),
        ("state", call_states),
        ("mine", partial(call_divisions, key_added="mine")),
        ("mine_label", partial(count, key_added="mine")),
        ("mine_growth", partial(fit, key_added="mine")),
        ("osdr_fate", td.tl.fates),
        ("osdr_response_Responder_division", compare),
    ],
)
def test_a_column_of_the_users_is_refused(fitted, column, step, dtype):
    fitted.obs[column] = (np.arange(fitted.n_obs) % 3 == 0).astype(dtype)
    if step is call_states:
        fitted.obs[column] = fitted.obs[column].astype("category")
    assert_refused(fitted, step)


def test_the_users_own_division_labels_are_refused(demo):
    demo.obs["dividing"] = demo.X[:, 0] > 3
    assert_refused(demo, call_divisions)


@pytest.mark.parametrize("step", [call_divisions, call_states, td.tl.outliers])
@pytest.mark.parametrize("key", ["image", "patient", "cell_type"])
def test_key_added_cannot_name_a_column_of_the_data(fitted, step, key):
    assert_refused(fitted, partial(step, key_added=key))


def test_the_users_obsm_and_uns_are_refused(fitted):
    fitted.obsm["mine"] = fitted.obsm["other_stamps"] = np.ones((fitted.n_obs, 2), np.float32)
    fitted.uns["notes"] = {"kind": "fit"}
    assert_refused(fitted, partial(count, key_added="mine"))
    assert_refused(fitted, partial(count, key_added="spatial"))
    assert_refused(fitted, partial(fit, key_added="other"))
    assert_refused(fitted, partial(fit, key_added="notes"))
    fit(fitted, key_added="osdr_response_Responder")
    assert_refused(fitted, compare)


def test_labels_that_the_user_corrected_are_kept(fitted):
    as_called = fitted.obs["dividing"].copy()
    fitted.obs["dividing"] = corrected = as_called & (fitted.obs["image"] != "image_0")
    with pytest.warns(UserWarning, match="dividing_kept_1"):
        call_divisions(fitted)
    np.testing.assert_array_equal(fitted.obs["dividing_kept_1"], corrected)
    np.testing.assert_array_equal(fitted.obs["dividing"], as_called)


def test_a_column_that_the_user_added_to_the_counts_is_kept(fitted):
    fitted.obsm["neighborhood"]["total"] = total = fitted.obsm["neighborhood"].sum(axis=1)
    with pytest.warns(UserWarning, match="neighborhood_kept_1"):
        count(fitted)
    np.testing.assert_array_equal(fitted.obsm["neighborhood_kept_1"]["total"], total)


def test_states_are_added_beside_those_of_other_types(demo):
    is_tumor = demo.obs["cell_type"] == "Tumor"
    demo.obs["state"] = pd.Categorical(np.where(is_tumor, np.where(demo.X[:, 1] > 1, "dying", "living"), None))
    own = demo.obs["state"][is_tumor].tolist()
    call_states(demo)
    call_states(demo, threshold=1)
    assert demo.obs["state"][is_tumor].tolist() == own
    assert not demo.obs.columns.str.contains("kept").any()
    with pytest.warns(UserWarning, match="state_kept_1"):
        call_states(demo, cell_type="Tumor", marker="CASP3")
    assert demo.obs["state_kept_1"][is_tumor].tolist() == own


def test_an_edited_fate_outlives_a_new_fit(fitted):
    td.tl.fates(fitted)
    fitted.obs["osdr_fate"] = "mine"
    fit(fitted)
    assert set(fitted.obs["osdr_fate"]) == {"mine"}


def every_step(adata, threshold):
    call_divisions(adata, threshold=threshold)
    call_states(adata, threshold=threshold)
    count(adata, state_key="state")
    td.tl.outliers(adata, n_sd=1 + threshold)
    fit(adata)
    td.tl.fates(adata)
    compare(adata)
    return adata


@pytest.mark.parametrize("options", [{}, {"join": "outer"}, {"uns_merge": "same"}, {"uns_merge": "first"}], ids=str)
def test_the_steps_run_again_after_concat(demo, options, tmp_path):
    is_early = demo.obs["patient"].cat.codes < 12
    parts = [demo[is_early].copy(), demo[~is_early & (demo.obs["patient"].cat.codes < 24)].copy()]
    expected = every_step(ad.concat(parts), threshold=0.5)
    analysed = [every_step(parts[0], threshold=0), parts[1] if "join" in options else every_step(parts[1], threshold=1)]
    joined = ad.concat(analysed, **options)
    with pytest.raises(ValueError, match=r"Run tl\.\w+"):
        td.get.summary(joined)
    again = written_and_read(every_step(joined, threshold=0.5), tmp_path, "h5ad")
    by_value = {"check_dtype": False, "check_categorical": False, "check_index_type": False, "check_column_type": False}
    pd.testing.assert_frame_equal(as_plain(again.obs), as_plain(expected.obs), check_like=True, **by_value)
    pd.testing.assert_frame_equal(td.get.summary(again), td.get.summary(expected), **by_value)
