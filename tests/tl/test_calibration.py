"""tl.calibration."""

import numpy as np
import pytest

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def test_one_tile_leaves_nothing_to_hold_out(one_image):
    corner = one_image[(one_image.obsm["spatial"] < 300).all(axis=1)].copy()
    td.tl.fit(corner, TYPES)
    with pytest.raises(ValueError, match="none can be held out"):
        td.tl.calibration(corner)


def test_calibration_bins_hold_every_cell_and_match_the_rates(fitted, design):
    td.tl.calibration(fitted, bin_size=4000)
    bins = fitted.uns["osdr"]["calibration"].query("cell_type == 'Fibroblast'")
    labels = design(fitted, "Fibroblast")[0]
    assert bins["n_cells"].sum() == len(labels)
    for column in ("observed", "shuffled"):
        assert bins["n_cells"] @ bins[column] == pytest.approx(labels.sum())
    assert (np.abs(bins["observed"] - bins["predicted"]) < 4 * bins["error"]).all()
    assert bins["shuffled"].std() < bins["observed"].std() / 2
