"""The columns of a regression: some terms of the neighbourhood, and whatever it adjusts for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tissuedyn._core.base.parallel import stop_if_interrupted
from tissuedyn._core.fit import kernels
from tissuedyn._core.fit.intercepts import Groups, settle
from tissuedyn._core.model.basis import Basis, Scaling

_MIN_SCALE = 0.5  # so that a type which is nearly always absent cannot escape the penalty
_ANY_SHIFT = np.array([0, 1e12])  # variances under which one intercept takes whatever value fits


def standardizing(inputs: np.ndarray) -> Scaling:
    """Find the scaling that gives each row of inputs mean zero and, unless it hardly varies, variance one."""
    center, variance = kernels.row_moments(inputs)
    return Scaling(center, np.maximum(np.sqrt(variance), _MIN_SCALE))


@dataclass(frozen=True, eq=False)
class Design:
    """One binary label, and the columns that are to explain it.

    The columns are the intercept, the linear terms, the adjusters, and then the higher terms. Terms are those of
    the basis, made of standardised inputs. With each of them, `terms` must hold its factors.
    """

    basis: Basis
    terms: np.ndarray  # positions in the basis, rising from the intercept's
    scaling: Scaling
    inputs: np.ndarray  # the basis's, by cells
    adjusters: np.ndarray  # by cells
    labels: np.ndarray
    groups: Groups
    ridge: np.ndarray | None = None  # each term's weight in the penalty, if not that of its degree

    @classmethod
    def without_terms(cls, adjusters: np.ndarray, labels: np.ndarray, groups: Groups) -> "Design":
        """Make a design that knows nothing of neighbourhoods."""
        no_inputs = np.empty((0, len(labels)))
        return cls(
            Basis(0, 0, log=False), np.zeros(1, int), standardizing(no_inputs), no_inputs, adjusters, labels, groups
        )

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return len(self.terms) + len(self.adjusters)

    @cached_property
    def n_events(self) -> int:
        """The number of labelled cells."""
        return int(np.count_nonzero(self.labels))

    @cached_property
    def image_events(self) -> np.ndarray:
        """The number of labelled cells in each image."""
        return self.groups.by_image(self.labels)

    @cached_property
    def term_degrees(self) -> np.ndarray:
        """Each term's degree."""
        return self.basis.term_degrees[self.terms]

    @cached_property
    def term_columns(self) -> np.ndarray:
        """Where each term lies among the columns."""
        return np.arange(len(self.terms)) + len(self.adjusters) * (self.term_degrees > 1)

    @cached_property
    def _recipe(self) -> kernels.Recipe:
        used = self.terms[self.term_degrees == 1] - 1
        variables = self.inputs if len(used) == len(self.inputs) else self.inputs[used]
        n_adjusters = len(self.adjusters)
        column = np.zeros(self.basis.n_terms, np.uint64)
        column[self.terms] = self.term_columns
        parent, factor = (part[self.terms[self.term_degrees > 1]] for part in self.basis.recipe)
        return kernels.Recipe(
            np.vstack((variables, self.adjusters)) if n_adjusters else variables,
            np.append(self.scaling.center[used], np.zeros(n_adjusters)),
            np.append(1 / self.scaling.scale[used], np.ones(n_adjusters)),
            np.column_stack((column[parent], column[1:][factor])),
        )

    def sums(
        self, betas: np.ndarray, offsets: np.ndarray, spreads: np.ndarray, weights: np.ndarray | None, order: int
    ) -> kernels.Sums:
        """Pass over the cells once; the arguments are those of `kernels.sum_cells`."""
        stop_if_interrupted()
        weights = np.empty(0) if weights is None else weights
        return kernels.sum_cells(self._recipe, self.labels, weights, self.groups, spreads, offsets, betas, order)

    def constant(self, n_events: float, n_cells: float) -> np.ndarray:
        """Build the coefficients of a constant rate; half an event keeps them finite."""
        beta = np.zeros(self.n_columns)
        beta[0] = math.log(max(n_events, 0.5) / max(n_cells - n_events, 0.5))
        return beta

    @property
    def overall_logit(self) -> float:
        """The log-odds of one rate for all cells."""
        return float(self.constant(self.n_events, len(self.labels))[0])

    @cached_property
    def at_constant(self) -> kernels.Sums:
        """The sums at one rate for all cells."""
        groups = self.groups
        betas = np.tile(self.constant(self.n_events, len(self.labels)), (groups.n_runs, 1))
        no_offsets, no_spreads = np.zeros(len(groups.image_sizes)), np.zeros((len(groups.patients), 2))
        return self.sums(betas, no_offsets, no_spreads, None, kernels.HESSIAN)

    @cached_property
    def information(self) -> float:
        """How much the cells say about one intercept; a penalty of this size about halves the linear terms."""
        return float(self.at_constant.moments[:, 0].sum())

    @cached_property
    def image_means(self) -> np.ndarray:
        """Each image's mean of each column."""
        moments = self.at_constant.moments
        return moments / moments[:, :1]

    def terms_alone(self, beta: np.ndarray) -> np.ndarray:
        """Keep the coefficients of the terms, along the last axis, and set the adjusters' to zero."""
        kept = np.zeros((*beta.shape[:-1], self.n_columns))
        kept[..., self.term_columns] = beta[..., self.term_columns]
        return kept

    def logits_and_odds(self, beta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predict for each cell with a weight, without its image's intercept."""
        logits, odds = np.zeros((2, len(self.labels)))
        kernels.fill_logits(self._recipe, beta[: self.n_columns], 0, weights, logits, odds)
        return logits, odds

    def shift_to_mean(self, odds: np.ndarray, weights: np.ndarray) -> float:
        """Find the change in the intercept that brings the cells' mean chance to their mean label."""
        shift = np.zeros(1)
        settle(odds, self.labels, weights, np.array([0, len(odds)]), _ANY_SHIFT, shift)
        return float(shift[0])

    @cached_property
    def _unscaling(self) -> np.ndarray:
        return self.basis.unscaling(self.scaling, self.terms)

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        """Turn `beta`, along the last axis, into coefficients on all of the basis's plain terms."""
        return beta[..., self.term_columns] @ self._unscaling
