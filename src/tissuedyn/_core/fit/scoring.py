"""Score the fits that each lack a fold of the patients on that fold."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.penalty import error_of_sum
from tissuedyn._core.fit.regression import Expansion, Regression
from tissuedyn._core.model.verdict import Slopes

_NO_TERMS = 1e12  # a penalty that leaves nothing of them
_EXACT = 1e-4  # logits in the last step
_TINY = 1e-300


def without_terms(regression: Regression) -> Expansion:
    """Fit the intercepts and the adjusters alone."""
    return regression.solve(_NO_TERMS, regression.at_constant, _EXACT).expansion


def gain_within_images(within: Regression, null: Expansion, betas: np.ndarray) -> tuple[float, float]:
    """Compute the share of the log-loss that the terms remove where each image has its own rate, and its error."""
    return _share_removed(null.loss, within.losses(betas[:, : within.design.n_columns]))


def pooled_gain(pooled: Regression, betas: np.ndarray) -> tuple[float, float]:
    """Compute the same against one rate for all, which is that of the other folds."""
    design, groups = pooled.design, pooled.design.groups
    if len(design.adjusters):
        null = without_terms(pooled)
        return _share_removed(
            pooled.losses(null.beta + pooled.steps_without_each_run(_NO_TERMS, null)), pooled.losses(betas)
        )
    cells, events = groups.by_run(groups.image_sizes), groups.by_run(design.image_events)
    other_cells = cells.sum() - cells
    other_rate = np.clip(events.sum() - events, 0.5, other_cells - 0.5) / other_cells  # half an event keeps it finite
    constant_loss = -(events * np.log(other_rate) + (cells - events) * np.log1p(-other_rate))
    return _share_removed(constant_loss, pooled.losses(betas))


def _share_removed(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    gains = (before - after) / max(before.sum(), _TINY)
    return float(gains.sum()), float(error_of_sum(gains))


class _Slope(NamedTuple):
    estimate: float
    influence: np.ndarray  # per fold

    @classmethod
    def of(cls, covariance: np.ndarray, variance: np.ndarray) -> "_Slope":
        """Compute a slope from each fold's sums."""
        total_variance = max(variance.sum(), _TINY)
        estimate = covariance.sum() / total_variance
        return cls(estimate, (covariance - estimate * variance) / total_variance)


def slopes(design: Design, null: Expansion, betas: np.ndarray) -> Slopes:
    """Regress the labels on what the held-out fits predict: within images, about their `null`, and between them."""
    from scipy.special import expit

    of_terms = design.terms_alone(betas)
    of_terms[:, 0] = 0
    within = _Slope.of(
        -(null.gradient * of_terms).sum(axis=1), np.einsum("ki,kij,kj->k", of_terms, null.hessian, of_terms)
    )

    groups, sizes = design.groups, design.groups.image_sizes
    differences = design.image_means - np.average(design.image_means, axis=0, weights=sizes)
    by_terms = (differences * of_terms[groups.image_run]).sum(axis=1)
    by_adjusters = (differences * betas[groups.image_run, : design.n_columns]).sum(axis=1) - by_terms

    def relative(rates: np.ndarray) -> np.ndarray:
        return rates / np.average(rates, weights=sizes)

    level = design.overall_logit
    predicted = relative(expit(level + by_terms)) - 1
    observed = relative(design.image_events / sizes / expit(level + by_adjusters)) - 1
    between = _Slope.of(groups.by_run(sizes * predicted * observed), groups.by_run(sizes * predicted**2))
    return Slopes(within.estimate, between.estimate, float(error_of_sum(within.influence - between.influence)))
