"""Two kinds of chart that several plots are made of: a matrix, and rows of estimates with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from tissuedyn._core.base.scales import log_counts
from tissuedyn.pl._common import style, text
from tissuedyn.pl._common.legends import colorbar

MAX_WRITTEN = 10
"""Columns up to which a matrix has room for its numbers."""

GAIN_LABEL = "Held-out gain (% of log-loss)"

_MAX_TALL_ROWS = 12  # more are set closer, so that the matrix fits a page
_LUMINANCE = (0.3, 0.6, 0.1)  # how bright red, green and blue look


def matrix_size(shape: tuple[int, ...]) -> tuple[float, float]:
    """Give the width and height in inches that a matrix of this shape needs."""
    n_rows, n_columns = shape
    if n_columns > MAX_WRITTEN:
        width = height = 0.22
    else:
        width = 0.68
        height = 0.4 if n_rows <= _MAX_TALL_ROWS else 0.24
    return max(2.6, width * n_columns), max(1.9, height * n_rows)


def matrix(
    ax: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], doubtful: Any, labels: Any, **look: Any
) -> AxesImage:
    """Colour a table and write `labels` into it where they fit. Rows in doubt are washed out and hatched."""
    image = ax.imshow(values, aspect="auto", interpolation="nearest", **look)
    doubtful_rows = [Rectangle((-0.5, i - 0.5), len(columns), 1) for i in np.flatnonzero(doubtful)]
    if doubtful_rows:
        hatch: dict[str, Any] = {"facecolor": (1, 1, 1, 0.75), "edgecolor": "#d0d0d0", "hatch": "///", "linewidth": 0}
        ax.add_collection(PatchCollection(doubtful_rows, label="_doubtful", **hatch), autolim=False)
    if len(columns) <= MAX_WRITTEN:
        dark = image.to_rgba(values)[..., :3] @ _LUMINANCE < 0.5
        for i, j in np.argwhere(~np.isnan(values)):
            color = "white" if dark[i, j] else style.INK
            if doubtful[i]:
                color = "#666666"
            entry = ax.text(j, i, labels[i][j], ha="center", va="center", fontsize="small", color=color, **style.PLAIN)
            entry.set_label(style.MATRIX_ENTRY)
    style.name_ticks(ax.xaxis, columns)
    style.name_ticks(ax.yaxis, rows, doubtful)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return image


def density_matrix(
    ax: Axes,
    counts: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    doubtful: Any,
    bounds: np.ndarray | None = None,
) -> None:
    """Draw a matrix of cells per neighbourhood, coloured on a log scale, with any lower and upper bounds."""
    logs = log_counts(counts)
    top = max(np.nan_to_num(logs).max(), 1)
    labels = [[text.number(round(count, 2)) for count in row] for row in counts]
    if bounds is not None:
        for i, j in np.argwhere(bounds[1] > bounds[0]):
            labels[i][j] += "\n({}–{})".format(*(text.number(round(end, 1), 2) for end in bounds[:, i, j]))
    image = matrix(ax, logs, rows, columns, doubtful, labels, cmap="Blues", vmin=0, vmax=top)
    bar = colorbar(ax, image, style.UNIT.capitalize())
    style.density_ticks(bar.ax.yaxis, top)


def symmetric_scale(values: Any, at_least: float = 1e-12) -> Normalize:
    """Make a colour scale about zero that reaches the largest value in size, and `at_least` that far."""
    limit = max(np.abs(np.nan_to_num(values)).max(initial=0), at_least)
    return Normalize(-limit, limit)


def estimates(ax: Axes, y: Any, estimate: Any, lower: Any, upper: Any, *, color: Any, **look: Any) -> Artist:
    """Draw estimates at heights `y` with their bounds, which need not contain them, and return the dots."""
    ax.locator_params("x", nbins=5)
    ax.hlines(y, lower, upper, color=color, linewidth=1.6)
    return ax.scatter(estimate, y, color=color, s=26, zorder=3, **look)


def heldout_gains(ax: Axes, y: np.ndarray, table: pd.DataFrame, floor: float = -np.inf, **look: Any) -> Artist:
    """Draw a table's held-out gains in percent; one below `floor` is written there, so as not to squeeze the rest."""
    gain, error = 100 * table[["heldout_gain", "heldout_error"]].to_numpy(float).T
    off_scale = gain < floor
    for height, value in zip(y[off_scale], gain[off_scale], strict=True):
        label = f"◀ {text.number(value, 2)}".replace("-", "−")
        ax.text(floor, height, label, color=look["color"], fontsize="small", va="center")
    gain = np.where(off_scale, np.nan, gain)
    in_view = floor if np.isnan(gain).any() and np.isfinite(floor) else 0
    ax.update_datalim([(in_view, 0)], updatey=False)
    return estimates(ax, y, gain, np.maximum(gain - error, floor), gain + error, **look)


def name_rows(ax: Axes, names: Sequence[str], doubtful: Any = (), reference: float | None = None) -> None:
    """Name rows of estimates from the top down, and draw a line at `reference`, the value that means no effect."""
    style.name_ticks(ax.yaxis, names, doubtful)
    ax.set_ylim(len(names) - 0.5, -0.5)
    if reference is not None:
        ax.axvline(reference, color=style.DOUBT, linewidth=0.8, linestyle="--", zorder=0)
