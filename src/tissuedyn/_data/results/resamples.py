"""Read the resampled models of ``tl.bootstrap``, for intervals on what it did not tabulate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._core.inference.resampling import interval_around
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import plain


@dataclass(frozen=True, eq=False)
class Resamples:
    """A stack of refitted models."""

    models: Dynamics
    params: dict[str, Any]
    fixed_points: pd.DataFrame  # the stored intervals and frequencies

    @classmethod
    def read(cls, fit: StoredFit) -> "Resamples":
        """Open them."""
        result = fit.analysis("bootstrap")
        return cls(Dynamics.from_entry(result["dynamics"]), plain(result["params"]), result["fixed_points"])

    @property
    def n(self) -> int:
        """The number of resamples."""
        return self.models.n_members

    def held_as(self, model: Dynamics) -> Dynamics:
        """Hold the same types as a model does."""
        return replace(self.models, held=model.held)

    def interval(self, draws: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        """Compute the lower and upper bounds along the first axis, widened to hold the estimate."""
        return interval_around(estimate, draws, self.params["level"], self.params["n_effective"])
