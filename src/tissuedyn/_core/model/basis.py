"""Monomials in scikit-learn's ``PolynomialFeatures`` order: ``1, A, B, A^2, A B, B^2``."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

MAX_TERMS = 2_000


class Terms(NamedTuple):
    """A recipe for the monomials: term `t` is term ``parent[t]`` times input ``factor[t]``."""

    parent: np.ndarray
    factor: np.ndarray
    degree: np.ndarray


def n_terms(n_inputs: int, degree: int) -> int:
    """Count the monomials, and refuse more than a fit could hold."""
    if not isinstance(degree, int | np.integer) or degree < 0:
        raise ValueError(f"degree must be a whole number, usually 1 or 2, not {degree!r}.")
    count = comb(n_inputs + degree, degree)
    if count > MAX_TERMS:
        raise ValueError(
            f"{n_inputs} cell types and states at degree {degree} make {count:,} terms, and the limit is "
            f"{MAX_TERMS:,}. Model fewer types or lower the degree."
        )
    return count


@cache
def _positions(n_inputs: int, degree: int) -> dict[tuple[int, ...], int]:
    monomials = (m for d in range(degree + 1) for m in combinations_with_replacement(range(n_inputs), d))
    return {monomial: position for position, monomial in enumerate(monomials)}


@cache
def terms(n_inputs: int, degree: int) -> Terms:
    """Build the recipe."""
    positions = _positions(n_inputs, degree)
    columns = zip(*((positions[m[:-1]], m[-1] if m else 0, len(m)) for m in positions), strict=True)
    return Terms(*(np.array(column, np.uint64) for column in columns))


def term_names(inputs: Sequence[str], degree: int) -> list[str]:
    """Name the monomials."""
    return [
        " ".join(inputs[i] + (f"^{power}" if power > 1 else "") for i, power in Counter(monomial).items()) or "1"
        for monomial in _positions(len(inputs), degree)
    ]


def standardization(center: np.ndarray, scale: np.ndarray, degree: int) -> np.ndarray:
    """Build the matrix that takes coefficients on ``(z - center) / scale`` to coefficients on `z`."""
    positions = _positions(len(center), degree)
    lower = [monomial for monomial in positions if len(monomial) < degree]
    times = [[positions[tuple(sorted((*monomial, i)))] for monomial in lower] for i in range(len(center))]
    expanded = np.eye(len(positions))
    for monomial, position in list(positions.items())[1:]:
        parent, i = expanded[positions[monomial[:-1]]], monomial[-1]
        expanded[position] = -center[i] / scale[i] * parent
        expanded[position, times[i]] += parent[: len(lower)] / scale[i]
    return expanded.T
