"""Fixed points: where they lie, their markers, and why some are unsupported."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data.results.fixed_points import read_bounds
from tissuedyn._data.store.names import escape
from tissuedyn.pl._common import style

_FILLS = {"stable": "full", "semi-stable": "left", "unstable": "none", "not isolated": "none"}
_REGIONS = {"stable": (0.25, "-"), "semi-stable": (0.1, "--"), "unstable": (0.0, ":")}  # shade and outline
_EDGE_SHADE = 0.12  # makes up for the outline that a flat region lacks

TIGHT = 1.0
"""The widest interval, in doublings, of a point that is drawn as a dot."""


def log_columns(table: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Read a stored table's densities as ``log2(1 + n)``, rows by `names`."""
    return log_counts(table[[escape(name) for name in names]].to_numpy(float))


def as_xy(positions: np.ndarray) -> np.ndarray:
    """Give positions by x and y. Those of a single type get a y of zero, which is its growth at a fixed point."""
    return np.concatenate((positions, np.zeros((*positions.shape[:-1], 2 - positions.shape[-1]))), axis=-1)


def surest_first(points: pd.DataFrame) -> np.ndarray:
    """Order a fixed-point table's rows: supported before unsupported, and within each the stable ones first."""
    return np.lexsort((points["stability"] != "stable", ~points["supported"]))


def log_bounds(table: pd.DataFrame, cell_types: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Read a stored table's intervals as ``log2(1 + n)``: lower and upper, by rows, by `names` among all its types."""
    return log_counts(read_bounds(table, cell_types, names))


def mark_points(
    ax: Axes, points: pd.DataFrame, positions: np.ndarray, bounds: np.ndarray | None = None, scale: float = 1
) -> list[Artist]:
    """Mark the rows of a fixed-point table at their positions, and return the entries for the legend.

    With `bounds`, a supported point has bars, or where those would be long, a region in place of its dot.
    """
    entries: list[Artist] = []
    is_loose = np.zeros(len(points), bool)
    if bounds is not None:
        widths = np.nan_to_num(bounds[1] - bounds[0]).max(axis=1) * points["supported"].to_numpy()
        is_loose = widths > TIGHT
        for i in np.flatnonzero(is_loose):
            entries.append(_region(ax, bounds[:, i], points["stability"].iloc[i], scale))
        has_bars = (widths > 0) & ~is_loose
        (x, y), (lower, upper) = positions[has_bars].T, bounds[:, has_bars]
        if has_bars.any():
            ax.hlines(y, lower[:, 0], upper[:, 0], color=style.INK, linewidth=1.2, zorder=6, label="_x_intervals")
            ax.vlines(x, lower[:, 1], upper[:, 1], color=style.INK, linewidth=1.2, zorder=6, label="_y_intervals")
    for supported in (True, False):
        for stability in _FILLS:
            rows = ((points["stability"] == stability) & (points["supported"] == supported)).to_numpy() & ~is_loose
            if rows.any():
                entries += ax.plot(*positions[rows].T, clip_on=False, **_marker(stability, supported, scale))
    return entries


def _region(ax: Axes, corners: np.ndarray, stability: str, scale: float) -> Artist:
    """Shade the box between two corners, or a thick line if it is flat, and return the entry for the legend."""
    shade, linestyle = _REGIONS[stability]
    look: dict[str, Any] = {"facecolor": (style.INK, shade), "edgecolor": style.INK, "linestyle": linestyle}
    size = corners[1] - corners[0]
    if size.all():
        ax.add_patch(Rectangle(tuple(corners[0]), *size, zorder=5, label="_region", **look))
    else:
        thick: dict[str, Any] = {"linewidth": 9 * scale, "solid_capstyle": "butt", "zorder": 5, "label": "_region"}
        ax.plot(*corners.T, color=(style.INK, shade + _EDGE_SHADE), **thick)
    return Patch(label=f"{stability.capitalize()}, somewhere in here", **look)


def _marker(stability: str, supported: bool, scale: float) -> dict[str, Any]:
    """Choose a fixed point's marker: the fill tells stability, and a small grey diamond is unsupported."""
    label = stability.capitalize()
    if supported:
        color = style.INK
        look = {"marker": "o", "markersize": 9 * scale, "zorder": 7.5, "label": label}
    else:
        color = style.DOUBT
        look = {"marker": "D", "markersize": 5 * scale, "zorder": 7, "label": f"{label} (unsupported)"}
    if stability == "not isolated":
        look["marker"] = "x"
    fill = _FILLS[stability]
    return look | {
        "fillstyle": "left" if fill == "left" else "full",
        "markerfacecolor": "white" if fill == "none" else color,
        "markerfacecoloralt": "white",
        "markeredgecolor": color,
        "linestyle": "",
    }


def unsupported_remarks(points: pd.DataFrame) -> list[str]:
    """Say how many of a table's fixed points are unsupported for each reason, if any are."""
    n_points = points.loc[~points["supported"], "reason"].astype(object).value_counts()
    reasons = "; ".join(f"{reason} ({n})" for reason, n in n_points.items())
    return [f"Unsupported points: {reasons}."] if reasons else []
