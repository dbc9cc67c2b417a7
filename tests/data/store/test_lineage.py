"""Each result records what it was made from, and every reader refuses it once that has changed."""

from functools import partial

import numpy as np
import pytest
from analyses import ANALYSES, FIRST, awkward_cohort, fit
from small_cohorts import assert_same, written_and_read

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]
count = partial(td.tl.neighborhoods, cluster_key="cell_type", library_key="image")
compare = partial(td.tl.compare, groupby="response", target="Macrophage", n_steps=5, n_permutations=2, n_resamples=2)


def refused(step):
    return pytest.raises(ValueError, match=rf"Run tl\.{step} again")


@pytest.fixture(scope="module")
def _analysed(_demo):
    adata = fit(awkward_cohort(_demo))
    for analysis in ANALYSES.values():
        analysis(adata)
    return adata


@pytest.fixture
def analysed(_analysed):
    return _analysed.copy()


def test_one_check_guards_every_reader_of_a_fit(analysed):
    count(analysed, um_per_unit=2)
    before = analysed.copy()
    not_of_a_fit = {"call_divisions", "call_states", "neighborhoods", "lineage", "divisions", "tissue"}
    not_of_a_fit |= {"interactions", "outliers", "quality", "reassign", "animate", "trajectories"}
    readers = [getattr(space, name) for space in (td.get, td.pl) for name in set(space.__all__) - not_of_a_fit]
    readers += [analysis for name, analysis in ANALYSES.items() if name not in not_of_a_fit]
    readers += [partial(simulate, n_steps=1) for simulate in (td.sim.ode, td.sim.population, td.sim.tissue)]
    for read in [*readers, td.Model.from_adata]:
        with refused("fit"):
            read(analysed)
    for read in (td.get.outliers, td.pl.outliers):
        with refused("outliers"):
            read(analysed)
    assert_same(analysed, before)


def test_counting_again_as_before_leaves_the_fit_valid(fitted):
    expected = td.sim.ode(fitted, n_steps=5).X
    count(fitted, um_per_unit=2)
    count(fitted, um_per_unit=1.0, n_jobs=1)
    np.testing.assert_array_equal(td.sim.ode(fitted, n_steps=5).X, expected)


def test_rescaled_coordinates_are_not_fitted_with_the_old_counts(fitted):
    fitted.obsm["spatial"] *= 0.5
    with pytest.raises(ValueError, match=r"coordinates in obsm\['spatial'\] have changed.*Run tl\.neighborhoods again"):
        td.tl.fit(fitted, TYPES, patient_key="patient")


def test_edited_counts_are_noticed(fitted):
    fitted.obsm["neighborhood"].iloc[5, 0] += 1
    with refused("fit"):
        td.get.summary(fitted)


def test_merged_patients_are_not_diagnosed_with_the_old_test(fitted):
    fitted.obs["patient"] = (fitted.obs["patient"].cat.codes % 4).astype("category")
    with pytest.raises(ValueError, match=r"patients in obs\['patient'\] have changed.*Run tl\.fit again"):
        td.tl.diagnose(fitted)


def test_a_changed_mask_column_is_noticed(fitted):
    fitted.obs["use"] = fitted.obs["response"] == "Responder"
    td.tl.fit(fitted, TYPES, mask_obs="use")
    fitted.obs["use"] = True
    with refused("fit"):
        td.get.summary(fitted)


def test_labels_whose_marker_or_types_changed_are_not_fitted(fitted):
    logged, shuffled = fitted.copy(), fitted.copy()
    logged.X = np.log1p(logged.X)
    td.tl.fit(logged, TYPES)
    shuffled.X = shuffled.X[::-1].copy()
    with refused("call_divisions"):
        td.tl.fit(shuffled, TYPES)


def test_states_whose_marker_changed_are_not_fitted(fitted):
    td.tl.call_states(fitted, "SMA", "Fibroblast", cluster_key="cell_type")
    count(fitted, um_per_unit=1, state_key="state")
    fitted.X[:, 2] = fitted.X[::-1, 2].copy()
    for read in (partial(td.tl.fit, cell_types=TYPES), td.get.call_states):
        with refused("call_states"):
            read(fitted)
    assert "Run tl.call_states" in td.get.lineage(fitted).set_index("key").loc["state", "status"]


def test_the_rule_of_a_renamed_type_is_forgotten(demo):
    for name in ("Fibroblast", "Macrophage"):
        td.tl.call_states(demo, "Ki67", name, cluster_key="cell_type")
    demo.obs["cell_type"] = demo.obs["cell_type"].cat.rename_categories({"Fibroblast": "CAF"})
    with refused("call_states"):
        td.get.call_states(demo)
    td.tl.call_states(demo, "Ki67", "CAF", cluster_key="cell_type")
    assert td.get.call_states(demo).index.tolist() == ["Macrophage", "CAF"]


def test_group_fits_go_with_the_fit_that_they_came_from(fitted):
    td.tl.fit(fitted, TYPES, key_added="osdr_mine")
    before = fitted.copy()
    compare(fitted)
    td.tl.fates(fitted, key="osdr_response_Responder")
    td.tl.fates(fitted)
    td.tl.fit(fitted, TYPES, patient_key="patient")
    assert_same(fitted, before)


def test_changed_groups_spoil_only_what_was_made_from_them(fitted):
    compare(fitted)
    fitted.obs["response"] = fitted.obs["response"].cat.rename_categories(["Responder", "Non-responder"])
    for read in (td.get.compare, td.pl.compare, partial(td.Model.from_adata, key="osdr_response_Responder")):
        with refused("compare"):
            read(fitted)
    assert len(td.get.summary(fitted)) == 2
    compare(fitted)
    assert set(td.get.lineage(fitted)["status"]) == {"ok"}


def test_both_simulations_start_from_one_composition_or_refuse(fitted):
    options = {"n_steps": 0, "images": ["image_0"]}
    start = td.sim.ode(fitted, **options).X
    half = fitted[::2].copy()
    np.testing.assert_array_equal(td.sim.ode(half, **options).X, start)
    for simulate in (td.sim.population, td.sim.tissue):
        with pytest.raises(ValueError, match=r"lost cells.*tl\.neighborhoods again"):
            simulate(half, **options)
    whole_images = fitted[(fitted.obs["image"].cat.codes < 3) & (fitted.obs["cell_type"] != "Tumor")].copy()
    np.testing.assert_allclose(td.sim.population(whole_images, **options).X, start)

    count(half, um_per_unit=1)
    td.tl.fit(half, TYPES)
    np.testing.assert_allclose(td.sim.population(half, **options).X, td.sim.ode(half, **options).X)


def test_a_model_of_ones_own_runs_where_the_fit_is_stale(fitted):
    model = td.Model.from_adata(fitted)
    expected = td.sim.ode(fitted, n_steps=3).X
    fitted.obs["dividing"] = ~fitted.obs["dividing"]
    np.testing.assert_array_equal(td.sim.ode(fitted, model=model, n_steps=3).X, expected)


def test_every_result_has_its_step_version_and_seed(analysed, tmp_path):
    td.tl.bootstrap(analysed, 3, n_steps=2, rng=2**100)
    lineage = td.get.lineage(written_and_read(analysed, tmp_path, "h5ad"))
    assert set(lineage["step"]) == {f"tl.{name}" for name in td.tl.__all__} - {"tl.call_states", "tl.reassign"}
    assert set(lineage["version"]) == {td.__version__}
    assert set(lineage["status"]) == {"ok"}
    by_step = lineage.set_index("step")
    seeds = by_step.loc[["tl.calibration", "tl.bootstrap", "tl.fit", "tl.fates"], "seed"]
    assert seeds.tolist() == [0, str(2**100), None, None]
    assert by_step.loc["tl.fit", "settings"]["cell_types"][0] == FIRST
    assert "obs['patient']" in by_step.loc["tl.fit", "made_from"]


def test_a_run_without_a_seed_can_be_repeated_from_its_lineage(fitted):
    first = td.sim.population(fitted, n_steps=3, images=["image_0"])
    (seed,) = td.get.lineage(first)["seed"]
    np.testing.assert_array_equal(td.sim.population(fitted, n_steps=3, images=["image_0"], rng=seed).X, first.X)


def test_the_lineage_says_what_is_stale(fitted):
    td.tl.fates(fitted)
    fitted.obs["patient"] = "one"
    status = td.get.lineage(fitted).set_index("step")["status"]
    assert status[["tl.call_divisions", "tl.neighborhoods"]].tolist() == ["ok", "ok"]
    assert status[["tl.fit", "tl.fates"]].str.contains("Run tl.fit again").all()
