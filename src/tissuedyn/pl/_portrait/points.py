"""Fixed points: where they lie, their markers, and why some are unsupported."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data.store.names import escape
from tissuedyn.pl._common import style

_FILLS = {"stable": "full", "semi-stable": "left", "unstable": "none", "not isolated": "none"}


def log_columns(table: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Read a stored table's densities as ``log2(1 + n)``, rows by `names`."""
    return log_counts(table[[escape(name) for name in names]].to_numpy(float))


def as_xy(positions: np.ndarray) -> np.ndarray:
    """Give positions by x and y. Those of a single type get a y of zero, which is its growth at a fixed point."""
    return np.pad(positions, ((0, 0), (0, 2 - positions.shape[1])))


def surest_first(points: pd.DataFrame) -> np.ndarray:
    """Order a fixed-point table's rows: supported before unsupported, and within each the stable ones first."""
    return np.lexsort((points["stability"] != "stable", ~points["supported"]))


def mark_points(ax: Axes, points: pd.DataFrame, positions: np.ndarray, scale: float = 1) -> list[Artist]:
    """Mark the rows of a fixed-point table at their positions, and return the entries for the legend."""
    entries: list[Artist] = []
    for supported in (True, False):
        for stability in _FILLS:
            rows = ((points["stability"] == stability) & (points["supported"] == supported)).to_numpy()
            if rows.any():
                entries += ax.plot(*positions[rows].T, clip_on=False, **_marker(stability, supported, scale))
    return entries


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
