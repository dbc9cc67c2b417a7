"""Two kinds of chart that several plots are made of: a matrix, and rows of estimates with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from tissuedyn._core.base.scales import log_counts
from tissuedyn.pl._common import style

MAX_WRITTEN = 10
"""Columns up to which a matrix has room for its numbers."""


def matrix_size(shape: tuple[int, ...]) -> tuple[float, float]:
    """Give the inches that a matrix needs."""
    width, height = (0.68, 0.4 if shape[0] <= 12 else 0.24) if shape[1] <= MAX_WRITTEN else (0.22, 0.22)
    return max(2.6, width * shape[1]), max(1.9, height * shape[0])


def matrix(
    ax: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], doubtful: Any, texts: Any, **look: Any
) -> Any:
    """Colour a table and write `texts` into it where they fit. Rows in doubt are washed out and hatched."""
    image = ax.imshow(values, aspect="auto", interpolation="nearest", **look)
    veils = [Rectangle((-0.5, i - 0.5), len(columns), 1) for i in np.flatnonzero(doubtful)]
    if veils:
        veil: dict[str, Any] = {"facecolor": (1, 1, 1, 0.75), "edgecolor": "#d0d0d0", "hatch": "///", "linewidth": 0}
        ax.add_collection(PatchCollection(veils, label="_doubtful", **veil), autolim=False)
    if len(columns) <= MAX_WRITTEN:
        dark = image.to_rgba(values)[..., :3] @ [0.3, 0.6, 0.1] < 0.5
        for i, j in np.argwhere(~np.isnan(values)):
            color = "#666666" if doubtful[i] else "white" if dark[i, j] else style.INK
            ax.text(j, i, texts[i][j], ha="center", va="center", fontsize="small", color=color, **style.PLAIN)
    style.name_ticks(ax.xaxis, columns)
    style.name_ticks(ax.yaxis, rows, doubtful)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return image


def density_matrix(ax: Axes, counts: np.ndarray, rows: Sequence[str], columns: Sequence[str], doubtful: Any) -> None:
    """Draw a matrix of cells per neighbourhood."""
    logs = log_counts(counts)
    top = max(np.nan_to_num(logs).max(), 1)
    texts = [[style.number(round(count, 2)) for count in row] for row in counts]
    image = matrix(ax, logs, rows, columns, doubtful, texts, cmap="Blues", vmin=0, vmax=top)
    style.density_ticks(style.colorbar(ax, image, style.UNIT.capitalize()).ax.yaxis, top)


def centred(values: Any, least: float = 1e-12) -> Normalize:
    """Make a colour scale that is symmetric about zero."""
    reach = max(np.abs(np.nan_to_num(values)).max(initial=0), least)
    return Normalize(-reach, reach)


def rows_size(n_rows: int) -> tuple[float, float]:
    """Give the inches that rows of estimates need."""
    return 3.6, max(1.5, 0.26 * n_rows)


def dodge(n: int) -> np.ndarray:
    """Spread several estimates within one row."""
    return (np.arange(n) - (n - 1) / 2) * min(0.25, 0.75 / n)


def estimates(ax: Axes, y: Any, *values: Any, color: Any, **look: Any) -> Artist:
    """Draw estimates with their lower and upper bounds, which need not contain them."""
    middle, low, high = values
    ax.locator_params("x", nbins=5)
    ax.hlines(y, low, high, color=color, linewidth=1.6)
    return ax.scatter(middle, y, color=color, s=26, zorder=3, **look)


def name_rows(ax: Axes, names: Sequence[str], doubtful: Any = (), reference: float | None = None) -> None:
    """Name rows of estimates from the top down, and draw the value that means nothing is there."""
    style.name_ticks(ax.yaxis, names, doubtful)
    ax.set_ylim(len(names) - 0.5, -0.5)
    if reference is not None:
        ax.axvline(reference, color=style.DOUBT, linewidth=0.8, linestyle="--", zorder=0)
