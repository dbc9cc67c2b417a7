"""Fit all of a model's rates, and refit them with other weights on the cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import Layout, RateKey
from tissuedyn._core.base.parallel import Result, serial_blas, threaded
from tissuedyn._core.fit.assembly import assemble_fitted, cell_rates, gather_evidence, measure_extent
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.one_rate import Assessment, Estimate, estimate, reestimate
from tissuedyn._core.fit.regression import Expansion, Regression
from tissuedyn._core.fit.samples import Form, Settings, design_of, rate_keys, sample_of
from tissuedyn._core.fit.significance import across_real_patients
from tissuedyn._core.fit.time_course import TimeCourse
from tissuedyn._core.model.dynamics import Dynamics, Extent
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.rates import Polynomial
from tissuedyn._core.model.verdict import RateTest

LIGHT_PENALTY = 30.0
"""A penalty that hardly shrinks a linear term once there are a few hundred events."""


class Finished(NamedTuple):
    """A fitted model with what backs it."""

    model: Dynamics
    evidence: Evidence
    cell_rates: np.ndarray  # as from the function of that name


@dataclass(frozen=True, eq=False)
class Fit:
    """The regressions of one model with their estimates."""

    layout: Layout
    settings: Settings
    extent: Extent
    rows: dict[RateKey, np.ndarray]  # each regression's cells in the cohort
    regressions: dict[RateKey, Regression]
    estimates: dict[RateKey, Estimate]
    assessments: dict[RateKey, Assessment] = field(default_factory=dict)  # a refit has none
    course: TimeCourse | None = None

    @property
    def converged(self) -> bool:
        """Whether every regression gave an answer."""
        return all(estimate.converged for estimate in self.estimates.values())

    @property
    def tests(self) -> dict[RateKey, RateTest]:
        """Each rate's test."""
        return {key: found.test for key, found in self.assessments.items()}

    def coefficients(self, key: RateKey) -> np.ndarray:
        """Give a rate's coefficients on the plain terms."""
        fitted = self.estimates[key]
        coefficients = self.regressions[key].design.coefficients(fitted.beta)
        coefficients[0] += fitted.shift
        return coefficients

    def form(self, key: RateKey) -> Form:
        """Give what a rate's refits keep."""
        regression = self.regressions[key]
        return Form(regression.design.scaling, regression.design.terms, regression.intercepts)

    def dynamics(self) -> Dynamics:
        """Assemble the model."""
        mean_labels = {key: estimate.mean for key, estimate in self.estimates.items()}
        return assemble_fitted(self.layout, self.settings, self.extent, self._rate_of, mean_labels, self.course)

    def _rate_of(self, kind: str, populations: Sequence[int]) -> Polynomial:
        basis = self.settings.basis(len(self.layout.inputs(kind)))
        keys = [(kind, population) for population in populations]
        even_odds = np.zeros(basis.n_terms)  # of the state that its siblings are fitted against
        coefficients = np.array([self.coefficients(key) if key in self.estimates else even_odds for key in keys])
        cap = None if kind == "state" else np.array([self.estimates[key].cap for key in keys])
        return Polynomial.of(basis, coefficients, cap)

    def timed(self, cohort: Cohort) -> "Fit":
        """Add the cohort's time course, if it has one."""
        if cohort.times is None:
            return self
        return replace(self, course=TimeCourse.of(cohort, self._rate_of("division", range(self.layout.n_modelled))))

    def finished(self, cohort: Cohort, n_jobs: int | None) -> Finished:
        """Assemble the model, and gather what backs it."""
        model = self.dynamics()
        rates = cell_rates(cohort, model, n_jobs)
        deviations = {key: found.deviations for key, found in self.assessments.items() if found.deviations}
        pooled = not self.settings.random_intercepts
        evidence = gather_evidence(cohort, model, rates[0], self.tests, deviations, pooled=pooled, course=self.course)
        return Finished(model, evidence, rates)

    @cached_property
    def _expansions(self) -> dict[RateKey, Expansion]:
        return {key: self.regressions[key].expand(estimate.beta) for key, estimate in self.estimates.items()}

    def reweighted(self, weights: np.ndarray, *, per_cell: bool = False) -> "Fit":
        """Refit with each patient, or each cell, counted a whole number of times.

        Forms, penalties and maximal counts are kept, and Newton's method starts from this fit.
        """
        estimates = {}
        for key, regression in self.regressions.items():
            own = weights[self.rows[key] if per_cell else regression.design.groups.patients]
            start = self.estimates[key]
            if not per_cell and start.penalty < np.inf:
                start = start._replace(beta=regression.first_guess(start.penalty, self._expansions[key], own))
            estimates[key] = reestimate(regression.reweighted(own, per_cell=per_cell), start)
        course = self.course if per_cell or self.course is None else self.course.reweighted(weights)
        return replace(self, estimates=estimates, assessments={}, course=course)

    def lightly_penalized(self, strongest: float = LIGHT_PENALTY) -> "Fit":
        """Refit with chosen penalties no stronger than a bound; a penalty that the user gave stays."""
        estimates = dict(self.estimates)
        for key, fitted in self.estimates.items():
            if self.settings.penalty is None and strongest < fitted.penalty < np.inf:
                estimates[key] = reestimate(self.regressions[key], fitted._replace(penalty=strongest))
        return replace(self, estimates=estimates, assessments={})


def fit(
    cohort: Cohort, settings: Settings, n_jobs: int | None, *, like: Fit | None = None, progress: str | None = None
) -> Fit:
    """Fit and assess every rate; with `like`, under that fit's forms, penalties and extent."""
    keys = rate_keys(cohort, settings.death) if like is None else list(like.estimates)

    def fit_one(key: RateKey) -> tuple[np.ndarray, Regression, Estimate, Assessment]:
        form = None if like is None else like.form(key)
        penalty = settings.penalty if like is None else like.estimates[key].penalty
        sample = sample_of(cohort, key, keys)
        design = design_of(cohort, sample, settings, form)
        intercepts = None if form is None else form.intercepts
        regression, fitted, assessment = estimate(design, penalty, intercepts, pooled=not settings.random_intercepts)
        test = across_real_patients(assessment.test, cohort, key, keys, settings, form)
        return sample.rows, regression, fitted, assessment._replace(test=test)

    results = for_each_rate(fit_one, keys, cohort, n_jobs, progress)
    rows, regressions, estimates, assessments = (
        dict(zip(keys, part, strict=True)) for part in zip(*results, strict=True)
    )
    extent = measure_extent(cohort, settings.max_density, n_jobs) if like is None else like.extent
    return Fit(cohort.layout, settings, extent, rows, regressions, estimates, assessments).timed(cohort)


def resume(
    cohort: Cohort,
    settings: Settings,
    extent: Extent,
    forms: Mapping[RateKey, Form],
    estimates: dict[RateKey, Estimate],
    n_jobs: int | None,
) -> Fit:
    """Set a stored fit's regressions up again, at their estimates."""
    keys = list(estimates)

    def set_up_one(key: RateKey) -> tuple[np.ndarray, Regression]:
        sample = sample_of(cohort, key, keys)
        return sample.rows, Regression(design_of(cohort, sample, settings, forms[key]), forms[key].intercepts)

    results = for_each_rate(set_up_one, keys, cohort, n_jobs)
    rows, regressions = (dict(zip(keys, part, strict=True)) for part in zip(*results, strict=True))
    return Fit(cohort.layout, settings, extent, rows, regressions, estimates).timed(cohort)


def for_each_rate(
    work: Callable[[RateKey], Result],
    keys: Sequence[RateKey],
    cohort: Cohort,
    n_jobs: int | None,
    progress: str | None = None,
) -> list[Result]:
    """Share the rates out among threads, the largest first so that the threads finish together."""
    largest_first = sorted(keys, key=lambda key: -len(cohort.population_rows[key[1]]))
    with serial_blas():
        results = dict(zip(largest_first, threaded(work, largest_first, n_jobs, progress), strict=True))
    return [results[key] for key in keys]
