"""Where images and patients are heading, and how the fixed points move."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.tables import point_names, read_points
from tissuedyn._data.store.names import escape, unescape
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import layers, overlays
from tissuedyn.pl._portrait.plane import density_axes


@style.plot_docs
def fates(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each image at its composition, coloured by and tied to the fixed point at which it settles.

    For the basins themselves, use ``phase_portrait(..., color="basins")``.

    Parameters
    ----------
    {analysed}
    x, y
        The types on the axes, by default the first two.
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.fates(adata)
    >>> td.pl.fates(adata).get_ylabel()
    'Macrophage (cells per neighbourhood)'
    """
    source, result = Source.with_analysis(data, "fates", key, table_key)
    images, points = result["images"], result["fixed_points"]
    types = [unescape(name) for name in result["compositions"].columns]
    names = checks.chosen_axes(types, x, y)
    starts, ends = (_logs(table, names) for table in (result["compositions"], points))
    fate = images["point"].to_numpy()
    reached, targets = np.unique(fate[fate >= 0]), ends[fate[fate >= 0]]
    top = np.vstack((starts, ends[reached])).max(axis=0) + 0.5
    if len(names) == 1:  # the images are spread out by rank
        starts = np.column_stack((starts, starts[:, 0].argsort().argsort() + 1))
        ends, targets = np.pad(ends, ((0, 0), (0, 1))), np.column_stack((targets, starts[fate >= 0, 1]))
    with figure.panel(ax, figure.SQUARE) as axes:
        ties = np.stack((starts[fate >= 0], targets), axis=1)
        axes.add_collection(LineCollection(list(ties), color="#dddddd", linewidth=0.5, zorder=1))
        colors = [*overlays.fate_colors(points), "white"]
        entries = _by_attractor(axes, starts, images, [colors[i] for i in fate])
        entries += layers.points(axes, points.iloc[reached], ends[reached])
        style.label(axes, y="Images, by density")
        density_axes(axes, names, top)
        style.legend(axes, entries)
        remarks = ["Lines tie each image to its end; they are not its path."]
        remarks += style.held(
            dict(zip(result["held"].get("types", ()), result["held"].get("densities", ()), strict=True))
        )
        remarks += [f"2 of {len(types)} types are shown."] * (len(types) > 2)
        style.notes(axes, remarks + layers.reasons(points.iloc[reached]), source.doubts(types))
    return axes


def _logs(table: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    return log_counts(table[[escape(name) for name in names]].to_numpy(float))


def _by_attractor(ax: Axes, positions: np.ndarray, table: pd.DataFrame, colors: Sequence[str]) -> list[Artist]:
    """Dot the rows of a table with ``attractor`` and ``supported``, the commonest attractor first."""
    entries: list[Artist] = []
    attractors = table["attractor"].astype(object)
    for attractor, n in attractors.value_counts().items():
        rows = np.flatnonzero(attractors == attractor)
        supported = table["supported"].iloc[rows[0]]
        look: dict[str, Any] = {
            "color": colors[rows[0]],
            "marker": "o" if supported else "D",
            "s": 22 if supported else 14,
        }
        text = overlays.fate_label(str(attractor), supported, f"n = {n}")
        entries.append(ax.scatter(*positions[rows].T, edgecolor="#555555", linewidth=0.4, zorder=3, label=text, **look))
    return entries


@style.plot_docs
def patient_table(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw each patient's forecast change against their density, coloured by attractor: a panel per type.

    For survival curves, pass the table itself to lifelines.

    Parameters
    ----------
    {analysed}
    cell_types
        The types to show, by default all.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.patient_table(adata)
    >>> td.pl.patient_table(adata).shape
    (2,)
    """
    source, table = Source.with_analysis(data, "patient_table", key, table_key)
    model = source.model
    names = checks.known_names(
        model.cell_types if cell_types is None else cell_types, model.cell_types, "modelled types"
    )
    points = source.fixed_points()
    known = point_names(model._dynamics, read_points(points, model._dynamics).counts)
    colors = dict(zip(known, overlays.fate_colors(points), strict=True))
    with figure.panels(ax, len(names), (2.8, 2.8)) as axes:
        for one, name in zip(axes, names, strict=True):
            positions = np.column_stack((_logs(table, [f"{name}_density"]), table[escape(f"{name}_change")]))
            entries = _by_attractor(one, positions, table, [colors.get(end, "white") for end in table["attractor"]])
            one.axhline(0, color=style.DOUBT, linewidth=0.8, linestyle="--")
            one.update_datalim([(0, -0.5), (0, 0.5)], updatex=False)  # so that a negligible change looks it
            one.autoscale_view()
            density_axes(one, [name], positions[:, :1].max(axis=0) + 0.5)
            style.label(one, y="Forecast change (doublings)")
            style.notes(one, alerts=source.doubts([name]))
        style.legend(figure.top_right(axes), entries, "Patients")
    return axes


@style.plot_docs
def bifurcation(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None) -> np.ndarray:
    """Draw the fixed points against the density of the type that was held: a panel per type that changes.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.bifurcation(adata, "Fibroblast", [8, 16, 32])
    >>> td.pl.bifurcation(adata)[0].get_xlabel()
    'Fibroblast (cells per neighbourhood)'
    """
    source, result = Source.with_analysis(data, "bifurcation", key, table_key)
    covariate, points = str(result["covariate"]), result["fixed_points"]
    names = [name for name in source.model.cell_types if name != covariate]
    held = {name: density for name, density in source.model.held.items() if name != covariate}
    with figure.panels(ax, len(names), (3.2, 2.9)) as axes:
        for one, name in zip(axes, names, strict=True):
            positions = np.column_stack((log_counts(points["value"].to_numpy()), _logs(points, [name])))
            entries = layers.points(one, points, positions, 0.65)
            density_axes(
                one, [covariate, name], np.maximum(positions.max(axis=0), 2) + 0.3, [positions[:, 0].min() - 0.5, 0]
            )
            style.label(one)
            style.notes(one, style.held(held) + layers.reasons(points) if one is axes[0] else [], source.doubts([name]))
        style.legend(figure.top_right(axes), entries)
    return axes
