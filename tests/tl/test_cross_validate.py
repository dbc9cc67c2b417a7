"""tl.cross_validate."""

import pytest

import tissuedyn as td


def test_cross_validation_prefers_the_true_degree(fitted):
    td.tl.cross_validate(fitted, degrees=[1, 2], transforms=["log"])
    gains = fitted.uns["osdr"]["cross_validate"].query("cell_type == 'Macrophage' and penalized")["heldout_gain"]
    assert (
        gains.iloc[0] < gains.iloc[1] == pytest.approx(fitted.uns["osdr"]["summary"].loc["Macrophage", "heldout_gain"])
    )
    with pytest.raises(ValueError, match="at least one"):
        td.tl.cross_validate(fitted, degrees=[])
