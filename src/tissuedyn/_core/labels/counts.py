"""The background of transcript counts, from probes that bind nothing and from each cell's depth."""

import numpy as np
from scipy.special import pdtri

from tissuedyn._core.labels.levels import Levels

_FALSE_CALLS = 0.01  # the share of cells in which even a sticky probe may pass its noise level
_STICKY = 0.95  # the quantile of the probes' rates that a gene's own background may reach
_STICKY_OVER_MEAN = 3  # the same, where only the probes' total is known
_SHALLOWEST = 0.25  # of the median depth; a count in a shallower cell is not scaled up any further
_MOST_NOISE = 200  # counts


def sticky_rate(probe_totals: np.ndarray) -> float:
    """Tell how many counts, over all cells, a gene can get by chance, from each negative probe's total."""
    return float(np.quantile(probe_totals, _STICKY))


def sticky_rate_of_sum(total: float, n_probes: int) -> float:
    """Tell the same from the sum of the probes."""
    return _STICKY_OVER_MEAN * total / n_probes


def count_levels(depth: np.ndarray, stray_counts: float) -> Levels:
    """Give each cell a noise level and a gain. The marker's `stray_counts` fall on the cells by their depth."""
    expected = stray_counts * depth / depth.sum()
    # The largest Poisson mean that each whole number of counts can be the noise level of.
    covered = pdtri(np.arange(_MOST_NOISE), 1 - _FALSE_CALLS)
    gain = np.maximum(depth / np.median(depth[depth > 0]), _SHALLOWEST)
    return Levels(np.zeros(len(depth)), covered.searchsorted(expected).astype(float), gain)
