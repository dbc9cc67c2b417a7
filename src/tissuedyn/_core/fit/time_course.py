"""Measure death from several times: the change in log density per step is mean division less death."""

from dataclasses import dataclass, replace

import numpy as np

from tissuedyn._core.base.grouping import cross_count
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.schedule import Schedule
from tissuedyn._core.fit.trends import Sums, Trends, trend
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.model.rates import Rate

_FEWEST_FOR_A_STEP = 8  # patients or images
_SD_OF_UNIFORM = 12**-0.5
_NORMAL_MARGIN = 1.96
_STEP_DOUBT = 0.25  # of an estimated step: what sets a biopsy apart from its tissue makes the step seem longer


@dataclass(frozen=True, eq=False)
class TimeCourse:
    """The whole images that have fitted cells, an area and a time."""

    cohort: Cohort
    schedule: Schedule
    sums: Sums
    time_per_step: float | None  # None to estimate it
    weights: np.ndarray  # how often each image counts

    @classmethod
    def of(cls, cohort: Cohort, division: Rate) -> "TimeCourse":
        """Sum up a cohort that has times."""
        assert cohort.times is not None
        shape = (len(cohort.compositions), len(cohort.layout.modelled))
        rows = np.flatnonzero(cohort.fitted)
        population = cohort.population[rows]
        image, cell_type = cohort.whole_image[cohort.image[rows]], cohort.layout.type_of[population]
        rates = division(cohort.population_counts(rows), population[:, None])[:, 0]
        dividing, predicted = (
            np.bincount(image * shape[1] + cell_type, values, shape[0] * shape[1]).reshape(shape)
            for values in (cohort.dividing[rows], rates)
        )
        sums = Sums(cohort.times.cells, cross_count(image, cell_type, shape), dividing, predicted)
        schedule = Schedule.of(cohort)
        own = Sums(*(values[schedule.images] for values in sums))
        return cls(cohort, schedule, own, cohort.times.per_step, np.ones(len(schedule.images)))

    def reweighted(self, patient_weights: np.ndarray) -> "TimeCourse":
        """Count each of the cohort's patients, or tiles, some number of times."""
        cohort, images = self.cohort, self.schedule.images
        totals = np.bincount(cohort.whole_image, patient_weights[cohort.image_patient] * cohort.image_sizes)
        return replace(self, weights=totals[images] / np.bincount(cohort.whole_image, cohort.image_sizes)[images])

    def trends(self, weights: np.ndarray) -> Trends:
        """Fit each type's log density and its summed division by lines in time, with a level for each series."""
        schedule = self.schedule
        n_images, area = (np.bincount(schedule.sample, weights * values) for values in (1, schedule.area))
        by_type = []
        for columns in np.transpose(self.sums, (2, 0, 1)):
            sums = Sums(*(np.bincount(schedule.sample, weights * values) for values in columns))
            has_type = (sums.fitted > 0) & (sums.cells > 0)
            rows = np.flatnonzero(has_type & (np.bincount(schedule.series, has_type)[schedule.series] > 1))
            own = Sums(*(values[rows] for values in sums))
            by_type.append(trend(schedule.series[rows], schedule.time[rows], n_images[rows], area[rows], own))
        return Trends(*np.transpose(by_type))

    def _step(self, trends: Trends) -> float:
        """Give the length of a step. A refit that cannot estimate it takes that of all images."""
        if self.time_per_step is not None:
            return self.time_per_step
        slope = trends.steps_per_time
        return 1 / (slope if slope > 0 else self.trends(np.ones(len(self.weights))).steps_per_time)

    def death(self) -> np.ndarray:
        """Measure each type's chance to die in one step; it may come out below zero, or NaN."""
        return self._death(self.trends(self.weights))

    def _death(self, trends: Trends) -> np.ndarray:
        return trends.division - self._step(trends) * trends.change

    def timing(self) -> Timing:
        """Measure death with its error, by leaving out patients or, with few, images."""
        from scipy.special import stdtrit

        schedule, trends = self.schedule, self.trends(self.weights)
        fold, freedom = schedule.folds()
        kept = 1.0 * (fold != np.unique(fold)[:, None])
        refits = [self.trends(weights) for weights in kept]
        t = stdtrit(freedom, 0.975)

        # Division and death move together when patients are resampled, so death is judged at one mean division.
        level = _ratio(kept @ self.sums.dividing, kept @ self.sums.fitted)
        deaths = np.array([self._death(refit) for refit in refits]) * _ratio(level.mean(axis=0), level)
        between_units = t * _jackknife_error(deaths)
        return Timing(
            death=self._death(trends),
            margin=self._margin(trends, between_units),
            growth=self._step(trends) * trends.change,
            n_absent=schedule.n_without(self.sums.fitted),
            vanished=schedule.share_vanishing(self.sums.cells),
            steps_apart=np.median(schedule.gaps) / self._step(trends) if len(schedule.gaps) else np.nan,
            time_per_step=self._step(trends),
            step_estimate=_step_estimate(trends, refits, t),
            step_is_given=self.time_per_step is not None,
            is_paired=schedule.is_paired,
            has_replicates=bool(np.isfinite(between_units).any()),
            n_samples=schedule.n_samples,
            n_single=schedule.n_single,
            n_with_gap=schedule.n_with_gap,
            n_untimed=len(self.cohort.fitted_images) - len(self.weights),
        )

    def _margin(self, trends: Trends, between_units: np.ndarray) -> np.ndarray:
        """Raise the jackknife's margin of death to that of counting cells, and add what neither can see."""
        step = self._step(trends)
        growth = step * trends.change
        counting_variance = (
            step**2 * trends.counting_variance
            + step * (trends.division + np.abs(self._death(trends))) / trends.cell_time
            + growth**2 / np.maximum(self.sums.dividing.sum(axis=0), 1)
        )
        # Between two samples division may have changed early or late, the more so the more lifetimes they are apart.
        unseen = np.abs(trends.drift) * np.minimum(trends.division * trends.gap / step / 12, _SD_OF_UNIFORM)
        margin = np.hypot(np.fmax(between_units, _NORMAL_MARGIN * np.sqrt(counting_variance)), _NORMAL_MARGIN * unseen)
        return np.hypot(margin, _STEP_DOUBT * growth) if self.time_per_step is None else margin


def _step_estimate(trends: Trends, refits: list[Trends], t: float) -> np.ndarray:
    """Give the length of a step with its lower and upper bound, or NaN unless it is known to within twofold."""
    slope = trends.steps_per_time
    error = _jackknife_error(np.array([refit.steps_per_time for refit in refits]))
    margin = np.hypot(t * error, _STEP_DOUBT * slope)
    if len(refits) >= _FEWEST_FOR_A_STEP and margin < slope / 2:
        return 1 / (slope + np.array([0, margin, -margin]))
    return np.full(3, np.nan)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, and give one where the denominator is zero."""
    return np.divide(numerator, denominator, out=np.ones(denominator.shape), where=denominator > 0)


def _jackknife_error(estimates: np.ndarray) -> np.ndarray:
    """Turn the estimates without each fold into a standard error; NaN if some fold cannot be spared."""
    return estimates.std(axis=0) * np.sqrt(len(estimates) - 1)
