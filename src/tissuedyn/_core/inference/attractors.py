"""The fixed points that a cohort's images reach, and how well they hold."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.support import find_points

DEATH_FACTORS = (0.8, 1.25)
"""How far death is moved, to see whether a result rests on it."""

_REACHED = 0.05  # the share of images that makes an attractor matter
_MAX_STARTS = 200


class Attractors(NamedTuple):
    """A model with the fixed points at which its images settle."""

    model: Dynamics
    points: FixedPoints

    @classmethod
    def reached_from(cls, compositions: np.ndarray, model: Dynamics, evidence: Evidence) -> "Attractors":
        """Follow the images, and keep the fixed points that enough of them reach."""
        points = find_points(model, evidence)
        fate = fixed_points.fates(model, points, at_most(compositions, _MAX_STARTS))
        reached = np.bincount(fate[fate >= 0], minlength=len(points.counts)) >= _REACHED * len(fate)
        return cls(model, FixedPoints(*(column[reached] for column in points)))

    def frequency(
        self,
        cohort: Cohort,
        fit: Fit,
        n_resamples: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        progress: str | None,
    ) -> np.ndarray:
        """Give each point the share of resamples of the patients that have it too."""
        weights = resampling.resampled_weights(cohort.fitted_patients, cohort.n_patients, n_resamples, rng)
        refits = resampling.refit(fit.lightly_penalized(), weights, n_jobs=n_jobs, progress=progress)
        found = resampling.find_again(Dynamics.stack(refits.models), self.points, refits.converged)
        return np.mean(~np.isnan(found[..., 0]), axis=0)

    def hold_under_other_death(self) -> np.ndarray:
        """Tell which points are still there with death times each of `DEATH_FACTORS`."""
        holds = np.ones(len(self.points.counts), bool)
        for factor in DEATH_FACTORS:
            changed = self.model.with_rates(death=self.model.death.scaled(factor))
            holds &= ~np.isnan(fixed_points.track(changed, self.points, 1, resampling.SAME_POINT)[0, :, 0])
        return holds
