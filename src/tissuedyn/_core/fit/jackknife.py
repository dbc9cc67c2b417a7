"""How a fitted rate would change without each fold of the patients."""

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression
from tissuedyn._core.model.resamples import N_FOLDS, Deviations

_HALF_AN_EVENT = 0.5  # keeps a logarithm finite
_TINY = 1e-12


def deviations(regression: Regression, penalty: float, at: Expansion) -> Deviations:
    """Take one Newton step towards each fit without a fold, and bring it to the mean label of the cells that remain."""
    from scipy.special import expit

    design, groups = regression.design, regression.design.groups
    steps = design.terms_alone(regression.steps_without_each_run(penalty, at))

    # Each image's columns where its events are expected, and how many are expected of an average patient.
    moments = at.sums.moments
    means = np.where(moments[:, :1] > 0, moments / np.maximum(moments[:, :1], 1e-300), design.image_means)
    logits = means @ design.terms_alone(at.beta)
    sizes = groups.image_sizes
    expected = sizes * expit(design.overall_logit + logits - np.average(logits, weights=sizes))
    expected *= design.n_events / expected.sum()

    def log_without_fold(per_image: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(per_image.sum() - groups.by_run(per_image), _HALF_AN_EVENT))

    def log_odds_without_fold(events: np.ndarray) -> np.ndarray:
        return log_without_fold(events) - log_without_fold(sizes - events)

    to_mean_label = log_odds_without_fold(design.image_events) - log_odds_without_fold(expected)
    variances = expected * np.maximum(1 - expected / sizes, _TINY)
    steps[:, 0] += to_mean_label - steps @ np.average(means, axis=0, weights=variances)
    log_means = log_without_fold(design.image_events) - log_without_fold(sizes)
    changes = np.column_stack((design.coefficients(steps), log_means))
    scaled = np.zeros((N_FOLDS, changes.shape[1]), np.float32)
    scaled[groups.folds] = (changes - changes.mean(axis=0)) * np.sqrt(1 - 1 / groups.n_runs)
    return Deviations(scaled[:, :-1], scaled[:, -1])
