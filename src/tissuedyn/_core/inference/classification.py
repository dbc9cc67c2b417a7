"""Score a patient by which group's rates explain their divisions, and judge such scores."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.comparison import pooled_fit
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._core.model.dynamics import Dynamics

PREDICTORS = ("dynamics", "composition", "division_share")
N_FOLDS = 5

_LEAST_RATE = 1e-4  # added to every rate, so that one unexpected division cannot decide a score
_LEAST_VARIANCE = 1e-4  # of the patients' turnover
_LEAST_SPREAD = 1e-9  # of a baseline's feature


class _PatientSums(NamedTuple):
    observed: np.ndarray  # divisions
    expected: np.ndarray
    log_rates: np.ndarray  # summed over the cells that divide


def stratified_folds(is_second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deal each group's patients into folds at random."""
    order = np.lexsort((rng.random(len(is_second)), is_second))
    return np.argsort(order) % N_FOLDS


def heldout_scores(
    stratum: Stratum,
    settings: Settings,
    compositions: np.ndarray,
    folds: np.ndarray,
    n_jobs: int | None,
    progress: str | None,
) -> tuple[np.ndarray, int]:
    """Score every patient by models that lack them.

    `folds` has a row per repeat and a column per patient with a group. Returns the scores, `PREDICTORS` by repeats
    by patients, and the number of refits that failed.
    """
    cohort, group = stratum.cohort, stratum.group
    n_repeats = len(folds)
    fold = np.full((n_repeats, len(group)), -1)
    fold[:, group >= 0] = folds
    # A split is the repeats that it scores, and the patients that it holds out.
    splits = [(slice(repeat, repeat + 1), fold[repeat] == k) for repeat in range(n_repeats) for k in range(N_FOLDS)]
    splits.append((slice(None), group < 0))

    labelled = stratum.with_groups(0, 1)
    pooled = pooled_fit(labelled, settings, n_jobs)
    weights = np.array([(group == i) & ~held_out for _, held_out in splits for i in range(2)])
    refits = resampling.refit(pooled, weights, n_jobs=n_jobs, progress=progress)
    precision = _turnover_precision(labelled, pooled.dynamics())

    n_dividing, n_cells = cohort.divisions_by_patient(np.flatnonzero(cohort.fitted))
    division_logit = np.log((n_dividing + 0.5) / (n_cells - n_dividing + 0.5))[:, None]
    log_composition = np.nan_to_num(log_counts(compositions))
    scores = np.zeros((len(PREDICTORS), *fold.shape))
    for (repeats, held_out), first, second in zip(splits, refits.models[::2], refits.models[1::2], strict=True):
        training = (group >= 0) & ~held_out
        by_predictor = (
            _log_likelihood(cohort, second, precision, held_out) - _log_likelihood(cohort, first, precision, held_out),
            _baseline_scores(log_composition, group == 1, training),
            _baseline_scores(division_logit, group == 1, training),
        )
        for predictor, values in zip(scores, by_predictor, strict=True):
            predictor[repeats, held_out] = values[held_out]
    return scores, refits.n_failed


def _patient_sums(cohort: Cohort, model: Dynamics, population: int, patients: np.ndarray) -> _PatientSums:
    """Sum up one population's divisions for each patient in a mask."""
    rows = cohort.population_rows[population]
    rows = rows[patients[cohort.patients_of(rows)]]
    rate = model.division(cohort.population_counts(rows), np.array([[population]]))[:, 0] + _LEAST_RATE
    patient = cohort.patients_of(rows)
    dividing = cohort.dividing[rows]
    return _PatientSums(
        observed=np.bincount(patient, dividing, cohort.n_patients),
        expected=np.bincount(patient, rate, cohort.n_patients),
        log_rates=np.bincount(patient, dividing * np.log(rate), cohort.n_patients),
    )


def _turnover_precision(cohort: Cohort, pooled: Dynamics) -> np.ndarray:
    """Estimate, per population, one over the variance of the factor by which patients' overall rates differ."""
    precision = []
    for population in range(cohort.layout.n_modelled):
        observed, expected, _ = _patient_sums(cohort, pooled, population, np.ones(cohort.n_patients, bool))
        beyond_poisson = (np.square(observed - expected) - expected).sum()
        variance = beyond_poisson / max(np.square(expected).sum(), 1e-300)
        precision.append(1 / max(variance, _LEAST_VARIANCE))
    return np.array(precision)


def _log_likelihood(cohort: Cohort, model: Dynamics, precision: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Compute, up to a constant, the log-likelihood of the divisions of each patient in a mask.

    Divisions are taken as rare events whose rate has a gamma-distributed factor per patient, which integrates
    out. Without it, a patient's overall Ki67 level would drown what their neighbourhoods say.
    """
    total = np.zeros(cohort.n_patients)
    for population, shape in enumerate(precision):
        observed, expected, log_rates = _patient_sums(cohort, model, population, patients)
        total += log_rates - (shape + observed) * np.log1p(expected / shape)
    return total


def _baseline_scores(features: np.ndarray, is_second: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Score all patients by a logistic regression on their standardised features."""
    from sklearn.linear_model import LogisticRegression

    spread = np.maximum(features[training].std(axis=0), _LEAST_SPREAD)
    scaled = (features - features[training].mean(axis=0)) / spread
    classifier = LogisticRegression(class_weight="balanced").fit(scaled[training], is_second[training])
    return classifier.decision_function(scaled)


def wins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare each of the second scores (columns) with each of the first; a tie is half a win."""
    return (np.sign(second - first[:, None]) + 1) / 2


def roc_curve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give the shares of the first and of the second scores that reach each threshold, from the highest down."""
    thresholds = np.append(np.inf, np.unique([first, second])[::-1])
    return np.array([1 - np.searchsorted(np.sort(own), thresholds) / len(own) for own in (first, second)])


def heldout_auc(
    scores: np.ndarray, folds: np.ndarray, is_second: np.ndarray, weights: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Compute the AUC of scores (repeats by patients) under each row of weights on the two groups' patients.

    Only patients who were held out together are compared. Scores from different folds come from different
    models, each leaning away from the patients that it lacks, and mixing them biases the AUC downwards.
    """
    won, played = np.zeros((2, (~is_second).sum(), is_second.sum()))
    for score, fold in zip(scores, folds, strict=True):
        together = fold[~is_second, None] == fold[is_second]
        won += together * wins(score[~is_second], score[is_second])
        played += together
    first_weights, second_weights = weights
    n_won = ((first_weights @ won) * second_weights).sum(axis=1)
    n_played = ((first_weights @ played) * second_weights).sum(axis=1)
    return np.divide(n_won, n_played, out=np.full(len(n_won), np.nan), where=n_played > 0)
