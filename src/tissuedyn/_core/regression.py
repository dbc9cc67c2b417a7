"""Penalised logistic regression on monomials that are made block by block and never stored."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.parallel import summing_kernel
from tissuedyn._core.rates import MAX_LOGIT, polynomial
from tissuedyn._core.terms import Terms, standardization, terms

_BLOCK = 192  # cells whose monomials fit the first-level cache
_MAX_ITERATIONS = 25
_PER_DEGREE = 10.0  # how much harder each further degree is penalised


class Expansion(NamedTuple):
    """Each fold's log-loss with its gradient and Hessian, at one set of coefficients."""

    beta: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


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
        """The terms' mean products: ``step @ gram @ step`` is a step's mean squared change in the logits."""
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

    def _run(self, betas: np.ndarray, weights: np.ndarray | None, derivatives: bool) -> tuple:
        return _expand(
            self.z, self.center, 1 / self.scale, self.terms.parent, self.terms.factor,
            self.labels, np.empty(0) if weights is None else weights, self.fold_starts,
            betas, derivatives,
        )  # fmt: skip

    def expand(self, beta: np.ndarray, weights: np.ndarray | None = None) -> Expansion:
        """Pass over the cells once."""
        return Expansion(beta, *self._run(np.tile(beta, (len(self.fold_starts) - 1, 1)), weights, True))

    def losses(self, betas: np.ndarray) -> np.ndarray:
        """Compute each fold's log-loss under its own row of coefficients."""
        return self._run(np.ascontiguousarray(betas), None, False)[0]

    def logits(self, beta: np.ndarray) -> np.ndarray:
        """Predict every cell, by one set of coefficients or by a row for each fold."""
        fold = np.repeat(np.arange(len(beta)), np.diff(self.fold_starts))[:, None] if beta.ndim == 2 else None
        return polynomial(self.z, self.degree, np.atleast_2d(beta) @ self.to_raw.T, fold)[:, 0]

    def term_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the standardised monomials, times a value per cell, within each image."""
        recipe = self.terms
        return _term_sums(self.z, self.center, 1 / self.scale, recipe.parent, recipe.factor, values, self.image_starts)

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

        for _ in range(_MAX_ITERATIONS):
            hessian = np.einsum("k,kij->ij", used, at.hessian) + matrix
            try:
                step = -np.linalg.solve(hessian, used @ at.gradient + matrix @ at.beta)
            except np.linalg.LinAlgError:
                break
            change = step @ self.gram @ step
            if change < tolerance**2:
                return at.beta + step, at, True
            step *= min(1, 5 / math.sqrt(change))
            for _ in range(12):
                trial = self.expand(at.beta + step, weights)
                if objective(trial) <= objective(at) * (1 + 1e-12):
                    break
                step /= 2
            else:
                break
            at = trial
        return at.beta, at, False


@summing_kernel
def _fill_block(
    block: np.ndarray,
    z: np.ndarray,
    center: np.ndarray,
    per_unit: np.ndarray,
    parent: np.ndarray,
    factor: np.ndarray,
) -> None:
    """Write the standardised monomials of the cells `z` into `block`, a row per term."""
    for i in range(len(z)):
        block[0, i] = 1.0
    for term in range(1, len(parent)):
        j = factor[term]
        if term <= len(center):
            for i in range(len(z)):
                block[term, i] = (z[i, j] - center[j]) * per_unit[j]
        else:
            target, left, right = block[term], block[parent[term]], block[j + np.uint64(1)]
            for i in range(len(z)):
                target[i] = left[i] * right[i]


@summing_kernel
def _add_products(block: np.ndarray, weight: np.ndarray, size: int, total: np.ndarray) -> None:
    """Add the lower triangle of ``block @ diag(weight) @ block.T``, two rows by four columns at a time."""
    for a in range(0, len(block), 2):
        for b in range(0, a + 2, 4):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
            for i in range(size):
                upper, lower = block[a, i] * weight[i], block[a + 1, i] * weight[i]
                s0 += upper * block[b, i]
                s1 += upper * block[b + 1, i]
                s2 += upper * block[b + 2, i]
                s3 += upper * block[b + 3, i]
                t0 += lower * block[b, i]
                t1 += lower * block[b + 1, i]
                t2 += lower * block[b + 2, i]
                t3 += lower * block[b + 3, i]
            for k, value in enumerate((s0, s1, s2, s3, t0, t1, t2, t3)):
                total[a + k // 4, b + k % 4] += value


@summing_kernel
def _add_sums(block: np.ndarray, values: np.ndarray, total: np.ndarray) -> None:
    for term in range(len(total)):
        subtotal = 0.0
        for i in range(len(values)):
            subtotal += block[term, i] * values[i]
        total[term] += subtotal


@summing_kernel
def _expand(
    z: np.ndarray,
    center: np.ndarray,
    per_unit: np.ndarray,
    parent: np.ndarray,
    factor: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    fold_starts: np.ndarray,
    betas: np.ndarray,
    derivatives: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_folds, n_terms = betas.shape
    padded = (n_terms + 3) & -4
    loss, gradient = np.zeros(n_folds), np.zeros((n_folds, n_terms))
    hessian = np.zeros((n_folds * derivatives, padded, padded))
    block, logit = np.zeros((padded, _BLOCK)), np.empty(_BLOCK)
    residual, variance = np.empty(_BLOCK), np.empty(_BLOCK)
    for fold in range(n_folds):
        start = fold_starts[fold]
        while start < fold_starts[fold + 1]:
            weight, size = 1.0, min(_BLOCK, fold_starts[fold + 1] - start)
            if len(weights) and weights[start] == 0:  # a patient who was not drawn
                start += 1
                continue
            _fill_block(block, z[start : start + size], center, per_unit, parent, factor)
            logit[:] = 0.0
            for term in range(n_terms):
                beta = betas[fold, term]
                for i in range(size):
                    logit[i] += beta * block[term, i]
            product, linear = 1.0, 0.0  # one logarithm serves all the cells of weight one
            for i in range(size):
                if len(weights):
                    weight = weights[start + i]
                value = min(max(logit[i], -MAX_LOGIT), MAX_LOGIT)
                tail = math.exp(-abs(value))
                for _ in range(int(weight)):
                    product *= 1 + tail
                if product > 1e250:
                    linear, product = linear + math.log(product), 1.0
                linear += weight * (max(value, 0.0) - value * labels[start + i])
                likelier = 1 / (1 + tail)
                residual[i] = weight * ((likelier if value > 0 else tail * likelier) - labels[start + i])
                variance[i] = weight * tail * likelier * likelier
            loss[fold] += linear + math.log(product)
            if derivatives:
                _add_sums(block, residual[:size], gradient[fold])
                _add_products(block, variance, size, hessian[fold])
            start += size
    for fold in range(len(hessian)):
        for a in range(n_terms):
            for b in range(a):
                hessian[fold, b, a] = hessian[fold, a, b]
    return loss, gradient, hessian[:, :n_terms, :n_terms]


@summing_kernel
def _term_sums(
    z: np.ndarray,
    center: np.ndarray,
    per_unit: np.ndarray,
    parent: np.ndarray,
    factor: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    sums, block = np.zeros((len(starts) - 1, len(parent))), np.empty((len(parent), _BLOCK))
    for group in range(len(sums)):
        for start in range(starts[group], starts[group + 1], _BLOCK):
            stop = min(start + _BLOCK, starts[group + 1])
            _fill_block(block, z[start:stop], center, per_unit, parent, factor)
            _add_sums(block, values[start:stop], sums[group])
    return sums
