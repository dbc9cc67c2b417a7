"""tl.fates."""

import numpy as np

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def test_fates_are_where_the_ode_ends(fitted):
    td.tl.fates(fitted)
    result = fitted.uns["osdr"]["fates"]
    ends = td.sim.ode(fitted, n_steps=20_000, save_every=20_000).X[1::2]
    np.testing.assert_allclose(result["fixed_points"][TYPES].to_numpy()[result["images"]["point"]], ends, atol=0.01)
    assert fitted.obs["osdr_fate"].tolist() == result["images"]["attractor"].loc[fitted.obs["image"]].tolist()
    td.tl.fit(fitted, TYPES)
    assert "osdr_fate" not in fitted.obs
