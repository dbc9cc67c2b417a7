"""The flux that a fit leaves unexplained."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import colorbar
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import density_axes

_FLUX = "Sinks (−) and sources (+) per step"
_CLEAR_OF_NOISE = 2  # times what sampling alone would leave, from which the unexplained part is worth reading


@plot_docs
def fokker_planck(
    data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw the images' density, the divergence of the fitted flux, and the part of it that noise leaves unexplained.

    The last two share one scale, so a pale third panel means that the model leaves little out.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of three axes.

    Examples
    --------
    >>> td.tl.fokker_planck(adata)
    >>> td.pl.fokker_planck(adata)[2].get_title()
    'Unmodelled flux'
    """
    source, result = Source.with_analysis(data, "fokker_planck", key, table_key)
    flux_scale = charts.symmetric_scale([result["drift"], result["residual"]], 1e-300)
    with figure.panels(ax, 3, (2.8, 2.8)) as axes:
        images, fitted, unmodelled = axes
        _draw_map(images, result, "density", "Images", "Density (share of its peak)", "Greys", Normalize(0, 1))
        _draw_map(fitted, result, "drift", "Fitted flux", _FLUX, style.DIVERGING, flux_scale)
        _draw_map(unmodelled, result, "residual", "Unmodelled flux", _FLUX, style.DIVERGING, flux_scale)
        remark = f"Noise of σ = {result['sigma']:.2g} per √step explains {result['explained']:.0%} of this."
        notes(fitted, [remark], caveats=source.caveats(result["cell_types"]))
        unexplained = 1 - result["explained"]
        sampling = result["sampling_noise"]
        alerts = []
        if unexplained <= _CLEAR_OF_NOISE * sampling:
            alerts.append("Too few images to tell this map from sampling noise.")
        notes(unmodelled, [f"Unexplained: {unexplained:.0%}. Sampling alone would leave {sampling:.0%}."], alerts)
    return axes


def _draw_map(ax: Axes, result: Any, name: str, title: str, quantity: str, cmap: str, norm: Normalize) -> None:
    """Draw the result's array `name` in colours over two types, or as a curve over one."""
    types = list(result["cell_types"])
    grid = np.asarray(result["grid"])
    values = np.asarray(result[name])
    if len(types) == 1:
        ax.plot(grid[0], values, color=style.INK)
        ax.axhline(0, color=style.DOUBT, linewidth=0.8)
        ax.set_ylabel(quantity)
        ax.set_ylim(*(1.05 * np.array([norm.vmin, norm.vmax])))
    else:
        mesh = ax.pcolormesh(*grid, values.T, cmap=cmap, norm=norm, rasterized=True)
        colorbar(ax, mesh, quantity, format="%.2g")
    density_axes(ax, types, top=grid[:, -1], low=grid[:, 0])
    style.label(ax, title=title)
