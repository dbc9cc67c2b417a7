"""The look that all plots share: colours, and the labels and ticks of axes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import FigureBase
from matplotlib.legend import Legend
from matplotlib.ticker import FuncFormatter

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn.pl._common.text import number

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which users' labels show as typed."""

INK = "#222222"
DOUBT = "#999999"
ALERT = "#a50f15"
NO_DATA = "#d4d4d4"
DIVERGING = "RdBu_r"
UNIT = "cells per neighbourhood"

# The labels by which artists are known when a plot is fitted to its room.
OWN_LEGEND, COLORBAR, MATRIX_ENTRY, CELL_DOTS = "_legend", "_colorbar", "_entry", "_dots"

LETTERS_PER_INCH = 15  # in the small font
_MAX_FILLED = 0.75  # share of an x axis that level names can fill before they touch


def label(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Name the axes, and drop the box around them."""
    if x is not None:
        ax.set_xlabel(x, **PLAIN)
    if y is not None:
        ax.set_ylabel(y, **PLAIN)
    if title is not None:
        ax.set_title(title, fontsize="medium", **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def name_ticks(axis: Axis, names: Sequence[str], doubtful: Iterable[bool] = ()) -> None:
    """Put a name at each whole number, in grey where it is in doubt."""
    inches = axis.axes.bbox.width / axis.axes.figure.dpi
    slant: dict[str, Any] = {}
    if axis is axis.axes.xaxis and len(names) * max(map(len, names)) > LETTERS_PER_INCH * _MAX_FILLED * inches:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(names)), names, fontsize="small", **slant, **PLAIN)
    for tick_label, in_doubt in zip(axis.get_ticklabels(), doubtful, strict=False):
        tick_label.set_color("#777777" if in_doubt else INK)


def plain_legend(parent: Axes | FigureBase, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> Legend:
    """Draw a legend whose labels show as typed."""
    # matplotlib drops labels that start with an underscore, so they are set afterwards.
    box = parent.legend(handles, [" "] * len(handles), **options)
    for text, name in zip(box.get_texts(), labels[:: -1 if options.get("reverse") else 1], strict=True):
        text.set(text=name, **PLAIN)
    box.get_title().set(**PLAIN)
    return box


def density_ticks(axis: Axis, top: float) -> None:
    """Label an axis of ``log2(1 + n)`` that ends at `top` in cells, with fewer ticks per decade the longer it is."""
    if top < 7.5:  # about 180 cells
        per_decade = [1, 2, 5]
    elif top < 11:  # about 2,000 cells
        per_decade = [1, 3]
    else:
        per_decade = [1]
    ticks = log_counts(np.array([0, *np.outer(10 ** np.arange(8), per_decade).ravel()]))
    axis.set_ticks(ticks[ticks <= top])
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(raw_counts(value))))


def shade(color: str, position: int, n_shades: int) -> str:
    """Give one of a type's states a darker or lighter form of its colour."""
    rgb = np.array(to_rgb(color))
    lightening = np.linspace(-0.45, 0.5, max(n_shades, 2))[position]
    if lightening < 0:
        return to_hex(tuple(rgb * (1 + lightening)))
    return to_hex(tuple(rgb + (1 - rgb) * lightening))
