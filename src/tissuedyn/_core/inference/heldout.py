"""What a model predicts for patients that it has not seen, set against what they show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import run_starts
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference.resampling import refit
from tissuedyn._core.model.dynamics import stack

_N_FOLDS = 10
_LEVEL_SAMPLE = 2_000


class Predictions(NamedTuple):
    """One rate's cells, sorted by image."""

    kind: str
    subject: int
    rows: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray


class Slope(NamedTuple):
    """Observed against predicted differences in a rate; one means that they agree."""

    estimate: float
    influence: np.ndarray  # per patient

    @property
    def error(self) -> float:
        """The standard error across patients."""
        return float(np.linalg.norm(self.influence))


def predictions(cohort: Cohort, fit: Fit, n_jobs: int | None) -> Iterator[Predictions]:
    """Predict each cell's division, death and state by a model fitted without its patient.

    A model that lacks fast patients has a low overall rate, and is then asked about just those: on flat data that
    would turn the ranking upside down. So all folds' models are brought to one overall rate.
    """
    fold, layout = cohort.patient_fold % _N_FOLDS, cohort.layout
    n_folds = fold[cohort.fitted_patients].max() + 1
    if n_folds < 2:
        raise ValueError("All cells lie in one patient or tile, so none can be held out. Fit more tissue.")
    models = stack(refit(fit, np.arange(n_folds)[:, None] != fold, n_jobs=n_jobs).models)

    def predict(kind: str, subject: int, rows: np.ndarray, member: np.ndarray) -> np.ndarray:
        if kind == "state":
            return models.shares(cohort.type_counts(rows), member)[:, subject]
        which = (member * len(layout.modelled_populations) + subject)[:, None]
        rate = getattr(models, kind)(cohort.population_counts(rows), which)[:, 0]
        return rate / fit.settings.death_per_step if kind == "death" else rate

    cases = [(kind, i, r.rows, r.labels) for (kind, i), r in fit.regressions.items() if kind != "state"]
    for state in layout.stateful.tolist():
        rows = cohort.rows_of(np.flatnonzero(layout.type_of == layout.type_of[state]))
        cases.append(("state", state, rows, cohort.subject[rows] == state))
    for kind, subject, rows, labels in cases:
        if len(rows):
            sample = rows[:: -(-len(rows) // _LEVEL_SAMPLE)]
            levels = predict(kind, subject, np.tile(sample, n_folds), np.repeat(np.arange(n_folds), len(sample)))
            levels = levels.reshape(n_folds, -1).mean(axis=1) + 1e-12
            member = fold[cohort.patients_of(rows)]
            predicted = predict(kind, subject, rows, member) * (levels.mean() / levels)[member]
            yield Predictions(kind, subject, rows, np.minimum(predicted, 1), labels)


def binned_means(values: np.ndarray, bins: np.ndarray, patient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average values in bins, with standard errors across patients."""
    shape = (bins.max() + 1, patient.max() + 1)
    cell = bins * shape[1] + patient
    sizes, sums = (np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape) for weights in (None, values))
    mean, n_patients = sums.sum(axis=1) / sizes.sum(axis=1), (sizes > 0).sum(axis=1)
    spread = np.square(sums - mean[:, None] * sizes).sum(axis=1) * n_patients / np.maximum(n_patients - 1, 1)
    return mean, np.where(n_patients > 1, np.sqrt(spread) / sizes.sum(axis=1), np.nan)


def slopes(cohort: Cohort, parts: list[Predictions]) -> tuple[Slope, Slope]:
    """Regress labels on predictions within images, and between them."""
    sums = np.zeros((2, 2, cohort.n_patients))  # within and between; covariance and variance
    for part in parts:
        starts = run_starts(cohort.image[part.rows])
        sizes, patient = np.diff(starts), cohort.patients_of(part.rows[starts[:-1]])
        x, y, xy, xx = (
            np.add.reduceat(values, starts[:-1], dtype=float) / sizes
            for values in (part.predicted, part.labels, part.predicted * part.labels, part.predicted**2)
        )
        dx, dy = x - part.predicted.mean(), y - part.labels.mean()
        for total, moment in zip(sums.reshape(4, -1), (xy - x * y, xx - x * x, dx * dy, dx * dx), strict=True):
            total += np.bincount(patient, sizes * moment, cohort.n_patients)
    results = []
    for covariance, variance in sums:
        spread = max(variance.sum(), 1e-300)
        slope = covariance.sum() / spread
        results.append(Slope(slope, (covariance - slope * variance) / spread))
    return results[0], results[1]
