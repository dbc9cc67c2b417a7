"""tl.division_map."""

import numpy as np
import pytest

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def test_division_map_is_a_kernel_average(fitted, design):
    td.tl.division_map(fitted, y="Fibroblast")
    result = fitted.uns["osdr"]["division_map"]
    assert result["cell_types"].tolist() == TYPES[::-1]
    labels, features, _ = design(fitted, "Fibroblast")
    weights = np.exp(
        -2 * ((features[:, 2] - result["grid"][0, 30]) ** 2 + (features[:, 1] - result["grid"][1, 45]) ** 2)
    )
    assert result["rate"][1, 30, 45] == pytest.approx(np.average(labels, weights=weights), rel=0.03)
    assert result["n_cells"][1, 30, 45] == pytest.approx(weights.sum(), rel=0.05)
    with pytest.raises(ValueError, match="both"):
        td.tl.division_map(fitted, "Fibroblast", "Fibroblast")
