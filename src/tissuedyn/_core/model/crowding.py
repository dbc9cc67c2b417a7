"""The maximal-density correction: the least extra death that stops growth at the largest usual density."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.dynamics import ZERO_RATE, Dynamics

Rule = Literal["boundary", "global"]

QUANTILE = 0.95
_LINE = np.linspace(0, 1, 49)


def limit_density(model: Dynamics, max_counts: np.ndarray, rule: Rule | None) -> Dynamics:
    """Add the correction, given a maximal count for every population.

    Each subject's largest growth is sought on the box's face where it is at its own maximum (``"boundary"``) or
    in the whole box (``"global"``): from the best of many points, then along one axis at a time.
    """
    n_subjects = len(model.layout.modelled_populations)
    model = replace(model, max_counts=max_counts[:n_subjects], crowding=np.zeros(n_subjects))
    if rule is None:
        return model
    subjects, top = np.arange(n_subjects), log_counts(max_counts)

    def best_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if rule == "boundary":
            points[subjects, :, subjects] = 1
        which = np.repeat(subjects, points.shape[1])[:, None]
        growth = np.subtract(*model.rates(raw_counts(points * top).reshape(-1, len(top)), which))
        growth = np.nan_to_num(growth).reshape(n_subjects, -1)
        return points[subjects, growth.argmax(axis=1)], growth.max(axis=1)

    inner = spread_points(128, len(top))
    best, largest = best_of(np.tile(np.vstack((inner, inner.round())), (n_subjects, 1, 1)))
    for _ in range(4):
        before = largest
        for axis in range(len(top)):
            points = np.repeat(best[:, None], len(_LINE) + 1, axis=1)
            points[:, 1:, axis] = _LINE
            best, largest = best_of(points)
        if np.allclose(largest, before, rtol=1e-4, atol=0):
            break
    return replace(model, crowding=np.where(largest > ZERO_RATE, largest, 0))
