"""Break a panel's title, the names of its axes and those of its rows and columns to the room that they have."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox, ScaledTranslation

from tissuedyn.pl._common.fitting.ruler import Originals, Ruler, is_cut, n_lines
from tissuedyn.pl._common.fitting.scaling import axes_of

_MOST_LINES = 3
_PAST_THE_FOOT = 1.8  # sizes of type by which an upright label can reach down beside the x axis's ticks
_LEAST_DATA = 0.36  # share of the room's width that the names of rows leave
_ROW_NAMES = (0.36, 0.55)  # shares of the room's width that they take by choice, and if they must
_UPRIGHT_NAMES = 0.27  # share of the room's height for the names of columns
_BESIDE_A_POINT = 0.28  # share of the room's width for a name within the axes
_LEVEL: dict[str, Any] = {"rotation": 0, "ha": "center", "rotation_mode": "default"}
_UPRIGHT: dict[str, Any] = {"rotation": 90, "ha": "center", "rotation_mode": "default"}


class Labels:
    """The texts around and within one panel."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._of_titles = ax.title.get_transform()
        self._originals = Originals()
        self._rulers: dict[Any, Ruler] = {}
        self._renderer: Any = None

    def start(self, renderer: Any) -> None:
        """Measure with another renderer from now on."""
        self._renderer, self._rulers = renderer, {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_renderer": None, "_rulers": {}}  # a renderer cannot be pickled

    def wrap(self, box: Bbox, room: Bbox, within: list[Text]) -> bool:
        """Fit the texts to a data area `box` in a `room`, and tell whether all are whole."""
        ax = self._ax
        is_whole = [self._across(ax.title, box, self._between_side_titles(room))]
        for text in within:
            is_message = text.get_transform() is ax.transAxes
            is_whole.append(self._wrap(text, box.width if is_message else _BESIDE_A_POINT * room.width, cuts=False))
        self._lift_title(box, within)
        if ax.name == "3d":
            return all(is_whole + [self._wrap(axis.label, room.width / 2) for axis in axes_of(ax)])
        for axis in axes_of(ax)[1:]:
            is_whole.append(self._along(axis.label, box))
        is_whole += [self._across(ax.xaxis.label, box, room), self._rows(box, room), self._columns(box, room)]
        return all(is_whole)

    def height_of_rows(self, room: Bbox) -> float:
        """Give the height that the data area needs for the whole names of its rows."""
        names = self._names(self._ax.yaxis)
        if not names:
            return 0
        ruler = self._ruler(self._ax.get_yticklabels()[0])
        most = max(n_lines(ruler.wrap(name, _ROW_NAMES[-1] * room.width)) for name in names)
        return len(names) * (most * ruler.line_height + 1)

    def _ruler(self, text: Text) -> Ruler:
        font = text.get_fontproperties()
        if font not in self._rulers:
            self._rulers[font.copy()] = Ruler(self._renderer, font)
        return self._rulers[font]

    def _wrap(self, text: Text, width: float, *, cuts: bool = True) -> bool:
        whole = self._originals.of(text, text.get_text())
        if text.get_parse_math() and "$" in whole:  # the user's formula
            return True
        ruler = self._ruler(text)
        if not cuts:
            width = max(width, ruler.width(whole.replace(" ", "\n")))
        text.set_text(self._originals.keep(text, whole, ruler.wrap(whole, width, _MOST_LINES if cuts else None)))
        return not is_cut(text.get_text(), whole)

    def _across(self, text: Text, box: Bbox, room: Bbox) -> bool:
        """Wrap a text over or under the data area to the room, and move it off centre if it would stick out."""
        is_whole = self._wrap(text, room.width)
        if text.get_horizontalalignment() == "center":
            half = text.get_window_extent(self._renderer).width / 2
            centre = np.clip(box.x0 + box.width / 2, room.x0 + half, room.x1 - half)
            text.set_x((centre - box.x0) / box.width)
        return is_whole

    def _along(self, text: Text, box: Bbox) -> bool:
        """Wrap an upright text to the data area, and move it down if it would stick out at the top."""
        below = _PAST_THE_FOOT * self._ruler(text).em if len(self._ax.get_xticks()) else 0
        is_whole = self._wrap(text, box.height + below)
        text.set_y(min(0.5, 1 - text.get_window_extent(self._renderer).height / 2 / box.height))
        return is_whole

    def _lift_title(self, box: Bbox, within: list[Text]) -> None:
        """Keep the title above names that reach out of the data area."""
        ax = self._ax
        top = max((text.get_window_extent(self._renderer).y1 for text in within), default=0)
        inches = max(top - box.y1, 0) / ax.figure.dpi
        ax.title.set_transform(self._of_titles + ScaledTranslation(0, inches, ax.figure.dpi_scale_trans))

    def _between_side_titles(self, room: Bbox) -> Bbox:
        """Leave room for a panel's letter, which users set as a left or right title."""
        ax, free = self._ax, room.frozen()
        for text in ax.get_children():
            is_title = isinstance(text, Text) and text.get_transform() == self._of_titles
            if isinstance(text, Text) and is_title and text is not ax.title and text.get_text():
                extent = text.get_window_extent(self._renderer).padded(self._ruler(text).em / 2)
                if text.get_horizontalalignment() == "left":
                    free.x0 = min(extent.x1, room.x0 + room.width * 0.7)
                else:
                    free.x1 = max(extent.x0, room.x1 - room.width * 0.7)
        return free

    def _names(self, axis: Any) -> list[str]:
        """Give an axis's whole tick labels if they are names, and none if they are numbers or hidden."""
        if not self._ax.axison or not isinstance(axis.get_major_locator(), FixedLocator):
            return []
        names = self._originals.of(axis, [label.get_text() for label in axis.get_ticklabels()])
        return names if len(names) == len(axis.get_ticklocs()) and not all(map(_is_number, names)) else []

    def _rows(self, box: Bbox, room: Bbox) -> bool:
        axis = self._ax.yaxis
        if not (names := self._names(axis)):
            return True
        ruler = self._ruler(axis.get_ticklabels()[0])
        most_lines = int(box.height / len(names) / ruler.line_height)
        bars = (bar.axes.get_tightbbox(self._renderer).x1 - box.x1 for bar in axes_of(self._ax)[2:])
        beside = max(bars, default=0) + axis.label.get_window_extent(self._renderer).width + ruler.em
        widest = max((1 - _LEAST_DATA) * room.width - beside, _BESIDE_A_POINT * room.width)
        for share in _ROW_NAMES:
            written = ruler.wrap_all(names, min(share * room.width, widest), max(most_lines, 1))
            if not any(map(is_cut, written, names)):
                break
        return self._rename(axis, names, written) and most_lines > 0

    def _columns(self, box: Bbox, room: Bbox) -> bool:
        axis = self._ax.xaxis
        if not (names := self._names(axis)):
            return True
        ruler = self._ruler(axis.get_ticklabels()[0])
        pitch = box.width / max(len(names), np.ptp(axis.get_view_interval()))
        length = _UPRIGHT_NAMES * room.height
        level = [ruler.wrap(name, pitch - ruler.em / 2, max(int(length / ruler.line_height), 1)) for name in names]
        if not any(map(is_cut, level, names)):
            return self._rename(axis, names, level, **_LEVEL)
        upright = ruler.wrap_all(names, length, max(int(pitch / ruler.line_height), 1))
        return self._rename(axis, names, upright, **_UPRIGHT) and pitch >= ruler.line_height

    def _rename(self, axis: Any, names: list[str], written: list[str], **look: Any) -> bool:
        axis.set_ticklabels(self._originals.keep(axis, names, written), **look)
        if look:
            for tick in axis.majorTicks:
                tick.label1.set_verticalalignment("top")
        return not any(map(is_cut, written, names))


def _is_number(label: str) -> bool:
    try:
        float(label)
    except ValueError:
        return False
    return True
