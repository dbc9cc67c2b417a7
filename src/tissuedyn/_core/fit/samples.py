"""Which rates a model has, and the cells, counts and labels that each is fitted to."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.regression import Regression, standardizing
from tissuedyn._core.model.basis import Basis, Scaling
from tissuedyn._core.model.crowding import Rule
from tissuedyn._core.model.death import Death


class Settings(NamedTuple):
    """The form of a model."""

    degree: int
    log: bool
    penalty: float | None  # None to choose it on held-out patients
    death: Death
    max_density: Rule | None

    def basis(self, n_inputs: int) -> Basis:
        """Make the basis of a rate that reads so many counts."""
        return Basis(n_inputs, self.degree, self.log)


class Sample(NamedTuple):
    """The cells of one rate, sorted by fold, patient and image."""

    rows: np.ndarray  # in the cohort
    counts: np.ndarray
    labels: np.ndarray


def rate_keys(cohort: Cohort, death: Death) -> list[RateKey]:
    """List a model's rates. A state is fitted against its type's commonest, as in a multinomial logit."""
    layout = cohort.layout
    kinds = ("division", "death") if death.has_marker else ("division",)
    keys = [(kind, population) for kind in kinds for population in range(layout.n_modelled)]
    sizes = np.array([len(rows) for rows in cohort.population_rows])
    for state in layout.stateful.tolist():
        siblings = layout.populations_of(layout.type_of[state])
        if state != siblings[sizes[siblings].argmax()]:
            keys.append(("state", state))
    return keys


def sample_of(cohort: Cohort, key: RateKey, keys: Collection[RateKey]) -> Sample:
    """Gather the cells of one among a model's rates. A state's are its own and those of the state without a rate."""
    kind, population = key
    if kind == "state":
        siblings = cohort.layout.populations_of(cohort.layout.type_of[population])
        reference = [state for state in siblings if ("state", state) not in keys]
        rows = cohort.rows_of(np.array([population, *reference]))
        return Sample(rows, cohort.type_counts(rows), cohort.population[rows] == population)
    rows = cohort.population_rows[population]
    labels = cohort.dividing if kind == "division" else cohort.dying
    assert labels is not None
    return Sample(rows, cohort.population_counts(rows), labels[rows])


def regression_of(cohort: Cohort, sample: Sample, settings: Settings, scaling: Scaling | None = None) -> Regression:
    """Set up the regression of a sample, with its inputs standardised on itself unless a `scaling` is given."""
    basis = settings.basis(sample.counts.shape[1])
    inputs = basis.inputs(sample.counts)
    return Regression(basis, scaling or standardizing(inputs), inputs, sample.labels, cohort.groups_of(sample.rows))
