"""Measure what a reader would see on a page of plots."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text
from matplotlib.transforms import Bbox

MM = 1 / 25.4


def drawn_texts(figure, draw=None):
    """Give each text that is really drawn its box, in shares of the figure, whatever the file format."""
    boxes, original = {}, Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer).transformed(figure.transFigure.inverted())

    with patch.object(Text, "draw", record):
        (draw or figure.draw_without_rendering)()
    return boxes


def cell(row, column, shape):
    n_rows, n_columns = shape
    return Bbox.from_bounds(column / n_columns, 1 - (row + 1) / n_rows, 1 / n_columns, 1 / n_rows)


def faults(figure, rooms, draw=None):
    """List texts that overlap, are too small or leave the room of their axes, and data areas of little use."""
    boxes = drawn_texts(figure, draw)
    pixel = 1 / figure.bbox.size.max()
    found = [
        f"{first.get_text()!r} overlaps {second.get_text()!r}"
        for first, second in combinations(boxes, 2)
        if boxes[first].padded(-pixel / 2).overlaps(boxes[second].padded(-pixel / 2))
    ]
    found += [f"{text.get_text()!r} is under 5 pt" for text in boxes if text.get_fontsize() < 5]
    for ax, room in rooms.items():
        own = {text.get_text(): boxes[text] for text in ax.findobj(Text) if text in boxes}
        areas = [one.bbox.transformed(figure.transFigure.inverted()) for one in (ax, *ax.child_axes)]
        for name, box in (*own.items(), *(("an axes", area) for area in areas)):
            if (box.min < room.min - pixel).any() or (box.max > room.max + pixel).any():
                found.append(f"{name!r} leaves its room")
        if (areas[0].size < room.size / 4).any():
            found.append(f"The data area is {areas[0].size / room.size} of its room")
    return found
