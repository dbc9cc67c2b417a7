"""Maps over two types' densities: observed division, and unmodelled flux."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import layers
from tissuedyn.pl._portrait.plane import Plane, density_axes
from tissuedyn.tl._maps import division_map_entry

_FEWEST_DIVISIONS = 5  # that the kernel would hold at the type's mean rate; below, a map is mostly noise
_SIDE = (3.0, 3.0)


@style.plot_docs
def division_map(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw two types' observed, smoothed division with the fitted nullclines over it: a panel per type.

    Red is above the type's mean and blue below, so where death is the mean division a good nullcline runs between
    them. The map is grey where cells are too few to expect five divisions. If :func:`tissuedyn.tl.division_map`
    has not run for these types, the map is computed and not stored.

    Parameters
    ----------
    {fitted}
    x, y
        The types on the axes, by default those of the stored map, or else the model's first two.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> [ax.get_title() for ax in td.pl.division_map(adata)]
    ['Fibroblast', 'Macrophage']
    """
    source, fit = Source.fitted(data, key, table_key)
    result = source.optional("division_map")
    stored = None if result is None else [*result["cell_types"], None]
    if stored is None or x not in (None, stored[0]) or y not in (None, stored[1]):
        result = division_map_entry(fit, x, y, *([] if result is None else [float(result["bandwidth"])]))
    names, grid = list(result["cell_types"]), np.asarray(result["grid"])
    plane = Plane.of(source, names[0], names[1] if len(names) > 1 else None, None)
    totals = fit.entry["summary"][["n_dividing", "n_cells"]].to_numpy(float).T
    with figure.panels(ax, len(names), _SIDE) as axes:
        for axis, (one, name) in enumerate(zip(axes, names, strict=True)):
            n_dividing, n_cells = totals @ fit.layout.membership[: totals.shape[1], plane.types[axis]]
            mean = 100 * n_dividing / max(n_cells, 1)
            sparse = np.asarray(result["n_cells"][axis]) * mean / 100 < _FEWEST_DIVISIONS
            rate = np.ma.masked_where(sparse, 100 * np.asarray(result["rate"][axis]))
            remarks = [f"Mean {mean:.2g}%; kernel SD {result['bandwidth']:.2g} doublings."]
            if len(names) == 1:
                one.plot(grid[0], rate, color=source.colors[name], linewidth=2)
                one.axhline(mean, color=style.DOUBT, linestyle="--", linewidth=0.8)
                one.set_ylim(bottom=0)
                style.label(one, y="Observed division (%)")
            else:
                remarks += _rate_map(one, plane, axis, grid, rate, mean)
            plane.frame(one, name)
            alerts = source.doubts([name]) + ["Too few divisions for a map."] * bool(sparse.all())
            style.notes(one, remarks, alerts)
    return axes


def _rate_map(ax: Axes, plane: Plane, axis: int, grid: np.ndarray, rate: Any, mean: float) -> list[str]:
    centre = max(mean, 1e-6)
    norm = TwoSlopeNorm(centre, 0, max(2 * centre, rate.filled(0).max()))
    ax.set_facecolor(style.NO_DATA)
    mesh = ax.pcolormesh(*grid, rate.T, cmap=style.DIVERGING, norm=norm, rasterized=True)
    style.colorbar(ax, mesh, "Observed division (%)").ax.set_yscale("linear")
    drawn = layers.nullcline(ax, plane, axis, style.INK)
    line = "Line: the fitted nullcline, dotted where unsupported." if drawn else "The fit has no nullcline here."
    pooled = ["The map pools over the other types, and the line holds them."] * bool(plane.model.held)
    return [f"Grey: too few cells. {line}", *pooled, *style.held(plane.model.held)]


@style.plot_docs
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
    names, grid = list(result["cell_types"]), np.asarray(result["grid"])
    norm = charts.centred([result["drift"], result["residual"]], 1e-300)
    flux: dict[str, Any] = {"cmap": style.DIVERGING, "norm": norm}
    maps = (
        ("density", "Images", "Density (share of its peak)", {"cmap": "Greys", "vmin": 0, "vmax": 1}),
        ("drift", "Fitted flux", "Sinks (−) and sources (+) per step", flux),
        ("residual", "Unmodelled flux", "Sinks (−) and sources (+) per step", flux),
    )
    with figure.panels(ax, 3, (2.8, 2.8)) as axes:
        for one, (name, title, quantity, look) in zip(axes, maps, strict=True):
            values = np.asarray(result[name])
            if len(names) == 1:
                one.plot(grid[0], values, color=style.INK)
                one.axhline(0, color=style.DOUBT, linewidth=0.8)
                one.set_ylabel(quantity)
                one.set_ylim(1.05 * np.array((0, 1) if name == "density" else (norm.vmin, norm.vmax)))
            else:
                style.colorbar(one, one.pcolormesh(*grid, values.T, rasterized=True, **look), quantity, format="%.2g")
            density_axes(one, names, grid[:, -1], grid[:, 0])
            style.label(one, title=title)
        left, noise = 1 - result["explained"], result["sampling_noise"]
        sigma = f"Noise of σ = {result['sigma']:.2g} per √step explains {result['explained']:.0%} of this."
        style.notes(axes[1], [sigma], source.doubts(names))
        alerts = ["Too few images to tell this map from sampling noise."] * bool(2 * noise >= left)
        style.notes(axes[2], [f"Unexplained: {left:.0%}. Sampling alone would leave {noise:.0%}."], alerts)
    return axes
