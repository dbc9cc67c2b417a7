"""The effects of the pairs that pass, at each radius."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._data.results.palettes import default_color
from tissuedyn.pl._common import style
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.palette import Palette, recolor
from tissuedyn.pl._pairs.wording import EFFECT_LABEL, say_that_none_passes

_MAX_LINES = 8  # more cannot be told apart
_SPREAD = 0.25  # of the step between radii, over which the pairs' intervals are set side by side


def names(pairs: pd.DataFrame) -> list[str]:
    """Name each pair's line."""
    return [f"{row.neighbor} on {row.cell_type}" for row in pairs.itertuples()]


def draw(ax: Axes, pairs: pd.DataFrame, by_radius: pd.DataFrame, palette: Palette) -> list[str]:
    """Draw a line for each of the clearest pairs, and say how to read them."""
    radii = np.unique(by_radius["radius"])
    passing = pairs[pairs["significant"]].sort_values("pvalue", kind="stable")
    drawn = passing.head(_MAX_LINES)
    colors = recolor({name: default_color(i) for i, name in enumerate(names(drawn))}, palette)
    lines = []
    for i, (cell_type, neighbor, reach) in enumerate(drawn[["cell_type", "neighbor", "range"]].itertuples(index=False)):
        own = by_radius[(by_radius["cell_type"] == cell_type) & (by_radius["neighbor"] == neighbor)]
        x = np.arange(len(radii)) + _SPREAD * (i - (len(drawn) - 1) / 2) / len(drawn)
        name, color = list(colors.items())[i]
        ax.vlines(x, own["lower"], own["upper"], color=color, linewidth=1)
        lines += ax.plot(x, own["effect"], color=color, label=f"{name}: {reach.replace(' um', ' µm')}")
        faces = np.where(own["plausible"], color, "white").tolist()
        ax.scatter(x, own["effect"], s=26, facecolors=faces, edgecolors=color, zorder=3)
    ax.set_xticks(range(len(radii)), [f"{radius:g}" for radius in radii])
    ax.set_xlim(-0.5, len(radii) - 0.5)
    style.label(ax, "Radius (µm)", EFFECT_LABEL)
    if not lines:
        ax.set_yticks([])
        say_that_none_passes(ax)
        return []
    ax.axhline(0, color=style.DOUBT, linewidth=0.8, linestyle="--", zorder=0)
    legend(ax, lines)
    remarks = ["Filled: radii that fit about as well as the best, which need not have the largest effect."]
    if len(passing) > len(drawn):
        remarks.append(f"The {len(drawn)} clearest of the {len(passing)} pairs with q < 0.05 are drawn.")
    return remarks
