"""What a model predicts for patients that it has not seen, set against what they show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import at_most, run_starts
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference.resampling import refit
from tissuedyn._core.model.dynamics import Dynamics

_N_FOLDS = 10
_LEVEL_SAMPLE = 2_000  # cells on which the folds' overall rates are compared
_TINY = 1e-12


class Predictions(NamedTuple):
    """One rate's cells, sorted by image."""

    kind: str
    population: int
    rows: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray

    def bins(self, n_bins: int) -> np.ndarray:
        """Give each cell one of equally large bins, from the lowest prediction to the highest."""
        n_cells = len(self.rows)
        bins = np.empty(n_cells, int)
        bins[np.argsort(self.predicted)] = np.arange(n_cells) * n_bins // n_cells
        return bins

    def ends(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Pick the positions of a share of the cells with the lowest predictions, and of those with the highest."""
        size = max(1, int(share * len(self.rows)))
        order = np.argpartition(self.predicted, [size - 1, -size])
        return order[:size], order[-size:]


class Slope(NamedTuple):
    """Observed against predicted differences in a rate; one means that they agree."""

    estimate: float
    influence: np.ndarray  # per patient

    @classmethod
    def of(cls, covariance: np.ndarray, variance: np.ndarray) -> "Slope":
        """Compute the slope from each patient's sums."""
        total_variance = max(variance.sum(), 1e-300)
        estimate = covariance.sum() / total_variance
        return cls(estimate, (covariance - estimate * variance) / total_variance)

    @property
    def error(self) -> float:
        """The standard error across patients."""
        return float(np.linalg.norm(self.influence))


def predictions(cohort: Cohort, fit: Fit, n_jobs: int | None) -> Iterator[Predictions]:
    """Predict each cell's division, death and state labels by a model fitted without its patient.

    A model that lacks fast patients has a low overall rate, and is then asked about just those: on flat data that
    would turn the ranking upside down. So all folds' models are brought to one overall rate.
    """
    fold = cohort.patient_fold % _N_FOLDS
    n_folds = fold[cohort.fitted_patients].max() + 1
    if n_folds < 2:
        raise ValueError("All cells lie in one patient or tile, so none can be held out. Fit more tissue.")
    outside_fold = np.arange(n_folds)[:, None] != fold
    models = Dynamics.stack(refit(fit, outside_fold, n_jobs=n_jobs).models)

    for kind, population, rows, labels in _labelled_cells(cohort, fit):
        if not len(rows):
            continue
        sample = at_most(rows, _LEVEL_SAMPLE)
        every_member = np.repeat(np.arange(n_folds), len(sample))
        on_sample = _label_chances(cohort, models, kind, population, np.tile(sample, n_folds), every_member)
        levels = on_sample.reshape(n_folds, -1).mean(axis=1) + _TINY
        member = fold[cohort.patients_of(rows)]
        predicted = _label_chances(cohort, models, kind, population, rows, member) * (levels.mean() / levels)[member]
        yield Predictions(kind, population, rows, np.minimum(predicted, 1), labels)


def _labelled_cells(cohort: Cohort, fit: Fit) -> Iterator[tuple[str, int, np.ndarray, np.ndarray]]:
    """List each rate's kind, population, cells and labels. A state's cells are all those of its type."""
    layout = cohort.layout
    for (kind, population), regression in fit.regressions.items():
        if kind != "state":
            yield kind, population, fit.rows[kind, population], regression.labels
    for state in layout.stateful.tolist():
        rows = cohort.rows_of(layout.populations_of(layout.type_of[state]))
        yield "state", state, rows, cohort.population[rows] == state


def _label_chances(
    cohort: Cohort, models: Dynamics, kind: str, population: int, rows: np.ndarray, member: np.ndarray
) -> np.ndarray:
    """Compute the chance that each cell has a label, by its own member of a stack."""
    if kind == "state":
        return models.shares(cohort.type_counts(rows), member)[:, population]
    counts = cohort.population_counts(rows)
    which = (member * cohort.layout.n_modelled + population)[:, None]
    if kind == "division":
        return models.division(counts, which)[:, 0]
    return models.death(counts, which)[:, 0] / models.death.per_step[population]


def binned_means(values: np.ndarray, bins: np.ndarray, patient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average values in bins, with standard errors across patients."""
    shape = (bins.max() + 1, patient.max() + 1)
    pair = bins * shape[1] + patient
    sizes = np.bincount(pair, minlength=shape[0] * shape[1]).reshape(shape)
    sums = np.bincount(pair, values, shape[0] * shape[1]).reshape(shape)
    mean = sums.sum(axis=1) / sizes.sum(axis=1)
    n_patients = (sizes > 0).sum(axis=1)
    spread = np.square(sums - mean[:, None] * sizes).sum(axis=1) * n_patients / np.maximum(n_patients - 1, 1)
    return mean, np.where(n_patients > 1, np.sqrt(spread) / sizes.sum(axis=1), np.nan)


def slopes(cohort: Cohort, parts: list[Predictions]) -> tuple[Slope, Slope]:
    """Regress labels on predictions within images, and between them."""
    sums = np.zeros((4, cohort.n_patients))
    for part in parts:
        starts = run_starts(cohort.image[part.rows])
        sizes = np.diff(starts)
        patient = cohort.patients_of(part.rows[starts[:-1]])
        x, y, xy, xx = (  # each image's means, with x the prediction and y the label
            np.add.reduceat(values, starts[:-1], dtype=float) / sizes
            for values in (part.predicted, part.labels, part.predicted * part.labels, part.predicted**2)
        )
        dx = x - part.predicted.mean()
        dy = y - part.labels.mean()
        for total, moment in zip(sums, (xy - x * y, xx - x * x, dx * dy, dx * dx), strict=True):
            total += np.bincount(patient, sizes * moment, cohort.n_patients)
    covariance_within, variance_within, covariance_between, variance_between = sums
    return Slope.of(covariance_within, variance_within), Slope.of(covariance_between, variance_between)
