"""pl.calibration."""

import numpy as np
import pytest
from pl.plots import ACTIVE, A, analysed, artist, noise, notes

import tissuedyn as td


def test_calibration_draws_the_same_bins_stored_or_not(fitted):
    before = td.pl.calibration(fitted, "Macrophage")[0]
    assert "calibration" not in fitted.uns["osdr"]
    td.tl.calibration(fitted)
    bins = fitted.uns["osdr"]["calibration"].query("cell_type == 'Macrophage'")
    for ax in (before, td.pl.calibration(fitted)[1]):
        np.testing.assert_allclose(artist(ax, "Held-out cells").get_xydata(), 100 * bins[["predicted", "observed"]])
        np.testing.assert_allclose(artist(ax, "Shuffled labels").get_ydata(), 100 * bins["shuffled"])
    with pytest.raises(ValueError, match="no death regression"):
        td.pl.calibration(fitted, rate="death")


def test_calibration_of_states_and_of_noise():
    assert [ax.get_title() for ax in td.pl.calibration(analysed(), A, rate="state")] == [f"{A}: resting", ACTIVE]
    assert "No effect shown across patients" in notes(td.pl.calibration(noise(), A)[0])
