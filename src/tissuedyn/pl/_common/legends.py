"""Legends and colour bars, to the right of the axes."""

from collections.abc import Iterable
from functools import partial
from math import ceil
from textwrap import fill
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, ScaledTranslation, Transform, blended_transform_factory

from tissuedyn.pl._common import style
from tissuedyn.pl._common.collected import ACTIVE

_MAX_ROWS = 16  # a longer column of entries would be taller than a panel
_BAR_GAP, _BAR_WIDTH = 1.0, 1.2  # in sizes of the bar's type


def legend_entry(label: str, **look: Any) -> Line2D:
    """Make a legend entry for something that is not one line."""
    return Line2D([], [], label=label, **look)


def legend(ax: Axes, entries: Iterable[Artist], title: str | None = None) -> None:
    """List labelled artists to the right of the axes and of any colour bar, each label once."""
    by_label = {str(entry.get_label()): entry for entry in entries}
    if not by_label:
        return
    collected = ACTIVE.get()
    if collected is not None and collected.takes_legends:
        collected.add_entries(by_label.values(), title)
        return
    if ax.name == "3d":  # these have an empty corner
        inches = 0.0
        transform = ax.transAxes
    else:
        has_colorbar = bool(ax.child_axes)
        inches = 1.1 if has_colorbar else 0.1
        transform = _inches_right_of(ax)
    style.plain_legend(
        ax,
        list(by_label.values()),
        list(by_label),
        loc="upper left",
        bbox_to_anchor=(inches, 1),
        bbox_transform=transform,
        borderaxespad=0,
        frameon=False,
        fontsize="small",
        ncols=ceil(len(by_label) / _MAX_ROWS),
        alignment="left",
        title=fill(title or "", 28),
        title_fontsize="small",
    ).set_label(style.OWN_LEGEND)


def colorbar(ax: Axes, image: ScalarMappable, label: str, **options: Any) -> Colorbar:
    """Add a colour bar that belongs to the axes and takes no room from its neighbours."""
    inset = ax.inset_axes((0, 0, 1, 1), label=style.COLORBAR)
    inset.set_axes_locator(partial(_bar_position, ax, inset))
    bar = ax.figure.colorbar(image, cax=inset, **options)
    bar.set_label(label, fontsize="small", **style.PLAIN)
    bar.ax.tick_params(labelsize="small")
    return bar


def _bar_position(ax: Axes, inset: Axes, *_: Any) -> Bbox:
    """Put a colour bar beside the axes, as wide as its type asks for."""
    em = float(inset.yaxis.label.get_fontsize()) / 72
    box = Bbox.from_bounds(_BAR_GAP * em, 0, _BAR_WIDTH * em, 1)
    return box.transformed(_inches_right_of(ax) - ax.figure.transSubfigure)


def _inches_right_of(ax: Axes) -> Transform:
    """Measure x in inches right of the axes, so that the room which a layout must leave does not depend on it."""
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    return blended_transform_factory(inches, ax.transAxes)
