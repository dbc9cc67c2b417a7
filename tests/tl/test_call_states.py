"""tl.call_states."""

import numpy as np
import pytest
from small_cohorts import small_cohort

import tissuedyn as td


def test_states_of_two_types_share_a_column():
    adata = small_cohort()
    td.tl.call_states(adata, "SMA", "A", cluster_key="cell_type", cutoff=2, names=("low", "high"))
    td.tl.call_states(adata, "Ki67", "B", cluster_key="cell_type")
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    state, cell_type = adata.obs["state"], adata.obs["cell_type"]
    np.testing.assert_array_equal(state == "high", (cell_type == "A") & (adata.X[:, 1] > 2))
    np.testing.assert_array_equal(state == "Ki67+", (cell_type == "B") & adata.obs["dividing"])
    np.testing.assert_array_equal(state.isna(), cell_type == "C")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_type": "D"}, "not among the cell types"),
        ({"cutoff": 1e9}, "one side of the cutoff"),
        ({"names": ("same", "same")}, "two different"),
        ({"names": "on"}, "two different"),
    ],
)
def test_bad_states_are_refused(options, message):
    with pytest.raises((KeyError, ValueError), match=message):
        td.tl.call_states(small_cohort(), "SMA", **{"cell_type": "A", "cluster_key": "cell_type", **options})
