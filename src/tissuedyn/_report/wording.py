"""Write names and figures as a sentence needs them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tissuedyn.pl._common.text import number

_SMALLEST_WRITTEN = 0.001  # p-value
_ONE_TYPE = "all"  # the name of all cells where none has a type


def joined(names: Iterable[Any], word: str = "and") -> str:
    """Write "A, B and C"."""
    *others, last = map(str, names)
    return f"{', '.join(others)} {word} {last}" if others else last


def cells_of(names: Sequence[str], word: str = "and") -> str:
    """Write "A and B cells", keeping the labels as they were typed."""
    if list(names) == [_ONE_TYPE]:
        return "the cells"
    named = joined(names, word)
    return named if named.lower().endswith("cells") else f"{named.removesuffix(' cell')} cells"


def percent(share: float, digits: int = 2) -> str:
    """Write a share in percent."""
    return f"{number(100 * share, digits)}%"


def probability(value: float, name: str = "p") -> str:
    """Write a p-value or a q-value under its name."""
    if np.isnan(value):
        return "not tested"
    return f"{name} < {_SMALLEST_WRITTEN}" if value < _SMALLEST_WRITTEN else f"{name} = {value:.2g}"


def interval(estimate: float, lower: float, upper: float, digits: int = 2) -> str:
    """Write an estimate with its bounds, where it has any."""
    middle, low, high = (number(value, digits).replace("-", "−") for value in (estimate, lower, upper))
    return f"{middle} ({low} to {high})" if lower < upper else middle


def composition(names: Sequence[str], counts: np.ndarray, bounds: np.ndarray | None = None) -> str:
    """Write the densities of the types that are present, with their lower and upper `bounds`."""
    lower, upper = (counts, counts) if bounds is None else bounds
    if list(names) == [_ONE_TYPE] and counts[0]:
        return f"{interval(counts[0], lower[0], upper[0])} cells"
    present = [f"{name} {interval(*own)}" for name, *own in zip(names, counts, lower, upper, strict=True) if own[0]]
    if not present:
        return "no cells"
    absent = [name for name, count in zip(names, counts, strict=True) if not count]
    return joined(present) + (f", without {joined(absent, 'or')}" if absent else "")
