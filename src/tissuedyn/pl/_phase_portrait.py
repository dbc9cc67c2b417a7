"""The phase portrait."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.simulated import Paths
from tissuedyn._model import Model
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import layers, overlays, uncertainty
from tissuedyn.pl._portrait.plane import Plane


@style.plot_docs
def phase_portrait(
    data: "Data | Model",
    x: str | None = None,
    y: str | None = None,
    *,
    hold: Mapping[str, float] | None = None,
    color: str | None = None,
    paths: AnnData | None = None,
    cells: AnnData | None = None,
    limits: float | Sequence[float] | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the flow of two types' densities, with nullclines, fixed points and the cells behind them.

    Only what is dark, solid or round is a finding. The flow is pale outside the data. A nullcline is dotted
    there, where the density correction makes it, and everywhere if its type shows no neighbourhood effect across
    patients. Unsupported fixed points are small grey diamonds. After :func:`tissuedyn.tl.bootstrap`, nullclines
    have bands, and fixed points intervals and the share of resamples that have them.

    With more than two types the plot is a section, and its fixed points are those of the section. With one, it
    shows growth against density. The axes' coordinates are ``log2(1 + density)``; their ticks are in cells.

    Parameters
    ----------
    {fitted_or_model}
    {plane}
    color
        ``"basins"`` to colour each start by the point at which it settles, or a state, named
        ``"<type>: <state>"``, for its share.
    paths
        A result of :func:`tissuedyn.sim.ode` or :func:`tissuedyn.sim.population` to lay over the portrait.
    cells
        A result of :func:`tissuedyn.sim.tissue`: the cells of its last time are drawn at their neighbourhoods'
        compositions. Subset it for an earlier time.
    limits
        The largest density to show, on both axes or on each. By default the data and all fixed points are in view.
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.phase_portrait(adata).get_xlabel()
    'Fibroblast (cells per neighbourhood)'
    >>> ax = td.pl.phase_portrait(td.datasets.circuit("threshold"), color="basins")
    """
    plane = Plane.of(Source.read(data, key, table_key), x, y, hold)
    if len(plane.names) == 1 and any(extra is not None for extra in (color, paths, cells)):
        raise ValueError("color, paths and cells need two types that change. Leave them out, or model a second type.")
    if color is not None:
        checks.require_known(color, ["basins", *plane.model.states], "options for color")
    tracks = None if paths is None else log_counts(Paths.read(paths, "paths").of(plane.names))
    simulated = None if cells is None else overlays.simulated_cells(cells, plane.names)
    plane, table = with_fixed_points(plane)
    for extra in ([] if tracks is None else [tracks]) + ([] if simulated is None else simulated[1]):
        plane = plane.reaching(extra)
    if limits is not None:
        plane = replace(plane, top=log_counts(checks.per_name(limits, plane.names, "limits", low=1)))

    with figure.panel(ax, figure.SQUARE if len(plane.names) == 2 else figure.SIZE) as axes:
        extras: list[Artist] = []
        alerts, remarks = [], []
        if color == "basins":
            extras += overlays.basins(axes, plane, table)
        elif color is not None:
            alerts += overlays.state_share(axes, plane, color)
        if tracks is not None:
            extras += overlays.paths(axes, tracks)
        if simulated is not None:
            extras += overlays.cells(axes, plane, *simulated)
        if plane.model.held and (tracks is not None or simulated is not None):
            remarks.append("The simulation is projected onto this section, and need not follow its flow.")
        style.legend(axes, draw(axes, plane, table, alerts, remarks) + extras)
    return axes


def with_fixed_points(plane: Plane) -> tuple[Plane, pd.DataFrame]:
    """Find the fixed points, and bring them into view; without data, they are all that sets the scale."""
    table = plane.model.fixed_points()
    points = plane.locate(table)
    if plane.model._evidence is None:
        return plane.reaching(np.full(len(plane.names), max(points.max(), 5)), 1.5), table
    return plane.reaching(points), table


def draw(
    ax: Axes, plane: Plane, table: pd.DataFrame, alerts: Sequence[str] = (), remarks: Sequence[str] = ()
) -> list[Artist]:
    """Draw a portrait with its notes, and return the entries of its legend."""
    positions = plane.locate(table)
    in_view = (positions <= plane.top).all(axis=1)
    alerts = [*plane.source.doubts(plane.names), *layers.nearly_flat(plane), *alerts]
    remarks = [*style.held(plane.model.held), *remarks, *layers.reasons(table[in_view])]
    if (fit := plane.source.fit) is not None and fit.params.death is None and fit.params.death_key is None:
        remarks.append("Assumes a steady state: death is mean division.")
    if len(plane.names) == 1:
        entries = _growth_curve(ax, plane)
        positions = np.column_stack((positions, np.zeros(len(positions))))
    else:
        entries = layers.cells(ax, plane) + layers.flow(ax, plane)
        entries += layers.nullcline(ax, plane, 0) + layers.nullcline(ax, plane, 1)
        remarks.append(layers.speed(plane))
    entries += layers.points(ax, table[in_view], positions[in_view])
    if plane.source.resamples is not None and plane.has_effect.any():
        entries += uncertainty.draw(ax, plane, plane.source.resamples, table[in_view])
        method, warnings = uncertainty.describe(plane.source)
        remarks += method + ["By a point: the share of resamples that have it."] * bool(table["supported"].any())
        alerts += warnings
    if plane.model._evidence is not None and not plane.backed(plane.grid(24)).any():
        alerts.append("Too few cells lie near this view: all of it is extrapolation.")
    if not in_view.all():
        remarks.append(f"Fixed points beyond the limits: {(~in_view).sum()}.")
    plane.frame(ax)
    style.notes(ax, remarks, alerts)
    return entries


def _growth_curve(ax: Axes, plane: Plane) -> list[Artist]:
    grid, (name,) = plane.grid(300), plane.names
    density, growth = grid[:, 0], 100 * plane.growth(grid)[:, 0]
    seen = plane.covered(grid, 0) & ((density >= 1) | (plane.model._evidence is None))
    trust, color = seen & plane.has_effect[0], plane.source.colors[name]
    ax.axhline(0, color=style.DOUBT, linewidth=0.8)
    entries: list[Artist] = []
    if trust.any():
        entries += ax.plot(density, np.where(trust, growth, np.nan), color=color, linewidth=2.2, label="Net growth")
    if not trust.all():
        entries += ax.plot(density, growth, ":", color=color, linewidth=1.1, label="Net growth (unsupported)")
    if len(sample := plane.cells()[:, 0]):
        heights, edges = np.histogram(sample, 24, (0, plane.top[0]))
        look: dict[str, Any] = {"color": layers.CELLS, "alpha": 0.4, "transform": ax.get_xaxis_transform()}
        shares = 0.15 * heights / heights.max(initial=1)
        entries.append(ax.stairs(shares, edges, fill=True, linewidth=0, label="Cells (a sample)", **look))
    # The density correction plunges past the data, and would flatten the rest of the curve.
    reach = max(np.nanmax(growth), np.nanquantile(np.abs(growth), 0.6)) or 1
    ax.set_ylim(-1.8 * reach, 1.3 * reach)
    style.label(ax, y="Net growth (% per step)")
    return entries
