"""Share one room out among a panel's data area, labels, legend and notes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.transforms import Bbox

from tissuedyn.pl._common import style
from tissuedyn.pl._common.fitting import footnotes
from tissuedyn.pl._common.fitting.crowding import Crowding
from tissuedyn.pl._common.fitting.key import Key, Plan
from tissuedyn.pl._common.fitting.labels import Labels
from tissuedyn.pl._common.fitting.ruler import SMALLEST
from tissuedyn.pl._common.fitting.scaling import Scaling
from tissuedyn.pl._common.paragraphs import Paragraph

# Sizes of type for the labels and for the legend and notes, with the least width of a room that tries them; in points.
_SIZES = {(np.inf, np.inf): 330, (8, 8): 260, (7, 7): 200, (6, 6): 0, (6, SMALLEST): 0, (SMALLEST, SMALLEST): 0}
_COMFORTABLE = 6  # points; remarks give way before type gets smaller than this
_USUAL_SHAPE = 1.3  # width over height; a flatter room counts as a narrower one

# Shares of the room's height that the data area keeps.
_FROM_REMARKS, _FOR_ROWS = 0.48, 0.72  # from the remarks; more, up to the second, for named rows or a drawing
_FROM_ALL, _AT_LAST = 0.44, 0.36  # from the legend and the alerts too; the second in the smallest type
_LEAST_WIDTH = 0.33  # share of the room under which a data area asks for smaller type
_LEAST_SIDE = 0.2  # share of the room; labels that leave less stick out instead
_LEGEND_BESIDE = 0.4  # share of the room's width
_ALERTS_SHARE = 0.5  # of the height that they share with a legend
_GAP = 4  # points between the data area's labels and the legend
_MOST_PASSES = 6
_OUTWARD = np.array([[-1], [1]])  # the direction away from a box, at its lower and its upper corner


class Panel:
    """One of the user's axes, with what a plot drew there."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.box: Bbox = ax.bbox.frozen()  # the data area
        self._scaling, self._labels, self._crowding = Scaling(ax), Labels(ax), Crowding(ax)
        self._key: Key | None = None
        self._is_beside = False
        self._free = self.box  # the room, less the legend and the notes

    def enrol(self) -> None:
        """Take charge of what a plot has just drawn."""
        self._scaling.enrol()
        box = self.ax.get_legend()
        if box is not None and box.get_label() == style.OWN_LEGEND:
            self._key = Key(self.ax, box)

    def arrange(self, room: Bbox, renderer: Any) -> None:
        """Choose the largest type in which all fits, and with it the place of the legend and the form of the notes."""
        self._crowding.restore()
        self._labels.start(renderer)
        if self._key is not None and not self._key.is_in_charge():
            self._key = None
        width = min(room.width, _USUAL_SHAPE * room.height) / renderer.points_to_pixels(1)
        for size, of_notes in (sizes for sizes, least in _SIZES.items() if width >= least):
            has_essentials, has_remarks = self._try(size, of_notes, room, renderer)
            if has_essentials and (has_remarks or size <= _COMFORTABLE):
                break

    def _try(self, size: float, of_notes: float, room: Bbox, renderer: Any) -> tuple[bool, bool]:
        """Lay all out in one size. Tell whether labels, legend and alerts are whole, and whether the remarks are."""
        self._scaling.apply(size, of_notes)
        self._free = self.box = room
        self._settle(renderer)
        bare = self.box.get_points()
        least = (_FROM_ALL if size > SMALLEST else _AT_LAST) * room.height
        taken, has_essentials, has_remarks = self._set_legend_and_notes(of_notes, room, least, renderer)
        self._free = Bbox(room.get_points() + taken)
        self.box = self._within_reason(bare + taken)
        are_labels_whole = self._settle(renderer) and self.box.width >= _LEAST_WIDTH * room.width
        return are_labels_whole and has_essentials, has_remarks

    def _set_legend_and_notes(self, size: float, room: Bbox, least: float, renderer: Any) -> tuple[Any, bool, bool]:
        """Leave the data area a `least` height. Give how its corners move, and what is whole, as `_try` does."""
        alerts, remarks = (footnotes.paragraph_of(self.ax, is_alert=is_alert) for is_alert in (True, False))
        count_line, _ = footnotes.fit(remarks, renderer, room.width, 0)  # remarks keep a line that counts them
        shared = self.box.height - count_line
        right, under, is_key_whole = 0.0, 0.0, True
        if self._key is not None:
            # The alerts' brief forms come before the legend, but leave it a share.
            reserved, _ = footnotes.fit(alerts, renderer, room.width, _ALERTS_SHARE * (shared - least), in_brief=True)
            plan = self._plan_key(self._key, size, room, shared - least - reserved, renderer)
            extent = self._key.draw(plan, (room.x0, room.y1)).get_window_extent(renderer)
            gap, is_key_whole = renderer.points_to_pixels(_GAP), plan.is_whole
            if self._is_beside:  # the notes then stay below the legend too
                right, least = extent.width + gap, max(least, extent.height - (room.height - self.box.height))
            else:
                under = extent.height + gap
        of_alerts, are_alerts_whole = footnotes.fit(alerts, renderer, room.width, shared - least - under)
        wanted = self._labels.height_of_rows(room) if self.ax.axison else room.height
        kept = max(least, np.clip(wanted, _FROM_REMARKS * room.height, _FOR_ROWS * room.height))
        spare = self.box.height - kept - under - of_alerts
        of_remarks, are_remarks_whole = footnotes.fit(remarks, renderer, room.width, spare)
        taken = np.array([[0, under + of_alerts + of_remarks], [-right, 0]])
        return taken, are_alerts_whole and is_key_whole, are_remarks_whole

    def _plan_key(self, key: Key, size: float, room: Bbox, spare: float, renderer: Any) -> Plan:
        """Put the legend beside the data area or under it, whichever leaves that the longer short side."""
        gap = renderer.points_to_pixels(_GAP)
        width, height = self.box.size
        under = key.plan(renderer, size, room.width, spare - gap)
        free_height = spare + _AT_LAST * room.height - 2 * gap
        beside = key.plan(renderer, size, _LEGEND_BESIDE * room.width, free_height, most_columns=1)
        is_roomier = min(width - beside.width, height) >= min(width, height - under.height)
        has_width = width - beside.width >= _FROM_REMARKS * room.width
        self._is_beside = has_width and (beside.is_whole, is_roomier) >= (under.is_whole, True)
        return beside if self._is_beside else under

    def finish(self, box: Bbox, room: Bbox, renderer: Any) -> None:
        """Narrow the data area to a `box` that lines up with its neighbours', and put the rest around it."""
        if not np.allclose(box.get_points(), self.box.get_points(), atol=0.5):
            self.box = self._within_reason(box.get_points())
            self._settle(renderer)
        self._scaling.fill_with_dots()
        self._crowding.thin(self._scaling.texts(), renderer)
        gap = renderer.points_to_pixels(_GAP)
        top = max(self._extent(renderer).y0, self._free.y0)
        if self._key is not None:
            extent = self.ax.get_legend().get_window_extent(renderer)  # type: ignore[union-attr]
            if self._is_beside:
                level = min(max(self.box.y1, self._free.y0 + extent.height), room.y1)
                self._key.move((self._free.x1 + gap, level))
                top = min(top, level - extent.height)
            else:
                self._key.move((min(self.box.x0, room.x1 - extent.width), top - gap))
                top -= gap + extent.height
        for is_alert in (True, False):
            top = footnotes.move(footnotes.paragraph_of(self.ax, is_alert=is_alert), renderer, room.x0, top)

    def _settle(self, renderer: Any) -> bool:
        """Shrink the data area until its labels, which wrap to it, stay inside. Tell whether they are whole."""
        for _ in range(_MOST_PASSES):
            self.ax.apply_aspect(self.position())
            within = [text for text in self._scaling.texts() if text.get_label() != style.MATRIX_ENTRY]
            is_whole = self._labels.wrap(self.box, self._free, within)
            excess = np.maximum((self._extent(renderer).get_points() - self._free.get_points()) * _OUTWARD, 0)
            if excess.max() < 0.5:
                break
            self.box = self._within_reason(self.box.get_points() - excess * _OUTWARD)
        return is_whole

    def _within_reason(self, corners: np.ndarray) -> Bbox:
        size = np.maximum(corners[1] - corners[0], np.maximum(_LEAST_SIDE * np.array(self._free.size), 1))
        return Bbox([corners[1] - size, corners[1]])

    def _extent(self, renderer: Any) -> Bbox:
        """Measure the data area with all around it but the legend and the notes, which have their own places."""
        ax = self.ax
        if ax.name == "3d":  # these place their labels only as they are drawn
            ax.draw(RendererAgg(1, 1, renderer.points_to_pixels(72)))
        texts = (text for text in ax.texts if text.get_visible() and text.get_label() != style.MATRIX_ENTRY)
        extras: list[Any] = [text for text in texts if not isinstance(text, Paragraph)]
        extras += ax.child_axes
        if ax.name == "3d":
            extras += [getattr(ax, f"{letter}axis").label for letter in "xyz"]
        if self._key is None and (box := ax.get_legend()) is not None and box.get_visible():
            extras.append(box)
        return ax.get_tightbbox(renderer, bbox_extra_artists=extras) or self.box

    def position(self) -> Bbox:
        """Give the data area in the figure's coordinates."""
        return self.box.transformed(self.ax.figure.transSubfigure.inverted())
