"""What the release ff4ac34 stored, in format 1, still opens, plots and refits with the numbers that it gave."""

import json
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from released.freeze import ANALYSES, COMPOSITIONS

import tissuedyn as td

FOLDER = Path(__file__).parent / "format_1"
RATES = json.loads((FOLDER / "rates.json").read_text())


@pytest.fixture(scope="module")
def _frozen():
    return ad.read_h5ad(FOLDER / "cohort.h5ad")


@pytest.fixture
def frozen(_frozen):
    return _frozen.copy()


def assert_same_numbers(now, then):
    """Compare every table, column and number that the release stored; more may have been added since."""
    if isinstance(then, dict | pd.DataFrame):
        for name in set(then) - {"dynamics"}:
            assert_same_numbers(now[name], then[name])
    elif np.asarray(then).dtype.kind == "f":
        np.testing.assert_allclose(now, then, rtol=1e-5, atol=1e-8)
    else:
        assert pd.Series(np.ravel(now), dtype=object).equals(pd.Series(np.ravel(then), dtype=object))


@pytest.mark.parametrize("key", RATES)
def test_the_rates_come_back(frozen, key):
    model = td.Model.from_adata(frozen, key)
    for name, expected in RATES[key].items():
        np.testing.assert_allclose(getattr(model, name)(COMPOSITIONS), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", sorted(set(td.pl.__all__) - {"animate", "trajectories"}))
def test_every_plot_draws(frozen, name):
    assert any(ax.has_data() or ax.texts for ax in np.ravel(getattr(td.pl, name)(frozen)))


@pytest.mark.parametrize(
    ("name", "key"), [*((name, "osdr") for name in ANALYSES), ("bootstrap", "marker"), ("bootstrap", "paper")]
)
def test_analyses_and_refits_give_the_numbers_of_the_release(_frozen, frozen, name, key):
    del frozen.uns[key][name]
    ANALYSES[name](frozen, key=key)
    assert_same_numbers(frozen.uns[key][name], _frozen.uns[key][name])


def test_simulations_open_and_repeat(frozen):
    forecast, cells = ad.read_h5ad(FOLDER / "forecast.h5ad"), ad.read_h5ad(FOLDER / "tissue.h5ad")
    assert "neighbourhood effect" in td.pl.trajectories(forecast).texts[0].get_text()
    assert len(td.pl.tissue(cells)) == 2
    again = td.sim.ode(frozen, n_steps=4, images=["image_0", "image_1"], key="tiles")
    np.testing.assert_allclose(again.X, forecast.X, rtol=1e-9)
    again = td.sim.tissue(frozen, n_steps=1, images=["image_0"], rng=0)
    np.testing.assert_allclose(again.obsm["spatial"], cells.obsm["spatial"])
