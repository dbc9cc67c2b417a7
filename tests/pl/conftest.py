"""Simulations that several plots draw. Tests must not change them."""

import pytest
from pl.plots import analysed

import tissuedyn as td


@pytest.fixture(scope="session")
def forecast():
    return td.sim.ode(analysed(), n_steps=40)


@pytest.fixture(scope="session")
def cells():
    return td.sim.tissue(analysed(), n_steps=8, save_every=4, images=["image_0", "image_1"], n_replicates=2, rng=0)
