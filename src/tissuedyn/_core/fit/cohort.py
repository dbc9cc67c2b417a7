"""The cells of a fit: their counts and labels, and how they nest in images, patients and folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows, group_sizes, run_starts
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.fit.adjusters import Adjuster
from tissuedyn._core.fit.intercepts import Groups
from tissuedyn._core.model.evidence import LabelFaults
from tissuedyn._core.model.resamples import N_FOLDS

FEWEST_TO_COMPARE = 3
"""Patients below which their spread says next to nothing: Student's t with two needs an effect of 13 errors."""


class Times(NamedTuple):
    """What a time course needs of each whole image."""

    time: np.ndarray  # NaN where it is missing
    patient: np.ndarray
    area: np.ndarray
    cells: np.ndarray  # by modelled types
    per_step: float | None  # the length of a step, unless it is to be estimated


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays with a row for every cell of the data, fitted or not."""

    layout: Layout
    counts: np.ndarray
    population_columns: np.ndarray  # where `counts` holds the layout's populations
    type_columns: np.ndarray  # and its types
    population: np.ndarray  # -1 for a cell that is not fitted
    dividing: np.ndarray
    dying: np.ndarray | None
    image: np.ndarray  # an image, or the part of one that belongs to one patient
    image_patient: np.ndarray
    tile_patient: np.ndarray | None  # where tiles stand in for both images and patients, each tile's real patient
    label_faults: LabelFaults
    adjusters: tuple[Adjuster, ...]
    whole_image: np.ndarray  # for each of `image`'s codes, the image that it is or is a part of
    compositions: np.ndarray  # those whole images by all counted types; NaN for one without an area
    times: Times | None = None

    @property
    def tiles(self) -> bool:
        """Whether tiles of tissue stand in for patients."""
        return self.tile_patient is not None

    @cached_property
    def by_real_patients(self) -> "Cohort | None":
        """The same tiles as images of their real patients, if those are enough to be compared."""
        if self.tile_patient is None:
            return None
        regrouped = replace(self, image_patient=self.tile_patient, tile_patient=None)
        return regrouped if len(regrouped.fitted_patients) >= FEWEST_TO_COMPARE else None

    @property
    def fitted(self) -> np.ndarray:
        """Which cells are fitted."""
        return self.population >= 0

    @property
    def n_patients(self) -> int:
        """The number of patient codes, used or not."""
        return int(self.image_patient.max(initial=-1)) + 1

    @cached_property
    def _fitted_image(self) -> np.ndarray:
        return np.where(self.fitted, self.image, np.int32(-1))

    @cached_property
    def image_sizes(self) -> np.ndarray:
        """The number of fitted cells for each of `image`'s codes."""
        return group_sizes(self._fitted_image, len(self.image_patient))

    @cached_property
    def _patient_sizes(self) -> np.ndarray:
        return np.bincount(self.image_patient, self.image_sizes)

    @cached_property
    def fitted_images(self) -> np.ndarray:
        """The whole images that have fitted cells and an area."""
        images = np.unique(self.whole_image[self.image_sizes > 0])
        return images[~np.isnan(self.compositions[images]).any(axis=1)]

    def compositions_of(self, images: np.ndarray) -> np.ndarray:
        """Give some whole images' densities of the layout's types."""
        return self.compositions[np.ix_(images, self.type_columns)]

    @property
    def fitted_patients(self) -> np.ndarray:
        """The patients with fitted cells."""
        return np.flatnonzero(self._patient_sizes)

    @cached_property
    def patient_fold(self) -> np.ndarray:
        """Each patient's fold. They are dealt out from the largest down, so that the folds are alike in size."""
        largest_first = np.argsort(-self._patient_sizes, kind="stable")
        return np.argsort(largest_first) % N_FOLDS

    @cached_property
    def _sorted_rows(self) -> np.ndarray:
        """The fitted cells, sorted by fold, patient and image."""
        image_order = np.lexsort((self.image_patient, self.patient_fold[self.image_patient]))
        image_rank = np.append(np.argsort(image_order), -1).astype(np.int32)  # the last serves the cells not fitted
        return group_rows(image_rank.take(self._fitted_image), len(image_order))[0]

    @cached_property
    def population_rows(self) -> list[np.ndarray]:
        """Each modelled population's fitted cells, sorted by fold, patient and image."""
        rows = self._sorted_rows
        by_population, starts = group_rows(self.population[rows], self.layout.n_modelled)
        return np.split(rows[by_population], starts[1:-1])

    def rows_of(self, populations: np.ndarray) -> np.ndarray:
        """List the fitted cells of several populations together, sorted by fold, patient and image."""
        rows = self._sorted_rows
        return rows[np.isin(self.population[rows], populations)]

    def type_rows(self, cell_type: int) -> np.ndarray:
        """List the fitted cells of one type, state after state."""
        return np.concatenate([self.population_rows[i] for i in self.layout.populations_of(cell_type)])

    def groups_of(self, rows: np.ndarray) -> Groups:
        """Find the runs of images, patients and folds among sorted cells."""
        image = self.image[rows]
        image_starts = run_starts(image)
        image_patient = self.image_patient[image[image_starts[:-1]]]
        patient_starts = run_starts(image_patient)
        patients = image_patient[patient_starts[:-1]].astype(np.int64)
        fold_starts = run_starts(self.patient_fold[patients])
        return Groups(
            image_starts, patient_starts, fold_starts, patients, self.patient_fold[patients[fold_starts[:-1]]]
        )

    def patients_of(self, rows: np.ndarray) -> np.ndarray:
        """Give some cells their patients."""
        return self.image_patient[self.image[rows]]

    def divisions_by_patient(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count, for each patient, the divisions among some cells, and those cells."""
        patient = self.patients_of(rows)
        n_dividing = np.bincount(patient, self.dividing[rows], self.n_patients)
        return n_dividing, np.bincount(patient, minlength=self.n_patients)

    def population_counts(self, rows: np.ndarray) -> np.ndarray:
        """Gather some cells' counts of the layout's populations."""
        return self.gather(rows, self.population_columns)

    def type_counts(self, rows: np.ndarray) -> np.ndarray:
        """Gather some cells' counts of the layout's types."""
        return self.gather(rows, self.type_columns)

    def gather(self, rows: np.ndarray, columns: np.ndarray, order: Literal["C", "F"] = "C") -> np.ndarray:
        """Gather some cells by some columns of the counts; in ``"F"`` order each column is one piece of memory."""
        return _gather(self.counts, rows, columns, np.empty((len(rows), len(columns)), order=order))

    def largest_counts(self) -> np.ndarray:
        """Find each type's largest count among the fitted cells."""
        return _largest(self.counts, self.population, self.type_columns)

    def only(self, keep: np.ndarray) -> "Cohort":
        """Fit only the cells in a mask."""
        return replace(self, population=np.where(keep, self.population, np.int32(-1)))


@kernel
def _gather(counts: np.ndarray, rows: np.ndarray, columns: np.ndarray, gathered: np.ndarray) -> np.ndarray:
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            gathered[i, j] = counts[np.uint64(row), np.uint64(column)]
    return gathered


@kernel
def _largest(counts: np.ndarray, population: np.ndarray, columns: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(columns))
    for row in range(len(population)):
        for j, column in enumerate(columns):
            if counts[row, np.uint64(column)] > largest[j] and population[row] >= 0:
                largest[j] = counts[row, column]
    return largest
