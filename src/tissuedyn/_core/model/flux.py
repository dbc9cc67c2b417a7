"""The steady-state Fokker-Planck balance of the images' compositions.

Smoothing the density first and differentiating it after would bias sigma by the bandwidth. So the whole equation
is smoothed instead: each term becomes a mean over images of a kernel's derivatives, and holds at any bandwidth.
"""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts

MIN_IMAGES = 30
_GRID = 40  # points per axis
_MARGIN = 2  # bandwidths by which the grid extends beyond the images
_LEAST_SPREAD = 0.05  # log2 units; gives a type that hardly varies a bandwidth too
_WIDENING = 1.5  # on Scott's rule, as second derivatives need more smoothing than a density
_LARGE = 0.5  # the share of the flux that may stay unexplained
_NEARLY_ALL = 0.9  # the true model leaves up to 80% of a cohort that has not quite come to rest
_CLEAR = 2  # times the sampling noise by which more must be left to count
_TINY = 1e-300  # stands in for a divisor of zero


class Balance(NamedTuple):
    """The fit of sigma; maps are per unit of ``log2(1 + density)`` and divided by the largest density."""

    sigma: float
    explained: float
    sampling_noise: float
    grid: np.ndarray  # axes by points
    density: np.ndarray
    drift: np.ndarray
    residual: np.ndarray

    @property
    def is_small(self) -> bool | None:
        """Whether little of the flux is left unexplained; None if noise or a recent start could account for it."""
        unexplained = 1 - self.explained
        if unexplained < _LARGE:
            return True
        return False if unexplained > max(_NEARLY_ALL, _LARGE + _CLEAR * self.sampling_noise) else None


def balance(counts: np.ndarray, velocity: np.ndarray, bandwidth: float | None = None) -> Balance:
    """Fit sigma on one or two types, given each image's densities and their change per step."""
    n_images, n_axes = counts.shape
    logs = log_counts(counts)
    width = _default_bandwidth(logs) if bandwidth is None else np.full(n_axes, bandwidth)
    grid = np.linspace(logs.min(axis=0) - _MARGIN * width, logs.max(axis=0) + _MARGIN * width, _GRID, axis=1)
    density, drift, diffusion = _terms(counts, velocity, grid, width)

    # Least squares for drift = sigma^2 * diffusion.
    variance = max(_product(drift, diffusion), 0) / max(_product(diffusion, diffusion), _TINY)
    residual = variance * diffusion - drift

    mean_density, mean_drift, mean_residual = density.mean(axis=0), drift.mean(axis=0), residual.mean(axis=0)
    total = max(np.square(mean_drift).sum(), _TINY)
    peak = mean_density.max() / n_axes  # the sum over axes has counted the density once for each
    shape = (_GRID,) * n_axes
    return Balance(
        sigma=float(np.sqrt(variance)),
        explained=float(1 - np.square(mean_residual).sum() / total),
        sampling_noise=float(residual.var(axis=0, ddof=1).sum() / n_images / total),
        grid=grid,
        density=(mean_density / mean_density.max()).reshape(shape),
        drift=(mean_drift / peak).reshape(shape),
        residual=(mean_residual / peak).reshape(shape),
    )


def _default_bandwidth(logs: np.ndarray) -> np.ndarray:
    """Choose a bandwidth for each axis by Scott's rule, widened."""
    n_images, n_axes = logs.shape
    scott = np.maximum(logs.std(axis=0), _LEAST_SPREAD) * n_images ** (-1 / (n_axes + 4))
    return _WIDENING * scott


def _terms(
    counts: np.ndarray, velocity: np.ndarray, grid: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each image's part of the density, the drift and the diffusion, each as images by grid points."""
    offset = (grid - log_counts(counts)[..., None]) / width[:, None]  # images by axes by points
    kernel = np.exp(-(offset**2) / 2)
    slope = -offset / width[:, None] * kernel
    curvature = (offset**2 - 1) / width[:, None] ** 2 * kernel
    logs_per_cell = (1 / (np.log(2) * (1 + counts)))[..., None]
    drift = velocity[..., None] * logs_per_cell * slope
    # On the log scale, Ito's lemma adds the slope.
    diffusion = (counts[..., None] * logs_per_cell) ** 2 * (curvature + np.log(2) * slope)
    return _sum_over_axes(kernel, kernel), _sum_over_axes(drift, kernel), _sum_over_axes(diffusion, kernel)


def _sum_over_axes(term: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Spread a term over the whole grid: in two dimensions, ``term(x) kernel(y) + kernel(x) term(y)``."""
    n_images, n_axes, _ = term.shape
    if n_axes == 1:
        return term[:, 0]
    along_x = np.stack((term[:, 0], kernel[:, 0]), axis=2)
    along_y = np.stack((kernel[:, 1], term[:, 1]), axis=1)
    return (along_x @ along_y).reshape(n_images, -1)


def _product(a: np.ndarray, b: np.ndarray) -> float:
    """Multiply two mean maps without each image's product with itself, which is noise and would bias the fit."""
    n_images = len(a)
    return (a.sum(axis=0) @ b.sum(axis=0) - np.vdot(a, b)) / (n_images * (n_images - 1))
