"""Set a panel's legend in a given width and height."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from tissuedyn.pl._common import style
from tissuedyn.pl._common.fitting.ruler import SMALLEST, Ruler, is_cut, n_lines
from tissuedyn.pl._common.fitting.scaling import weight

# In sizes of the type.
_HANDLE, _AFTER_HANDLE, _BETWEEN_COLUMNS, _BETWEEN_ROWS = 1.6, 0.5, 0.9, 0.25
_SHORTENED_COLUMN = 13
_MOST_COLUMNS = 5
_MOST_LINES = 3
_STRETCHES = (np.inf, 1.3, 1.15, 1)  # of a column's even share of the width, since others may need less


class Plan(NamedTuple):
    """One way to set a legend."""

    labels: list[str]
    title: str
    n_columns: int
    width: float
    height: float
    size: float
    is_whole: bool


class Key:
    """The legend that a plot drew, until the user removes, replaces or moves it."""

    def __init__(self, ax: Axes, box: Legend) -> None:
        self._ax = ax
        self._box = box
        self._anchor = box.get_bbox_to_anchor()
        self._handles: list[Any] = list(box.legend_handles)
        self._size = float(box.get_texts()[0].get_fontsize())
        self._whole = self._written = self._texts()

    def _texts(self) -> list[str]:
        return [text.get_text() for text in (self._box.get_title(), *self._box.get_texts())]

    def is_in_charge(self) -> bool:
        """Tell whether the legend is still there, and where it was put."""
        box = self._box
        return self._ax.get_legend() is box and box.get_visible() and box.get_bbox_to_anchor() is self._anchor

    def plan(self, renderer: Any, size: float, width: float, height: float, most_columns: int = _MOST_COLUMNS) -> Plan:
        """Find the lowest whole legend of a `width`. If it is higher than `height`, shorten it and say by how much."""
        for i, (now, written) in enumerate(zip(self._texts(), self._written, strict=True)):
            if now != written:  # the user has reworded it
                self._whole = [*self._whole[:i], now, *self._whole[i + 1 :]]
        ruler = Ruler(renderer, FontProperties(size=max(min(size, self._size), SMALLEST)))
        size = ruler.em / renderer.points_to_pixels(1)
        title, *labels = (text.replace("\n", " ") for text in self._whole)
        title = "\n".join(ruler.flow(title, width))

        def measured(written: list[str], n_columns: int) -> Plan:
            is_whole = len(written) == len(labels) and not any(map(is_cut, written, labels))
            return Plan(written, title, n_columns, *_measure(ruler, written, title, n_columns), size, is_whole)

        def wrapped(names: list[str], n_columns: int, most_lines: int, stretch: float = 1) -> Plan:
            free = stretch * (width + _BETWEEN_COLUMNS * ruler.em) / n_columns
            free -= (_HANDLE + _AFTER_HANDLE + _BETWEEN_COLUMNS) * ruler.em
            return measured([ruler.wrap(name, free, most_lines) for name in names], n_columns)

        counts = range(1, min(most_columns, len(labels)) + 1)
        plans = [wrapped(labels, n, _MOST_LINES, stretch) for stretch in _STRETCHES for n in counts]
        if fitting := [plan for plan in plans if plan.is_whole and plan.width <= width and plan.height <= height]:
            return min(fitting, key=lambda plan: plan.height)
        most = int(np.clip(width / ruler.em / _SHORTENED_COLUMN, 1, most_columns))
        for n_columns in range(1, most + 1):
            if (plan := wrapped(labels, n_columns, 1)).height <= height:
                return plan
        n_rows = ceil(len(labels) / most) - ceil((plan.height - height) / _row_height(ruler, ""))
        n_kept = max(n_rows, 1) * most - 1
        if n_kept + 1 >= len(labels):
            return plan
        return wrapped([*labels[:n_kept], f"+{len(labels) - n_kept} more"], most, 1)._replace(is_whole=False)

    def draw(self, plan: Plan, corner: tuple[float, float]) -> Legend:
        """Draw the legend anew, with its upper left at a `corner`."""
        handles = self._handles
        if len(plan.labels) < len(handles):
            handles = [*handles[: len(plan.labels) - 1], Line2D([], [], linestyle="")]
        self._box = style.plain_legend(
            self._ax, handles, plan.labels, title=plan.title, ncols=plan.n_columns,
            loc="upper left", alignment="left", frameon=False, borderpad=0, borderaxespad=0,
            fontsize=plan.size, title_fontsize=plan.size, markerscale=weight(plan.size),
            handlelength=_HANDLE, handletextpad=_AFTER_HANDLE,
            columnspacing=_BETWEEN_COLUMNS, labelspacing=_BETWEEN_ROWS,
        )  # fmt: skip
        for line in self._box.get_lines():
            line.set_linewidth(weight(plan.size) * line.get_linewidth())
        self._written = self._texts()
        self.move(corner)
        return self._box

    def move(self, corner: tuple[float, float]) -> None:
        """Put the legend's upper left at a `corner`."""
        page = self._ax.figure.transSubfigure
        self._box.set_bbox_to_anchor(tuple(page.inverted().transform(corner)), page)
        self._anchor = self._box.get_bbox_to_anchor()


def _row_height(ruler: Ruler, label: str) -> float:
    return n_lines(label) * ruler.line_height + (_BETWEEN_ROWS - 0.15) * ruler.em


def _measure(ruler: Ruler, labels: list[str], title: str, n_columns: int) -> tuple[float, float]:
    """Estimate a legend's width and height; matplotlib fills it column by column."""
    columns = [column for column in np.array_split(np.array(labels, object), n_columns) if len(column)]
    width = sum(max(map(ruler.width, column)) + (_HANDLE + _AFTER_HANDLE) * ruler.em for column in columns)
    width += (len(columns) - 1) * _BETWEEN_COLUMNS * ruler.em
    height = max(sum(_row_height(ruler, label) for label in column) for column in columns)
    return max(width, ruler.width(title)), height + (_row_height(ruler, title) if title else 0)
