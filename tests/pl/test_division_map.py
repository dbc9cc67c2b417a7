"""pl.division_map."""

import numpy as np
import pytest
from pl.plots import B, C, analysed, artist, notes

import tissuedyn as td


def test_division_map_shows_the_rates_where_there_are_cells(fitted):
    td.tl.division_map(fitted, bandwidth=0.7)
    rates = 100 * fitted.uns["osdr"]["division_map"]["rate"]
    ax = td.pl.division_map(fitted)[1]
    drawn = ax.collections[0].get_array()
    assert drawn.mask[0, 0]
    np.testing.assert_allclose(drawn.compressed(), rates[1].T[~drawn.mask])
    line = artist(ax, "Macrophage nullcline").get_xydata()
    growth = td.Model.from_adata(fitted).growth(2 ** line[~np.isnan(line[:, 0])] - 1)
    np.testing.assert_allclose(growth[:, 1], 0, atol=1e-4)
    swapped = td.pl.division_map(fitted, "Macrophage")[0].collections[0].get_array()
    np.testing.assert_allclose(swapped.compressed(), rates[1][~swapped.mask])


def test_division_map_of_one_type_and_of_three():
    (ax,) = td.pl.division_map(analysed(), key="single")
    mean = analysed().obs["dividing"][analysed().obs["cell_type"] == B].mean()
    assert ax.lines[1].get_ydata()[0] == pytest.approx(100 * mean)
    assert "pools over the other types" in notes(td.pl.division_map(analysed(), C, key="full")[0])
