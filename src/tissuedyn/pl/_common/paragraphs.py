"""Write alerts and remarks as paragraphs."""

import re
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tissuedyn.pl._common import style

_LINE_LENGTHS = (36, 90)  # the fewest and most letters on a line that reads easily


def write_paragraphs(ax: Axes, alerts: Sequence[str], remarks: Sequence[str], *, fills_axes: bool = False) -> None:
    """Write alerts in red and remarks in grey, under the axes or from their top down."""
    above: Any = ax.xaxis.label if ax.axison and ax.name != "3d" else "axes fraction"
    box = ax.get_legend() if ax.name != "3d" else None  # the room under a legend is free too
    pixels = ax.bbox.width + (0 if box is None else box.get_window_extent().width)
    width = int(np.clip(style.LETTERS_PER_INCH * pixels / ax.figure.dpi, *_LINE_LENGTHS))
    for lines, color in ((alerts, style.ALERT), (remarks, "#555555")):
        paragraph = "\n".join(_wrap(sentence, width) for sentence in lines)
        if paragraph:
            above = ax.annotate(
                paragraph, (0, int(fills_axes)), (0, -5), xycoords=("axes fraction", above), textcoords="offset points",
                va="top", fontsize="small", color=color, annotation_clip=False, **style.PLAIN,
            )  # fmt: skip
            fills_axes = False


def _wrap(sentence: str, width: int) -> str:
    """Break a sentence into lines, but not within a p-value, a time or a label such as PD-1."""
    glued = re.sub(r"\b(step|day) (?=\d)", "\\1\0", sentence.replace("p = ", "p\0=\0").replace(" → ", "\0→\0"))
    return fill(glued, width, break_on_hyphens=False).replace("\0", " ")
