"""Colour and name starts, images and patients by the fixed point at which they settle."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data.results import leaving
from tissuedyn._data.results.fixed_points import UNSETTLED, point_names, read_points
from tissuedyn.pl._common import style
from tissuedyn.pl._common.palette import Palette, recolor
from tissuedyn.pl._portrait.points import surest_first

UNSETTLED_COLOR = "white"

# Tol's light palette, so that a basin is not taken for a cell type.
_COLORS = ("#77aadd", "#eedd88", "#44bb99", "#ffaabb", "#bbcc33", "#ee8866", "#99ddff", "#aaaa00")
_GREYS = ("#c8c8c8", "#8f8f8f", "#e6e6e6", "#6a6a6a")


def names(points: pd.DataFrame, cell_types: Sequence[str]) -> list[str]:
    """Name each row of a fixed-point table as the tables of images and patients do."""
    return point_names(cell_types, read_points(points, cell_types).counts)


def colors(points: pd.DataFrame, row_names: list[str], palette: Palette) -> list[str]:
    """Give each row of a fixed-point table a colour, or a grey if it is unsupported; stable points choose first."""
    chosen = []
    for rank, supported in zip(surest_first(points).argsort(), points["supported"], strict=True):
        usual = _COLORS if supported else _GREYS
        chosen.append(usual[rank % len(usual)])
    attracts = (points["supported"] & (points["stability"] != "unstable")).to_numpy()
    own = recolor({row_names[i]: chosen[i] for i in surest_first(points) if attracts[i]}, palette)
    return [own[name] if attracts[i] else chosen[i] for i, name in enumerate(row_names)]


def label(attractor: str, supported: bool, n: int | None = None) -> str:
    """Name an attractor in a legend, with the number `n` of rows that reach it."""
    special = {UNSETTLED: "Does not settle", "empty": "All types die out"}
    name = fill(shorten(special.get(attractor, f"Ends at {attractor}"), 110, placeholder=" …"), 44)
    details = [] if n is None else [f"n = {n}"]
    if attractor != UNSETTLED and not supported:
        details.append("unsupported")
    return f"{name}\n({', '.join(details)})" if details else name


def scatter(ax: Axes, positions: np.ndarray, table: pd.DataFrame, row_colors: Sequence[str]) -> list[Artist]:
    """Dot the rows of a table with ``attractor`` and ``supported``, and return the entries, the commonest first.

    A row whose forecast leaves the data gets a ring.
    """
    entries: list[Artist] = []
    attractors = table["attractor"].astype(object)
    for attractor, n in attractors.value_counts().items():
        rows = np.flatnonzero(attractors == attractor)
        supported = table["supported"].iloc[rows[0]]
        look: dict[str, Any] = {"marker": "o", "s": 22} if supported else {"marker": "D", "s": 14}
        look |= {"color": row_colors[rows[0]], "label": label(str(attractor), supported, n)}
        entries.append(ax.scatter(*positions[rows].T, edgecolor="#555555", linewidth=0.4, zorder=3, **look))
    outside = ~leaving.in_data(table)
    if outside.any():
        ring: dict[str, Any] = {"s": 60, "facecolor": "none", "edgecolor": style.ALERT, "linewidth": 0.6, "zorder": 2.9}
        entries.append(
            ax.scatter(*positions[outside].T, label=f"Forecast leaves the data\n(n = {outside.sum()})", **ring)
        )
    return entries
