"""pl.enriched_rates."""

import numpy as np
from matplotlib.colors import to_hex
from pl.plots import analysed, stored

import tissuedyn as td


def test_enriched_rates_has_a_panel_per_stratum_in_scanpy_s_colours():
    adata = analysed().copy()
    adata.uns["response_colors"] = ["#123456", "#654321"]
    early, late = td.pl.enriched_rates(adata)
    assert early.get_title().startswith("$early$")
    assert early.get_xlim() == late.get_xlim()
    rates = stored("enriched_rates")["rates"].query("stratum == 'late' and group == '_yes'")
    bars, dots = late.collections[2:]
    np.testing.assert_allclose(dots.get_offsets()[:, 0], 100 * rates["estimate"])
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0], 100 * rates[["lower", "upper"]])
    assert to_hex(dots.get_facecolor()[0]) == "#654321"
