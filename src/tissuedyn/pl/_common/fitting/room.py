"""The part of a figure that belongs to one axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotParams
from matplotlib.transforms import Bbox

_SIDES = ("left", "bottom", "right", "top")
_LEAST_LEFT = 0.5  # share of a room; what would leave less was put over the plot on purpose


def room_of(ax: Axes, renderer: Any) -> Bbox:
    """Give the axes' cell of an even grid, or else the place that they were given, less what else stands there."""
    figure: Any = ax.figure
    room = cell_of(ax)
    obstacles = []
    if room is None:
        room = _place(ax)
    else:
        obstacles += [_extent(other, renderer) for other in figure.axes if _is_neighbor(other, ax)]
    for parent in dict.fromkeys((figure, figure.figure)):
        artists = [*parent.legends, *parent.texts]
        obstacles += [artist.get_window_extent(renderer) for artist in artists if artist.get_visible()]
    for obstacle in obstacles:
        room = _clear_of(room, obstacle)
    return room


def cell_of(ax: Axes) -> Bbox | None:
    """Share an even grid out among its axes, unless a layout engine or the user has placed them."""
    figure: Any = ax.figure
    place: Any = ax.get_subplotspec()
    if place is None or not ax.get_in_layout() or figure.figure.get_layout_engine() is not None:
        return None
    grid = place.get_gridspec()
    if place.get_topmost_subplotspec() != place or np.ptp(grid.get_width_ratios()) or np.ptp(grid.get_height_ratios()):
        return None
    # matplotlib's own margins are there for labels, but one that the user has set stays free.
    margins, usual = grid.get_subplot_params(figure), SubplotParams()
    left, bottom, right, top = (
        edge if getattr(margins, side) == getattr(usual, side) else getattr(margins, side)
        for side, edge in zip(_SIDES, (0, 0, 1, 1), strict=True)
    )
    x = np.linspace(left, right, grid.ncols + 1)
    y = np.linspace(top, bottom, grid.nrows + 1)
    cell = Bbox([[x[place.colspan.start], y[place.rowspan.stop]], [x[place.colspan.stop], y[place.rowspan.start]]])
    return cell.transformed(figure.transSubfigure)


def _place(ax: Axes) -> Bbox:
    return ax.get_position(original=True).transformed(ax.figure.transSubfigure)


def _is_neighbor(other: Axes, ax: Axes) -> bool:
    """Tell whether other axes stand beside these, and are not a twin or an inset."""
    return other.get_visible() and not _place(other).overlaps(_place(ax).padded(-1))


def _extent(ax: Axes, renderer: Any) -> Bbox:
    """Measure what a neighbour covers: its room if it keeps to one, and else all that it draws."""
    if hasattr(ax.get_axes_locator(), "panel"):
        return cell_of(ax) or _place(ax)
    is_blank = not (ax.axison or ax.has_data() or ax.texts or ax.get_legend())
    return Bbox.from_bounds(0, 0, 0, 0) if is_blank else ax.get_tightbbox(renderer) or ax.bbox


def _clear_of(room: Bbox, obstacle: Bbox) -> Bbox:
    """Cut off the side of a room whose loss is least."""
    if not room.padded(-1).overlaps(obstacle) or not obstacle.width:
        return room
    (left, bottom), (right, top) = room.get_points()
    parts = [
        (obstacle.x1, bottom, right, top),
        (left, obstacle.y1, right, top),
        (left, bottom, obstacle.x0, top),
        (left, bottom, right, obstacle.y0),
    ]
    largest = max((Bbox.from_extents(*part) for part in parts), key=_area)
    return largest if _area(largest) >= _LEAST_LEFT * _area(room) else room


def _area(box: Bbox) -> float:
    return box.width * box.height
