"""Test one type's neighbours, or say why a pair cannot be tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.adjusters import adjuster_columns
from tissuedyn._core.fit.cohort import FEWEST_TO_COMPARE, Cohort
from tissuedyn._core.fit.design import Design, standardizing
from tissuedyn._core.fit.intercepts import Groups
from tissuedyn._core.inference.interactions.slopes import Slope, slopes
from tissuedyn._core.model.basis import Basis

_FEWEST_EVENTS = 20  # with fewer, a slope is far from normal
_EVENTS_PER_COLUMN = 3  # with fewer, the columns together can all but pick the dividing cells out
_FEWEST_EXPOSED = 5  # divisions expected among the cells that have the neighbour, as for a chi-square test
_MOST_OF_ONE_PATIENT = 0.9  # of the information; beyond it the others cannot check that patient
_UNBOUNDED = 3.0  # log-odds per doubling; an error this large comes of separation, or of counts that do not vary

TOO_FEW_EVENTS = "too few divisions"
TOO_FEW_PATIENTS = "too few patients carry the pair"
TOO_RARE = "the neighbour is too rare"
ONE_PATIENT = "one patient carries nearly all of it"
NO_BOUND = "the data put no bound on it"


class Pair(NamedTuple):
    """What is known of one neighbour at one radius: a slope, or the reason why there is none."""

    n_patients: int  # who have the neighbour in an image with both dividing and resting cells of the type
    slope: Slope | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Subjects:
    """The cells of one type or state, with their neighbours at one radius or several."""

    inputs: list[np.ndarray]  # per radius, the log counts: neighbours by cells
    own: int  # the neighbour that is their own population
    labels: np.ndarray
    adjusters: np.ndarray
    groups: Groups

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], population: int) -> "Subjects":
        """Gather them from cohorts that differ in their counts alone."""
        cohort = cohorts[0]
        rows = cohort.population_rows[population]
        inputs = [log_counts(own.gather(rows, own.population_columns, "F")).T for own in cohorts]
        groups = cohort.groups_of(rows).each_patient_a_run()
        adjusters = adjuster_columns(cohort.adjusters, rows)
        # What is constant within images, such as a stage, is held by their intercepts and costs no divisions.
        varies = (adjusters != np.repeat(adjusters[:, groups.image_starts[:-1]], groups.image_sizes, axis=1)).any(
            axis=1
        )
        return cls(inputs, population, cohort.dividing[rows], adjusters[varies], groups)

    @cached_property
    def _image_events(self) -> np.ndarray:
        """Each image's divisions, or its resting cells if those are fewer: the rarer outcome is what informs."""
        events = self.groups.by_image(self.labels)
        return np.minimum(events, self.groups.image_sizes - events)

    @cached_property
    def _exposed(self) -> np.ndarray:
        """By images, radii and neighbours, the events expected of the cells that have that neighbour.

        Which of an image's cells divide plays no part in it, so refusing pairs by it favours no result.
        """
        alone = np.zeros((len(self.inputs[0]), 1))
        alone[self.own] = 1  # a cell counts itself
        starts = self.groups.image_starts[:-1]
        n_cells = np.array([np.add.reduceat(own > alone, starts, axis=1, dtype=np.int32) for own in self.inputs])
        return (n_cells * self._image_events / self.groups.image_sizes).transpose(2, 0, 1)

    def pairs(self, radius_of: np.ndarray) -> list[Pair]:
        """Test all neighbours in one regression, each at its own among the radii."""
        n_neighbors = len(radius_of)
        if not len(self.labels):
            return [Pair(0, reason=TOO_FEW_EVENTS)] * n_neighbors
        exposed = self.groups.by_patient(self._exposed[:, radius_of, np.arange(n_neighbors)])
        n_patients = np.count_nonzero(exposed, axis=0)

        def refused(reason: str) -> list[Pair]:
            return [Pair(int(n), reason=reason) for n in n_patients]

        n_columns = np.count_nonzero(n_patients) + len(self.adjusters)
        if self._image_events.sum() < max(_FEWEST_EVENTS, _EVENTS_PER_COLUMN * n_columns):
            return refused(TOO_FEW_EVENTS)
        if n_patients.max() < FEWEST_TO_COMPARE:
            return refused(TOO_FEW_PATIENTS)
        found = slopes(self.design(self._inputs_at(radius_of), 1), n_patients)
        if found is None:
            return refused(NO_BOUND)
        return [_judged(*parts) for parts in zip(found, n_patients.tolist(), exposed.sum(axis=0), strict=True)]

    def design(self, inputs: np.ndarray, degree: int) -> Design:
        """Set the labels against all terms of some log counts, beside the adjusters."""
        basis = Basis(len(inputs), degree, log=True)
        terms = np.arange(basis.n_terms)
        return Design(basis, terms, standardizing(inputs), inputs, self.adjusters, self.labels, self.groups)

    def _inputs_at(self, radius_of: np.ndarray) -> np.ndarray:
        if not radius_of.any():
            return self.inputs[0]
        return np.array([self.inputs[radius][neighbor] for neighbor, radius in enumerate(radius_of)])


def _judged(slope: Slope, n_patients: int, n_exposed: float) -> Pair:
    """Refuse a slope whose error cannot be trusted. Its neighbour was still held fixed for the others."""
    if n_exposed < _FEWEST_EXPOSED:
        return Pair(n_patients, reason=TOO_RARE)
    if n_patients < FEWEST_TO_COMPARE:
        return Pair(n_patients, reason=TOO_FEW_PATIENTS)
    if slope.cell_error > _UNBOUNDED:
        return Pair(n_patients, reason=NO_BOUND)
    if slope.largest_share > _MOST_OF_ONE_PATIENT:
        return Pair(n_patients, reason=ONE_PATIENT)
    return Pair(n_patients, slope)
