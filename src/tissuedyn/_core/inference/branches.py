"""Tell when forecasts part towards different ends, so that their mean or median describes none of them."""

from collections.abc import Iterable

import numpy as np

_MOST_BRANCHES = 3
_APART = 1.5  # doublings between two branches, at least
_CLEAR = 5.0  # SDs within the branches that must fit between two of them; an even spread gives 3.5
_LEAST_SHARE = 0.02
_FEWEST = 5  # forecasts; any two or three lie apart
_ITERATIONS = 10


def branches(ends: np.ndarray) -> np.ndarray:
    """Sort the last values of ``log2(1 + density)`` into tight groups, numbered from the lowest; often there is one."""
    if len(ends) >= _FEWEST and np.ptp(ends) > _APART:  # which a forecast that ran away fails
        for n_branches in range(_MOST_BRANCHES, 1, -1):
            centers = np.linspace(ends.min(), ends.max(), n_branches)
            for _ in range(_ITERATIONS):
                branch = np.abs(ends[:, None] - centers).argmin(axis=1)
                sizes = np.bincount(branch, minlength=n_branches)
                centers = np.where(sizes > 0, np.bincount(branch, ends, n_branches) / np.maximum(sizes, 1), centers)
            spread = np.sqrt(np.square(ends - centers[branch]).sum() / (len(ends) - n_branches))
            if np.diff(centers).min() > max(_APART, _CLEAR * spread) and sizes.min() >= _LEAST_SHARE * len(ends):
                return branch
    return np.zeros(len(ends), int)


def shared_sets(ends: Iterable[np.ndarray]) -> np.ndarray:
    """Sort starts into sets that keep together under each of several models.

    Lines that are set against each other must be of the same starts, or they would differ without any effect.
    """
    return np.unique(np.array([branches(own) for own in ends]), axis=1, return_inverse=True)[1].ravel()
