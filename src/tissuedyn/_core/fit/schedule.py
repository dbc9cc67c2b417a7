"""Who was sampled when.

A *sample* is all images of one patient at one time. Where most samples are of patients who have several, each patient
is a *series*. Otherwise all images of one time are one sample, and the cohort is the one series.
"""

from dataclasses import dataclass

import numpy as np

from tissuedyn._core.fit.cohort import FEWEST_TO_COMPARE, Cohort
from tissuedyn._core.model.resamples import N_FOLDS


@dataclass(frozen=True, eq=False)
class Schedule:
    """The whole images that have fitted cells, an area and a time, and their samples by series and time."""

    images: np.ndarray
    patient: np.ndarray  # per image, as the next two
    area: np.ndarray
    sample: np.ndarray
    series: np.ndarray  # per sample, as the next; a patient's code, or zero
    time: np.ndarray
    is_paired: bool

    @classmethod
    def of(cls, cohort: Cohort) -> "Schedule":
        """Sort the images of a cohort that has times."""
        assert cohort.times is not None
        images = cohort.fitted_images[~np.isnan(cohort.times.time[cohort.fitted_images])]
        patient = cohort.times.patient[images]
        times, moment = np.unique(cohort.times.time[images], return_inverse=True)
        n_times = max(len(times), 1)
        visits = np.bincount(np.unique(patient * n_times + moment) // n_times)  # per patient
        is_paired = bool(2 * visits[visits > 1].sum() >= visits.sum())
        samples, sample = np.unique(patient * n_times * is_paired + moment, return_inverse=True)
        area = cohort.times.area[images]
        return cls(images, patient, area, sample, samples // n_times, times[samples % n_times], is_paired)

    @property
    def n_samples(self) -> int:
        """The number of samples."""
        return len(self.time)

    @property
    def n_single(self) -> int:
        """The number of series with one time only."""
        return int(np.count_nonzero(np.bincount(self.series) == 1))

    @property
    def n_with_gap(self) -> int:
        """The number of series that lack, between two of their times, one that most series have."""
        times, n_series = np.unique(self.time, return_counts=True)
        usual = times[2 * n_series >= len(np.unique(self.series))]
        skips = np.searchsorted(usual, self.time[1:]) > np.searchsorted(usual, self.time[:-1], side="right")
        return len(np.unique(self.series[1:][skips & (np.diff(self.series) == 0)]))

    def n_without(self, cells: np.ndarray) -> np.ndarray:
        """Count, from images by types, each type's samples that lack it although their series has it."""
        n_absent = []
        for own in cells.T:
            has_type = np.bincount(self.sample, own) > 0
            n_absent.append(np.count_nonzero(~has_type & (np.bincount(self.series, has_type)[self.series] > 0)))
        return np.array(n_absent)

    def share_vanishing(self, cells: np.ndarray) -> np.ndarray:
        """Give, from images by types, the share of each type's cells that has none of the type in the next sample."""
        by_sample = np.column_stack([np.bincount(self.sample, own) for own in cells.T])
        before = by_sample[:-1] * (np.diff(self.series) == 0)[:, None]
        return (before * (by_sample[1:] == 0)).sum(axis=0) / np.maximum(before.sum(axis=0), 1)

    @property
    def gaps(self) -> np.ndarray:
        """The times from each sample to the next of its series."""
        return np.diff(self.time)[np.diff(self.series) == 0]

    def folds(self) -> tuple[np.ndarray, int]:
        """Deal the images into folds, by patient unless there are too few, and give the degrees of freedom."""
        patients, unit = np.unique(self.patient, return_inverse=True)
        n_estimated = 1 if self.is_paired else 2  # a slope, and without pairs a level too
        if len(patients) - n_estimated < FEWEST_TO_COMPARE - 1:
            unit, n_estimated = np.arange(len(self.images)), len(patients) + 1 if self.is_paired else 2
        n_units = unit.max(initial=0) + 1
        return unit % N_FOLDS, int(np.clip(n_units - n_estimated, 1, N_FOLDS - 1))
