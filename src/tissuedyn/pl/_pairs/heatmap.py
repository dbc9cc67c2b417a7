"""Every pair's effect as a matrix."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from tissuedyn.pl._common import charts, style, text
from tissuedyn.pl._common.legends import colorbar
from tissuedyn.pl._pairs.wording import EFFECT_LABEL, say_that_none_passes

_LEAST_SCALE = 0.2  # log-odds, so that slight effects look slight
_LEAST_WIDTH = 3.4  # inches, for the notes under the matrix


def size(pairs: pd.DataFrame) -> tuple[float, float]:
    """Give the inches that the matrix needs."""
    width, height = charts.matrix_size((pairs["cell_type"].nunique(), pairs["neighbor"].nunique()))
    return max(width, _LEAST_WIDTH), height


def draw(ax: Axes, pairs: pd.DataFrame) -> list[str]:
    """Colour and frame the pairs that pass, and say how to read the matrix.

    The others get no colour: the largest estimates are those of the pairs about which least is known.
    """
    rows, columns = (list(dict.fromkeys(pairs[name])) for name in ("cell_type", "neighbor"))
    effects = pairs["effect"].to_numpy(float).reshape(len(rows), len(columns))
    passes = pairs["significant"].to_numpy(bool).reshape(effects.shape)
    scale = charts.symmetric_scale(effects[passes], _LEAST_SCALE)
    shown = np.where(passes | np.isnan(effects), effects, 0)
    labels = [[_label(*cell) for cell in zip(*row, strict=True)] for row in zip(effects, passes, strict=True)]
    colors = colormaps[style.DIVERGING].with_extremes(bad=style.NO_DATA)
    image = charts.matrix(ax, shown, rows, columns, np.zeros(len(rows), bool), labels, cmap=colors, norm=scale)
    ax.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, color="white", linewidth=1)
    ax.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, color="white", linewidth=1)
    for row, column in np.argwhere(passes):
        x, y = column + np.array([-1, 1, 1, -1]) / 2, row + np.array([-1, -1, 1, 1]) / 2
        ax.fill(x, y, fill=False, edgecolor=style.INK, linewidth=1.2, zorder=3, clip_on=False, label="_passes")
    if passes.any():
        colorbar(ax, image, EFFECT_LABEL)
    style.label(ax, "Among more of this neighbour", "Division of")
    if len(columns) <= charts.MAX_WRITTEN:
        return [
            "Pairs with q < 0.05 are coloured.",
            "Any numbers are log-odds per doubling, in brackets for the other pairs.",
        ]
    if not passes.any():
        say_that_none_passes(ax)
    return ["Only pairs with q < 0.05 are coloured."]


def _label(effect: float, passes: bool) -> str:
    if np.isnan(effect):
        return ""
    written = text.signed(round(effect, 2)) if round(effect, 2) else "0.00"
    return written if passes else f"({written})"
