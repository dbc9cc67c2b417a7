"""Maps over two types' densities: of division, and of what the model leaves out."""

from collections.abc import Sequence

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference import flux
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._docs import analysis_docs

_GRID = 64


def division_map_entry(stored: StoredFit, x: str | None = None, y: str | None = None, bandwidth: float = 0.5) -> dict:
    """Compute the result of :func:`division_map`."""
    from scipy.ndimage import gaussian_filter

    names, cohort, layout = checks.chosen_axes(stored.layout.modelled, x, y), stored.cohort, stored.layout
    axes = [layout.types.index(name) for name in names]
    spacing, shape = log_counts(stored.extent.limits[axes] / 2) / (_GRID - 1), (_GRID,) * len(axes)
    width = checks.number(bandwidth, "bandwidth", high=10, strict=True) / spacing
    rates, cells = [], []
    for axis in axes:
        rows = np.concatenate([cohort.subject_rows[i] for i in np.flatnonzero(layout.type_of == axis)])
        place = np.rint(log_counts(cohort.type_counts(rows)[:, axes]) / spacing).astype(int)
        point = np.ravel_multi_index(tuple(place.T), shape, mode="clip")
        total, dividing = (
            gaussian_filter(
                np.bincount(point, weights, _GRID ** len(axes)).reshape(shape).astype(float), width, mode="constant"
            )
            for weights in (None, cohort.dividing[rows])
        )
        rates.append(np.divide(dividing, total, out=np.full(shape, np.nan), where=total > 0))
        cells.append(total * np.prod(np.sqrt(2 * np.pi) * width))
    grid = spacing[:, None] * np.arange(_GRID)
    return {
        "cell_types": names,
        "bandwidth": bandwidth,
        "grid": grid,
        "rate": np.array(rates),
        "n_cells": np.array(cells),
    }


@analysis_docs
def division_map(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    bandwidth: float = 0.5,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Smooth the division labels over two types' counts, with no model.

    Parameters
    ----------
    {fitted}
    {axes}
    bandwidth
        The Gaussian kernel's standard deviation, in units of ``log2(1 + count)``.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["division_map"]``: the two ``cell_types``, the ``grid`` (axes by points, in
    ``log2(1 + count)``), and for each of the two types, by x by y, the ``rate`` and the kernel-weighted
    ``n_cells`` behind it. A model of one type has one axis.

    Examples
    --------
    >>> td.tl.division_map(adata)
    >>> adata.uns["osdr"]["division_map"]["rate"].shape
    (2, 64, 64)
    """
    data, adata = writable(data, table_key, copy=copy)
    store_analysis(adata, key, "division_map", division_map_entry(StoredFit.read(adata, key), x, y, bandwidth))
    return data if copy else None


def flux_balance(stored: StoredFit, names: Sequence[str], bandwidth: float | None = None) -> flux.Balance | None:
    """Balance the flow of one or two types over the images, each with its own covariates; None if they are few."""
    layout = stored.layout
    compositions = stored.starts(layout.types)[1]
    if len(compositions) < flux.MIN_IMAGES:
        return None
    model, axes = stored.dynamics, [layout.types.index(name) for name in names]
    shares = model.shares(compositions)
    counts = shares * compositions[:, layout.type_of]
    growth = np.subtract(*model.rates(counts, model.outputs(len(layout.modelled_populations))))
    velocity = (counts[:, : len(layout.modelled_populations)] * growth) @ layout.membership[
        : len(layout.modelled_populations)
    ]
    return flux.balance(compositions[:, axes], velocity[:, axes], bandwidth)


@analysis_docs
def fokker_planck(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    bandwidth: float | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    r"""Ask how much of the fitted flow plain noise can balance, and map what is left, such as migration.

    If the images' compositions have a steady density :math:`\rho`, and :math:`v` is the fitted flow, then

    .. math:: \nabla \cdot (\rho v) = \sigma^2 \sum_i \partial_i^2 (x_i^2 \rho) - \nabla \cdot (\rho u),

    where :math:`u` is the flow that the model leaves out. Least squares gives :math:`\sigma^2`; for
    :math:`dX = v\,dt + s X\,dW` it is :math:`s^2 / 2`.

    Parameters
    ----------
    {fitted}
    {axes}
    bandwidth
        The kernel's standard deviation in units of ``log2(1 + density)``; by default 1.5 times Scott's rule.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["fokker_planck"]``: ``sigma``; the share of the left-hand side that it has ``explained``;
    the share that ``sampling_noise`` alone would leave unexplained; the ``cell_types``; the ``grid`` (axes by
    points, in ``log2(1 + density)``); and, by x by y and over the largest :math:`\rho`, the ``density``, the
    ``drift`` :math:`\nabla \cdot (\rho v)` and the ``residual`` :math:`\nabla \cdot (\rho u)`, which is positive
    at sources of :math:`u`. A model of one type has one axis.

    Examples
    --------
    >>> td.tl.fokker_planck(adata)
    >>> adata.uns["osdr"]["fokker_planck"]["residual"].shape
    (40, 40)
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    names = checks.chosen_axes(stored.layout.modelled, x, y)
    result = flux_balance(
        stored, names, None if bandwidth is None else checks.number(bandwidth, "bandwidth", strict=True)
    )
    if result is None:
        raise ValueError(
            f"{len(stored.starts(())[0])} images are too few to estimate the density of compositions. It takes "
            f"{flux.MIN_IMAGES}, and hundreds for a clear map; cut large slides into several images."
        )
    store_analysis(adata, key, "fokker_planck", {"cell_types": names, **result._asdict()})
    return data if copy else None
