"""Count the neighbours again at another radius."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.space import neighborhoods
from tissuedyn._data import checks
from tissuedyn._data.results.neighborhoods import Neighborhoods

_MAX_RADIUS_FACTOR = 10  # beyond this, counting takes a hundred times as long


def has_whole_images(counted: Neighborhoods) -> bool:
    """Tell whether the images still have all the cells that were counted."""
    return not counted.thinned(counted.usable_images(), counted.layout.types)


def checked_radius(value: Any, counted: Neighborhoods, name: str) -> float:
    """Read a radius to count at."""
    return checks.number(value, name, high=_MAX_RADIUS_FACTOR * counted.params.radius, strict=True)


class Recounter(NamedTuple):
    """The cells as they were counted."""

    snapshot: neighborhoods.Snapshot
    edge: neighborhoods.Edge
    radius: float

    @classmethod
    def of(cls, counted: Neighborhoods) -> "Recounter":
        """Put the cells back in their tissues, if all are still there."""
        if not has_whole_images(counted):
            raise ValueError(
                "Some cells were dropped since tl.neighborhoods counted them, so another radius would miss neighbours. "
                "Fit the whole images and choose the cells with mask_obs, or run tl.neighborhoods again."
            )
        return cls(counted.as_counted(), counted.params.edge, counted.params.radius)

    def at(self, cohort: Cohort, radius: float, n_jobs: int | None) -> Cohort:
        """Give a cohort its counts at a radius. Cells that have none there are no longer fitted."""
        counts = neighborhoods.count(self.snapshot, radius, n_jobs)
        neighborhoods.correct_edges(counts, self.snapshot, radius, self.edge, n_jobs)
        counts = np.hstack(neighborhoods.by_type_and_state(counts, self.snapshot.layout))
        compositions = cohort.compositions * (radius / self.radius) ** 2
        return replace(cohort, counts=counts, compositions=compositions).only(~np.isnan(counts[:, 0]))
