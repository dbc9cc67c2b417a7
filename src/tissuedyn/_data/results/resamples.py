"""Read the resampled models of ``tl.bootstrap``, for intervals on what it did not tabulate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tissuedyn._core.inference.resampling import interval
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import plain, stored_analysis


@dataclass(frozen=True, eq=False)
class Resamples:
    """A stack of refitted models."""

    models: Dynamics
    n: int
    params: dict[str, Any]

    @classmethod
    def read(cls, fit: StoredFit) -> "Resamples":
        """Open them."""
        return cls(*fit.resamples, plain(stored_analysis(fit.adata, fit.key, "bootstrap")["params"]))

    def held_as(self, model: Dynamics) -> Dynamics:
        """Hold the same types as a model does."""
        return replace(self.models, held=model.held)

    def interval(self, draws: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        """Compute the lower and upper bounds along the first axis, widened to hold the estimate."""
        lower, upper = interval(draws, self.params["level"], self.params["n_units"])
        return np.array([np.minimum(lower, estimate), np.maximum(upper, estimate)])
