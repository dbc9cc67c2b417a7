"""Each member of a stack, stored or not, keeps the rates that it had alone."""

import numpy as np
import pytest

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.dynamics import Dynamics, Extent
from tissuedyn._core.model.rates import Polynomial

LAYOUT = Layout.of(["A", "B"])


def random_model(rng, has_marker, degree=2):
    """Make a model with a death, a scaling and maximal counts of its own."""
    basis = Basis(2, degree, True)

    def rate():
        coefficients = rng.normal(0, 0.05, (2, basis.n_terms)) - 2 * np.eye(basis.n_terms)[0]
        return Polynomial.of(basis, coefficients, rng.uniform(0.1, 0.3, 2))

    death = Death.constant(rng.uniform(0.01, 0.05, 2))
    if has_marker:
        asked = Death.from_params({"death_key": "dying", "death_per_step": rng.uniform(0.1, 0.5)}, 2)
        death = asked.with_marker(rate(), np.full(2, 0.1))
    extent = Extent(rng.uniform(20, 60, 2), np.full(2, 200.0), np.full(2, np.nan))
    model = Dynamics.assemble(LAYOUT, rate(), death, None, extent, "boundary")
    return model.with_rates(
        division=model.division.scaled(rng.uniform(0.5, 2)), death=death.scaled(rng.uniform(0.5, 2, 2))
    )


@pytest.mark.parametrize("has_marker", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_members_keep_their_own_rates(seed, has_marker):
    rng = np.random.default_rng(seed)
    models = [random_model(rng, has_marker) for _ in range(4)]
    counts, member = rng.uniform(0, 80, (50, 2)), rng.integers(4, size=50)
    expected = np.array([models[i].growth(row[None])[0] for row, i in zip(counts, member, strict=True)])
    stack = Dynamics.stack(models)
    for joined in (stack, Dynamics.from_entry(stack.entry())):
        np.testing.assert_allclose(joined.growth(counts, member), expected, rtol=1e-12, atol=1e-15)


def test_swapping_a_rate_sizes_the_density_correction_anew():
    model = random_model(np.random.default_rng(0), has_marker=False)
    faster = model.with_rates(division=model.division.scaled(2))
    counts = np.random.default_rng(1).uniform(0, 20, (20, 2))
    np.testing.assert_allclose(faster.mean_rates(counts)[0], 2 * model.mean_rates(counts)[0])
    limit_a, limit_b = model.extent.max_counts
    at_limit = np.column_stack((np.full(200, limit_a), np.linspace(0, limit_b, 200)))
    assert faster.growth(at_limit)[:, 0].max() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("other", [{"has_marker": True}, {"has_marker": False, "degree": 1}], ids=str)
def test_models_of_different_forms_are_not_stacked(other):
    rng = np.random.default_rng(0)
    with pytest.raises((TypeError, ValueError), match=r"stacked|joined"):
        Dynamics.stack([random_model(rng, has_marker=False), random_model(rng, **other)])
