"""Sums over cells of a regression's columns, which are made block by block and never stored."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import summing_kernel
from tissuedyn._core.fit.intercepts import Groups, settle
from tissuedyn._core.model.basis import MAX_LOGIT

_BLOCK = 192  # cells whose columns fit the first-level cache
_SQUARINGS = 12  # bring any logit so near zero that seven terms of the exponential's series are exact

# How far `sum_cells` goes.
LOSS = 0
GRADIENT = 1
HESSIAN = 2


class Recipe(NamedTuple):
    """How the columns are made: the intercept, then standardised variables, then products of earlier columns."""

    variables: np.ndarray  # by cells
    center: np.ndarray
    per_unit: np.ndarray  # one over the scale
    factors: np.ndarray  # per product, the two columns that it multiplies


class Sums(NamedTuple):
    """What one pass over the cells gives. All but `products` have a row per image."""

    loss: np.ndarray  # a patient's first image also has the cost of all the patient's intercepts
    intercept: np.ndarray
    gradient: np.ndarray  # the columns times the cells' residuals
    moments: np.ndarray  # the columns times the cells' variances
    products: np.ndarray  # per run: each pair of columns times those variances


@summing_kernel
def _fill_block(block: np.ndarray, recipe: Recipe, start: int, size: int) -> None:
    """Write the columns of `size` cells into `block`, a row per column."""
    n_variables = len(recipe.center)
    for i in range(size):
        block[0, i] = 1.0
    for j in range(n_variables):
        values, center, per_unit = recipe.variables[j, start : start + size], recipe.center[j], recipe.per_unit[j]
        for i in range(size):
            block[1 + j, i] = (values[i] - center) * per_unit
    for j in range(len(recipe.factors)):
        target, left, right = block[1 + n_variables + j], block[recipe.factors[j, 0]], block[recipe.factors[j, 1]]
        for i in range(size):
            target[i] = left[i] * right[i]


@summing_kernel
def _add_products(block: np.ndarray, weight: np.ndarray, total: np.ndarray) -> None:
    """Add the lower triangle of ``block @ diag(weight) @ block.T``.

    Two rows by four columns are summed at a time, so that each loaded value serves several products.
    """
    for a in range(0, len(block), 2):
        for b in range(0, a + 2, 4):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
            for i in range(len(weight)):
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
def _add_sums(
    block: np.ndarray, first: int, residual: np.ndarray, variance: np.ndarray, gradient: np.ndarray, moments: np.ndarray
) -> None:
    """Add the columns of some cells, from the block's `first` on, times their residuals and times their variances."""
    skipped = np.uint64(first)
    for column in range(len(gradient)):
        by_residual = by_variance = 0.0
        for i in range(len(residual)):
            value = block[column, skipped + np.uint64(i)]
            by_residual += value * residual[i]
            by_variance += value * variance[i]
        gradient[column] += by_residual
        moments[column] += by_variance


@summing_kernel
def _next_counted(weights: np.ndarray, start: int) -> int:
    """Skip the cells of patients who were not drawn."""
    while start < len(weights) and weights[start] == 0:
        start += 1
    return start


@summing_kernel
def fill_logits(
    recipe: Recipe, beta: np.ndarray, first: int, weights: np.ndarray, logits: np.ndarray, odds: np.ndarray
) -> None:
    """Write the log-odds and the odds of some cells, from the `first` on. Those of weight zero may be left as they are.

    The odds are a series, squared again and again, since that vectorises and the library's exponential does not.
    """
    block = np.empty((len(beta), _BLOCK))
    start = _next_counted(weights, 0)
    while start < len(weights):
        logit, own_odds = logits[start : start + _BLOCK], odds[start : start + _BLOCK]
        _fill_block(block, recipe, first + start, len(logit))
        logit[:] = 0.0
        for column in range(len(beta)):
            for i in range(len(logit)):
                logit[i] += beta[column] * block[column, i]
        for i in range(len(logit)):
            x = min(max(logit[i], -MAX_LOGIT), MAX_LOGIT)
            logit[i] = x
            x *= 0.5**_SQUARINGS
            power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040))))))
            for _ in range(_SQUARINGS):
                power *= power
            own_odds[i] = power
        start = _next_counted(weights, start + _BLOCK)


@summing_kernel
def _to_derivatives(
    logits: np.ndarray, odds: np.ndarray, labels: np.ndarray, weights: np.ndarray, intercept: float
) -> float:
    """Sum one image's log-loss, and turn its logits into residuals and its odds into variances.

    Weights are whole numbers. A cell's loss holds the logarithm of its likelier outcome's chance. Logarithms are
    slow, so for weights up to two the chances are multiplied, and one logarithm serves a block.
    """
    loss, factor = 0.0, math.exp(intercept)
    for start in range(0, len(labels), _BLOCK):
        part = slice(start, start + _BLOCK)
        logit, own_odds, label, weight = logits[part], odds[part], labels[part], weights[part]
        n_heavy = 0
        for i in range(len(label)):
            n_heavy += weight[i] > 2
        for i in range(len(label) if n_heavy else 0):
            if weight[i] > 2:
                loss += (weight[i] - 2) * math.log1p(math.exp(-abs(logit[i] + intercept)))
        product = 1.0
        for i in range(len(label)):
            against = 1 / (1 + own_odds[i] * factor)
            chance = own_odds[i] * factor * against
            likelier = max(chance, against)
            product *= (likelier if weight[i] > 0 else 1.0) * (likelier if weight[i] > 1 else 1.0)
            loss += weight[i] * (max(logit[i] + intercept, 0.0) - (logit[i] + intercept) * label[i])
            logit[i] = weight[i] * (chance - label[i])
            own_odds[i] = weight[i] * chance * against
        loss -= math.log(product)
    return loss


@summing_kernel
def _add_run(
    recipe: Recipe,
    groups: Groups,
    run: int,
    weights: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    sums: Sums,
) -> None:
    """Add one run's cells to its images' gradients and moments and, if there is room for them, to its products."""
    image = groups.patient_starts[groups.run_starts[run]]
    first = groups.image_starts[image]
    block = np.zeros((sums.products.shape[1], _BLOCK))
    start = _next_counted(weights, 0)
    while start < len(weights):
        stop = min(start + _BLOCK, len(weights))
        _fill_block(block, recipe, first + start, stop - start)
        if len(sums.products):
            _add_products(block, variances[start:stop], sums.products[run])
        done = start
        while done < stop:
            while groups.image_starts[image + 1] - first <= done:
                image += 1
            end = min(stop, groups.image_starts[image + 1] - first)
            _add_sums(
                block, done - start, residuals[done:end], variances[done:end], sums.gradient[image], sums.moments[image]
            )
            done = end
        start = _next_counted(weights, stop)


@summing_kernel
def sum_cells(
    recipe: Recipe,
    labels: np.ndarray,
    all_weights: np.ndarray,
    groups: Groups,
    spreads: np.ndarray,
    offsets: np.ndarray,
    betas: np.ndarray,
    order: int,
) -> Sums:
    """Give each image its best intercept under its run's row of `betas`, and sum the cells up to `order`.

    `spreads` has each patient's variances of the intercepts, and `offsets` a part of each image's log-odds. Empty
    `all_weights` stand for ones.
    """
    n_runs, n_columns = betas.shape
    n_images = len(offsets)
    padded = (n_columns + 3) // 4 * 4  # `_add_products` takes four at a time
    n_rows = n_images if order >= GRADIENT else 0
    sums = Sums(
        np.zeros(n_images),
        offsets.copy(),
        np.zeros((n_rows, n_columns)),
        np.zeros((n_rows, n_columns)),
        np.zeros((n_runs if order == HESSIAN else 0, padded, padded)),
    )
    image_starts, patient_starts = groups.image_starts, groups.patient_starts
    longest = 0
    for run in range(n_runs):
        first, last = patient_starts[groups.run_starts[run]], patient_starts[groups.run_starts[run + 1]]
        longest = max(longest, image_starts[last] - image_starts[first])
    logit_space, odds_space, ones = np.zeros(longest), np.zeros(longest), np.ones(longest)

    for run in range(n_runs):
        first = image_starts[patient_starts[groups.run_starts[run]]]
        last = image_starts[patient_starts[groups.run_starts[run + 1]]]
        logits, odds, label = logit_space[: last - first], odds_space[: last - first], labels[first:last]
        weights = all_weights[first:last] if len(all_weights) else ones[: last - first]
        fill_logits(recipe, betas[run], first, weights, logits, odds)
        for patient in range(groups.run_starts[run], groups.run_starts[run + 1]):
            own = slice(patient_starts[patient], patient_starts[patient + 1])
            starts = image_starts[own.start : own.stop + 1] - first
            intercepts = sums.intercept[own]
            sums.loss[own.start] = settle(odds, label, weights, starts, spreads[patient], intercepts)
            for i in range(len(intercepts)):
                cells = slice(starts[i], starts[i + 1])
                sums.loss[own.start + i] += _to_derivatives(
                    logits[cells], odds[cells], label[cells], weights[cells], intercepts[i]
                )
        if order >= GRADIENT:
            _add_run(recipe, groups, run, weights, logits, odds, sums)
    return sums


@summing_kernel
def row_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each row's mean and variance in one pass."""
    n_rows, n_columns = values.shape
    mean, variance = np.zeros(n_rows), np.zeros(n_rows)
    for j in range(n_rows):
        total = squares = 0.0
        for i in range(n_columns):
            total += values[j, i]
            squares += values[j, i] * values[j, i]
        mean[j] = total / max(n_columns, 1)
        variance[j] = max(squares / max(n_columns, 1) - mean[j] * mean[j], 0.0)
    return mean, variance
