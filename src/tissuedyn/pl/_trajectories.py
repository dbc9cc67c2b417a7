"""Forecasts over time, and as paths."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._core.base.layout import state_name
from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.checks import refuse_given
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.simulated import Paths, caveats
from tissuedyn.pl._common import figure, forecasts, style, thinning
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.source import state_colors
from tissuedyn.pl._portrait import overlays
from tissuedyn.pl._portrait.plane import density_axes

_DEFAULT_BAND = 0.9
_FEWEST_FOR_BAND = 5  # the quantiles of fewer trajectories say less than the trajectories themselves
_HATCHES = ("////", "\\\\\\\\")
_MAX_TIMES = 1_000  # more than a panel has pixels across
_OUTSIDE = {"linestyle": ":", "alpha": 0.7}  # a thin line that is only paler would pass for one inside the data


@plot_docs
def trajectories(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    kind: Literal["time", "path"] = "time",
    band: float | None = _DEFAULT_BAND,
    hours_per_step: float | None = None,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw simulated densities over time, or as paths through the space of two or three types.

    A fitted model's forecast has its interval hatched, or with over two types outlined, and is dotted throughout if it
    is no finding. A trajectory is dotted, and a path dashed and pale, from where it leaves the data. A median is pale
    once most have left.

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
        replicates differ, not how sure the fit is. With None, or fewer than five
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
    wanted = list(paths.colors) if cell_types is None else cell_types
    names = checks.known_names(wanted, paths.names, "types and states")
    if not names:
        raise ValueError("cell_types is empty. Name at least one type or state.")
    densities = paths.of(names)
    model_remarks, model_alerts = caveats(
        adata, float(forecasts.shown_times(1, hours_per_step)), forecasts.time_unit(hours_per_step)
    )
    alerts = _early_end_alerts(densities) + model_alerts
    if kind == "path":
        refuse_given(
            "paths have no time axis",
            "use kind='time'",
            band=band != _DEFAULT_BAND,
            hours_per_step=hours_per_step is not None,
        )
        return _draw_paths(ax, names, log_counts(densities), paths.in_data, model_remarks, alerts)

    if band is not None:
        band = checks.number(band, "band", high=1, strict=True)
    steps = thinning.evenly(len(paths.times), _MAX_TIMES)
    times = forecasts.shown_times(paths.times[steps], hours_per_step)
    looks = _looks(paths, names)
    if not paths.is_trusted:
        looks = [look | {"linestyle": ":", "label": f"{look['label']} (unsupported)"} for look in looks]
    densities, in_data = densities[:, steps], paths.in_data[:, steps]
    with figure.panel(ax) as ax:
        if band is None or len(densities) < _FEWEST_FOR_BAND:
            entries, remarks = _draw_lines(ax, times, densities, in_data, looks)
        else:
            entries, remarks = _draw_bands(ax, times, densities, in_data, looks, band)
        if paths.bounds is not None:
            entries.append(_draw_intervals(ax, times, paths.bounds[:, :, steps][..., paths.positions(names)], looks))
        forecasts.time_axes(ax, hours_per_step)
        legend(ax, forecasts.in_order(entries))
        notes(ax, remarks + model_remarks, alerts)
    return ax


def _early_end_alerts(densities: np.ndarray) -> list[str]:
    """Warn of trajectories that have missing values."""
    n_ended = np.isnan(densities).any(axis=(1, 2)).sum()
    if n_ended:
        return [f"{n_ended} of {len(densities)} trajectories ran away or are incomplete, and end early."]
    return []


def _looks(paths: Paths, names: list[str]) -> list[dict[str, Any]]:
    """Choose each name's line: solid for a type, and for a state dashed in a shade of its type's colour."""
    types = list(paths.colors)
    states = paths.names[len(types) :]
    colors = dict(paths.colors)
    for cell_type in types:
        own_states = [state for state in states if state.startswith(state_name(cell_type, ""))]
        colors |= state_colors(paths.colors[cell_type], own_states)
    return [{"color": colors[name], "linestyle": "-" if name in types else "--", "label": name} for name in names]


def _draw_lines(
    ax: Axes, times: np.ndarray, densities: np.ndarray, in_data: np.ndarray, looks: list[dict[str, Any]]
) -> tuple[list[Artist], list[str]]:
    """Draw each line of trajectories by times by names, and return the legend's entries and the remarks."""
    rows = thinning.at_random(len(densities), thinning.MAX_TRAJECTORIES)
    shown, in_data = densities[rows], in_data[rows]
    linewidth = 1.8 if len(shown) < _FEWEST_FOR_BAND else 0.6
    entries: list[Artist] = []
    for i, look in enumerate(looks):
        entries += forecasts.lines(ax, times, shown[..., i].T, in_data.T, _OUTSIDE, linewidth=linewidth, **look)
    if not in_data.all():
        entries.append(legend_entry("After leaving the data", color=style.INK, linewidth=linewidth, **_OUTSIDE))
    remarks = [f"{len(shown)} of {len(densities):,} trajectories."] if len(shown) < len(densities) else []
    return entries, remarks


def _draw_bands(
    ax: Axes, times: np.ndarray, densities: np.ndarray, in_data: np.ndarray, looks: list[dict[str, Any]], share: float
) -> tuple[list[Artist], list[str]]:
    """Draw medians in bands that hold a `share` of the trajectories, and return the entries and the remarks."""
    entries = []
    for i, look in enumerate(looks):
        quantiles = np.quantile(densities[..., i], [0.5, 0.5 - share / 2, 0.5 + share / 2], axis=0)
        entries += forecasts.line_in_band(ax, times, quantiles, in_data.mean(axis=0), **look)
    return entries, [f"Median, and shaded the central {share:.0%} of {len(densities):,} trajectories."]


def _draw_intervals(ax: Axes, times: np.ndarray, bounds: np.ndarray, looks: list[dict[str, Any]]) -> Artist:
    """Outline the interval of each of a few trajectories, or of the median of many, and return the legend's entry."""
    is_median = bounds.shape[1] >= _FEWEST_FOR_BAND
    if is_median:
        bounds = np.median(bounds, axis=1, keepdims=True)
    hatches = _HATCHES if len(looks) <= len(_HATCHES) else [None] * len(looks)  # more would hide the lines
    for i, look in enumerate(looks):
        hatch: dict[str, Any] = {"facecolor": "none", "edgecolor": (look["color"], 0.45), "hatch": hatches[i]}
        for lower, upper in bounds[..., i].swapaxes(0, 1):
            ax.fill_between(times, lower, upper, linewidth=0.5, zorder=1.5, label="_interval", **hatch)
    label = "95% interval of\nthe median" if is_median else "95% interval"
    return Patch(facecolor="none", edgecolor=style.DOUBT, hatch=hatches[0], linewidth=0.5, label=label)


def _draw_paths(
    ax: Axes | None, names: list[str], positions: np.ndarray, in_data: np.ndarray, remarks: list[str], alerts: list[str]
) -> Axes:
    """Draw trajectories by times by names, in log2 units, on axes with a dimension for each name."""
    if len(names) not in (2, 3):
        raise ValueError(f"A path needs two or three axes, not {len(names)}. Name them in cell_types.")
    in_3d = len(names) == 3
    if isinstance(ax, Axes) and (ax.name == "3d") != in_3d:
        raise ValueError(f"{len(names)} types need axes made {'with' if in_3d else 'without'} projection='3d'.")
    size = (4.8, 4.8) if in_3d else figure.SQUARE
    with figure.panel(ax, size, projection="3d" if in_3d else None) as panel:
        entries = overlays.paths(panel, positions, in_data)
        density_axes(panel, names, np.maximum(np.nan_to_num(positions).max(axis=(0, 1)), 1) + 0.3)
        if in_3d:
            panel.set_box_aspect(None, zoom=0.78)  # matplotlib's layout ignores the labels of 3D axes
            for axis in (panel.xaxis, panel.yaxis, panel.zaxis):
                axis.labelpad = 12
        style.label(panel)
        legend(panel, entries)
        notes(panel, remarks, alerts)
    return panel
