"""The layers of a portrait. Those that draw return their entries for the legend."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize

from tissuedyn._core.base.scales import raw_counts
from tissuedyn.pl._common import style
from tissuedyn.pl._common.legends import legend_entry
from tissuedyn.pl._portrait.plane import Plane

_CELL_COLOR = "#b8a98a"
_FLOW_COLORS = ("#d4d4d4", "#4d4d4d")  # outside the data, and within
_UNSUPPORTED_FLOW_COLORS = ("#e8e8e8", "#b5b5b5")


def cells(ax: Axes, plane: Plane) -> list[Artist]:
    """Dot the sampled cells, nudged apart because counts are mostly whole numbers."""
    points = plane.cells()
    if not len(points):
        return []
    x, y = (points + np.random.default_rng(0).uniform(-0.08, 0.08, points.shape)).T
    ax.scatter(x, y, s=4, color=_CELL_COLOR, alpha=0.3, linewidths=0, rasterized=True, zorder=1, label="_cells")
    return [legend_entry("Cells (a sample)", marker=".", linestyle="", color=_CELL_COLOR)]


def flow(ax: Axes, plane: Plane) -> list[Artist]:
    """Draw streamlines, dark only where data lie and both types show an effect."""
    grid = plane.grid(48)
    counts = raw_counts(grid)
    velocity = np.nan_to_num(plane.growth(grid)) * counts / (1 + counts)
    if not velocity.any():
        return []
    velocity /= np.abs(velocity).max()  # a weak fit's flow would otherwise drown in rounding
    in_data = plane.backed(grid)
    supported = plane.trusted.all()
    pale, dark = _FLOW_COLORS if supported else _UNSUPPORTED_FLOW_COLORS
    stream = ax.streamplot(
        grid[0, :, 0], grid[:, 0, 1], velocity[..., 0], velocity[..., 1],
        color=in_data.astype(float), cmap=ListedColormap([pale, dark]), norm=Normalize(0, 1),
        density=0.8, linewidth=0.7, arrowsize=0.8, zorder=2,
    )  # fmt: skip
    _join_segments(stream.lines)
    if not supported:
        return [legend_entry("Flow (unsupported)", color=dark, linewidth=0.7)]
    entries: list[Artist] = []
    if in_data.any():
        entries.append(legend_entry("Flow", color=dark, linewidth=0.7))
    if not in_data.all():
        entries.append(legend_entry("Flow, outside the data", color=pale, linewidth=0.7))
    return entries


def _join_segments(lines: LineCollection) -> None:
    """Join the steps of one shade into whole lines. A vector file would otherwise hold thousands of objects."""
    steps = np.array(lines.get_segments()).reshape(-1, 2, 2)
    if not len(steps):
        return
    is_dark = np.asarray(lines.get_array()) >= 0.5
    breaks = 1 + np.flatnonzero((steps[1:, 0] != steps[:-1, 1]).any(axis=1) | (is_dark[1:] != is_dark[:-1]))
    lines.set_segments([np.vstack((run[:, 0], run[-1, 1])) for run in np.split(steps, breaks)])
    lines.set_array(is_dark[[0, *breaks]].astype(float))


def nullcline(ax: Axes, plane: Plane, axis: int, color: str | None = None) -> list[Artist]:
    """Draw where one type's net growth is zero: solid where that is supported, else thin and dotted."""
    name = plane.names[axis]
    grid = plane.grid(120)
    line = _zero_line(grid, plane.growth(grid)[..., axis])
    if not len(line):
        return []
    color = color or plane.source.colors[name]
    supported = plane.supports_nullcline(line, axis)
    is_point = ~np.isnan(line[:, 0])
    entries: list[Artist] = []
    if (supported & is_point).any():
        solid = np.where(supported[:, None], line, np.nan)
        entries += ax.plot(*solid.T, color=color, linewidth=2.2, zorder=4, label=f"{name} nullcline")
    if (~supported & is_point).any():
        entries += ax.plot(*line.T, ":", color=color, linewidth=1.3, zorder=3, label=f"{name} nullcline (unsupported)")
    return entries


def _zero_line(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Trace where values on a grid cross zero, as points with NaN between the pieces."""
    pieces: Any = contour_generator(grid[..., 0], grid[..., 1], values, line_type="Separate").lines(0)
    return np.vstack([np.empty((0, 2)), *(np.vstack((piece, [np.nan, np.nan])) for piece in pieces)])


def growth_curve(ax: Axes, plane: Plane) -> list[Artist]:
    """Draw a single type's net growth against its density: solid where that is supported, else dotted."""
    grid = plane.grid(300)
    density = grid[:, 0]
    growth = 100 * plane.growth(grid)[:, 0]
    supported = plane.observed(grid, 0)
    color = plane.source.colors[plane.names[0]]
    ax.axhline(0, color=style.DOUBT, linewidth=0.8)
    entries: list[Artist] = []
    if supported.any():
        entries += ax.plot(density, np.where(supported, growth, np.nan), color=color, linewidth=2.2, label="Net growth")
    if not supported.all():
        entries += ax.plot(density, growth, ":", color=color, linewidth=1.1, label="Net growth (unsupported)")
    # The density correction plunges past the data, and would flatten the rest of the curve.
    typical_size = max(np.nanmax(growth), np.nanquantile(np.abs(growth), 0.6)) or 1
    ax.set_ylim(-1.8 * typical_size, 1.3 * typical_size)
    style.label(ax, y="Net growth (% per step)")
    return entries


def cell_histogram(ax: Axes, plane: Plane) -> list[Artist]:
    """Draw a low histogram of a single type's sampled cells along the x axis."""
    densities = plane.cells()[:, 0]
    if not len(densities):
        return []
    n_cells, edges = np.histogram(densities, 24, (0, plane.top[0]))
    heights = 0.15 * n_cells / n_cells.max(initial=1)  # as a share of the axes
    look: dict[str, Any] = {"color": _CELL_COLOR, "alpha": 0.4, "transform": ax.get_xaxis_transform()}
    return [ax.stairs(heights, edges, fill=True, linewidth=0, label="Cells (a sample)", **look)]
