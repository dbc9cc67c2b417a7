"""Sums over cells of a regression's columns, which are made block by block and never stored."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import summing_kernel
from tissuedyn._core.model.basis import MAX_LOGIT

_BLOCK = 192  # cells whose columns fit the first-level cache

# How far `expand_runs` goes.
LOSS = 0
GRADIENT = 1
HESSIAN = 2


class Design(NamedTuple):
    """What the columns are made of: the standardised terms of a basis, followed by any extra columns."""

    inputs: np.ndarray  # cells by the basis's inputs
    center: np.ndarray
    per_unit: np.ndarray  # one over the scale
    parent: np.ndarray  # the basis's recipe
    factor: np.ndarray
    extra: np.ndarray  # cells by extra columns


@summing_kernel
def _fill_block(block: np.ndarray, design: Design, start: int, size: int) -> None:
    """Write the columns of `size` cells into `block`, a row per column."""
    inputs = design.inputs[start : start + size]
    center, per_unit, parent = design.center, design.per_unit, design.parent
    for i in range(size):
        block[0, i] = 1.0
    for term in range(1, len(parent)):
        j = design.factor[term]
        if term <= len(center):
            for i in range(size):
                block[term, i] = (inputs[i, j] - center[j]) * per_unit[j]
        else:
            target, left, right = block[term], block[parent[term]], block[j + np.uint64(1)]
            for i in range(size):
                target[i] = left[i] * right[i]
    for column in range(design.extra.shape[1]):
        for i in range(size):
            block[len(parent) + column, i] = design.extra[start + i, column]


@summing_kernel
def _add_products(block: np.ndarray, weight: np.ndarray, size: int, total: np.ndarray) -> None:
    """Add the lower triangle of ``block @ diag(weight) @ block.T``.

    Two rows by four columns are summed at a time, so that each loaded value serves several products.
    """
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
    """Add ``block @ values``."""
    for column in range(len(total)):
        subtotal = 0.0
        for i in range(len(values)):
            subtotal += block[column, i] * values[i]
        total[column] += subtotal


@summing_kernel
def _cell_losses(
    logit: np.ndarray, labels: np.ndarray, weight: np.ndarray, residual: np.ndarray, variance: np.ndarray
) -> float:
    """Sum a block's log-loss, and write each cell's first and second derivative. Weights are whole numbers.

    A cell's loss holds ``weight * log(1 + tail)``. Logarithms are slow, so for weights up to two the factors are
    multiplied, and one logarithm serves the block.
    """
    loss, product = 0.0, 1.0
    for i in range(len(labels)):  # on its own, as the only loop that cannot vectorise
        logit[i] = min(max(logit[i], -MAX_LOGIT), MAX_LOGIT)
        variance[i] = math.exp(-abs(logit[i]))  # holds the tail until the next loop
        if weight[i] > 2:
            loss += (weight[i] - 2) * math.log1p(variance[i])
    for i in range(len(labels)):
        tail, label = variance[i], 1.0 * labels[i]
        product *= (1 + tail * (weight[i] > 0)) * (1 + tail * (weight[i] > 1))
        loss += weight[i] * (max(logit[i], 0.0) - logit[i] * label)
        likelier = 1 / (1 + tail)  # the chance of the likelier outcome
        residual[i] = weight[i] * ((1.0 if logit[i] > 0 else tail) * likelier - label)
        variance[i] = weight[i] * tail * likelier * likelier
    return loss + math.log(product)


@summing_kernel
def expand_runs(
    design: Design,
    labels: np.ndarray,
    offset: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    betas: np.ndarray,
    order: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each run of cells' log-loss under its row of `betas` and, up to `order`, its gradient and Hessian.

    Run `r` is the cells ``starts[r]:starts[r + 1]``. An empty `offset` stands for zeros, empty `weights` for ones.
    """
    n_runs, n_columns = betas.shape
    padded = (n_columns + 3) // 4 * 4  # `_add_products` takes four at a time
    loss = np.zeros(n_runs)
    gradient = np.zeros((n_runs, n_columns))
    hessian = np.zeros((n_runs if order == HESSIAN else 0, padded, padded))
    block = np.zeros((padded, _BLOCK))
    weight = np.ones(_BLOCK)
    logit, residual, variance = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for run in range(n_runs):
        start = starts[run]
        while start < starts[run + 1]:
            size = min(_BLOCK, starts[run + 1] - start)
            if len(weights) and weights[start] == 0:  # a patient who was not drawn
                start += 1
                continue
            _fill_block(block, design, start, size)
            logit[:] = 0.0
            if len(offset):
                for i in range(size):
                    logit[i] = offset[np.uint64(start + i)]
            for column in range(n_columns):
                beta = betas[run, column]
                for i in range(size):
                    logit[i] += beta * block[column, i]
            if len(weights):
                for i in range(size):
                    weight[i] = weights[np.uint64(start + i)]
            loss[run] += _cell_losses(logit, labels[start : start + size], weight, residual, variance)
            if order >= GRADIENT:
                _add_sums(block, residual[:size], gradient[run])
            if order == HESSIAN:
                _add_products(block, variance, size, hessian[run])
            start += size
    for run in range(len(hessian)):
        for a in range(n_columns):
            for b in range(a):
                hessian[run, b, a] = hessian[run, a, b]
    return loss, gradient, hessian[:, :n_columns, :n_columns]


@summing_kernel
def sum_runs(design: Design, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Sum the columns, times a value per cell, within each run of cells."""
    n_columns = len(design.parent) + design.extra.shape[1]
    sums = np.zeros((len(starts) - 1, n_columns))
    block = np.empty((n_columns, _BLOCK))
    for run in range(len(sums)):
        for start in range(starts[run], starts[run + 1], _BLOCK):
            size = min(_BLOCK, starts[run + 1] - start)
            _fill_block(block, design, start, size)
            _add_sums(block, values[start : start + size], sums[run])
    return sums


@summing_kernel
def column_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each column's mean and variance in one pass; numpy is slow along the long axis of a narrow array."""
    n_rows, n_columns = values.shape
    mean, variance = np.zeros(n_columns), np.zeros(n_columns)
    for i in range(n_rows):
        for j in range(n_columns):
            mean[j] += values[i, j]
            variance[j] += values[i, j] * values[i, j]
    for j in range(n_columns):
        mean[j] /= max(n_rows, 1)
        variance[j] = max(variance[j] / max(n_rows, 1) - mean[j] * mean[j], 0.0)
    return mean, variance
