"""Fit all of a model's rates, and refit them with other weights on the cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tissuedyn._core.base.layout import Layout, RateKey
from tissuedyn._core.base.parallel import serial_blas, threaded
from tissuedyn._core.fit.assembly import assemble_fitted, gather_evidence, measure_extent
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.one_rate import Assessment, Estimate, estimate, reestimate
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.samples import Settings, rate_keys, regression_of, sample_of
from tissuedyn._core.fit.significance import random_signs
from tissuedyn._core.model.basis import Scaling
from tissuedyn._core.model.dynamics import Dynamics, Extent
from tissuedyn._core.model.evidence import Evidence, RateTest
from tissuedyn._core.model.rates import Polynomial

LIGHT_PENALTY = 30.0
"""A penalty that hardly shrinks a linear term once there are a few hundred events."""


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

    @property
    def converged(self) -> bool:
        """Whether every regression gave an answer."""
        return all(estimate.converged for estimate in self.estimates.values())

    def coefficients(self, key: RateKey) -> np.ndarray:
        """Give a rate's coefficients on the plain terms."""
        return self.regressions[key].coefficients(self.estimates[key].beta)

    def dynamics(self) -> Dynamics:
        """Assemble the model."""
        mean_labels = {key: estimate.mean for key, estimate in self.estimates.items()}
        return assemble_fitted(self.layout, self.settings, self.extent, self._rate_of, mean_labels)

    def _rate_of(self, kind: str, populations: Sequence[int]) -> Polynomial:
        basis = self.settings.basis(len(self.layout.inputs(kind)))
        keys = [(kind, population) for population in populations]
        even_odds = np.zeros(basis.n_terms)  # of the state that its siblings are fitted against
        coefficients = np.array([self.coefficients(key) if key in self.estimates else even_odds for key in keys])
        cap = None if kind == "state" else np.array([self.estimates[key].cap for key in keys])
        return Polynomial.of(basis, coefficients, cap)

    def evidence(self, cohort: Cohort) -> Evidence:
        """Gather what backs the model."""
        tests = {key: RateTest(found.pvalue, found.heldout_gain) for key, found in self.assessments.items()}
        return gather_evidence(cohort, self.settings.death, tests)

    def reweighted(self, weights: np.ndarray, *, per_cell: bool = False) -> "Fit":
        """Refit with each patient, or each cell, counted a whole number of times.

        Features, scaling, penalties and maximal counts are kept, and Newton's method starts from this fit.
        """
        estimates = {}
        for key, regression in self.regressions.items():
            groups = regression.groups
            own = weights[self.rows[key]] if per_cell else np.repeat(weights[groups.image_patient], groups.image_sizes)
            estimates[key] = reestimate(regression, self.estimates[key], own.astype(float, copy=False))
        return replace(self, estimates=estimates, assessments={})

    def lightly_penalized(self) -> "Fit":
        """Refit with chosen penalties no stronger than `LIGHT_PENALTY`; a penalty that the user gave stays."""
        estimates = dict(self.estimates)
        for key, fitted in self.estimates.items():
            if self.settings.penalty is None and LIGHT_PENALTY < fitted.penalty < np.inf:
                lighter = fitted._replace(penalty=LIGHT_PENALTY)
                estimates[key] = reestimate(self.regressions[key], lighter, np.ones(len(self.rows[key])))
        return replace(self, estimates=estimates, assessments={})


def fit(
    cohort: Cohort, settings: Settings, rng: np.random.Generator, n_jobs: int | None, *, like: Fit | None = None
) -> Fit:
    """Fit and assess every rate; with `like`, under that fit's scaling, penalties and extent."""
    signs = random_signs(cohort.n_patients, rng)
    keys = rate_keys(cohort, settings.death) if like is None else list(like.estimates)
    rows, regressions, estimates, assessments = {}, {}, {}, {}

    def fit_one(key: RateKey) -> None:
        scaling = None if like is None else like.regressions[key].scaling
        penalty = settings.penalty if like is None else like.estimates[key].penalty
        rows[key], regressions[key] = _set_up(cohort, settings, key, keys, scaling)
        estimates[key], assessments[key] = estimate(regressions[key], penalty, signs)

    _for_each_rate(fit_one, keys, cohort, n_jobs)
    return Fit(
        cohort.layout,
        settings,
        measure_extent(cohort, settings.max_density, n_jobs) if like is None else like.extent,
        rows,
        _in_order(regressions, keys),
        _in_order(estimates, keys),
        _in_order(assessments, keys),
    )


def resume(
    cohort: Cohort,
    settings: Settings,
    extent: Extent,
    scalings: Mapping[RateKey, Scaling],
    estimates: dict[RateKey, Estimate],
    n_jobs: int | None,
) -> Fit:
    """Set a stored fit's regressions up again, at their estimates."""
    keys = list(estimates)
    rows, regressions = {}, {}

    def set_up_one(key: RateKey) -> None:
        rows[key], regressions[key] = _set_up(cohort, settings, key, keys, scalings[key])

    _for_each_rate(set_up_one, keys, cohort, n_jobs)
    return Fit(cohort.layout, settings, extent, rows, _in_order(regressions, keys), estimates)


def _set_up(
    cohort: Cohort, settings: Settings, key: RateKey, keys: list[RateKey], scaling: Scaling | None
) -> tuple[np.ndarray, Regression]:
    sample = sample_of(cohort, key, keys)
    return sample.rows, regression_of(cohort, sample, settings, scaling)


def _for_each_rate(work: Callable[[RateKey], None], keys: list[RateKey], cohort: Cohort, n_jobs: int | None) -> None:
    """Share the rates out among threads, the largest first so that the threads finish together."""
    largest_first = sorted(keys, key=lambda key: -len(cohort.population_rows[key[1]]))
    with serial_blas():
        threaded(work, largest_first, n_jobs)


def _in_order(results: dict, keys: list[RateKey]) -> dict:
    """Undo the order in which the threads happened to finish."""
    return {key: results[key] for key in keys}
