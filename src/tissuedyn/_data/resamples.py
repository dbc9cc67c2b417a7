"""Read the resampled models of ``tl.bootstrap``, for intervals on what it did not tabulate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tissuedyn._core.dynamics import Dynamics
from tissuedyn._data.fits import StoredFit
from tissuedyn._data.storage import plain, stored_analysis

_ENOUGH = 100  # coefficients


@dataclass(frozen=True, eq=False)
class Resamples:
    """A stack of refitted models."""

    models: Dynamics
    n: int
    params: dict[str, Any]
    tail: float  # the percentile at which the stored intervals start

    @classmethod
    def read(cls, fit: StoredFit) -> "Resamples":
        """Open them."""
        result = stored_analysis(fit.adata, fit.key, "bootstrap")
        models: Any
        models, n = fit.resamples
        params = plain(result["params"])
        # The percentile depends on the number of patients. Reading it off the stored bounds needs no cells;
        # those that were widened to hold their estimate give a lower one.
        draws, ranks = np.sort(models.division.coefficients.reshape(n, -1), axis=0), np.linspace(0, 1, n)
        lower = result["coefficients"]["lower"].to_numpy()
        varying = np.flatnonzero(np.ptp(draws, axis=0) > 0)[:_ENOUGH]
        tail = max((np.interp(lower[i], draws[:, i], ranks) for i in varying), default=0)
        return cls(models, n, params, min(float(tail), (1 - params["level"]) / 2))

    def held_as(self, model: Dynamics) -> Dynamics:
        """Hold the same types as a model does."""
        return replace(self.models, held=model.held)

    def interval(self, draws: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        """Compute the lower and upper bounds along the first axis, widened to hold the estimate."""
        lower, upper = np.quantile(draws, [self.tail, 1 - self.tail], axis=0)
        return np.array([np.minimum(lower, estimate), np.maximum(upper, estimate)])
