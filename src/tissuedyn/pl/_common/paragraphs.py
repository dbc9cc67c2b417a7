"""Write alerts and remarks as paragraphs."""

import re
from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation

from tissuedyn.pl._common import style

GLUE = "\0"
"""Stands for a space at which no line may end."""

_LINE_LENGTHS = (36, 90)  # the fewest and most letters on a line that reads easily


class Paragraph(Annotation):
    """Alerts in red or remarks in grey, which keep their sentences so that they can be set again in another width."""

    def __init__(self, sentences: list[str], briefs: dict[str, str], above: Any, *, is_alert: bool) -> None:
        super().__init__(
            "", (0, 0), (0, -5), xycoords=("axes fraction", above), textcoords="offset points",
            va="top", fontsize="small", color=style.ALERT if is_alert else "#555555",
            annotation_clip=False, clip_on=False, **style.PLAIN,
        )  # fmt: skip
        self.sentences = sentences
        self.briefs = briefs
        self.is_alert = is_alert

    def hang_from(self, left: float, top: float) -> None:
        """Put the upper left corner at a place in pixels."""
        page = self.figure.transSubfigure  # type: ignore[union-attr]
        self.xycoords, self.xy, self.xyann = page, tuple(page.inverted().transform((left, top))), (0, 0)


def write_paragraphs(ax: Axes, alerts: Sequence[str], remarks: Sequence[str], briefs: Mapping[str, str]) -> None:
    """Write alerts and remarks under the axes, after those of an earlier plot there. Some alerts have `briefs`."""
    above: Any = ax.xaxis.label if ax.axison and ax.name != "3d" else "axes fraction"
    box = ax.get_legend() if ax.name != "3d" else None  # the room under a legend is free too
    pixels = ax.bbox.width + (0 if box is None else box.get_window_extent().width)
    width = int(np.clip(style.LETTERS_PER_INCH * pixels / ax.figure.dpi, *_LINE_LENGTHS))
    for sentences, is_alert in ((list(alerts), True), (list(remarks), False)):
        for earlier in [text for text in ax.texts if isinstance(text, Paragraph) and text.is_alert == is_alert]:
            sentences, briefs = list(dict.fromkeys(earlier.sentences + sentences)), earlier.briefs | dict(briefs)
            earlier.remove()
        if sentences:
            above = Paragraph(sentences, dict(briefs), above, is_alert=is_alert)
            lines = (fill(glued(sentence), width, break_on_hyphens=False) for sentence in sentences)
            above.set_text("\n".join(lines).replace(GLUE, " "))
            ax.add_artist(above)


def glued(sentence: str) -> str:
    """Keep a p-value, a time or an arrow from being broken over two lines."""
    sentence = re.sub(r"\b([npq]) ([=<≥]) ", f"\\1{GLUE}\\2{GLUE}", sentence).replace(" → ", f"{GLUE}→{GLUE}")
    return re.sub(r"\b(step|day) (?=\d)", f"\\1{GLUE}", sentence)
