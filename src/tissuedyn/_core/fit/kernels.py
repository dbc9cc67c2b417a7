"""Sums over cells of monomials that are made block by block and never stored."""

import math

import numpy as np

from tissuedyn._core.base.parallel import summing_kernel
from tissuedyn._core.model.rates import MAX_LOGIT

_BLOCK = 192  # cells whose monomials fit the first-level cache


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
def _cell_losses(
    logit: np.ndarray, labels: np.ndarray, weight: np.ndarray, residual: np.ndarray, variance: np.ndarray
) -> float:
    """Sum a block's log-loss, and write each cell's first and second derivative."""
    loss, product = 0.0, 1.0
    for i in range(len(labels)):  # on its own, as the only loop that cannot vectorise
        logit[i] = min(max(logit[i], -MAX_LOGIT), MAX_LOGIT)
        variance[i] = math.exp(-abs(logit[i]))
        if weight[i] > 2:
            loss += (weight[i] - 2) * math.log1p(variance[i])
    for i in range(len(labels)):
        tail, label = variance[i], 1.0 * labels[i]
        product *= (1 + tail * (weight[i] > 0)) * (1 + tail * (weight[i] > 1))  # one logarithm serves the block
        loss += weight[i] * (max(logit[i], 0.0) - logit[i] * label)
        likelier = 1 / (1 + tail)
        residual[i] = weight[i] * ((1.0 if logit[i] > 0 else tail) * likelier - label)
        variance[i] = weight[i] * tail * likelier * likelier
    return loss + math.log(product)


@summing_kernel
def expand_folds(
    z: np.ndarray,
    center: np.ndarray,
    per_unit: np.ndarray,
    parent: np.ndarray,
    factor: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    fold_starts: np.ndarray,
    betas: np.ndarray,
    order: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each fold's log-loss under its row of `betas` and, up to `order`, its gradient and Hessian."""
    n_folds, n_terms = betas.shape
    padded = (n_terms + 3) & -4
    loss, gradient = np.zeros(n_folds), np.zeros((n_folds, n_terms))
    hessian = np.zeros((n_folds * (order > 1), padded, padded))
    block, logit = np.zeros((padded, _BLOCK)), np.empty(_BLOCK)
    weight, residual, variance = np.ones(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for fold in range(n_folds):
        start = fold_starts[fold]
        while start < fold_starts[fold + 1]:
            size = min(_BLOCK, fold_starts[fold + 1] - start)
            if len(weights) and weights[start] == 0:  # a patient who was not drawn
                start += 1
                continue
            _fill_block(block, z[start : start + size], center, per_unit, parent, factor)
            logit[:] = 0.0
            for term in range(n_terms):
                beta = betas[fold, term]
                for i in range(size):
                    logit[i] += beta * block[term, i]
            if len(weights):
                for i in range(size):
                    weight[i] = weights[np.uint64(start + i)]
            loss[fold] += _cell_losses(logit, labels[start : start + size], weight, residual, variance)
            if order > 0:
                _add_sums(block, residual[:size], gradient[fold])
            if order > 1:
                _add_products(block, variance, size, hessian[fold])
            start += size
    for fold in range(len(hessian)):
        for a in range(n_terms):
            for b in range(a):
                hessian[fold, b, a] = hessian[fold, a, b]
    return loss, gradient, hessian[:, :n_terms, :n_terms]


@summing_kernel
def sum_terms(
    z: np.ndarray,
    center: np.ndarray,
    per_unit: np.ndarray,
    parent: np.ndarray,
    factor: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Sum the standardised monomials, times a value per cell, within runs of cells."""
    sums, block = np.zeros((len(starts) - 1, len(parent))), np.empty((len(parent), _BLOCK))
    for group in range(len(sums)):
        for start in range(starts[group], starts[group + 1], _BLOCK):
            stop = min(start + _BLOCK, starts[group + 1])
            _fill_block(block, z[start:stop], center, per_unit, parent, factor)
            _add_sums(block, values[start:stop], sums[group])
    return sums
