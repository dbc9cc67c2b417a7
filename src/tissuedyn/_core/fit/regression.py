"""Penalised logistic regression by Newton's method."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit import kernels
from tissuedyn._core.model.basis import Basis, Scaling

_PER_DEGREE = 10.0  # how much harder each further degree is penalised
_MIN_SCALE = 0.5  # so that a type which is nearly always absent cannot escape the penalty
_NO_SPREAD = 1e-11  # relative variance below which a combination of columns is constant

_MAX_ITERATIONS = 25
_LONGEST_STEP = 5  # logits; beyond it the quadratic expansion means nothing
_MAX_HALVINGS = 12
_ROUNDING = 1e-12

# With many columns the Hessian is nearly all the work, so it is kept while the logits stay near where it was taken.
_MANY_COLUMNS = 64
_SAME_CURVATURE = 0.3  # logits
_FRESH_HESSIAN_EVERY = 8  # iterations


class Groups(NamedTuple):
    """How a regression's cells nest: images in patients, patients in folds. Each group is one run of cells."""

    image_starts: np.ndarray  # image `i` is the cells ``image_starts[i]:image_starts[i + 1]``
    image_patient: np.ndarray
    fold_starts: np.ndarray

    @property
    def image_sizes(self) -> np.ndarray:
        """The number of cells in each image."""
        return np.diff(self.image_starts)

    @property
    def n_folds(self) -> int:
        """The number of folds that have cells."""
        return len(self.fold_starts) - 1


class Expansion(NamedTuple):
    """Each group's log-loss with its gradient and Hessian, at one set of coefficients."""

    beta: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    anchor: np.ndarray  # where the Hessian was taken


class Solution(NamedTuple):
    """Where Newton's method ended."""

    beta: np.ndarray
    expansion: Expansion  # the last one, a short step from `beta`
    converged: bool


def standardizing(inputs: np.ndarray) -> Scaling:
    """Find the scaling that gives each input mean zero and, unless it hardly varies, variance one."""
    center, variance = kernels.column_moments(inputs)
    return Scaling(center, np.maximum(np.sqrt(variance), _MIN_SCALE))


@dataclass(frozen=True, eq=False)
class Regression:
    """One binary label against the neighbourhoods of some cells.

    A cell's log-odds are ``offset + terms @ beta[:n_terms] + extra @ beta[n_terms:]``, where the terms are the
    basis's, of the standardised inputs. The intercept and the extra columns are not penalised.
    """

    basis: Basis
    scaling: Scaling
    inputs: np.ndarray  # cells by the basis's inputs
    labels: np.ndarray
    groups: Groups
    offset: np.ndarray | None = None  # per cell
    extra: np.ndarray | None = None  # cells by further columns

    @cached_property
    def _design(self) -> kernels.Design:
        extra = np.empty((0, 0)) if self.extra is None else np.ascontiguousarray(self.extra, float)
        return kernels.Design(self.inputs, self.scaling.center, 1 / self.scaling.scale, *self.basis.recipe, extra)

    @cached_property
    def ridge(self) -> np.ndarray:
        """Each column's weight in the penalty."""
        degrees = self.basis.term_degrees
        of_terms = np.where(degrees > 0, _PER_DEGREE ** (degrees - 1.0), 0)
        return np.append(of_terms, np.zeros(self._design.extra.shape[1]))

    @cached_property
    def at_constant(self) -> Expansion:
        """The expansion at the intercept alone."""
        return self.expand(self.constant(self.labels.sum(), len(self.labels)))

    @property
    def information(self) -> float:
        """How much the cells say about the intercept; a penalty of this size about halves the linear terms."""
        return self.at_constant.hessian[:, 0, 0].sum()

    @cached_property
    def _mean_products(self) -> np.ndarray:
        hessian = self.at_constant.hessian.sum(axis=0)
        return hessian / hessian[0, 0]

    @cached_property
    def redundant(self) -> np.ndarray:
        """The projection onto combinations of columns that do not vary over the cells."""
        spread, directions = np.linalg.eigh(self._mean_products)
        flat = directions[:, spread < _NO_SPREAD * spread[-1]]
        return flat @ flat.T

    @cached_property
    def _unscaling(self) -> np.ndarray:
        return self.basis.unscaling(self.scaling)

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        """Turn `beta` into coefficients on the basis's plain terms."""
        return self._unscaling @ beta[: self.basis.n_terms]

    def constant(self, n_events: float, n_cells: float) -> np.ndarray:
        """Build the `beta` of a constant rate; half an event keeps it finite."""
        beta = np.zeros(len(self.ridge))
        beta[0] = math.log(max(n_events, 0.5) / max(n_cells - n_events, 0.5))
        return beta

    def logits(self, beta: np.ndarray) -> np.ndarray:
        """Predict each cell's log-odds."""
        logits = self.basis.logits(self.inputs, self.coefficients(beta)[None], np.zeros((1, 1), int))[:, 0]
        if self.extra is not None:
            logits += self.extra @ beta[self.basis.n_terms :]
        if self.offset is not None:
            logits += self.offset
        return logits

    def distance(self, step: np.ndarray) -> float:
        """Measure a change of `beta` by the root mean square of the change in the logits."""
        return math.sqrt(max(step @ self._mean_products @ step, 0))

    def penalty_matrix(self, penalty: float) -> np.ndarray:
        """Build `P` of the penalty ``beta @ P @ beta / 2``; without one, pin what the data cannot tell apart."""
        return np.diag(penalty * self.ridge) if penalty else self.redundant * self.information

    def _pass(self, starts: np.ndarray, betas: np.ndarray, weights: np.ndarray | None, order: int) -> tuple:
        """Pass over the cells once, with one `beta` for all runs or a row for each."""
        nothing = np.empty(0)
        return kernels.expand_runs(
            self._design,
            self.labels,
            nothing if self.offset is None else self.offset,
            nothing if weights is None else weights,
            starts,
            np.tile(betas, (len(starts) - 1, 1)) if betas.ndim == 1 else np.ascontiguousarray(betas),
            order,
        )

    def expand(self, beta: np.ndarray, weights: np.ndarray | None = None, *, by_image: bool = False) -> Expansion:
        """Expand the log-loss of each fold, or of each image, with each cell counted a whole number of times."""
        starts = self.groups.image_starts if by_image else self.groups.fold_starts
        loss, gradient, hessian = self._pass(starts, beta, weights, kernels.HESSIAN)
        return Expansion(beta, loss, gradient, hessian, anchor=beta)

    def _expand_near(self, near: Expansion, beta: np.ndarray, weights: np.ndarray | None) -> Expansion:
        """Expand each fold's log-loss, keeping the Hessian of `near` where that saves much and costs little."""
        if len(beta) <= _MANY_COLUMNS or self.distance(beta - near.anchor) >= _SAME_CURVATURE:
            return self.expand(beta, weights)
        loss, gradient, _ = self._pass(self.groups.fold_starts, beta, weights, kernels.GRADIENT)
        return near._replace(beta=beta, loss=loss, gradient=gradient)

    def losses(self, betas: np.ndarray) -> np.ndarray:
        """Compute each fold's log-loss under its own row of `betas`."""
        return self._pass(self.groups.fold_starts, betas, None, kernels.LOSS)[0]

    def image_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the columns, times a value per cell, within each image."""
        return kernels.sum_runs(self._design, values, self.groups.image_starts)

    def solve(
        self,
        penalty: float,
        start: Expansion,
        tolerance: float,
        *,
        weights: np.ndarray | None = None,
        without_fold: int = -1,
    ) -> Solution:
        """Run Newton's method until a step moves the logits by less than `tolerance`, and take that step too.

        `start` is an expansion by fold under the same `weights`. One that is close enough costs no pass over the cells.
        """
        matrix = self.penalty_matrix(penalty)
        used = (np.arange(self.groups.n_folds) != without_fold).astype(float)

        def objective(point: Expansion) -> float:
            return used @ point.loss + point.beta @ matrix @ point.beta / 2

        def descend(point: Expansion, step: np.ndarray, fresh_hessian: bool) -> Expansion | None:
            """Halve a step until it lowers the objective; None if it never does."""
            for _ in range(_MAX_HALVINGS):
                beta = point.beta + step
                trial = self.expand(beta, weights) if fresh_hessian else self._expand_near(point, beta, weights)
                if objective(trial) <= objective(point) * (1 + _ROUNDING):
                    return trial
                step = step / 2
            return None

        current = start
        for iteration in range(1, _MAX_ITERATIONS + 1):
            hessian = np.einsum("k,kij->ij", used, current.hessian) + matrix
            try:
                step = -np.linalg.solve(hessian, used @ current.gradient + matrix @ current.beta)
            except np.linalg.LinAlgError:
                break
            length = self.distance(step)
            if length < tolerance:
                return Solution(current.beta + step, current, converged=True)
            lower = descend(current, step * min(1, _LONGEST_STEP / length), iteration % _FRESH_HESSIAN_EVERY == 0)
            if lower is None:
                break
            current = lower
        return Solution(current.beta, current, converged=False)
