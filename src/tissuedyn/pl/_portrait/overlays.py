"""What can be laid under or over a portrait: a state's share, basins, and simulations."""

from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._core.model import fixed_points
from tissuedyn._data import checks
from tissuedyn._data.results.simulated import Frames
from tissuedyn._data.results.tables import point_names, read_points
from tissuedyn.pl._common import style
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.tl._landscape import UNSETTLED

MAX_PATHS = 200
_MAX_CELLS = 3_000
# Tol's light palette, so that a basin is not taken for a cell type.
_BASINS = ("#77aadd", "#eedd88", "#44bb99", "#ffaabb", "#bbcc33", "#ee8866", "#99ddff", "#aaaa00")
_GREYS = ("#c8c8c8", "#8f8f8f", "#e6e6e6", "#6a6a6a")


def _centres(plane: Plane, n: int) -> np.ndarray:
    """Give the centres of n by n tiles. None lies on an axis, which no trajectory leaves."""
    return plane.grid(n) * (n - 1) / n + plane.top / (2 * n)


def _paint(ax: Axes, plane: Plane, values: np.ndarray, **look: Any) -> Any:
    extent = (0, plane.top[0], 0, plane.top[1])
    return ax.imshow(values, extent=extent, origin="lower", aspect="auto", interpolation="nearest", zorder=0, **look)


def state_share(ax: Axes, plane: Plane, state: str) -> list[str]:
    """Colour the plane by a state's share of its type where that type has cells, and return any warning."""
    grid = _centres(plane, 80)
    position = plane.model.states.index(state)
    share = plane.model.state_shares(plane.counts(grid))[:, position].reshape(grid.shape[:2])
    owner = plane.source.type_of(state)
    seen = plane.covered(grid, plane.names.index(owner)) if owner in plane.names else plane.backed(grid)
    # The scale starts at zero, so that a share which hardly varies looks it.
    image = _paint(ax, plane, np.ma.masked_where(~seen, 100 * share), cmap="Purples", vmin=0, alpha=0.55)
    style.colorbar(ax, image, f"{state} (% of its type)")
    summary = plane.source.optional("state_summary")
    if summary is None:
        return []
    pvalues = summary["pvalue"][plane.source.choose(summary.index, owner)]
    return (
        [] if (pvalues * len(pvalues) < ALPHA).any() else [f"No neighbourhood effect shown on the states of {owner}."]
    )


def fate_colors(table: pd.DataFrame) -> list[str]:
    """Give each fixed point's basin a colour, or a grey if it is unsupported; stable points choose first."""
    supported = table["supported"].to_numpy()
    rank = np.lexsort((table["stability"] != "stable", ~supported)).argsort()
    return [
        (_BASINS if sure else _GREYS)[i % len(_BASINS if sure else _GREYS)]
        for i, sure in zip(rank, supported, strict=True)
    ]


def fate_label(attractor: str, supported: bool, *remarks: str) -> str:
    """Name a fate in a legend."""
    settles = attractor != UNSETTLED
    aside = ", ".join([*remarks, *["unsupported"] * (settles and not supported)])
    name = "Does not settle" if not settles else "All types die out" if attractor == "empty" else f"Ends at {attractor}"
    return fill(shorten(name, 110, placeholder=" …"), 44) + (f"\n({aside})" if aside else "")


def basins(ax: Axes, plane: Plane, table: pd.DataFrame) -> list[Artist]:
    """Colour each start by where it settles: paler outside the data, and grey if that point is unsupported."""
    grid, points = _centres(plane, 70), read_points(table, plane.dynamics)
    fate = fixed_points.fates(plane.dynamics, points, plane.counts(grid)).reshape(grid.shape[:2])
    names, picture = point_names(plane.dynamics, points.counts), np.zeros((*fate.shape, 4))
    entries: list[Artist] = []
    colors = fate_colors(table)
    for point in np.unique(fate[fate >= 0]):
        picture[fate == point] = color = to_rgba(colors[point], 0.55)
        entries.append(Patch(color=color, label=fate_label(names[point], table["supported"].iloc[point])))
    picture[~plane.backed(grid), 3] *= 0.4
    if (fate < 0).any():
        entries.append(Patch(facecolor="white", edgecolor=style.DOUBT, label=fate_label(UNSETTLED, False)))
    _paint(ax, plane, picture)
    return entries


def paths(ax: Axes, points: np.ndarray) -> list[Artist]:
    """Draw trajectories by times by axes, in two or three dimensions, with their starts and ends."""
    shown = points[style.thin(len(points), MAX_PATHS)]
    joined = np.concatenate((shown, np.full_like(shown[:, :1], np.nan)), axis=1).reshape(-1, shown.shape[2])
    few, color = len(shown) <= 10, "#5e2a84"
    name = "Simulated paths" + (f" ({len(shown)} of {len(points):,})" if len(shown) < len(points) else "")
    marks: dict[str, Any] = {"linestyle": "", "color": color, "markersize": 5 if few else 2.5, "zorder": 6}
    return [
        *ax.plot(
            *joined.T, color=color, linewidth=1.5 if few else 0.6, alpha=0.9 if few else 0.5, zorder=5, label=name
        ),
        *ax.plot(*shown[:, 0].T, marker="s", markerfacecolor="white", label="Start", **marks),
        *ax.plot(*shown[:, -1].T, marker="s", label="End", **marks),
    ]


def simulated_cells(adata: AnnData, names: tuple[str, ...]) -> tuple[int, list[np.ndarray]]:
    """Give the last simulated time, and for each named type a sample of its cells' neighbourhoods as points."""
    time, types, counts = Frames.read(adata, "cells").last_neighborhoods()
    columns = [types.names.index(name) for name in checks.known_names(names, types.names, "simulated cell types")]
    own = [counts[types.codes == column][:, columns] for column in columns]
    return time, [log_counts(rows[style.thin(len(rows), _MAX_CELLS)]) for rows in own]


def cells(ax: Axes, plane: Plane, time: int, points: list[np.ndarray]) -> list[Artist]:
    """Dot simulated cells in their types' colours."""
    entries: list[Artist] = []
    for name, own in zip(plane.names, points, strict=True):
        color, text = plane.source.colors[name], f"{name}, simulated to step {time}"
        ax.scatter(
            own[:, 0], own[:, 1], s=7, color=color, alpha=0.45, linewidths=0, rasterized=True, zorder=5, label=text
        )
        entries.append(style.key(text, marker=".", linestyle="", color=color))
    return entries
