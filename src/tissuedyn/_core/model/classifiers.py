"""Rates from any classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points

_SPACING = 0.5  # log2 units between the nodes on which a staircase is smoothed
_WINDOW = 1.0  # log2 units over which it is averaged around each
_N_PROBES = 32
_MAX_REMEMBERED = 200_000


@dataclass(frozen=True, eq=False)
class Chance:
    """A fitted classifier's probability. That of trees is a staircase, which has no slopes until it is smoothed."""

    classifier: Any
    smoothed: bool = False
    _known: dict[bytes, float] = field(default_factory=dict)  # by node: a solver asks for the same ones again

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Evaluate."""
        if not self.smoothed:
            return self.classifier.predict_proba(counts)[:, 1]
        corners, weights = _simplex(log_counts(counts) / _SPACING)
        corners = corners.astype(np.int16, order="C")
        nodes, node_of = np.unique(corners.view(f"V{2 * counts.shape[1]}").ravel(), return_inverse=True)
        chance = np.array([self._known.get(node, np.nan) for node in nodes.tolist()])
        if (new := np.isnan(chance)).any():
            chance[new] = self._average(_SPACING * nodes[new].view(np.int16).reshape(-1, 1, counts.shape[1]))
            if len(self._known) < _MAX_REMEMBERED:
                self._known.update(zip(nodes[new].tolist(), chance[new].tolist(), strict=True))
        return (chance[node_of.reshape(weights.shape)] * weights).sum(axis=1)

    def _average(self, centres: np.ndarray) -> np.ndarray:
        offsets = spread_points(_N_PROBES // 2, centres.shape[2]) - 0.5
        # The window narrows towards an axis, so that an absent type stays absent.
        probes = centres + np.vstack((offsets, -offsets)) * np.minimum(_WINDOW, 2 * centres)
        chance = Chance(self.classifier)(raw_counts(probes).reshape(-1, centres.shape[2]))
        return chance.reshape(len(centres), -1).mean(axis=1)

    def is_staircase(self, counts: np.ndarray) -> bool:
        """Tell whether the slopes at these compositions fall far short of the change that one more cell makes."""
        counts = counts + 1 / np.pi  # trees may step exactly at the counts that they were fitted to
        here = self(counts)
        tangent, secant = (np.abs(self(counts + step) - here).mean() / step for step in (1e-9, 1.0))
        return bool(secant > 2 * tangent)


def _simplex(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the whole-number corners of the simplex around each point, and their weights."""
    floor = np.floor(points)
    rest = points - floor
    rank = np.argsort(np.argsort(-rest, axis=1), axis=1)
    corners = floor[:, None] + (rank[:, None] < np.arange(points.shape[1] + 1)[:, None])
    return corners, -np.diff(-np.sort(-rest, axis=1), axis=1, prepend=1, append=0)


@dataclass(frozen=True, eq=False)
class Classified:
    """One fitted classifier, or a constant, per output, each capped at its largest training probability."""

    chances: Sequence[Chance | None]
    cap: np.ndarray
    per_step: float = 1.0
    as_odds: bool = False

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        which = np.broadcast_to(which, (len(counts), which.shape[1]))
        rate = self.cap[which]
        for output in np.unique(which):
            if (chance := self.chances[output]) is not None:
                rows, columns = np.nonzero(which == output)
                rate[rows, columns] = np.minimum(chance(counts[rows]), self.cap[output])
        return np.clip(rate, 1e-12, None) / np.clip(1 - rate, 1e-12, None) if self.as_odds else rate * self.per_step


def classify(
    estimator: Any, samples: Sequence[tuple[np.ndarray, np.ndarray] | None], min_events: int, **form: Any
) -> Classified:
    """Fit a copy of the estimator to each output's counts and labels; an output of None has even odds."""
    from sklearn.base import clone

    chances, caps = [], []
    for sample in samples:
        chance, cap = None, 0.5
        if sample is not None:
            counts, labels = sample
            cap = labels.sum() / max(len(labels), 1)
            if min_events <= labels.sum() <= len(labels) - min_events:
                chance = Chance(clone(estimator).fit(counts, labels))
                cap = chance(counts).max()
                chance = Chance(chance.classifier, chance.is_staircase(counts[:: 1 + len(counts) // 2_000]))
        chances.append(chance)
        caps.append(cap)
    return Classified(chances, np.array(caps), **form)
