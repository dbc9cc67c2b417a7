"""pl.sensitivity."""

import numpy as np
from pl.plots import B, analysed, artist, logs, rows, stored

import tissuedyn as td


def test_sensitivity():
    axes, result = td.pl.sensitivity(analysed()), stored("sensitivity")
    points = result["fixed_points"].query("stability == 'stable' and supported")
    assert rows(axes[0]) == ["As fitted", "Death × 0.8"]
    np.testing.assert_allclose(artist(axes[1], "Stable").get_data(), [logs(points[B]), points["setting"] == "death"])
    gains = result["summary"]["heldout_gain"][result["summary"]["cell_type"] == B]
    np.testing.assert_allclose(artist(axes[2], B).get_offsets()[:, 0], 100 * gains)
