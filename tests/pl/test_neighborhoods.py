"""pl.neighborhoods."""

import numpy as np
import pytest
from pl.plots import logs, matrix_values

import tissuedyn as td


def test_neighborhoods_shows_the_mean_counts(fitted):
    means = fitted.obsm["neighborhood"].groupby(fitted.obs["cell_type"], observed=True).mean()
    np.testing.assert_allclose(matrix_values(td.pl.neighborhoods(fitted)), logs(means))
    with pytest.raises(ValueError, match="No cell has a neighbourhood"):
        td.pl.neighborhoods(fitted[:0])
