"""What can be laid under or over a portrait: a state's share, basins, and simulations."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.basins import fates
from tissuedyn._data import checks
from tissuedyn._data.results.fixed_points import UNSETTLED, read_points
from tissuedyn._data.results.simulated import Frames
from tissuedyn.pl._common import style, text, thinning
from tissuedyn.pl._common.legends import colorbar, legend_entry
from tissuedyn.pl._portrait import attractors
from tissuedyn.pl._portrait.plane import Plane

_MAX_CELLS = 3_000  # of each type; more would hide the portrait
_MAX_BOLD_PATHS = 10  # more are drawn thin, for the same reason
_FLAT_SHARE = 0.25  # of the largest share; one that varies less is shown on the whole scale
_SMALLEST_SHARE_SCALE = 10  # percent
_PATH_COLOR = "#5e2a84"
_OUTSIDE_COLOR = "#c3a0dc"


def _tile_centres(plane: Plane, n: int) -> np.ndarray:
    """Give the centres of n by n tiles. None lies on an axis, which no trajectory leaves."""
    return plane.grid(n) * (n - 1) / n + plane.top / (2 * n)


def _paint_tiles(ax: Axes, plane: Plane, values: np.ndarray, **look: Any) -> AxesImage:
    extent = (0, plane.top[0], 0, plane.top[1])
    return ax.imshow(values, extent=extent, origin="lower", aspect="auto", interpolation="nearest", zorder=0, **look)


def state_share(ax: Axes, plane: Plane, state: str) -> list[str]:
    """Colour the plane by a state's share of its type, where that type has cells, and remark on one that is flat."""
    grid = _tile_centres(plane, 80)
    by_state = plane.model.state_shares(plane.counts(grid))
    percent = 100 * by_state[:, plane.model.states.index(state)].reshape(grid.shape[:2])
    cell_type = plane.source.layout.type_name(state)
    in_data = plane.covered(grid, plane.names.index(cell_type)) if cell_type in plane.names else plane.backed(grid)
    low, high = (percent[in_data].min(), percent[in_data].max()) if in_data.any() else (0, 0)
    is_flat = high - low <= _FLAT_SHARE * high
    # A scale that ended at the largest share would paint a constant or a negligible one in full colour.
    top = 100 if is_flat else max(high, _SMALLEST_SHARE_SCALE)
    shown = np.ma.masked_where(~in_data, percent)
    image = _paint_tiles(ax, plane, shown, cmap="Purples", vmin=0, vmax=top, alpha=0.55)
    colorbar(ax, image, f"{state} (% of its type)")
    if not in_data.any() or not (is_flat or high < _SMALLEST_SHARE_SCALE):
        return []
    shares = " to ".join(dict.fromkeys(f"{text.number(share, 2)}%" for share in (low, high)))
    return [f"The share of {state} is {shares} throughout."]


def basins(ax: Axes, plane: Plane, points: pd.DataFrame) -> list[Artist]:
    """Colour each start by the fixed point at which it settles, paler outside the data, and return the entries."""
    grid = _tile_centres(plane, 70)
    targets = read_points(points, plane.model.cell_types)
    fate = fates(plane.dynamics, targets, plane.counts(grid)).reshape(grid.shape[:2])
    names = attractors.names(points, plane.model.cell_types)
    palette = plane.source.palette
    colors = attractors.colors(points, names, palette if isinstance(palette, dict) else None)  # a list is for the types
    rgba = np.zeros((*fate.shape, 4))
    entries: list[Artist] = []
    for point in np.unique(fate[fate >= 0]):
        color = to_rgba(colors[point], 0.55)
        rgba[fate == point] = color
        entries.append(Patch(color=color, label=attractors.label(names[point], points["supported"].iloc[point])))
    rgba[~plane.backed(grid), 3] *= 0.4
    if (fate < 0).any():
        label = attractors.label(UNSETTLED, supported=False)
        entries.append(Patch(facecolor=attractors.UNSETTLED_COLOR, edgecolor=style.DOUBT, label=label))
    _paint_tiles(ax, plane, rgba)
    return entries


def paths(ax: Axes, trajectories: np.ndarray, in_data: np.ndarray) -> list[Artist]:
    """Draw trajectories by times by two or three axes, dashed and pale outside the data, and return the entries."""
    rows = thinning.at_random(len(trajectories), thinning.MAX_TRAJECTORIES)
    shown, in_data = trajectories[rows], in_data[rows]
    label = "Simulated paths"
    if len(shown) < len(trajectories):
        label += f" ({len(shown)} of {len(trajectories):,})"
    bold = len(shown) <= _MAX_BOLD_PATHS
    line: dict[str, Any] = {"linewidth": 1.5, "alpha": 0.9} if bold else {"linewidth": 0.7, "alpha": 0.7}
    ends: dict[str, Any] = {"marker": "s", "markersize": 5 if bold else 2.5, "linestyle": "", "zorder": 6}
    entries: list[Artist] = [*ax.plot(*_one_line(shown, in_data), color=_PATH_COLOR, zorder=5, label=label, **line)]
    stays = in_data[:, -1]
    if not stays.all():
        outside = ~in_data
        outside[:, :-1] |= outside[:, 1:]  # from the last time inside, so that no gap opens
        line |= {"color": _OUTSIDE_COLOR, "linestyle": "--", "zorder": 4.9}
        entries += ax.plot(*_one_line(shown, outside), label="After leaving the data", **line)
    entries += ax.plot(*shown[:, 0].T, color=_PATH_COLOR, markerfacecolor="white", label="Start", **ends)
    if stays.any():
        entries += ax.plot(*shown[stays, -1].T, color=_PATH_COLOR, label="End", **ends)
    if not stays.all():
        ends["zorder"] = 5.9  # under the ends that the data support
        entries += ax.plot(*shown[~stays, -1].T, color=_OUTSIDE_COLOR, label="End, after leaving the data", **ends)
    return entries


def _one_line(trajectories: np.ndarray, is_drawn: np.ndarray) -> np.ndarray:
    """Join the drawn parts of trajectories, with NaN between them: axes by points."""
    parts = np.where(is_drawn[..., None], trajectories, np.nan)
    return np.concatenate((parts, np.full_like(parts[:, :1], np.nan)), axis=1).reshape(-1, parts.shape[2]).T


class SimulatedCells(NamedTuple):
    """A sample of a simulation's cells at its last time, placed at their neighbourhoods' compositions."""

    time: int
    points: list[np.ndarray]  # for each axis's type, cells by axes in log2 units

    @classmethod
    def read(cls, adata: AnnData, names: tuple[str, ...]) -> "SimulatedCells":
        """Sample the cells of the named types from a result of ``sim.tissue``."""
        time, types, counts = Frames.read(adata, "cells").last_neighborhoods()
        codes = [types.names.index(name) for name in checks.known_names(names, types.names, "simulated cell types")]
        by_type = [counts[types.codes == code][:, codes] for code in codes]
        return cls(time, [log_counts(own[thinning.at_random(len(own), _MAX_CELLS)]) for own in by_type])


def simulated_cells(ax: Axes, plane: Plane, cells: SimulatedCells) -> list[Artist]:
    """Dot simulated cells in their types' colours, and return the entries."""
    entries: list[Artist] = []
    for name, points in zip(plane.names, cells.points, strict=True):
        color = plane.source.colors[name]
        label = f"{name}, simulated to step {cells.time}"
        x, y = points.T
        ax.scatter(x, y, s=7, color=color, alpha=0.45, linewidths=0, rasterized=True, zorder=5, label=label)
        entries.append(legend_entry(label, marker=".", linestyle="", color=color))
    return entries
