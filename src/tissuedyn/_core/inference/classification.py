"""Score a patient by which group's rates explain their divisions, and judge such scores."""

import numpy as np

from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.dynamics import Dynamics


def _patient_sums(cohort: Cohort, model: Dynamics, subject: int, patients: np.ndarray) -> np.ndarray:
    """Sum, for the patients in a mask, the observed and expected divisions and the log-rates of those observed."""
    rows = cohort.subject_rows[subject]
    rows = rows[patients[cohort.patients_of(rows)]]
    rate = model.division(cohort.population_counts(rows), np.array([[subject]]))[:, 0] + 1e-4
    patient, dividing = cohort.patients_of(rows), cohort.dividing[rows]
    return np.array([np.bincount(patient, v, cohort.n_patients) for v in (dividing, rate, dividing * np.log(rate))])


def turnover_precision(cohort: Cohort, pooled: Dynamics) -> np.ndarray:
    """Estimate, per subject, one over the variance of the factor by which patients' overall rates differ."""
    precision = []
    for subject in range(len(cohort.layout.modelled_populations)):
        observed, expected, _ = _patient_sums(cohort, pooled, subject, np.ones(cohort.n_patients, bool))
        excess = (np.square(observed - expected) - expected).sum() / max(np.square(expected).sum(), 1e-300)
        precision.append(1 / max(excess, 1e-4))
    return np.array(precision)


def log_likelihood(cohort: Cohort, model: Dynamics, precision: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Compute, up to a constant, the log-likelihood of the divisions of each patient in a mask.

    Divisions are taken as rare events whose rate has a gamma-distributed factor per patient, which integrates
    out. Without it, a patient's overall Ki67 level would drown what their neighbourhoods say.
    """
    total = np.zeros(cohort.n_patients)
    for subject, shape in enumerate(precision):
        observed, expected, log_rates = _patient_sums(cohort, model, subject, patients)
        total += log_rates - (shape + observed) * np.log1p(expected / shape)
    return total


def stratified_folds(second: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Deal each group's patients into folds at random."""
    order = np.lexsort((rng.random(len(second)), second))
    return np.argsort(order) % n_folds


def baseline_scores(features: np.ndarray, second: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Score all patients by a logistic regression on their standardised features."""
    from sklearn.linear_model import LogisticRegression

    scaled = (features - features[train].mean(axis=0)) / np.maximum(features[train].std(axis=0), 1e-9)
    return LogisticRegression(class_weight="balanced").fit(scaled[train], second[train]).decision_function(scaled)


def wins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare each of the second scores (columns) with each of the first; a tie is half a win."""
    return (np.sign(second - first[:, None]) + 1) / 2


def heldout_auc(
    scores: np.ndarray, folds: np.ndarray, second: np.ndarray, weights: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Compute the AUC of scores (repeats by patients) under each row of weights on the two groups' patients.

    Only patients who were held out together are compared. Scores from different folds come from different
    models, each leaning away from the patients that it lacks, and mixing them biases the AUC downwards.
    """
    won, played = np.zeros((2, (~second).sum(), second.sum()))
    for score, fold in zip(scores, folds, strict=True):
        together = fold[~second, None] == fold[second]
        won += together * wins(score[~second], score[second])
        played += together
    won, played = (((weights[0] @ pairs) * weights[1]).sum(axis=1) for pairs in (won, played))
    return np.divide(won, played, out=np.full(len(won), np.nan), where=played > 0)
