"""pl.extremes."""

import numpy as np
from pl.plots import B, analysed, artist, rows, stored

import tissuedyn as td


def test_extremes():
    (ax,), table = td.pl.extremes(analysed(), B), stored("extremes")["compositions"]
    most = table[(table["cell_type"] == B) & (table["end"] == "most")]
    np.testing.assert_allclose(artist(ax, "Predicted to divide most (10% of cells)").get_offsets()[:, 0], most["count"])
    assert rows(ax) == most["neighbor"].tolist()
