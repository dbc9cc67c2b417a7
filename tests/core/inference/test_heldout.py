"""Binned means against statsmodels."""

import numpy as np
import statsmodels.api as sm

from tissuedyn._core.inference import heldout


def test_binned_errors_are_cluster_robust():
    rng = np.random.default_rng(0)
    patient = rng.integers(0, 12, 500)
    values = rng.normal(size=12)[patient] + rng.normal(size=500)
    reference = sm.OLS(values, np.ones(500)).fit(cov_type="cluster", cov_kwds={"groups": patient})
    np.testing.assert_allclose(
        np.ravel(heldout.binned_means(values, np.zeros(500, int), patient)), [*reference.params, *reference.bse]
    )
