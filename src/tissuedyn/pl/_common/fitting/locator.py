"""Tell matplotlib where a plot's axes go, and lay the plot out again whenever its room has changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from tissuedyn.pl._common.fitting import footnotes
from tissuedyn.pl._common.fitting.panel import Panel
from tissuedyn.pl._common.fitting.room import room_of
from tissuedyn.pl._common.fitting.ruler import SMALLEST

_MARGIN = 2  # points inside a room, for markers on the edge and to part neighbours
_SIZES_OF_NOTES = (8, 7, 6, SMALLEST)


def keep_inside(axes: Sequence[Axes]) -> None:
    """Keep each of one plot's panels inside its room from now on."""
    locators = []
    for ax in axes:
        present = ax.get_axes_locator()
        locator = present if isinstance(present, _PanelLocator) else _PanelLocator(ax)
        locator.panel.enrol()
        locator.state = locator.position = None
        locators.append(locator)
        locator.siblings = locators


def fill_with_notes(ax: Axes) -> None:
    """Keep the notes of blank axes inside their room from now on."""
    _NotesLocator(ax)


class _Locator:
    """Puts itself in charge of some axes."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self._given = ax.get_axes_locator()  # that of an inset
        ax.set_axes_locator(self)  # type: ignore[arg-type]
        ax.get_tightbbox = self.tightbbox  # type: ignore[method-assign]

    def tightbbox(self, *args: Any, for_layout_only: bool = False, **options: Any) -> Any:
        """Ask a layout engine for no margins, since the plot adapts to whatever it gets."""
        ax = self.ax
        if for_layout_only and self._given is None and ax.get_axes_locator() is self:
            return ax.get_position(original=True).transformed(ax.figure.transSubfigure)
        return type(ax).get_tightbbox(ax, *args, for_layout_only=for_layout_only, **options)

    def get_subplotspec(self) -> Any:
        """Let ``tight_layout`` treat the axes as it did before."""
        return self.ax.get_subplotspec()

    def room(self, renderer: Any) -> Bbox:
        if self._given is None:
            room = room_of(self.ax, renderer)
        else:
            room = self._given(self.ax, renderer).transformed(self.ax.figure.transSubfigure)
        return room.padded(-min(renderer.points_to_pixels(_MARGIN), min(room.size) / 4))


class _PanelLocator(_Locator):
    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        self.panel = Panel(ax)
        self.siblings = [self]
        self.state: Any = None
        self.position: Bbox | None = None
        self.is_busy = False

    def __call__(self, ax: Axes, renderer: Any) -> Bbox:
        if self.is_busy:
            return self.panel.position()
        if renderer is not None and self.state != self.read_state(renderer):
            _lay_out([one for one in self.siblings if one is self or one.is_on_page_of(ax)], renderer)
        return self.position or ax.get_position(original=True)

    def is_on_page_of(self, other: Axes) -> bool:
        """Tell whether these axes are still in its charge, and in the same figure as some others."""
        locator: Any = self.ax.get_axes_locator()
        return locator is self and self.ax in other.figure.figure.axes

    def read_state(self, renderer: Any) -> Any:
        """List what the layout depends on."""
        ax = self.ax
        titles = [ax.get_title(side) for side in ("left", "center", "right")]
        contents = titles, ax.get_xlabel(), ax.get_ylabel(), ax.viewLim.bounds, len(ax.texts), id(ax.get_legend())
        return self.room(renderer).get_points().round().tolist(), ax.figure.dpi, type(renderer), contents


class _NotesLocator(_Locator):
    panel = None

    def __call__(self, ax: Axes, renderer: Any) -> Bbox:
        if renderer is None:
            return ax.get_position(original=True)
        room = self.room(renderer)
        paragraphs = [footnotes.paragraph_of(ax, is_alert=is_alert) for is_alert in (True, False)]
        for size in _SIZES_OF_NOTES:
            top, are_whole = room.y1, []
            for paragraph in filter(None, paragraphs):
                paragraph.set_fontsize(size)
                are_whole.append(footnotes.fit(paragraph, renderer, room.width, top - room.y0)[1])
                top = footnotes.move(paragraph, renderer, room.x0, top)
            if all(are_whole) and top >= room.y0:
                break
        return room.transformed(ax.figure.transSubfigure.inverted())


def _lay_out(locators: list[_PanelLocator], renderer: Any) -> None:
    """Lay out the panels of one plot, with their data areas in line where their rooms are."""
    rooms = [locator.room(renderer) for locator in locators]
    for locator in locators:
        locator.is_busy = True
    try:
        for locator, room in zip(locators, rooms, strict=True):
            locator.panel.arrange(room, renderer)
        boxes = _in_line(rooms, [locator.panel.box for locator in locators])
        for locator, box, room in zip(locators, boxes, rooms, strict=True):
            locator.panel.finish(box, room, renderer)
            locator.position = locator.panel.position()
    finally:
        for locator in locators:
            locator.is_busy = False
    for locator in locators:
        locator.state = locator.read_state(renderer)


def _in_line(rooms: list[Bbox], boxes: list[Bbox]) -> list[Bbox]:
    """Give the boxes of a row one top and bottom, and those of a column one left and right."""
    edges = np.array([room.get_points() for room in rooms])
    corners = np.array([box.get_points() for box in boxes])
    aligned = corners.copy()
    for i, side in np.ndindex(len(rooms), 2):
        in_line = np.isclose(edges[..., side], edges[i, :, side], atol=1).all(axis=1)
        aligned[i, :, side] = corners[in_line, 0, side].max(), corners[in_line, 1, side].min()
    return [Bbox(box) for box in aligned]
