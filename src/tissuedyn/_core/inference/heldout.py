"""What a model predicts for patients that it has not seen, set against what they show."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.fit.adjusters import adjuster_columns
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import FREE, at_own_rates
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.scoring import without_terms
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
    labels: np.ndarray
    predicted: np.ndarray  # at the overall rate of the cell's own image, unless the fit is pooled
    rank: np.ndarray  # how far the prediction lies above that rate
    exposure: np.ndarray  # the cell's chance if neighbours did not matter, over the mean label
    level_starts: np.ndarray  # the runs of cells that share an overall rate

    def bins(self, n_bins: int) -> np.ndarray:
        """Give each cell one of equally large bins, from the lowest prediction to the highest."""
        n_cells = len(self.rows)
        bins = np.empty(n_cells, int)
        bins[np.argsort(self.rank)] = np.arange(n_cells) * n_bins // n_cells
        return bins

    def ends(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Pick the positions of a share of the cells with the lowest predictions, and of those with the highest."""
        size = max(1, int(share * len(self.rows)))
        order = np.argpartition(self.rank, [size - 1, -size])
        return order[:size], order[-size:]

    def shuffled_events(self, bins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Count each bin's events after the labels were shuffled among the cells that share an overall rate."""
        n_bins = bins.max() + 1
        events = np.zeros(n_bins, int)
        for start, stop in pairwise(self.level_starts):
            sizes = np.bincount(bins[start:stop], minlength=n_bins)
            events += rng.multivariate_hypergeometric(sizes, self.labels[start:stop].sum())
        return events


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
        predicted = np.minimum(predicted, 1)
        if fit.settings.random_intercepts:
            yield Predictions(kind, population, rows, labels, *_within_images(cohort, rows, labels, predicted))
        else:
            one_level = np.array([0, len(rows)])
            yield Predictions(kind, population, rows, labels, predicted, predicted, np.ones(len(rows)), one_level)


def _within_images(
    cohort: Cohort, rows: np.ndarray, labels: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Bring predictions to each image's own rate and each cell's adjusters; give the last fields of `Predictions`."""
    groups = cohort.groups_of(rows)
    sizes = groups.image_sizes
    adjusted_odds = np.ones(len(rows))
    if cohort.adjusters and 0 < labels.sum() < len(labels):
        design = Design.without_terms(adjuster_columns(cohort.adjusters, rows), labels, groups)
        _, adjusted_odds = design.logits_and_odds(without_terms(Regression(design, FREE)).beta, adjusted_odds)
    odds = (predicted + _TINY) / (1 - predicted + _TINY)
    logits = np.log(odds)
    rank = logits - np.repeat(groups.by_image(logits) / sizes, sizes)
    exposure = at_own_rates(adjusted_odds, labels, groups) / labels.mean() if labels.any() else np.ones(len(rows))
    return at_own_rates(odds * adjusted_odds, labels, groups), rank, exposure, groups.image_starts


def _labelled_cells(cohort: Cohort, fit: Fit) -> Iterator[tuple[str, int, np.ndarray, np.ndarray]]:
    """List each rate's kind, population, cells and labels. A state's cells are all those of its type."""
    layout = cohort.layout
    for (kind, population), regression in fit.regressions.items():
        if kind != "state":
            yield kind, population, fit.rows[kind, population], regression.design.labels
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


def binned_means(
    values: np.ndarray, bins: np.ndarray, patient: np.ndarray, exposure: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Average values in bins, per cell or per `exposure`, with standard errors across patients."""
    shape = (bins.max() + 1, patient.max() + 1)
    pair = bins * shape[1] + patient
    sizes = np.bincount(pair, exposure, shape[0] * shape[1]).reshape(shape)
    sums = np.bincount(pair, values, shape[0] * shape[1]).reshape(shape)
    total = np.where(sizes.any(axis=1), sizes.sum(axis=1), np.nan)
    mean = sums.sum(axis=1) / total
    n_patients = (sizes > 0).sum(axis=1)
    spread = np.square(sums - mean[:, None] * sizes).sum(axis=1) * n_patients / np.maximum(n_patients - 1, 1)
    return mean, np.where(n_patients > 1, np.sqrt(spread) / total, np.nan)
