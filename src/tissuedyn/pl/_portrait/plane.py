"""The plane of one or two types on which portraits and maps are drawn, in ``log2(1 + n)``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._model.section import Section
from tissuedyn.pl._common import style
from tissuedyn.pl._common.source import Source

MARGIN = 0.15  # log2 units below zero, so that what lies on an axis is seen whole
_LABEL_LETTERS_PER_INCH = 12.5


@dataclass(frozen=True, eq=False)
class Plane(Section):
    """A section through a model, with the colours and the analyses that go with it."""

    source: Source

    @classmethod
    def of(cls, source: Source, x: str | None, y: str | None, hold: Mapping[str, float] | None) -> "Plane":
        """Choose the axes and hold the other types."""
        return cls.through(source.model, x, y, hold, source=source)

    def frame(self, ax: Axes, title: str | None = None) -> None:
        """Set the limits, ticks and labels."""
        density_axes(ax, self.names, self.top)
        style.label(ax, title=title)


def density_axes(ax: Axes, names: Sequence[str], top: np.ndarray, low: Any = 0) -> None:
    """Make the first axes show ``log2(1 + n)`` of some types, labelled in cells."""
    starts = np.maximum(low, np.zeros(len(names)))
    for letter, name, start, limit in zip("xyz", names, starts, top, strict=False):
        axis = getattr(ax, f"{letter}axis")
        style.density_ticks(axis, limit)
        getattr(ax, f"set_{letter}lim")(start - MARGIN, limit)
        inches = (ax.bbox.width if letter == "x" else ax.bbox.height) / ax.figure.dpi
        gap = "\n" if ax.name == "3d" or len(name) + len(style.UNIT) > _LABEL_LETTERS_PER_INCH * inches else " "
        axis.set_label_text(f"{name}{gap}({style.UNIT})", **style.PLAIN)
