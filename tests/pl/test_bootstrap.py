"""pl.bootstrap."""

import numpy as np
from pl.plots import ACTIVE, QUIET, A, analysed, artist, noise, notes, stored

import tissuedyn as td


def test_bootstrap_draws_the_forecast_in_its_band():
    ax, table = td.pl.bootstrap(analysed(), ACTIVE, hours_per_step=12), stored("bootstrap")["forecast"]
    table = table[table["cell_type"] == ACTIVE]
    np.testing.assert_allclose(artist(ax, ACTIVE).get_data(), [table["time"] / 2, table["estimate"]])
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {*table["lower"], *table["upper"]}


def test_forecasts_of_noise_are_marked():
    adata = td.tl.bootstrap(noise(), 3, n_steps=5, copy=True, **QUIET)
    ax = td.pl.bootstrap(adata)
    assert artist(ax, A).get_linestyle() == ":"
    assert "No neighbourhood effect" in notes(ax)
