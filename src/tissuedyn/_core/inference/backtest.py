"""Forecast later samples from earlier ones, each by a fit that has not seen it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import progress_bar
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import FEWEST_TO_COMPARE, Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.fit.schedule import Schedule
from tissuedyn._core.inference.bands import band, holding
from tissuedyn._core.model.integration import integrate
from tissuedyn._core.model.plausible import plausible_models

_MAX_FOLDS = 5


class Split(NamedTuple):
    """Masks on the images of a schedule."""

    training: np.ndarray
    earlier: np.ndarray  # of the patients who are forecast
    later: np.ndarray


class Forecasts(NamedTuple):
    """A row for each later sample; the densities have a column for each modelled type."""

    series: np.ndarray  # the patient, or without pairs the fold
    start_time: np.ndarray
    time: np.ndarray
    observed: np.ndarray
    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    no_change: np.ndarray
    trend: np.ndarray


class Plan(NamedTuple):
    """How a time course is cut, so that what is forecast was not fitted."""

    schedule: Schedule
    splits: list[Split]
    holds_out_patients: bool
    holds_out_times: bool

    @classmethod
    def of(cls, cohort: Cohort) -> "Plan":
        """Hold out the later half of the times if there are over two, and folds of the patients if there are enough."""
        schedule = Schedule.of(cohort)
        first_of_series = np.searchsorted(schedule.series, schedule.series)
        elapsed = (schedule.time - schedule.time[first_of_series])[schedule.sample]
        distinct = np.unique(elapsed)
        holds_out_times = len(distinct) > 2
        is_later = elapsed > (distinct[max((len(distinct) - 1) // 2, 1)] if holds_out_times else 0)
        may_train = ~is_later if holds_out_times else np.ones(len(elapsed), bool)

        fold = _folds(schedule, is_later) if schedule.is_paired or not holds_out_times else None
        if fold is None:
            splits = [Split(may_train, ~is_later, is_later)] if holds_out_times else []
        else:
            held_out = [fold == k for k in np.unique(fold[is_later])]
            splits = [Split(may_train & ~own, own & ~is_later, own & is_later) for own in held_out]
        return cls(schedule, splits, fold is not None or not schedule.is_paired, holds_out_times)


def _folds(schedule: Schedule, is_later: np.ndarray) -> np.ndarray | None:
    """Deal the images into folds by patient, so that each fold has earlier and later ones; None if too few can."""
    _, patient = np.unique(schedule.patient, return_inverse=True)
    has_later = np.bincount(patient, is_later) > 0
    n_folds = min(_MAX_FOLDS, has_later.sum(), _MAX_FOLDS if schedule.is_paired else (~has_later).sum())
    if n_folds < FEWEST_TO_COMPARE:
        return None
    return (np.argsort(np.argsort(has_later, kind="stable")) % n_folds)[patient]


def backtest(cohort: Cohort, settings: Settings, plan: Plan, n_jobs: int | None, progress: str | None) -> Forecasts:
    """Fit each split's training images from scratch, and forecast its later samples, by series and time."""
    parts = []
    for fold, split in enumerate(progress_bar(plan.splits, len(plan.splits), progress)):
        for part in _forecast(cohort, settings, plan.schedule, split, n_jobs):
            parts.append(part if plan.schedule.is_paired else part._replace(series=np.array([fold])))
    joined = Forecasts(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((joined.time, joined.series))
    return Forecasts(*(column[order] for column in joined))


def _forecast(
    cohort: Cohort, settings: Settings, schedule: Schedule, split: Split, n_jobs: int | None
) -> Iterator[Forecasts]:
    """Forecast each series' later samples from its last earlier one. A sample pools its images by area."""
    assert cohort.times is not None
    assert cohort.times.per_step is not None
    training = cohort.only(np.isin(cohort.whole_image, schedule.images[split.training])[cohort.image])
    model, evidence, _ = all_rates.fit(training, settings, n_jobs).finished(training, n_jobs)
    assert evidence.death.timing is not None
    common_growth = np.nan_to_num(evidence.death.timing.growth)

    densities = cohort.compositions_of(schedule.images)[:, model.free]
    series = schedule.series[schedule.sample]
    last_earlier = np.full(series.max() + 1, -1)
    np.maximum.at(last_earlier, series[split.earlier], schedule.sample[split.earlier])
    starts = np.flatnonzero(split.earlier & (schedule.sample == last_earlier[series]))
    targets = np.unique(schedule.sample[split.later])
    origins = last_earlier[schedule.series[targets]]
    n_steps = (schedule.time[targets] - schedule.time[origins]) / cohort.times.per_step
    times = np.union1d(0, n_steps)
    paths = integrate(model, densities[starts], times).counts
    bounds = band(plausible_models(model, evidence), densities[starts], times, n_jobs=n_jobs)
    lower, upper = holding(bounds[..., : len(model.free)], paths)

    for target, origin, steps in zip(targets, origins, n_steps, strict=True):
        own, seen = schedule.sample[starts] == origin, split.later & (schedule.sample == target)
        share = schedule.area[starts[own]] / schedule.area[starts[own]].sum()
        at_start = share @ densities[starts[own]]
        row = (
            schedule.series[target],
            schedule.time[origin],
            schedule.time[target],
            np.average(densities[seen], axis=0, weights=schedule.area[seen]),
            *(share @ values[own, np.searchsorted(times, steps)] for values in (paths, lower, upper)),
            at_start,
            at_start * np.exp(common_growth * steps),
        )
        yield Forecasts(*(np.array([value]) for value in row))
