"""Run the regressions that one type's pairs need."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from tissuedyn._core.inference.interactions import curves
from tissuedyn._core.inference.interactions.pairs import Pair, Subjects
from tissuedyn._core.inference.interactions.ranges import Search
from tissuedyn._core.model.verdict import ALPHA


def search(subjects: Subjects, neighbors: Sequence[int]) -> list[Search]:
    """Try some neighbours at every radius, while each of the others is held fixed at the radius where it is clearest.

    A driver that is held fixed at the wrong radius is held only in part, and the types around it take up the rest.
    """
    n_radii, n_neighbors = len(subjects.inputs), len(subjects.inputs[0])

    @cache
    def regress(radius_of: tuple[int, ...]) -> list[Pair]:
        return subjects.pairs(np.array(radius_of))

    @cache
    def regress_with_curve(radius_of: tuple[int, ...]) -> list[Pair]:
        return curves.with_own_curve(subjects, radius_of[subjects.own]).pairs(np.array(radius_of))

    all_at_one = [regress((radius,) * n_neighbors) for radius in range(n_radii)]
    held = np.argmax([[_clarity(pair) for pair in pairs] for pairs in all_at_one], axis=0).tolist()

    def search_one(neighbor: int) -> Search:
        tried = [(*held[:neighbor], radius, *held[neighbor + 1 :]) for radius in range(n_radii)]
        found = Search([regress(radius_of)[neighbor] for radius_of in tried])
        slope = found.pairs[found.best].slope
        if neighbor == subjects.own or slope is None or slope.pvalue() >= ALPHA:
            return found
        return replace(found, fades=curves.fades(slope, regress_with_curve(tried[found.best])[neighbor].slope))

    return [search_one(neighbor) for neighbor in neighbors]


def _clarity(pair: Pair) -> float:
    return -1.0 if pair.slope is None else abs(pair.slope.effect) / pair.slope.cell_error
