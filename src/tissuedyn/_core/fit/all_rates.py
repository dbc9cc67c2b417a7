"""From a cohort to a model, and the one mechanism that refits it with other weights on its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import chunks, serial_blas, threaded
from tissuedyn._core.fit.assembly import Extent, assemble, constant_death, measure_extent
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.one_rate import Assessment, Estimate, estimate, reestimate
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.significance import ALPHA, random_signs
from tissuedyn._core.model.basis import n_terms
from tissuedyn._core.model.crowding import Rule
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import SAMPLE_SIZE, Evidence
from tissuedyn._core.model.rates import Logistic, Odds, Rate

LIGHT_PENALTY = 30.0
"""A penalty that hardly shrinks a linear term once there are a few hundred events."""

Key = tuple[str, int]
"""A regression: ``"division"``, ``"death"`` or ``"state"``, and the subject that it is for."""


@dataclass(frozen=True, eq=False)
class Settings:
    """The form of a model."""

    degree: int = 2
    log: bool = True
    penalty: float | None = None
    death: np.ndarray | None = None  # per subject; NaN stands for its mean division
    death_per_step: float = 1.0
    max_density: Rule | None = "boundary"


class Tuning(NamedTuple):
    """What a refit inherits from an earlier fit."""

    center: np.ndarray
    scale: np.ndarray
    penalty: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The regressions of one model with their estimates."""

    layout: Layout
    settings: Settings
    extent: Extent
    regressions: dict[Key, Regression]
    estimates: dict[Key, Estimate]
    assessments: dict[Key, Assessment] = field(default_factory=dict)

    @property
    def tuning(self) -> dict[Key, Tuning]:
        """Each regression's scaling and penalty."""
        return {key: Tuning(r.center, r.scale, self.estimates[key].penalty) for key, r in self.regressions.items()}

    @property
    def converged(self) -> bool:
        """Whether every regression gave an answer."""
        return all(estimate.converged for estimate in self.estimates.values())

    def coefficients(self, key: Key) -> np.ndarray:
        """Give a regression's coefficients on the unstandardised monomials."""
        return self.regressions[key].to_raw @ self.estimates[key].beta

    def evidence(self, cohort: Cohort) -> Evidence:
        """Gather what backs the model."""
        pvalues = {key: assessment.pvalue for key, assessment in self.assessments.items()}
        useless = [key for key, assessment in self.assessments.items() if assessment.heldout_gain <= 0]
        return gather_evidence(cohort, self.settings, pvalues, useless)

    def reweighted(self, weights: np.ndarray, *, per_cell: bool = False) -> "Fit":
        """Refit with each patient, or each cell, counted a whole number of times.

        Features, scaling, penalties and maximal counts are kept, and Newton's method starts from this fit.
        """
        estimates = {}
        for key, r in self.regressions.items():
            own = weights[r.rows] if per_cell else np.repeat(weights[r.image_patient], np.diff(r.image_starts))
            estimates[key] = reestimate(r, self.estimates[key], own.astype(float, copy=False))
        return replace(self, estimates=estimates, assessments={})

    def lightly_penalized(self) -> "Fit":
        """Refit with chosen penalties no stronger than `LIGHT_PENALTY`; a penalty that the user gave stays."""
        estimates = dict(self.estimates)
        for key, fitted in self.estimates.items():
            if self.settings.penalty is None and LIGHT_PENALTY < fitted.penalty < np.inf:
                regression = self.regressions[key]
                estimates[key] = reestimate(
                    regression, fitted._replace(penalty=LIGHT_PENALTY), np.ones(len(regression.rows))
                )
        return replace(self, estimates=estimates, assessments={})

    def dynamics(self) -> Dynamics:
        """Assemble the model."""
        layout, settings = self.layout, self.settings
        subjects = range(len(layout.modelled_populations))

        def logistic(kind: str, per_step: float) -> Logistic:
            coefficients = np.array([self.coefficients((kind, i)) for i in subjects])
            cap = np.array([self.estimates[kind, i].cap for i in subjects])
            return Logistic(coefficients, settings.degree, settings.log, cap, per_step)

        death: Rate
        if ("death", 0) in self.estimates:
            death = logistic("death", settings.death_per_step)
        else:
            death = constant_death(np.array([self.estimates["division", i].mean for i in subjects]), settings.death)
        weights = None
        if len(layout.stateful):
            reference = np.zeros(n_terms(len(layout.types), settings.degree))
            rows = [
                self.coefficients(("state", i)) if ("state", i) in self.estimates else reference
                for i in layout.stateful
            ]
            weights = Odds(np.array(rows), settings.degree, settings.log)
        return assemble(layout, logistic("division", 1.0), death, weights, self.extent, settings.max_density)


def regression_keys(cohort: Cohort) -> list[Key]:
    """List a model's regressions. A state is fitted against its type's commonest, as in a multinomial logit."""
    layout, sizes = cohort.layout, np.array([len(rows) for rows in cohort.subject_rows])
    kinds = ("division",) if cohort.dying is None else ("division", "death")
    keys = [(kind, subject) for kind in kinds for subject in range(len(sizes))]
    for state in layout.stateful.tolist():
        siblings = np.flatnonzero(layout.type_of == layout.type_of[state])
        if state != siblings[sizes[siblings].argmax()]:
            keys.append(("state", state))
    return keys


def set_up(cohort: Cohort, settings: Settings, key: Key, tuning: dict[Key, Tuning] | None) -> Regression:
    """Gather one regression's cells."""
    kind, subject = key
    if kind == "state":
        siblings = np.flatnonzero(cohort.layout.type_of == cohort.layout.type_of[subject])
        fitted = tuning or regression_keys(cohort)
        rows = cohort.rows_of(np.array([i for i in siblings if i == subject or ("state", i) not in fitted]))
        counts, labels = cohort.type_counts(rows), cohort.subject[rows] == subject
    else:
        rows = cohort.subject_rows[subject]
        marker = cohort.dividing if kind == "division" or cohort.dying is None else cohort.dying
        counts, labels = cohort.population_counts(rows), marker[rows]
    regression = cohort.regression(rows, counts, labels, settings.degree, settings.log)
    return regression if tuning is None else replace(regression, center=tuning[key].center, scale=tuning[key].scale)


def fit(
    cohort: Cohort,
    settings: Settings,
    rng: np.random.Generator,
    n_jobs: int | None,
    *,
    tuning: dict[Key, Tuning] | None = None,
    extent: Extent | None = None,
) -> Fit:
    """Fit and assess every regression, or do so with an earlier fit's `tuning` and `extent`."""
    n_terms(len(cohort.layout.populations), settings.degree)
    signs = random_signs(cohort.n_patients, rng)
    keys = list(tuning or regression_keys(cohort))

    def run(key: Key) -> tuple[Regression, Estimate, Assessment]:
        regression = set_up(cohort, settings, key, tuning)
        return regression, *estimate(regression, settings.penalty if tuning is None else tuning[key].penalty, signs)

    largest_first = sorted(keys, key=lambda key: -len(cohort.subject_rows[key[1]]))
    with serial_blas():
        results = dict(zip(largest_first, threaded(run, largest_first, n_jobs), strict=True))
    extent = extent or measure_extent(cohort, settings.max_density, n_jobs)
    columns: Any = zip(*(results[key] for key in keys), strict=True)
    return Fit(cohort.layout, settings, extent, *(dict(zip(keys, column, strict=True)) for column in columns))


def gather_evidence(
    cohort: Cohort, settings: Settings, pvalues: dict[Key, float], useless: Sequence[Key] = ()
) -> Evidence:
    """Sample each type's cells evenly, and join the p-values of its subjects' rates by Bonferroni's rule.

    A `useless` rate predicts held-out patients no better than a constant. Even if the test finds an effect
    in its cells, the fitted rate has not caught it.
    """
    layout = cohort.layout
    samples, joined, has_effect = [], [], []
    # Where each state's death is its mean division, its share cannot move growth.
    balanced = settings.death is None and cohort.dying is None
    tests = {key: p for key, p in pvalues.items() if not np.isnan(p) and not (balanced and key[0] == "state")}
    for cell_type in range(len(layout.modelled)):
        rows = np.concatenate([cohort.subject_rows[i] for i in np.flatnonzero(layout.type_of == cell_type)])
        samples.append(rows[np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_SIZE)).astype(int)])
        own = {key: p for key, p in tests.items() if layout.type_of[key[1]] == cell_type}
        joined.append(min(1.0, len(own) * min(own.values())) if own else np.nan)
        has_effect.append(any(len(own) * p < ALPHA and key not in useless for key, p in own.items()))
    sample_type = np.repeat(np.arange(len(samples)), [len(rows) for rows in samples])
    return Evidence(cohort.type_counts(np.concatenate(samples)), sample_type, np.array(joined), np.array(has_effect))


def cell_rates(cohort: Cohort, model: Dynamics, n_jobs: int | None) -> np.ndarray:
    """Compute two rows: each cell's division and its net growth, NaN where it was not fitted."""
    rates = np.full((2, len(cohort.subject)), np.nan)

    def evaluate(part: slice) -> None:
        rows = np.flatnonzero(cohort.subject[part] >= 0) + part.start
        if len(rows):
            division, death = model.rates(cohort.population_counts(rows), cohort.subject[rows, None])
            rates[0, rows], rates[1, rows] = division[:, 0], (division - death)[:, 0]

    threaded(evaluate, chunks(len(cohort.subject)), n_jobs)
    return rates
