"""Rates that are given by fitted scikit-learn classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.rates import Rate

_SPACING = 0.5  # log2 units between the nodes on which a staircase is smoothed
_WINDOW = 1.0  # log2 units over which it is averaged around each
_N_PROBES = 32
_MAX_REMEMBERED = 200_000
_TINY_STEP = 1e-9  # cells
_LEAST_CHANCE = 1e-12  # keeps odds finite


@dataclass(frozen=True, eq=False)
class Chance:
    """A fitted classifier's probability. That of trees is a staircase, which has no slopes until it is smoothed."""

    classifier: Any
    smoothed: bool = False
    _known: dict[bytes, float] = field(default_factory=dict)  # by node: a solver asks for the same ones again

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Give each row of counts its probability; a smoothed one is interpolated between the nodes around it."""
        if not self.smoothed:
            return self.classifier.predict_proba(counts)[:, 1]
        n_inputs = counts.shape[1]
        corners, weights = _simplex(log_counts(counts) / _SPACING)
        corners_as_bytes = corners.astype(np.int16, order="C").view(f"V{2 * n_inputs}").ravel()
        nodes, node_of = np.unique(corners_as_bytes, return_inverse=True)
        chance = np.array([self._known.get(node, np.nan) for node in nodes.tolist()])
        new = np.isnan(chance)
        if new.any():
            chance[new] = self._average_around(_SPACING * nodes[new].view(np.int16).reshape(-1, 1, n_inputs))
            if len(self._known) < _MAX_REMEMBERED:
                self._known.update(zip(nodes[new].tolist(), chance[new].tolist(), strict=True))
        return (chance[node_of.reshape(weights.shape)] * weights).sum(axis=1)

    def _average_around(self, centres: np.ndarray) -> np.ndarray:
        offsets = spread_points(_N_PROBES // 2, centres.shape[2]) - 0.5
        # The window narrows towards an axis, so that an absent type stays absent.
        probes = centres + np.vstack((offsets, -offsets)) * np.minimum(_WINDOW, 2 * centres)
        chance = Chance(self.classifier)(raw_counts(probes).reshape(-1, centres.shape[2]))
        return chance.reshape(len(centres), -1).mean(axis=1)

    def is_staircase(self, counts: np.ndarray) -> bool:
        """Tell whether the slopes at these compositions fall far short of the change that one more cell makes."""
        counts = counts + 1 / np.pi  # trees may step exactly at the counts that they were fitted to
        here = self(counts)
        slope = np.abs(self(counts + _TINY_STEP) - here).mean() / _TINY_STEP
        change_per_cell = np.abs(self(counts + 1.0) - here).mean()
        return bool(change_per_cell > 2 * slope)


def _simplex(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the whole-number corners of the simplex around each point, and their weights.

    The corners lie on a walk from the point rounded down, which steps up along the axes in order of their remainders.
    """
    floor = np.floor(points)
    remainder = points - floor
    rank = np.argsort(np.argsort(-remainder, axis=1), axis=1)
    corners = floor[:, None] + (rank[:, None] < np.arange(points.shape[1] + 1)[:, None])
    largest_first = -np.sort(-remainder, axis=1)
    return corners, -np.diff(largest_first, axis=1, prepend=1, append=0)


@dataclass(frozen=True, eq=False)
class Classified(Rate):
    """A classifier per output, capped at its largest training probability. An output without one is its cap."""

    chances: Sequence[Chance | None]
    cap: np.ndarray
    as_odds: bool

    @property
    def largest(self) -> np.ndarray:
        """The chance that no output passes."""
        return self.factor * self.cap

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the outputs `which` at each row of `counts`."""
        which = np.broadcast_to(which, (len(counts), which.shape[1]))
        rate = self.cap[which]
        for output in np.unique(which):
            chance = self.chances[output]
            if chance is not None:
                rows, columns = np.nonzero(which == output)
                rate[rows, columns] = np.minimum(chance(counts[rows]), self.cap[output])
        if self.as_odds:
            rate = np.maximum(rate, _LEAST_CHANCE) / np.maximum(1 - rate, _LEAST_CHANCE)
        return rate * self.factor[which]
