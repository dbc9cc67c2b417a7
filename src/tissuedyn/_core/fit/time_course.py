"""Measure death from several times: the change in log density per step is mean division less death."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import cross_count
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.schedule import Schedule
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.model.rates import Rate

_FEWEST_FOR_A_STEP = 8  # patients or images
_SD_OF_UNIFORM = 12**-0.5
_NORMAL_MARGIN = 1.96
_STEP_DOUBT = 0.25  # of an estimated step: what sets a biopsy apart from its tissue makes the step seem longer
_TINY = 1e-12


class Sums(NamedTuple):
    """Images, or samples, by modelled types."""

    cells: np.ndarray
    fitted: np.ndarray
    dividing: np.ndarray
    predicted: np.ndarray  # the divisions that the fitted rates expect


class Trends(NamedTuple):
    """What the series say of each modelled type; NaN for one that no series has at two times."""

    division: np.ndarray  # per step, averaged over the time between samples
    change: np.ndarray  # in log density, per unit of time
    counting_variance: np.ndarray  # of that change
    cell_time: np.ndarray  # cells times the time for which they were followed
    drift: np.ndarray  # by how much division changes from one sample to the next
    gap: np.ndarray  # the mean time between those
    # The changes and the observed division between samples, each multiplied with how predicted division deviates:
    change_by_predicted: np.ndarray
    division_by_predicted: np.ndarray

    @property
    def steps_per_time(self) -> float:
        """The slope of change on division. The prediction picks out the part of division that is not chance."""
        spread = np.nansum(self.division_by_predicted)
        return np.nansum(self.change_by_predicted) / spread if spread > 0 else np.nan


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
            by_type.append(_trend(schedule.series[rows], schedule.time[rows], n_images[rows], area[rows], own))
        return Trends(*np.transpose(by_type))

    def _step(self, trends: Trends) -> float:
        """Give the length of a step. A refit that cannot estimate it takes that of all images."""
        if self.time_per_step is not None:
            return self.time_per_step
        slope = trends.steps_per_time
        return 1 / (slope if slope > 0 else self.trends(np.ones(len(self.weights))).steps_per_time)

    def death(self) -> np.ndarray:
        """Measure each type's chance to die in one step; it may come out below zero, or NaN."""
        trends = self.trends(self.weights)
        return trends.division - self._step(trends) * trends.change

    def timing(self) -> Timing:
        """Measure death with its error, by leaving out patients or, with few, images."""
        from scipy.special import stdtrit

        schedule, trends = self.schedule, self.trends(self.weights)
        step, death = self._step(trends), self.death()
        growth = step * trends.change
        fold, freedom = schedule.folds()
        kept = 1.0 * (fold != np.unique(fold)[:, None])
        refits = [self.trends(weights) for weights in kept]
        t = stdtrit(freedom, 0.975)

        # Division and death move together when patients are resampled, so death is judged at one mean division.
        level = _ratio(kept @ self.sums.dividing, kept @ self.sums.fitted)
        deaths = np.array([refit.division - self._step(refit) * refit.change for refit in refits])
        between_units = t * _jackknife_error(deaths * _ratio(level.mean(axis=0), level))
        counting_variance = (
            step**2 * trends.counting_variance
            + step * (trends.division + np.abs(death)) / trends.cell_time
            + growth**2 / np.maximum(self.sums.dividing.sum(axis=0), 1)
        )
        # Between two samples division may have changed early or late, the more so the more lifetimes they are apart.
        unseen = np.abs(trends.drift) * np.minimum(trends.division * trends.gap / step / 12, _SD_OF_UNIFORM)
        margin = np.hypot(np.fmax(between_units, _NORMAL_MARGIN * np.sqrt(counting_variance)), _NORMAL_MARGIN * unseen)
        if self.time_per_step is None:
            margin = np.hypot(margin, _STEP_DOUBT * growth)

        slope = trends.steps_per_time
        slope_error = _jackknife_error(np.array([refit.steps_per_time for refit in refits]))
        slope_margin = np.hypot(t * slope_error, _STEP_DOUBT * slope)
        step_estimate = np.full(3, np.nan)
        if len(kept) >= _FEWEST_FOR_A_STEP and slope_margin < slope / 2:
            step_estimate = 1 / (slope + np.array([0, slope_margin, -slope_margin]))
        return Timing(
            death=death,
            margin=margin,
            growth=growth,
            n_absent=schedule.n_without(self.sums.fitted),
            time_per_step=step,
            step_estimate=step_estimate,
            step_is_given=self.time_per_step is not None,
            is_paired=schedule.is_paired,
            has_replicates=bool(np.isfinite(between_units).any()),
            n_samples=schedule.n_samples,
            n_single=schedule.n_single,
            n_with_gap=schedule.n_with_gap,
            n_untimed=len(self.cohort.fitted_images) - len(self.weights),
        )


def _trend(series: np.ndarray, time: np.ndarray, n_images: np.ndarray, area: np.ndarray, sums: Sums) -> np.ndarray:
    """Compute one type's `Trends` from its samples, which are sorted by series and time."""
    if not len(series):
        return np.full(len(Trends._fields), np.nan)

    def series_mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(series, values * n_images)[series] / np.bincount(series, n_images)[series]

    def between(values: np.ndarray) -> np.ndarray:
        return (values[1:] + values[:-1]) / 2

    size = n_images * series_mean(sums.cells / n_images)  # alike for a series' samples, whether it grew or shrank
    centred = time - series_mean(time)
    slope_of = size * centred / (size @ centred**2)
    gap = np.diff(time) * (np.diff(series) == 0)  # zero from one series to the next
    log_density, division = np.log(sums.cells / area), sums.dividing / sums.fitted
    cell_time = between(size) * gap
    at_samples = np.maximum(sums.predicted / sums.fitted, _TINY)
    predicted = _time_average(at_samples[:-1], at_samples[1:])
    # Counted divisions are too few to show a curve, so they take the one of the predicted rates.
    births = gap * between(division) * predicted / between(at_samples)
    deviation = cell_time * (predicted - np.average(predicted, weights=cell_time))
    mean_gap = np.average(gap, weights=cell_time)
    return np.array(
        [
            slope_of[1:] @ np.cumsum(births),
            slope_of @ log_density,
            slope_of**2 @ (1 / sums.cells),
            cell_time.sum(),
            mean_gap * slope_of @ division,
            mean_gap,
            deviation @ np.diff(log_density),
            deviation @ births,
        ]
    )


def _time_average(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Average a division rate between two samples.

    A rate that falls as a power of the density has an inverse that changes about evenly, so it spends longer near
    its lower value.
    """
    from scipy.special import exprel

    return before / exprel(np.log(before / after))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, and give one where the denominator is zero."""
    return np.divide(numerator, denominator, out=np.ones(denominator.shape), where=denominator > 0)


def _jackknife_error(estimates: np.ndarray) -> np.ndarray:
    """Turn the estimates without each fold into a standard error; NaN if some fold cannot be spared."""
    return estimates.std(axis=0) * np.sqrt(len(estimates) - 1)
