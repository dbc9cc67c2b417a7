"""The layers of a portrait. Each returns its entries for the legend."""

from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize

from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.model.evidence import NEAR
from tissuedyn.pl._common import style
from tissuedyn.pl._portrait.plane import Plane

_FILLS = {"stable": "full", "semi-stable": "left", "unstable": "none", "not isolated": "none"}
_FLAT = 0.05  # of the division rate
CELLS = "#b8a98a"
_STRONG, _FAINT = "#4d4d4d", "#d4d4d4"


def cells(ax: Axes, plane: Plane) -> list[Artist]:
    """Dot the sampled cells, nudged apart because counts are mostly whole numbers."""
    points = plane.cells()
    if not len(points):
        return []
    x, y = (points + np.random.default_rng(0).uniform(-0.08, 0.08, points.shape)).T
    ax.scatter(x, y, s=4, color=CELLS, alpha=0.3, linewidths=0, rasterized=True, zorder=1, label="_cells")
    return [style.key("Cells (a sample)", marker=".", linestyle="", color=CELLS)]


def flow(ax: Axes, plane: Plane) -> list[Artist]:
    """Draw streamlines, dark only where data lie and both types show an effect."""
    grid = plane.grid(48)
    counts = raw_counts(grid)
    velocity = np.nan_to_num(plane.growth(grid)) * counts / (1 + counts)
    if not velocity.any():
        return []
    velocity /= np.abs(velocity).max()  # a weak fit's flow would otherwise drown in rounding
    backed = plane.backed(grid)
    sure = plane.has_effect.all()
    ax.streamplot(
        grid[0, :, 0], grid[:, 0, 1], velocity[..., 0], velocity[..., 1],
        color=backed.astype(float), cmap=ListedColormap([_FAINT, _STRONG] if sure else ["#e8e8e8", "#b5b5b5"]),
        norm=Normalize(0, 1), density=0.8, linewidth=0.7, arrowsize=0.8, zorder=2,
    )  # fmt: skip
    if not sure:
        return [style.key("Flow (unsupported)", color="#b5b5b5", linewidth=0.7)]
    entries: list[Artist] = [style.key("Flow", color=_STRONG, linewidth=0.7)] if backed.any() else []
    return entries + ([] if backed.all() else [style.key("Flow, outside the data", color=_FAINT, linewidth=0.7)])


def speed(plane: Plane) -> str:
    """Say how fast the flow is, which streamlines do not show."""
    points = plane.cells()
    growth = np.nan_to_num(plane.growth(points if len(points) else plane.grid(12)))
    return f"Median net growth or loss: {style.number(100 * np.median(np.abs(growth)), 2)}% per step."


def nearly_flat(plane: Plane) -> list[str]:
    """Warn of types that pass the test, but whose fitted rates are so flat that their nullcline means little."""
    if not len(points := plane.cells()):
        return []
    division, death = plane.dynamics.without_crowding().mean_rates(plane.counts(points))
    spread = np.ptp(np.quantile(division - death, [0.05, 0.95], axis=0), axis=0) / (division.mean(axis=0) + 1e-300)
    return [
        f"The fitted rates of {name} vary by only {style.number(100 * share, 1)}% over these cells."
        for name, share, effect in zip(plane.names, spread[plane.order], plane.has_effect, strict=True)
        if effect and share < _FLAT
    ]


def zero_line(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Trace where values on a grid cross zero, as points with NaN between the pieces."""
    pieces: Any = contour_generator(grid[..., 0], grid[..., 1], values, line_type="Separate").lines(0)
    return np.vstack([np.empty((0, 2)), *(np.vstack((piece, [np.nan, np.nan])) for piece in pieces)])


def trusted(plane: Plane, points: np.ndarray, axis: int) -> np.ndarray:
    """Tell which points of a nullcline are findings: among the data, and not made by the density correction."""
    known = np.nan_to_num(points)
    trust = plane.has_effect[axis] & plane.covered(known, axis)
    if plane.model._evidence is not None:
        trust &= known[:, axis] >= 1
    if plane.dynamics.crowding.any():
        uncorrected = plane.dynamics.without_crowding()
        around = np.maximum(known[:, None] + NEAR / 2 * np.vstack((np.eye(2), -np.eye(2))), 0)
        trust &= (plane.growth(around, uncorrected)[..., axis] <= 0).any(axis=1)
    return trust


def nullcline(ax: Axes, plane: Plane, axis: int, color: str | None = None) -> list[Artist]:
    """Draw where one type's net growth is zero: solid where that is a finding, else thin and dotted."""
    grid, name = plane.grid(120), plane.names[axis]
    line = zero_line(grid, plane.growth(grid)[..., axis])
    if not len(line):
        return []
    trust, color = trusted(plane, line, axis), color or plane.source.colors[name]
    real = ~np.isnan(line[:, 0])
    entries: list[Artist] = []
    if (trust & real).any():
        solid = np.where(trust[:, None], line, np.nan)
        entries += ax.plot(*solid.T, color=color, linewidth=2.2, zorder=4, label=f"{name} nullcline")
    if (~trust & real).any():
        look: dict[str, Any] = {"linewidth": 1.3, "linestyle": ":", "zorder": 3}
        entries += ax.plot(*line.T, color=color, label=f"{name} nullcline (unsupported)", **look)
    return entries


def _point_look(stability: str, supported: bool, scale: float) -> dict[str, Any]:
    """Choose a fixed point's marker: the fill tells stability, and a small grey diamond is no finding."""
    color, fill = style.INK if supported else style.DOUBT, _FILLS[stability]
    return {
        "marker": "x" if stability == "not isolated" else "o" if supported else "D",
        "markersize": 9 * scale if supported else 5 * scale,
        "fillstyle": "left" if fill == "left" else "full",
        "markerfacecolor": "white" if fill == "none" else color,
        "markerfacecoloralt": "white",
        "markeredgecolor": color,
        "linestyle": "",
        "label": stability.capitalize() + ("" if supported else " (unsupported)"),
    }


def points(ax: Axes, table: pd.DataFrame, positions: np.ndarray, scale: float = 1) -> list[Artist]:
    """Mark the rows of a fixed-point table."""
    entries: list[Artist] = []
    for supported in (True, False):
        for stability in _FILLS:
            rows = ((table["stability"] == stability) & (table["supported"] == supported)).to_numpy()
            if rows.any():
                entries += ax.plot(
                    *positions[rows].T,
                    zorder=7 + supported / 2,
                    clip_on=False,
                    **_point_look(stability, supported, scale),
                )
    return entries


def reasons(table: pd.DataFrame) -> list[str]:
    """Say why points are unsupported."""
    counted = table.loc[~table["supported"], "reason"].astype(object).value_counts()
    return [f"Unsupported points: {'; '.join(f'{why} ({n})' for why, n in counted.items())}."] if len(counted) else []
