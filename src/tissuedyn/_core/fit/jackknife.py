"""How a fitted rate would change without each fold of the patients."""

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression
from tissuedyn._core.model.resamples import N_FOLDS, Deviations

_HALF_AN_EVENT = 0.5  # keeps a logarithm finite


def deviations(regression: Regression, penalty: float, at: Expansion) -> Deviations:
    """Take one Newton step towards each fit without a fold, and bring it to the mean label of the cells that remain."""
    design, groups = regression.design, regression.design.groups
    steps = design.terms_alone(regression.steps_without_each_run(penalty, at))

    # Each image's columns where its events are expected, and how many are expected of an average patient.
    moments = at.sums.moments
    means = np.where(moments[:, :1] > 0, moments / np.maximum(moments[:, :1], 1e-300), design.image_means)
    logits = means @ design.terms_alone(at.beta)
    expected = groups.image_sizes * np.exp(logits - logits.max())
    expected *= design.n_events / expected.sum()

    def log_without_fold(per_image: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(per_image.sum() - groups.by_run(per_image), _HALF_AN_EVENT))

    log_events = log_without_fold(design.image_events)
    steps[:, 0] += log_events - log_without_fold(expected) - steps @ np.average(means, axis=0, weights=expected)
    changes = np.column_stack((design.coefficients(steps), log_events - log_without_fold(groups.image_sizes)))
    scaled = np.zeros((N_FOLDS, changes.shape[1]), np.float32)
    scaled[groups.folds] = (changes - changes.mean(axis=0)) * np.sqrt(1 - 1 / groups.n_runs)
    return Deviations(scaled[:, :-1], scaled[:, -1])
