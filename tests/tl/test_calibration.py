"""tl.calibration."""

import numpy as np
import pytest
from scipy.special import expit

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def test_one_tile_leaves_nothing_to_hold_out(one_image):
    corner = one_image[(one_image.obsm["spatial"] < 300).all(axis=1)].copy()
    td.tl.fit(corner, TYPES)
    with pytest.raises(ValueError, match="none can be held out"):
        td.tl.calibration(corner)


@pytest.mark.parametrize("random_intercepts", [True, False])
def test_calibration_bins_hold_every_cell_and_match_the_rates(fitted, design, random_intercepts):
    td.tl.fit(fitted, TYPES, patient_key="patient", random_intercepts=random_intercepts)
    td.tl.calibration(fitted, bin_size=4000)
    bins = fitted.uns["osdr"]["calibration"].query("cell_type == 'Fibroblast'")
    labels = design(fitted, "Fibroblast")[0]
    assert bins["n_cells"].sum() == len(labels)
    tolerance = 0.01 if random_intercepts else 1e-9  # within images, a cell counts by its image's overall rate
    for column in ("observed", "shuffled"):
        assert bins["n_cells"] @ bins[column] == pytest.approx(labels.sum(), rel=tolerance)
    assert (np.abs(bins["observed"] - bins["predicted"]) < 4 * bins["error"]).all()
    assert bins["shuffled"].std() < bins["observed"].std() / 2


def test_differences_between_images_alone_leave_the_bins_flat(fitted):
    by_image = np.log2(1 + fitted.obsm["neighborhood"]["Fibroblast"]).groupby(fitted.obs["image"], observed=True)
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < expit(2 - 1.1 * by_image.transform("mean"))
    spans = {}
    for random_intercepts in (True, False):
        td.tl.fit(fitted, ["Fibroblast"], patient_key="patient", random_intercepts=random_intercepts)
        td.tl.calibration(fitted, bin_size=8000)
        observed = td.get.calibration(fitted)["observed"]
        spans[random_intercepts] = observed.max() / observed.min()
    assert spans[True] < 1.3 < spans[False]
