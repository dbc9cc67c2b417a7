"""The cells of a fit, and the regressions that they give."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tissuedyn._core.base.grouping import group_rows, run_starts
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import kernel, summing_kernel
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.regression import Regression

N_FOLDS = 20
_MIN_SCALE = 0.5  # so that a type which is nearly always absent cannot escape the penalty


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays with a row for every cell of the data."""

    layout: Layout
    counts: np.ndarray
    population_columns: np.ndarray  # where `counts` holds the layout's populations
    type_columns: np.ndarray  # and its types
    subject: np.ndarray  # -1 for a cell that is not fitted
    dividing: np.ndarray
    dying: np.ndarray | None
    image: np.ndarray  # an image, or the part of one that belongs to one patient
    image_patient: np.ndarray  # tiles stand in for both where patients are few

    @property
    def n_patients(self) -> int:
        """The number of patient codes, used or not."""
        return int(self.image_patient.max(initial=-1)) + 1

    @cached_property
    def _patient_sizes(self) -> np.ndarray:
        image = np.where(self.subject >= 0, self.image + 1, 0)
        return np.bincount(self.image_patient, np.bincount(image, minlength=len(self.image_patient) + 1)[1:])

    @property
    def fitted_patients(self) -> np.ndarray:
        """The patients with fitted cells."""
        return np.flatnonzero(self._patient_sizes)

    @cached_property
    def _arrangement(self) -> tuple[np.ndarray, np.ndarray]:
        """Deal patients into folds by size, and sort the fitted cells by fold, patient and image."""
        fold = np.argsort(np.argsort(-self._patient_sizes, kind="stable")) % N_FOLDS
        rank = np.argsort(np.lexsort((self.image_patient, fold[self.image_patient])))
        place = np.where(self.subject >= 0, rank.astype(np.int32).take(self.image), np.int32(-1))
        return group_rows(place, len(rank))[0], fold

    @property
    def patient_fold(self) -> np.ndarray:
        """Each patient's fold."""
        return self._arrangement[1]

    def patients_of(self, rows: np.ndarray) -> np.ndarray:
        """Give some cells their patients."""
        return self.image_patient[self.image[rows]]

    @cached_property
    def subject_rows(self) -> list[np.ndarray]:
        """Each subject's fitted cells."""
        order = self._arrangement[0]
        by_subject, starts = group_rows(self.subject[order], len(self.layout.modelled_populations))
        return np.split(order[by_subject], starts[1:-1])

    def rows_of(self, subjects: np.ndarray) -> np.ndarray:
        """List the fitted cells of several subjects."""
        order = self._arrangement[0]
        return order[np.isin(self.subject[order], subjects)]

    def population_counts(self, rows: np.ndarray) -> np.ndarray:
        """Gather some cells' counts of the layout's populations."""
        return _gather(self.counts, rows, self.population_columns)

    def type_counts(self, rows: np.ndarray) -> np.ndarray:
        """Gather some cells' counts of the layout's types."""
        return _gather(self.counts, rows, self.type_columns)

    def largest_counts(self) -> np.ndarray:
        """Find each type's largest count among the fitted cells."""
        return _largest(self.counts, self.subject, self.type_columns)

    def fingerprint(self) -> np.ndarray:
        """Sum up the fitted cells, their labels and the counts around their events, to notice any change."""
        events = [labels for labels in (self.dividing, self.dying) if labels is not None]
        return np.array(
            [
                [len(rows), *(self.population_counts(rows[labels[rows]]).sum() for labels in events)]
                for rows in self.subject_rows
            ]
        )

    def only(self, keep: np.ndarray) -> "Cohort":
        """Fit only the cells in a mask."""
        return replace(self, subject=np.where(keep, self.subject, np.int32(-1)))

    def regression(
        self, rows: np.ndarray, counts: np.ndarray, labels: np.ndarray, degree: int, log: bool
    ) -> Regression:
        """Set up the regression of labels on counts, both given for sorted `rows`."""
        z = log_counts(counts) if log else counts
        image = self.image[rows]
        image_starts = run_starts(image)
        image_patient = self.image_patient[image[image_starts[:-1]]]
        fold_starts = image_starts[run_starts(self.patient_fold[image_patient])]
        center, variance = _moments(z)
        scale = np.maximum(np.sqrt(variance), _MIN_SCALE)
        return Regression(z, labels, rows, image_starts, image_patient, fold_starts, center, scale, degree)


@kernel
def _gather(counts: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    gathered = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            gathered[i, j] = counts[np.uint64(row), np.uint64(column)]
    return gathered


@kernel
def _largest(counts: np.ndarray, subject: np.ndarray, columns: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(columns))
    for row in range(len(subject)):
        for j, column in enumerate(columns):
            if counts[row, np.uint64(column)] > largest[j] and subject[row] >= 0:
                largest[j] = counts[row, column]
    return largest


@summing_kernel
def _moments(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each column's mean and variance in one pass; numpy is slow along the long axis of a narrow array."""
    mean, variance = np.zeros(z.shape[1]), np.zeros(z.shape[1])
    for i in range(len(z)):
        for j in range(z.shape[1]):
            mean[j] += z[i, j]
            variance[j] += z[i, j] * z[i, j]
    for j in range(z.shape[1]):
        mean[j] /= max(len(z), 1)
        variance[j] = max(variance[j] / max(len(z), 1) - mean[j] * mean[j], 0.0)
    return mean, variance
