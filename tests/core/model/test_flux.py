"""The Fokker-Planck balance against known steady states."""

import numpy as np
import pytest

from tissuedyn._core.model import flux


@pytest.mark.parametrize("n_types", [1, 2])
def test_fokker_planck_recovers_sigma_of_the_stochastic_logistic(n_types):
    # dX = r X (1 - X / K) dt + s X dW has a gamma density at steady state, and sigma^2 = s^2 / 2.
    rate, capacity, sigma = 0.03, 30, 0.07
    counts = np.random.default_rng(0).gamma(rate / sigma**2 - 1, capacity * sigma**2 / rate, (5000, n_types))
    result = flux.balance(counts, rate * counts * (1 - counts / capacity))
    assert result.sigma == pytest.approx(sigma, rel=0.08)
    assert result.explained + result.sampling_noise == pytest.approx(1, abs=0.1)


def test_a_hidden_influx_is_a_source_at_low_density_and_a_sink_at_high():
    counts = np.random.default_rng(0).gamma(6, 5, (5000, 1))
    result = flux.balance(counts, 0.03 * counts * (1 - counts / 35) - 0.3, bandwidth=0.3)
    assert result.residual.argmax() < result.density.argmax() < result.residual.argmin()
