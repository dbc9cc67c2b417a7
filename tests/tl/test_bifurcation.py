"""tl.bifurcation."""

import numpy as np

import tissuedyn as td


def test_bifurcation_follows_a_covariate(fitted):
    td.tl.fit(fitted, ["Fibroblast"], covariates=["Macrophage"], patient_key="patient")
    td.tl.bifurcation(fitted, "Macrophage")
    stable = fitted.uns["osdr"]["bifurcation"]["fixed_points"].query("stability == 'stable' and supported")
    assert len(stable) > 15
    np.testing.assert_allclose(np.log2(1 + stable["Fibroblast"]), 4 + 0.2 * np.log2(1 + stable["value"]), atol=0.5)
