"""pl.bifurcation."""

import numpy as np
from pl.plots import B, analysed, artist, logs, stored

import tissuedyn as td


def test_bifurcation():
    (ax,), points = td.pl.bifurcation(analysed()), stored("bifurcation")["fixed_points"]
    stable = points.query("stability == 'stable' and supported")
    np.testing.assert_allclose(artist(ax, "Stable").get_xydata(), logs(stable[["value", B]]))
