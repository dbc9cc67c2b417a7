"""Forecasts over time, and as paths."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.checks import refuse_given
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.simulated import Paths, caveats
from tissuedyn.pl._common import figure, forecasts, style, timelines
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette, checked, recolor
from tissuedyn.pl._portrait import overlays
from tissuedyn.pl._portrait.plane import density_axes

_DEFAULT_BAND = 0.9
_DOTS: dict[str, Any] = {"marker": "o", "markersize": 4, "markevery": 0.08}


@plot_docs
def trajectories(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    kind: Literal["time", "path"] = "time",
    control: AnnData | None = None,
    band: float | None = _DEFAULT_BAND,
    hours_per_step: float | None = None,
    palette: Palette = None,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw simulated densities over time, or as paths through the space of two or three types.

    A fitted model's forecast has its interval hatched, or with over two types outlined, and is dotted throughout if it
    is no finding. A trajectory is dotted, and a path dashed and pale, from where it leaves the data. A median is pale
    once most have left. Where the trajectories end apart, each branch has its own median. Interventions are marked.

    Parameters
    ----------
    data
        A result of :func:`tissuedyn.sim.ode` or :func:`tissuedyn.sim.population`, or a subset of its rows.
    cell_types
        Types, or states named ``"<type>: <state>"``; by default all types. They are the lines over time, or
        the axes of the paths.
    kind
        ``"time"``, or ``"path"`` on axes of ``log2(1 + density)``, which are 3D for three types.
    control
        The same simulation without the treatment, to draw beside it over time. The treated lines then have dots,
        the outlined interval is theirs, and no band is shaded.
    band
        The share of the trajectories that the band around their median holds. It shows how starts and
        replicates differ, not how sure the fit is. With None, or fewer than five
        trajectories, each is drawn.
    {hours}
    {palette}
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
    palette = checked(palette, paths.names)
    paths = paths._replace(colors=recolor(paths.colors, palette))
    wanted = list(paths.colors) if cell_types is None else cell_types
    names = checks.known_names(wanted, paths.names, "types and states")
    if not names:
        raise ValueError("cell_types is empty. Name at least one type or state.")
    densities = paths.of(names)
    model_remarks, alerts = _caveats(adata, densities, hours_per_step)
    if kind == "path":
        refuse_given(
            "paths have no time axis",
            "use kind='time'",
            control=control is not None,
            band=band != _DEFAULT_BAND,
            hours_per_step=hours_per_step is not None,
        )
        return _draw_paths(ax, names, log_counts(densities), paths.in_data, model_remarks, alerts)

    if band is not None:
        band = checks.number(band, "band", high=1, strict=True)
    # A treated run may be drawn onto the axes of its control by a second call, too.
    is_marked = control is not None or (ax is not None and bool(paths.interventions or paths.is_edited))
    untreated = None if control is None else _read_control(control, paths, names)
    with figure.panel(ax) as ax:
        marks = _DOTS if is_marked else {}
        entries, remarks, splits = timelines.draw(ax, paths, names, band, hours_per_step, marks, untreated, palette)
        if is_marked:
            entries.append(legend_entry("Treated", **_key(paths), **_DOTS | {"markevery": None}))
        if control is not None and untreated is not None:
            *_, own_splits = timelines.draw(ax, untreated, names, band, hours_per_step, {}, paths, palette)
            entries.append(legend_entry("Control", **_key(untreated)))
            _, own_alerts = _caveats(control, untreated.of(names), hours_per_step)
            splits += [f"Control: {alert}" for alert in own_alerts + own_splits if alert not in alerts]
        entries += forecasts.mark_interventions(ax, paths.interventions, hours_per_step)
        forecasts.time_axes(ax, hours_per_step)
        legend(ax, forecasts.in_order(entries))
        notes(ax, remarks + model_remarks, alerts + splits)
    return ax


def _read_control(control: AnnData, treated: Paths, names: list[str]) -> Paths:
    """Read the untreated run, which must match the treated one."""
    untreated = Paths.read(control, "control")._replace(bounds=None, colors=treated.colors)
    checks.known_names(names, untreated.names, "control's types and states")
    if len(untreated.in_data) != len(treated.in_data):
        raise ValueError(
            f"control has {len(untreated.in_data):,} trajectories, and the treated run {len(treated.in_data):,}. Run "
            "both from the same starts, with as many replicates."
        )
    return untreated


def _key(paths: Paths) -> dict[str, Any]:
    """Give the look of a run's entry in the legend."""
    return {"color": style.INK, "linestyle": "-" if paths.is_trusted else ":"}


def _caveats(adata: AnnData, densities: np.ndarray, hours_per_step: float | None) -> tuple[list[str], list[str]]:
    """Give a simulation's remarks and alerts, and warn of trajectories that have missing values."""
    step_length = float(forecasts.shown_times(1, hours_per_step))
    remarks, alerts = caveats(adata, step_length, forecasts.time_unit(hours_per_step))
    if n_ended := np.isnan(densities).any(axis=(1, 2)).sum():
        alerts.insert(0, f"{n_ended} of {len(densities)} trajectories ran away or are incomplete, and end early.")
    return remarks, alerts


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
