"""Forecasts over time, and as paths."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.layout import state_name
from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.simulated import Paths, doubts
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.source import state_colors
from tissuedyn.pl._portrait import overlays
from tissuedyn.pl._portrait.plane import density_axes

_FEWEST_FOR_BAND = 5
_MAX_TIMES = 1_000


@style.plot_docs
def trajectories(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    kind: Literal["time", "path"] = "time",
    band: float | None = 0.9,
    hours_per_step: float | None = None,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw simulated densities over time, or as paths through the space of two or three types.

    Parameters
    ----------
    data
        A result of :func:`tissuedyn.sim.ode` or :func:`tissuedyn.sim.population`, or a subset of its rows.
    cell_types
        Types, or states named ``"<type>: <state>"``; by default all types. They are the lines over time, or
        the axes of the paths.
    kind
        ``"time"``, or ``"path"`` on axes of ``log2(1 + density)``, which are 3D for three types.
    band
        The share of the trajectories that the band around their median holds. It shows how starts and
        replicates differ, not how sure the fit is: for that, see :func:`bootstrap`. With None, or fewer than five
        trajectories, each is drawn, which also shows if they part towards different fixed points.
    {hours}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> forecast = td.sim.ode(adata, n_steps=200)
    >>> td.pl.trajectories(forecast, hours_per_step=6).get_xlabel()
    'Time (days)'
    >>> flare = td.sim.ode(td.datasets.immune_flare(), n_steps=1000, initial=[40, 4, 1])
    >>> td.pl.trajectories(flare, kind="path").name
    '3d'
    """
    checks.require_option(kind, ("time", "path"), "kind")
    adata = table(data, table_key)
    paths = Paths.read(adata, "data")
    names = checks.known_names(
        list(paths.colors) if cell_types is None else cell_types, paths.names, "types and states"
    )
    if not names:
        raise ValueError("cell_types is empty. Name at least one type or state.")
    densities = paths.of(names)
    ended = np.isnan(densities).any(axis=(1, 2)).sum()
    alerts = [f"{ended} of {len(densities)} trajectories ran away or are incomplete, and end early."] if ended else []
    alerts += doubts(adata)
    if kind == "path":
        return _as_paths(ax, names, log_counts(densities), alerts)
    share = None if band is None else checks.number(band, "band", high=1, strict=True)
    saved = np.unique(np.linspace(0, len(paths.times) - 1, _MAX_TIMES).round().astype(int))
    times, unit = style.clock(paths.times[saved], hours_per_step)
    colors = dict(paths.colors)
    for name, color in paths.colors.items():
        colors |= state_colors(
            color, [n for n in paths.names[len(paths.colors) :] if n.startswith(state_name(name, ""))]
        )

    with figure.panel(ax) as axes:
        entries: list[Artist] = []
        summarised = share is not None and len(densities) >= _FEWEST_FOR_BAND
        shown = style.thin(len(densities), overlays.MAX_PATHS)
        for name, values in zip(names, np.moveaxis(densities[:, saved], 2, 0), strict=True):
            look: dict[str, Any] = {"color": colors[name], "label": name}
            look["linestyle"] = "-" if name in paths.colors else "--"
            if share is not None and summarised:
                entries.append(
                    banded(axes, times, *np.quantile(values, [0.5, 0.5 - share / 2, 0.5 + share / 2], 0), **look)
                )
            else:
                width = 1.8 if len(shown) < _FEWEST_FOR_BAND else 0.6
                entries += axes.plot(times, values[shown].T, linewidth=width, **look)
        remarks = []
        if summarised:
            remarks.append(f"Median and central {share:.0%} of {len(densities):,} trajectories.")
        elif len(shown) < len(densities):
            remarks.append(f"{len(shown)} of {len(densities):,} trajectories.")
        time_axes(axes, unit, f"Density ({style.UNIT})")
        style.legend(axes, entries)
        style.notes(axes, remarks, alerts)
    return axes


def banded(ax: Axes, x: Any, middle: Any, low: Any, high: Any, *, color: str, **look: Any) -> Artist:
    """Draw a line in a band."""
    ax.fill_between(x, low, high, facecolor=(color, 0.15), edgecolor=(color, 0.5), linewidth=0.5)
    return ax.plot(x, middle, color=color, linewidth=1.8, **look)[0]


def time_axes(ax: Axes, unit: str, quantity: str) -> None:
    """Label densities over time. They start at zero, so that a negligible change looks negligible."""
    style.label(ax, f"Time ({unit})", quantity)
    ax.margins(x=0)
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)


def _as_paths(ax: Axes | None, names: list[str], points: np.ndarray, alerts: list[str]) -> Axes:
    if len(names) not in (2, 3):
        raise ValueError(f"A path needs two or three axes, not {len(names)}. Name them in cell_types.")
    solid = len(names) == 3
    if isinstance(ax, Axes) and (ax.name == "3d") != solid:
        raise ValueError(f"{len(names)} types need axes made with{'' if solid else 'out'} projection='3d'.")
    with figure.panel(ax, (4.8, 4.8) if solid else figure.SQUARE, projection="3d" if solid else None) as axes:
        entries = overlays.paths(axes, points)
        density_axes(axes, names, np.maximum(np.nan_to_num(points).max(axis=(0, 1)), 1) + 0.3)
        if solid:
            axes.set_box_aspect(None, zoom=0.78)  # matplotlib's layout ignores the labels of 3D axes
            for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
                axis.labelpad = 12
        style.label(axes)
        style.legend(axes, entries)
        style.notes(axes, alerts=alerts)
    return axes
