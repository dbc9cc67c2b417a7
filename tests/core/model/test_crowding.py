"""The default density correction leaves the data alone, and holds."""

import numpy as np
import pytest
from planted_rates import drawn, log_count, tissue

import tissuedyn as td


def mean_growth_over_death(adata):
    death = td.get.summary(adata)["death"]
    return (adata.obs.groupby("cell_type", observed=True)["osdr_growth"].mean()[death.index] / death).to_numpy()


@pytest.fixture
def explosive():
    """Cells that divide more the denser they are, the densest in nine steps of ten."""
    adata = tissue(20)
    adata.obs["dividing"] = drawn(-2.5 + 2.5 * log_count(adata))
    return adata


def test_it_moves_no_balance_where_the_papers_does(explosive):
    td.tl.fit(explosive, ["A"], patient_key="patient", degree=1)
    assert abs(mean_growth_over_death(explosive)) < 0.01
    td.tl.fit(explosive, ["A"], patient_key="patient", degree=1, max_density="boundary")
    assert mean_growth_over_death(explosive) < -0.1


@pytest.mark.parametrize("death", [None, 0])
def test_it_holds_however_fast_cells_grow(explosive, death):
    td.tl.fit(explosive, patient_key="patient", degree=1, death=death)
    assert explosive.obs["osdr_division"].max() > 0.6
    counts = explosive.obsm["neighborhood"][["A", "B"]]
    forecast = td.sim.ode(explosive, n_steps=200, save_every=20)
    assert (forecast.layers["upper"] < 1.3 * counts.max().to_numpy()).all()
    assert forecast.X.sum(axis=1).max() < 1.5 * counts.sum(axis=1).max()
    assert forecast.X[:, 0].max() > counts["A"].quantile(0.99)


def test_it_holds_in_space(explosive):
    td.tl.fit(explosive, ["A"], patient_key="patient", degree=1, death=0)
    densities = td.sim.population(explosive, n_steps=40, initial=[20], size=300, rng=0).X
    assert densities.max() < 2 * explosive.obsm["neighborhood"]["A"].max()


def test_real_tumours_stay_in_balance(melanoma):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type")
    td.tl.neighborhoods(melanoma, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(melanoma, patient_key="patient")
    np.testing.assert_allclose(mean_growth_over_death(melanoma), 0, atol=0.01)
