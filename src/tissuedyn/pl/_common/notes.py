"""Alerts and remarks under the axes, and the sentences that several plots put there."""

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._model.caveats import resampling_caveats, sentences
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import style, text
from tissuedyn.pl._common.source import Source

REVERSED_RATES = "A falling trend is no finding: it comes from holding patients out."

_LINE_LENGTHS = (36, 90)  # the fewest and most letters on a line that reads easily
_MAX_HELD = 8  # types named in a remark, so that it stays a few lines long


def notes(ax: Axes, remarks: Iterable[str] = (), alerts: Iterable[str] = (), caveats: Sequence[Caveat] = ()) -> None:
    """Write alerts in red and remarks in grey under the axes, where a title that the user adds cannot replace them.

    A model's `caveats` join them: its alerts come first of all, and its remarks last.
    """
    model_remarks, model_alerts = sentences(caveats)
    above: Any = ax.xaxis.label if ax.axison and ax.name != "3d" else "axes fraction"
    box = ax.get_legend() if ax.name != "3d" else None  # the room under a legend is free too
    pixels = ax.bbox.width + (0 if box is None else box.get_window_extent().width)
    width = int(np.clip(style.LETTERS_PER_INCH * pixels / ax.figure.dpi, *_LINE_LENGTHS))
    for lines, color in (([*model_alerts, *alerts], style.ALERT), ([*remarks, *model_remarks], "#555555")):
        paragraph = "\n".join(_wrap(sentence, width) for sentence in lines)
        if paragraph:
            above = ax.annotate(
                paragraph, (0, 0), (0, -5), xycoords=("axes fraction", above), textcoords="offset points",
                va="top", fontsize="small", color=color, annotation_clip=False, **style.PLAIN,
            )  # fmt: skip


def _wrap(sentence: str, width: int) -> str:
    """Break a sentence into lines, but not within a p-value, a time or a label such as PD-1."""
    glued = re.sub(r"\b(step|day) (?=\d)", "\\1\0", sentence.replace("p = ", "p\0=\0").replace(" → ", "\0→\0"))
    return fill(glued, width, break_on_hyphens=False).replace("\0", " ")


def held_remarks(densities: Mapping[str, float]) -> list[str]:
    """Say at which densities types are held, if any are."""
    if not densities:
        return []
    held = [f"{name} {text.number(density)}" for name, density in densities.items()]
    listed = ", ".join(held[:_MAX_HELD])
    if len(held) > _MAX_HELD:
        listed += f" and {len(held) - _MAX_HELD} more"
    return [f"Held fixed ({style.UNIT}): {listed}."]


def error_bar_remark(source: Source) -> str:
    """Say what error bars show."""
    return f"Bars: one standard error across {source.unit}."


def bootstrap_notes(source: Source) -> tuple[list[str], list[str]]:
    """Give the remarks and the alerts that go with a bootstrap's intervals; none without a bootstrap."""
    if source.resamples is None:
        return [], []
    params = source.resamples.params
    unit = "cells" if params["unit"] == "cells" else source.unit
    _, alerts = sentences(resampling_caveats(params["unit"]))
    failed = f", of which {params['n_failed']} failed" if params["n_failed"] else ""
    return [f"{100 * params['level']:g}% intervals from {params['n_resamples']:,} resamples of {unit}{failed}."], alerts
