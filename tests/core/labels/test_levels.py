"""Images that differ in background or gain, and patients who truly differ."""

import anndata as ad
import numpy as np
import pytest
from planted_markers import STAINS, Tissue, count, f1, labelled, packed
from scipy.stats import spearmanr

import tissuedyn as td

CHANGES = {  # the images that change, and how
    "raised background": (10, lambda values: values + 1.5),
    "gain": (2, lambda values: 4 * values),
    "low gain": (10, lambda values: values / 4),
    "signal alone": (2, lambda values: np.where(values > 1, 4 * values, values)),
}


@pytest.fixture(scope="module")
def tissue():
    return Tissue(packed(20, side=35), "A")


@pytest.mark.parametrize("change", CHANGES)
def test_the_demos_labels_survive_a_change_in_some_images(demo, _fitted, change):
    every, transform = CHANGES[change]
    changed, expected = (demo.obs["image"].cat.codes % every == 1).to_numpy(), _fitted.obs["dividing"].to_numpy()
    demo.X[changed] = transform(demo.X[changed])
    called = labelled(demo)
    assert min(f1(called[part], expected[part]) for part in (changed, ~changed)) > 0.97
    assert called[changed].mean() == pytest.approx(expected[changed].mean(), rel=0.04)


def test_images_that_do_not_differ_share_one_level(demo, fitted):
    td.tl.call_divisions(demo, "Ki67", cluster_key="cell_type")
    np.testing.assert_array_equal(fitted.obs["dividing"], demo.obs["dividing"])
    assert np.ptp(td.get.quality(fitted)[["background", "noise", "gain"]].to_numpy(), axis=0).max() < 1e-12


@pytest.mark.parametrize("stain", STAINS)
@pytest.mark.parametrize("gain", [1, 4])
def test_true_differences_between_patients_survive(tissue, stain, gain):
    rng = np.random.default_rng(0)
    shares = np.repeat([0, 0.002, 0.01, 0.02, 0.03, 0.05, 0.1, 0.3, 0.6, 0.8], 2)[tissue.image]
    dividing = rng.random(len(shares)) < shares
    cells = tissue.marked(rng, dividing, stain=stain)
    cells.X[tissue.image % 2 == 0] *= gain
    called = labelled(cells)
    recall = called[dividing].mean()  # the papers' rule leaves out the dimmest
    for share in np.unique(shares):
        assert called[shares == share].mean() == pytest.approx(recall * share, rel=0.25, abs=0.007)


def test_an_image_of_nearly_all_positive_cells_is_no_raised_background(tissue):
    rng = np.random.default_rng(0)
    dividing = rng.random(len(tissue.image)) < np.where(tissue.image == 0, 0.95, 0.05)
    assert f1(labelled(tissue.marked(rng, dividing)), dividing) > 0.97


def test_stray_counts_in_an_image_without_divisions_are_no_low_gain(tissue):
    rng = np.random.default_rng(0)
    cells = tissue.marked(rng, rng.random(len(tissue.image)) < 0.1 * (tissue.image > 4), stain="zero-inflated")
    cells.X[:, 0] += rng.exponential(0.02, cells.n_obs) * (rng.random(cells.n_obs) < 0.06)
    assert labelled(cells)[tissue.image <= 4].mean() < 0.001


def test_an_image_rich_in_a_bright_type_has_no_higher_gain(tissue):
    rng = np.random.default_rng(0)
    of_c = tissue.cell_type == 2
    cells = tissue.marked(rng, rng.random(len(of_c)) < np.where(of_c, 0.6 * (tissue.image % 2), 0.1))
    cells.X[of_c & (cells.X[:, 0] > 1)] *= 5
    labelled(cells)
    np.testing.assert_allclose(td.get.quality(cells)["gain"], 1, atol=0.15)


@pytest.mark.parametrize("every", [2, 5, 10])
@pytest.mark.parametrize("haze", ["faint", "constant", "with zeros"])
def test_a_haze_in_some_zero_inflated_images_leaves_the_others_alone(tissue, every, haze):
    rng = np.random.default_rng(0)
    cells = tissue.marked(rng, tissue.divisions(rng), stain="zero-inflated")
    expected, hazy = labelled(cells.copy()), tissue.image % every == 0
    faint = rng.gamma(4, 0.002, cells.n_obs)
    added = {"faint": faint, "constant": 0.05, "with zeros": faint * (rng.random(cells.n_obs) < 0.7)}
    cells.X[:, 0] += hazy * added[haze]
    called = labelled(cells)
    assert min(f1(called[part], expected[part]) for part in (hazy, ~hazy)) > 0.9


def test_images_rich_in_a_weak_marker_keep_their_positive_cells(melanoma):
    td.tl.call_states(melanoma, "CD4", "T", cluster_key="cell_type")
    t_cells = count(melanoma)[melanoma.obs["cell_type"] == "T"]
    obs = t_cells.obs.assign(called=t_cells.obs["state"] == "CD4+", bright=t_cells[:, "CD4"].X.ravel() > 4)
    by_image = obs.groupby("image", observed=True)
    shares = by_image[["called", "bright"]].mean().loc[by_image.size().nlargest(3).index]
    assert (shares["called"] > shares["bright"] / 2).all()


def test_a_number_as_noise_is_one_level_unless_asked_otherwise(demo, _fitted):
    raised = (demo.obs["image"].cat.codes % 10 == 1).to_numpy()
    demo.X[raised] += 3
    assert labelled(demo, noise=0.65)[raised].all()
    assert labelled(demo, per_image=False)[raised].all()
    assert f1(labelled(demo, noise=0.65, per_image=True), _fitted.obs["dividing"]) > 0.97


def test_states_and_death_get_each_images_levels_too(demo):
    def run(cells):
        td.tl.call_states(cells, "SMA", "Fibroblast", cluster_key="cell_type")
        td.tl.call_divisions(cells, "CASP3", cluster_key="cell_type", key_added="dying")
        return count(cells, state_key="state").obs

    expected = run(demo.copy())
    demo.X[demo.obs["image"].cat.codes % 2 == 0] *= 4
    found = run(demo)
    assert f1(found["dying"], expected["dying"]) > 0.97
    assert f1(*(obs["neighborhood_label"] == "Fibroblast: SMA+" for obs in (found, expected))) > 0.97


@pytest.mark.parametrize("bleed", [False, True])
def test_risoms_shares_follow_the_published_ones(data_folder, bleed):
    cells = ad.read_h5ad(data_folder / "risom2022_dcis.h5ad")
    labelled(cells, bleed=bleed)
    shares = td.get.quality(cells, cell_type="Epithelial")["share_positive"]
    published = cells.obs.groupby("image", observed=True)["published_tumor_ki67"].first()[shares.index]
    assert spearmanr(shares, published, nan_policy="omit").statistic > 0.94
    assert 0.045 < shares.mean() < 0.11
    assert td.get.quality(cells, "summary")["contact_excess"].item() == pytest.approx(1 if bleed else 2, rel=0.25)
