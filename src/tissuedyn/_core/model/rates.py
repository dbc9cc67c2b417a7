"""Rates as functions of a neighbourhood.

A rate holds many outputs, say one per cell type, and `which` picks those to evaluate: an integer array with one
row for all neighbourhoods or a row for each. So the same call gives every type's rate (the ODE), each cell's own
(the fit and the simulation), or the rates of many refitted models at once (resampling).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tissuedyn._core.base.parallel import kernel, summing_kernel
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.basis import terms

MAX_LOGIT = 200.0


class Rate(Protocol):
    """Maps neighbourhoods by inputs to neighbourhoods by chosen outputs."""

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray: ...


@summing_kernel
def _polynomial(
    z: np.ndarray, parent: np.ndarray, factor: np.ndarray, coefficients: np.ndarray, which: np.ndarray
) -> np.ndarray:
    values, monomials = np.empty((len(z), which.shape[1])), np.ones(len(parent))
    for i in range(len(z)):
        for term in range(1, len(parent)):
            monomials[term] = monomials[parent[term]] * z[i, factor[term]]
        for column in range(which.shape[1]):
            output, total = np.uint64(which[min(i, len(which) - 1), column]), 0.0
            for term in range(len(parent)):
                total += coefficients[output, term] * monomials[term]
            values[i, column] = min(max(total, -MAX_LOGIT), MAX_LOGIT)
    return values


def polynomial(z: np.ndarray, degree: int, coefficients: np.ndarray, which: np.ndarray | None = None) -> np.ndarray:
    """Evaluate rows of `coefficients`, by default all, on the monomials of `z`."""
    recipe = terms(z.shape[1], degree)
    which = np.arange(len(coefficients))[None] if which is None else which
    z, coefficients = np.ascontiguousarray(z, float), np.ascontiguousarray(coefficients, float)
    return _polynomial(z, recipe.parent, recipe.factor, coefficients, np.ascontiguousarray(which, np.int64))


@dataclass(frozen=True, eq=False)
class Odds:
    """The exponential of a polynomial in the counts or their logs."""

    coefficients: np.ndarray
    degree: int
    log: bool

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        logits = polynomial(log_counts(counts) if self.log else counts, self.degree, self.coefficients, which)
        return np.exp(logits, out=logits)


@dataclass(frozen=True, eq=False)
class Logistic(Odds):
    """``min(sigmoid(polynomial), cap)``, times the ratio of a step to the time that the marker stays on."""

    cap: np.ndarray
    per_step: float = 1.0

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        rate = super().__call__(counts, which)
        _odds_to_rate(rate, self.cap, self.per_step, np.ascontiguousarray(which, np.int64))
        return rate


@kernel
def _odds_to_rate(odds: np.ndarray, cap: np.ndarray, per_step: float, which: np.ndarray) -> None:
    for i in range(len(odds)):
        for column in range(odds.shape[1]):
            output = np.uint64(which[min(i, len(which) - 1), column])
            odds[i, column] = per_step * min(odds[i, column] / (1 + odds[i, column]), cap[output])


@dataclass(frozen=True, eq=False)
class Constant:
    """A rate that ignores the neighbourhood."""

    values: np.ndarray

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        values = self.values.take(which)
        return values if len(which) == len(counts) else values.repeat(len(counts), axis=0)


@dataclass(frozen=True, eq=False)
class Function:
    """A function that returns all its outputs."""

    function: Callable[[np.ndarray], np.ndarray]
    n_outputs: int
    name: str

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        values, shape = np.asarray(self.function(counts.copy()), float), (len(counts), self.n_outputs)
        if values.ndim and values.shape != shape:
            raise ValueError(
                f"The {self.name} function returned shape {values.shape} for {len(counts)} neighbourhoods. "
                f"Return a row per neighbourhood and a column per type or state, here {shape}."
            )
        return np.take_along_axis(np.broadcast_to(values, shape), which, axis=1)


@dataclass(frozen=True, eq=False)
class Scaled:
    """Another rate, times a number."""

    rate: Rate
    factor: float

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate."""
        return self.factor * self.rate(counts, which)
