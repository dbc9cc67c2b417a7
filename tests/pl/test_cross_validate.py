"""pl.cross_validate."""

import numpy as np
from pl.plots import B, analysed, artist, notes

import tissuedyn as td


def test_cross_validate_writes_out_a_gain_that_is_off_the_scale():
    adata = analysed().copy()
    table = adata.uns["osdr"]["cross_validate"]
    own = table[table["cell_type"] == B]
    table.loc[own.index[1], "heldout_gain"] = -0.39
    (ax,) = td.pl.cross_validate(adata, B)
    np.testing.assert_allclose(artist(ax, "Penalised").get_offsets()[:, 0], 100 * own["heldout_gain"][own["penalized"]])
    assert "◀ −39" in notes(ax)
    assert -10 < ax.get_xlim()[0] <= ax.texts[0].get_position()[0]
