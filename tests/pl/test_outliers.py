"""pl.outliers."""

import numpy as np
from pl.plots import analysed, notes

import tissuedyn as td


def test_outliers_are_marked_and_named():
    ax, odd = td.pl.outliers(analysed()), analysed().uns["outlier"]["images"].query("outlier")
    assert len(odd)
    np.testing.assert_allclose(ax.collections[1].get_offsets(), odd[["density_z", "dividing_z"]])
    assert all(name in notes(ax) for name in odd.index)
