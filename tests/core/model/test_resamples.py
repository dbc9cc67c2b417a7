"""The models of half-samples, which take no refit, against real refits."""

import numpy as np
import pytest
from planted_rates import codes, drawn, log_count, tissue

import tissuedyn as td
from tissuedyn._core.model.resamples import N_FOLDS, half_samples
from tissuedyn._data.results.stored_fit import StoredFit

COMPOSITIONS = np.array([[8.0, 8], [16, 16], [35, 12], [12, 35]])


@pytest.mark.parametrize(
    ("mean_level", "options"),
    [(-3, {}), (0, {}), (0, {"random_intercepts": False}), (-2, {"death": "dying"}), (-2, {"death": 0.1})],
)
def test_half_samples_spread_as_refits_of_half_the_patients_do(mean_level, options):
    adata, rng = tissue(40), np.random.default_rng(0)
    level, slope = rng.normal([mean_level, -0.5], [0.5, 0.2], (40, 2))[codes(adata, "patient")].T
    adata.obs["dividing"] = drawn(level + slope * log_count(adata))
    adata.obs["dying"] = drawn(level + 0.4 * log_count(adata, "B"), seed=1)
    td.tl.fit(adata, patient_key="patient", degree=1, penalty=1, max_density=None, **options)
    stored = StoredFit.read(adata, "osdr")
    fit, fold = stored.resume(1), stored.cohort.patient_fold

    halves = half_samples(stored.dynamics, stored.evidence.deviations)
    approximate = [halves.growth(COMPOSITIONS, member) for member in range(halves.n_members)]
    weights = [2 * (rng.permutation(N_FOLDS) % 2)[fold] for _ in range(100)]
    real = [fit.reweighted(own).dynamics().growth(COMPOSITIONS) for own in weights]
    np.testing.assert_allclose(np.std(approximate, axis=0), np.std(real, axis=0), rtol=0.3)
    shift = np.mean(approximate, axis=0) - stored.dynamics.growth(COMPOSITIONS)
    assert (np.abs(shift) < np.std(real, axis=0) / 4).all()
