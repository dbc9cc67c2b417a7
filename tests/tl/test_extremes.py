"""tl.extremes."""

import tissuedyn as td


def test_extremes_differ_in_rate_and_crowding(fitted):
    td.tl.extremes(fitted)
    result = fitted.uns["osdr"]["extremes"]
    least, most = result["rates"]["observed"][:2]
    crowded, sparse = result["compositions"].query("cell_type == neighbor == 'Fibroblast'")["count"]
    assert most > 1.5 * least
    assert crowded > sparse
