"""Rates from any classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

RESOLUTION = 0.25
"""Log2 units over which slopes are taken, since a classifier's rate may be a staircase."""


@dataclass(frozen=True, eq=False)
class Classified:
    """One fitted classifier, or a constant, per output, each with its largest training probability.

    Between whole numbers of cells the rate is interpolated, which makes a tree's steps continuous.
    """

    classifiers: Sequence[Any]
    cap: np.ndarray
    per_step: float = 1.0
    as_odds: bool = False

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        which = np.broadcast_to(which, (len(counts), which.shape[1]))
        rate = self.cap[which]
        for output in np.unique(which):
            if self.classifiers[output] is not None:
                rows, columns = np.nonzero(which == output)
                corners, weights = _simplex(counts[rows])
                chance = self.classifiers[output].predict_proba(corners.reshape(-1, counts.shape[1]))[:, 1]
                rate[rows, columns] = np.minimum(
                    (chance.reshape(weights.shape) * weights).sum(axis=1), self.cap[output]
                )
        return np.clip(rate, 1e-12, None) / np.clip(1 - rate, 1e-12, None) if self.as_odds else rate * self.per_step


def _simplex(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the whole-number corners of the simplex around each composition, and their weights."""
    floor = np.floor(counts)
    rest = counts - floor
    rank = np.argsort(np.argsort(-rest, axis=1), axis=1)
    corners = floor[:, None] + (rank[:, None] < np.arange(counts.shape[1] + 1)[:, None])
    return corners, -np.diff(-np.sort(-rest, axis=1), axis=1, prepend=1, append=0)


def classify(
    estimator: Any, samples: Sequence[tuple[np.ndarray, np.ndarray] | None], min_events: int, **form: Any
) -> Classified:
    """Fit a copy of the estimator to each output's counts and labels; an output of None has even odds."""
    from sklearn.base import clone

    classifiers, caps = [], []
    for sample in samples:
        classifier, cap = None, 0.5
        if sample is not None:
            counts, labels = sample
            cap = labels.sum() / max(len(labels), 1)
            if min_events <= labels.sum() <= len(labels) - min_events:
                classifier = clone(estimator).fit(counts, labels)
                cap = classifier.predict_proba(counts)[:, 1].max()
        classifiers.append(classifier)
        caps.append(cap)
    return Classified(classifiers, np.array(caps), **form)
