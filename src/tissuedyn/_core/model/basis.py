"""The features of a neighbourhood on which a rate's log-odds are linear."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import summing_kernel
from tissuedyn._core.base.scales import log_counts, raw_counts

MAX_TERMS = 2_000
MAX_LOGIT = 200.0
"""Log-odds are clipped to this, so that their exponential stays finite."""

Monomial = tuple[int, ...]
"""The inputs that are multiplied, in order: ``(0, 0, 1)`` is ``A^2 B``."""


class Recipe(NamedTuple):
    """How a kernel makes the terms: term `t` is term ``parent[t]`` times input ``factor[t]``."""

    parent: np.ndarray
    factor: np.ndarray


class Scaling(NamedTuple):
    """What standardises a basis's inputs: ``(input - center) / scale``."""

    center: np.ndarray
    scale: np.ndarray


@dataclass(frozen=True)
class Basis:
    """All monomials up to a degree, of counts or their logs, in scikit-learn's order: ``1, A, B, A^2, A B, B^2``."""

    n_inputs: int
    degree: int
    log: bool

    def __post_init__(self) -> None:
        if not isinstance(self.degree, int | np.integer) or self.degree < 0:
            raise ValueError(f"degree must be a whole number, usually 1 or 2, not {self.degree!r}.")
        if self.n_terms > MAX_TERMS:
            raise ValueError(
                f"{self.n_inputs} cell types and states at degree {self.degree} make {self.n_terms:,} terms, and the "
                f"limit is {MAX_TERMS:,}. Model fewer types or lower the degree."
            )

    @property
    def n_terms(self) -> int:
        """The number of terms, the intercept among them."""
        return comb(self.n_inputs + self.degree, self.degree)

    @property
    def recipe(self) -> Recipe:
        """How a kernel makes the terms."""
        return _recipe(self.n_inputs, self.degree)

    @property
    def term_degrees(self) -> np.ndarray:
        """Each term's degree."""
        return _powers(self.n_inputs, self.degree).sum(axis=1)

    def powers_of(self, position: int) -> np.ndarray:
        """Give the power of one input in each term."""
        return _powers(self.n_inputs, self.degree)[:, position]

    @property
    def _positions(self) -> dict[Monomial, int]:
        return _positions(self.n_inputs, self.degree)

    def term_names(self, inputs: Sequence[str], times: str = " ") -> list[str]:
        """Name the terms by their inputs, with `times` between factors. The intercept is ``"1"``."""
        names = ["1"]
        for monomial in list(self._positions)[1:]:
            factors = [inputs[i] if power == 1 else f"{inputs[i]}^{power}" for i, power in Counter(monomial).items()]
            names.append(times.join(factors))
        return names

    def inputs(self, counts: np.ndarray) -> np.ndarray:
        """Turn counts into what the monomials are made of."""
        return log_counts(counts) if self.log else counts

    def counts(self, inputs: np.ndarray) -> np.ndarray:
        """Invert `inputs`."""
        return raw_counts(inputs) if self.log else inputs

    def logits(self, inputs: np.ndarray, coefficients: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the rows `which` of `coefficients` at each row of `inputs`; `which` is as for a rate."""
        return _polynomial(
            np.ascontiguousarray(inputs, float),
            *self.recipe,
            np.ascontiguousarray(coefficients, float),
            np.ascontiguousarray(which, np.int64),
        )

    def unscaling(self, scaling: Scaling, terms: np.ndarray) -> np.ndarray:
        """Write some terms of the standardised inputs, a row each, as sums of plain terms. They hold their factors."""
        parent, factor = self.recipe
        raised = _raised(self.n_inputs, self.degree)
        expanded = np.zeros((len(terms), self.n_terms))
        expanded[0, 0] = 1
        parent_rows = np.searchsorted(terms, parent[terms])
        for row in range(1, len(terms)):
            lower, i = expanded[parent_rows[row]], factor[terms[row]]
            expanded[row] = -scaling.center[i] / scaling.scale[i] * lower
            expanded[row, raised[i]] += lower[: raised.shape[1]] / scaling.scale[i]
        return expanded

    def with_count_fixed(self, coefficients: np.ndarray, position: int, count: float) -> np.ndarray:
        """Rewrite rows of coefficients, so that they give everywhere what they gave with one input at `count`."""
        (value,) = self.inputs(np.array([count]))
        rewritten = np.zeros_like(coefficients)
        terms = coefficients * value ** self.powers_of(position)
        np.add.at(rewritten.T, _without(self.n_inputs, self.degree, position), terms.T)
        return rewritten

    def mean_slopes(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Average each term's slope per doubling of ``1 + count`` over weighted neighbourhoods: terms by inputs."""
        inputs = self.inputs(counts)
        per_doubling = weights[:, None] * (np.ones_like(inputs) if self.log else np.log(2) * (1 + inputs))
        lower = [monomial for monomial in self._positions if len(monomial) < self.degree]
        means = {monomial: inputs[:, list(monomial)].prod(axis=1) @ per_doubling for monomial in lower}
        slopes = np.zeros((self.n_terms, self.n_inputs))
        for monomial, term in self._positions.items():
            for i, power in Counter(monomial).items():
                first = monomial.index(i)
                derivative = monomial[:first] + monomial[first + 1 :]
                slopes[term, i] = power * means[derivative][i]
        return slopes


@cache
def _positions(n_inputs: int, degree: int) -> dict[Monomial, int]:
    monomials = (m for size in range(degree + 1) for m in combinations_with_replacement(range(n_inputs), size))
    return {monomial: position for position, monomial in enumerate(monomials)}


@cache
def _powers(n_inputs: int, degree: int) -> np.ndarray:
    monomials = _positions(n_inputs, degree)
    return np.array([np.bincount(np.array(monomial, int), minlength=n_inputs) for monomial in monomials])


@cache
def _raised(n_inputs: int, degree: int) -> np.ndarray:
    """Find, by inputs and terms below the top degree, the term that comes of multiplying the two."""
    positions = _positions(n_inputs, degree)
    lower = [monomial for monomial in positions if len(monomial) < degree]
    return np.array([[positions[tuple(sorted((*monomial, i)))] for monomial in lower] for i in range(n_inputs)], int)


@cache
def _without(n_inputs: int, degree: int, position: int) -> np.ndarray:
    """Find the term that is left of each when one input is struck out."""
    positions = _positions(n_inputs, degree)
    return np.array([positions[tuple(i for i in monomial if i != position)] for monomial in positions])


@cache
def _recipe(n_inputs: int, degree: int) -> Recipe:
    positions = _positions(n_inputs, degree)
    parent = [positions[monomial[:-1]] for monomial in positions]
    factor = [monomial[-1] if monomial else 0 for monomial in positions]
    return Recipe(np.array(parent, np.uint64), np.array(factor, np.uint64))


@summing_kernel
def _polynomial(
    inputs: np.ndarray, parent: np.ndarray, factor: np.ndarray, coefficients: np.ndarray, which: np.ndarray
) -> np.ndarray:
    values = np.empty((len(inputs), which.shape[1]))
    monomials = np.ones(len(parent))
    for i in range(len(inputs)):
        for term in range(1, len(parent)):
            monomials[term] = monomials[parent[term]] * inputs[i, factor[term]]
        for column in range(which.shape[1]):
            output = np.uint64(which[min(i, len(which) - 1), column])
            total = 0.0
            for term in range(len(parent)):
                total += coefficients[output, term] * monomials[term]
            values[i, column] = min(max(total, -MAX_LOGIT), MAX_LOGIT)
    return values
