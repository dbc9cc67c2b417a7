"""Which rates a model has, and the cells, counts and labels that each is fitted to."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.fit.adjusters import adjuster_columns
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.design import Design, standardizing
from tissuedyn._core.fit.intercepts import Intercepts
from tissuedyn._core.fit.kernels import row_moments
from tissuedyn._core.fit.terms import affordable_terms, shared_ridge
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
    random_intercepts: bool

    def basis(self, n_inputs: int) -> Basis:
        """Make the basis of a rate that reads so many counts."""
        return Basis(n_inputs, self.degree, self.log)


class Sample(NamedTuple):
    """The cells of one rate, sorted by fold, patient and image."""

    rows: np.ndarray  # in the cohort
    counts: np.ndarray
    labels: np.ndarray
    own: int  # the column of the counts that holds the cells themselves


class Form(NamedTuple):
    """What a rate's refits keep of its regression."""

    scaling: Scaling
    terms: np.ndarray
    intercepts: Intercepts

    def entry(self) -> dict[str, Any]:
        """Describe the form by numbers and arrays, for storage."""
        return {**self.scaling._asdict(), "terms": self.terms, **self.intercepts._asdict()}

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Form":
        """Invert `entry`."""
        scaling = Scaling(np.array(entry["center"], float), np.array(entry["scale"], float))
        return cls(scaling, np.array(entry["terms"], int), Intercepts(*(entry[name] for name in Intercepts._fields)))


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
        counts = cohort.gather(rows, cohort.type_columns, "F")
        return Sample(rows, counts, cohort.population[rows] == population, cohort.layout.type_of[population])
    rows = cohort.population_rows[population]
    labels = cohort.dividing if kind == "division" else cohort.dying
    assert labels is not None
    return Sample(rows, cohort.gather(rows, cohort.population_columns, "F"), labels[rows], population)


def design_of(cohort: Cohort, sample: Sample, settings: Settings, form: Form | None = None) -> Design:
    """Set up a sample's columns. Without a `form` they are standardised on it, and by default cut to its events."""
    basis = settings.basis(sample.counts.shape[1])
    inputs = np.ascontiguousarray(basis.inputs(sample.counts).T)
    scaling = standardizing(inputs) if form is None else form.scaling
    terms = np.arange(basis.n_terms) if form is None else form.terms
    is_default = settings.penalty is None and settings.random_intercepts
    if form is None and is_default:
        n_events = int(np.count_nonzero(sample.labels))
        spread = row_moments(inputs)[1]
        terms = affordable_terms(basis, sample.own, spread, min(n_events, len(sample.rows) - n_events))
    adjusters = adjuster_columns(cohort.adjusters, sample.rows)
    ridge = shared_ridge(basis, terms, sample.own, scaling.scale) if is_default else None
    return Design(basis, terms, scaling, inputs, adjusters, sample.labels, cohort.groups_of(sample.rows), ridge)
