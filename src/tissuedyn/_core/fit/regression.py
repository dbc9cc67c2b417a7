"""Penalised logistic regression by Newton's method."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.kernels import expand_folds, sum_terms
from tissuedyn._core.model.basis import Terms, standardization, terms
from tissuedyn._core.model.rates import polynomial

_MAX_ITERATIONS = 25
_MANY_TERMS = 64
_SAME_CURVATURE = 0.3  # logits
_PER_DEGREE = 10.0  # how much harder each further degree is penalised


class Expansion(NamedTuple):
    """Each fold's log-loss with its gradient and Hessian, at one set of coefficients."""

    beta: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    anchor: np.ndarray  # where the Hessian was taken


@dataclass(frozen=True, eq=False)
class Regression:
    """One binary label against the neighbourhoods of some cells, sorted by fold, patient and image.

    Coefficients called `beta` are on the monomials of ``(z - center) / scale``.
    """

    z: np.ndarray
    labels: np.ndarray
    rows: np.ndarray  # each cell's row in the cohort
    image_starts: np.ndarray
    image_patient: np.ndarray
    fold_starts: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    degree: int

    @cached_property
    def terms(self) -> Terms:
        """The monomials."""
        return terms(self.z.shape[1], self.degree)

    @cached_property
    def to_raw(self) -> np.ndarray:
        """The matrix from `beta` to coefficients on the monomials of `z`."""
        return standardization(self.center, self.scale, self.degree)

    @cached_property
    def ridge(self) -> np.ndarray:
        """Each term's weight in the penalty."""
        return np.where(self.terms.degree > 0, _PER_DEGREE ** (self.terms.degree - 1.0), 0)

    @cached_property
    def null(self) -> Expansion:
        """The expansion at the constant rate."""
        return self.expand(self.constant(self.labels.sum(), len(self.labels)))

    @cached_property
    def gram(self) -> np.ndarray:
        """The terms' mean products."""
        hessian = self.null.hessian.sum(axis=0)
        return hessian / hessian[0, 0]

    @cached_property
    def redundant(self) -> np.ndarray:
        """The projection onto combinations of terms that do not vary over the cells."""
        spread, directions = np.linalg.eigh(self.gram)
        flat = directions[:, spread < 1e-11 * spread[-1]]
        return flat @ flat.T

    def constant(self, n_events: float, n_cells: float) -> np.ndarray:
        """Build the coefficients of a constant rate, kept finite."""
        beta = np.zeros(len(self.ridge))
        beta[0] = math.log(max(n_events, 0.5) / max(n_cells - n_events, 0.5))
        return beta

    def penalty_matrix(self, penalty: float) -> np.ndarray:
        """Build `P` of the penalty ``beta @ P @ beta / 2``; without one, pin what the data cannot tell apart."""
        return np.diag(penalty * self.ridge) if penalty else self.redundant * self.null.hessian[:, 0, 0].sum()

    def _run(self, betas: np.ndarray, weights: np.ndarray | None, order: int) -> tuple:
        return expand_folds(
            self.z, self.center, 1 / self.scale, self.terms.parent, self.terms.factor,
            self.labels, np.empty(0) if weights is None else weights, self.fold_starts,
            betas, order,
        )  # fmt: skip

    def expand(self, beta: np.ndarray, weights: np.ndarray | None = None, near: Expansion | None = None) -> Expansion:
        """Pass over the cells once. With many terms the Hessian is nearly all the work, so one from `near` is kept."""
        betas = np.tile(beta, (len(self.fold_starts) - 1, 1))
        if near is not None and len(beta) > _MANY_TERMS and self.distance(beta - near.anchor) < _SAME_CURVATURE:
            loss, gradient, _ = self._run(betas, weights, 1)
            return near._replace(beta=beta, loss=loss, gradient=gradient)
        loss, gradient, hessian = self._run(betas, weights, 2)
        return Expansion(beta, loss, gradient, hessian, beta)

    def distance(self, step: np.ndarray) -> float:
        """Measure a change of `beta` by the root mean square of the change in the logits."""
        return math.sqrt(max(step @ self.gram @ step, 0))

    def losses(self, betas: np.ndarray) -> np.ndarray:
        """Compute each fold's log-loss under its own row of coefficients."""
        return self._run(np.ascontiguousarray(betas), None, 0)[0]

    def logits(self, beta: np.ndarray) -> np.ndarray:
        """Predict every cell, by one set of coefficients or by a row for each fold."""
        fold = np.repeat(np.arange(len(beta)), np.diff(self.fold_starts))[:, None] if beta.ndim == 2 else None
        return polynomial(self.z, self.degree, np.atleast_2d(beta) @ self.to_raw.T, fold)[:, 0]

    def term_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the standardised monomials, times a value per cell, within each image."""
        recipe = self.terms
        return sum_terms(self.z, self.center, 1 / self.scale, recipe.parent, recipe.factor, values, self.image_starts)

    def solve(
        self,
        penalty: float,
        start: Expansion,
        tolerance: float,
        *,
        weights: np.ndarray | None = None,
        without_fold: int = -1,
    ) -> tuple[np.ndarray, Expansion, bool]:
        """Run Newton's method until a step moves the logits by less than `tolerance`, and take that step too.

        Returns the coefficients, the last expansion and whether they converged. A warm start that is close
        enough costs no pass over the cells.
        """
        matrix, at = self.penalty_matrix(penalty), start
        used = (np.arange(len(start.loss)) != without_fold).astype(float)

        def objective(point: Expansion) -> float:
            return used @ point.loss + point.beta @ matrix @ point.beta / 2

        for iteration in range(_MAX_ITERATIONS):
            hessian = np.einsum("k,kij->ij", used, at.hessian) + matrix
            try:
                step = -np.linalg.solve(hessian, used @ at.gradient + matrix @ at.beta)
            except np.linalg.LinAlgError:
                break
            change = self.distance(step)
            if change < tolerance:
                return at.beta + step, at, True
            step *= min(1, 5 / change)
            for _ in range(12):
                trial = self.expand(at.beta + step, weights, at if iteration % 8 < 7 else None)
                if objective(trial) <= objective(at) * (1 + 1e-12):
                    break
                step /= 2
            else:
                break
            at = trial
        return at.beta, at, False
