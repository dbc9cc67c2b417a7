"""The steady-state Fokker-Planck balance of the images' compositions.

Smoothing the density first and differentiating it after would bias sigma by the bandwidth. So the whole equation
is smoothed instead: each term becomes a mean over images of a kernel's derivatives, and holds at any bandwidth.
"""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts

MIN_IMAGES = 30
_GRID = 40
_WIDENING = 1.5  # on Scott's rule, as second derivatives need more smoothing than a density


class Balance(NamedTuple):
    """The fit of sigma; maps are per unit of ``log2(1 + density)`` and divided by the largest density."""

    sigma: float
    explained: float
    sampling_noise: float
    grid: np.ndarray  # axes by points
    density: np.ndarray
    drift: np.ndarray
    residual: np.ndarray


def balance(counts: np.ndarray, velocity: np.ndarray, bandwidth: float | None = None) -> Balance:
    """Fit sigma on one or two types, given each image's densities and their change per step."""
    logs, (n_images, n_axes) = log_counts(counts), counts.shape
    scott = np.maximum(logs.std(axis=0), 0.05) * n_images ** (-1 / (n_axes + 4))
    width = _WIDENING * scott if bandwidth is None else np.full(n_axes, bandwidth)
    grid = np.linspace(logs.min(axis=0) - 2 * width, logs.max(axis=0) + 2 * width, _GRID, axis=1)
    offset = (grid - logs[..., None]) / width[:, None]
    kernel = np.exp(-(offset**2) / 2)
    first, second = -offset / width[:, None] * kernel, (offset**2 - 1) / width[:, None] ** 2 * kernel
    stretch = (1 / (np.log(2) * (1 + counts)))[..., None]  # of the log scale; Ito's lemma adds the first derivative
    along = velocity[..., None] * stretch * first, (counts[..., None] * stretch) ** 2 * (second + np.log(2) * first)

    def on_grid(term: np.ndarray) -> np.ndarray:
        if n_axes == 1:
            return term[:, 0]
        pairs = np.stack((term[:, 0], kernel[:, 0]), axis=2) @ np.stack((kernel[:, 1], term[:, 1]), axis=1)
        return pairs.reshape(n_images, -1)

    drift, diffusion = map(on_grid, along)
    density = on_grid(kernel).mean(axis=0)
    peak = density.max() / n_axes

    def product(a: np.ndarray, b: np.ndarray) -> float:
        """Multiply two mean maps without each image's product with itself, which is noise and would bias the fit."""
        return (a.sum(axis=0) @ b.sum(axis=0) - np.vdot(a, b)) / (n_images * (n_images - 1))

    variance = max(product(drift, diffusion), 0) / max(product(diffusion, diffusion), 1e-300)
    residual = variance * diffusion - drift
    total = max(np.square(drift.mean(axis=0)).sum(), 1e-300)
    maps = density / density.max(), drift.mean(axis=0) / peak, residual.mean(axis=0) / peak
    return Balance(
        float(np.sqrt(variance)),
        float(1 - np.square(residual.mean(axis=0)).sum() / total),
        float(residual.var(axis=0, ddof=1).sum() / n_images / total),
        grid,
        *(values.reshape((_GRID,) * n_axes) for values in maps),
    )
