"""pl.fokker_planck."""

import numpy as np
from pl.plots import analysed, stored

import tissuedyn as td


def test_fokker_planck_puts_flux_and_residual_on_one_scale():
    _, drift, residual = (ax.collections[0] for ax in td.pl.fokker_planck(analysed()))
    np.testing.assert_allclose(residual.get_array(), stored("fokker_planck")["residual"].T)
    assert drift.get_clim() == residual.get_clim() == (-drift.norm.vmax, drift.norm.vmax)


def test_fokker_planck_of_one_type():
    adata = analysed().copy()
    td.tl.fokker_planck(adata, key="single")
    residual = td.pl.fokker_planck(adata, key="single")[2].lines[0].get_ydata()
    np.testing.assert_allclose(residual, adata.uns["single"]["fokker_planck"]["residual"])
