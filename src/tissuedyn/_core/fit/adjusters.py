"""The columns by which a regression corrects for what else cells or patients differ in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_KNOTS = (0.05, 0.35, 0.65, 0.95)  # quantiles, as Harrell places four
_DISTINCT_FOR_A_CURVE = 20  # values; with fewer, as in a grade, a number enters as a line


class Adjuster(NamedTuple):
    """A number, or a category's code, for each cell."""

    values: np.ndarray
    is_categorical: bool
    curved: bool = False  # whether a number may act through a spline: what a line leaves would still confound


def adjuster_columns(adjusters: Sequence[Adjuster], rows: np.ndarray) -> np.ndarray:
    """Make centred columns, by some cells. What does not vary among them has none."""
    columns: list[np.ndarray] = []
    for adjuster in adjusters if len(rows) else ():
        values = adjuster.values[rows]
        if adjuster.is_categorical:
            sizes = np.bincount(values)
            others = np.setdiff1d(np.flatnonzero(sizes), sizes.argmax())
            columns += [(values == code) - sizes[code] / len(rows) for code in others]
        elif values.min() < values.max():
            values = _standardized(values)
            columns += [values, *map(_standardized, _bends(values) if adjuster.curved else ())]
    return np.array(columns, float).reshape(len(columns), len(rows))


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _bends(values: np.ndarray) -> list[np.ndarray]:
    """Make the terms that a natural cubic spline has beyond the line."""
    ordered = np.sort(values)
    if np.count_nonzero(np.diff(ordered)) < _DISTINCT_FOR_A_CURVE:
        return []
    *inner, last = np.unique(ordered[(np.array(_KNOTS) * len(ordered)).astype(int)])

    def cubed_beyond(knot: float) -> np.ndarray:
        beyond = np.maximum(values - knot, 0)
        return beyond * beyond * beyond

    top = cubed_beyond(last)
    ramps = [(cubed_beyond(knot) - top) / (last - knot) for knot in inner]
    return [ramp - ramps[-1] for ramp in ramps[:-1]]
