"""Scale a panel's type, lines and markers down to its room."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.text import Text

from tissuedyn.pl._common import style
from tissuedyn.pl._common.fitting.ruler import SMALLEST, Originals
from tissuedyn.pl._common.paragraphs import Paragraph

_FULL_SIZE = 9  # points of type from which lines and markers are left as they are
_LABEL_LEAD = 0.5  # points by which titles and the names of axes are larger than the rest


def weight(size: float) -> float:
    """Give the factor for lines and markers that go with a size of type."""
    return min(size / _FULL_SIZE, 1)


def axes_of(ax: Axes) -> list[Any]:
    """List a panel's x, y and any z axis, and those of its colour bars."""
    bars = [child.yaxis for child in ax.child_axes if child.get_label() == style.COLORBAR]
    return [getattr(ax, name) for name in ("xaxis", "yaxis", "zaxis") if hasattr(ax, name)] + bars


class Scaling:
    """The sizes of what a plot drew. What the user adds or resizes later is left alone."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._originals = Originals()
        self._sizes: dict[Text, tuple[float, float]] = {}  # at first, and now
        self._weights: dict[Any, float] = {}
        self._area = ax.bbox.width * ax.bbox.height / ax.figure.dpi**2

    def enrol(self) -> None:
        """Take charge of all that has been drawn so far."""
        ax = self._ax
        for text in (ax.title, *(axis.label for axis in axes_of(ax)), *ax.texts):
            if text not in self._sizes or self._sizes[text][1] != text.get_fontsize():
                self._sizes[text] = (float(text.get_fontsize()),) * 2
        for artist in (*ax.lines, *ax.collections, *ax.patches, *ax.spines.values(), *axes_of(ax)):
            self._weights.setdefault(artist, 1)

    def apply(self, size: float, of_notes: float) -> None:
        """Make type no larger than `size`, or in the notes than `of_notes`, and lines and markers to match."""
        ax = self._ax
        usual_title = FontProperties(size=mpl.rcParams["axes.titlesize"]).get_size()
        names = [ax.title, ax.xaxis.label, ax.yaxis.label]
        for text, (original, written) in self._sizes.items():
            if text.get_fontsize() == written or (text is ax.title and text.get_fontsize() == usual_title):
                most = of_notes if isinstance(text, Paragraph) else size + _LABEL_LEAD * (text in names)
                text.set_fontsize(max(min(original, most), SMALLEST))
                self._sizes[text] = original, float(text.get_fontsize())
        for axis in axes_of(ax):
            original = self._originals.of(axis, axis.majorTicks[0].label1.get_fontsize())
            fitted = self._originals.keep(axis, original, max(min(original, size), SMALLEST))
            axis.set_tick_params(which="both", labelsize=fitted)
            axis.offsetText.set_fontsize(fitted)
        for artist, before in self._weights.items():
            if before != weight(size):
                _scale(artist, weight(size) / before)
                self._weights[artist] = weight(size)

    def texts(self) -> list[Text]:
        """List the plot's own texts within the axes."""
        return [text for text in self._ax.texts if text in self._sizes and not isinstance(text, Paragraph)]

    def fill_with_dots(self) -> None:
        """Size a tissue's dots so that they cover as much of the axes as before."""
        area = self._ax.bbox.width * self._ax.bbox.height / self._ax.figure.dpi**2
        for dots in self._ax.collections:
            if isinstance(dots, PathCollection) and dots.get_label() == style.CELL_DOTS:
                original = self._originals.of(dots, dots.get_sizes()[0])
                dots.set_sizes([self._originals.keep(dots, original, original * min(area / self._area, 1))])


def _scale(artist: Any, factor: float) -> None:
    if isinstance(artist, Line2D):
        artist.set_markersize(factor * artist.get_markersize())
        artist.set_markeredgewidth(factor * artist.get_markeredgewidth())
    elif isinstance(artist, FancyArrowPatch):
        artist.set_mutation_scale(factor * artist.get_mutation_scale())
    elif isinstance(artist, PathCollection) and artist.get_label() != style.CELL_DOTS:
        artist.set_sizes(factor**2 * artist.get_sizes())
    if isinstance(artist, Line2D | Patch | Collection):
        artist.set(linewidth=factor * np.asarray(artist.get_linewidth())[()])
    else:  # an axis
        tick = artist.majorTicks[0]
        artist.set_tick_params(length=factor * tick.tick1line.get_markersize(), pad=factor * tick.get_pad())
        artist.labelpad *= factor
