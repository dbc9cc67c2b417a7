"""pl.predict_group."""

import numpy as np
from pl.plots import GROUPS, analysed, artist, notes, stored

import tissuedyn as td


def test_predict_group():
    (aucs, scores), result = td.pl.predict_group(analysed()), stored("predict_group")
    np.testing.assert_allclose(aucs.collections[1].get_offsets()[:, 0], result["summary"]["auc"])
    assert ("not shown to beat chance" in notes(aucs)) == (result["summary"]["lower"][0] <= 0.5)
    responders = result["scores"]["dynamics"][result["scores"]["group"] == GROUPS[1]]
    np.testing.assert_allclose(artist(scores, GROUPS[1]).get_offsets()[:, 0], responders)
