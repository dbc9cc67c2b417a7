"""Hide the tick labels and the numbers within a panel that would be written over others."""

from collections.abc import Callable, Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from tissuedyn.pl._common import style
from tissuedyn.pl._common.fitting.ruler import SMALLEST
from tissuedyn.pl._common.fitting.scaling import axes_of

_GAP = 0.8  # points on either side of a text, so that two do not read as one

# What is left of a matrix's entries as room runs out: all, no interval, and only the star of significance.
_FORMS: tuple[Callable[[str], str], ...] = (
    lambda entry: entry,
    lambda entry: entry.partition("\n")[0],
    lambda entry: "*" if entry.endswith("*") else "",
)


class Crowding:
    """What had to give way in one panel, so that it can come back."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._hidden: list[Text] = []
        self._entries: dict[Text, str] = {}

    def restore(self) -> None:
        """Show everything again."""
        while self._hidden:
            self._hidden.pop().set_visible(True)
        while self._entries:
            text, entry = self._entries.popitem()
            text.set_text(entry)

    def thin(self, texts: list[Text], renderer: Any) -> None:
        """Keep each tick label, and each of `texts`, that is clear of those before it."""
        entries = [text for text in texts if text.get_label() == style.MATRIX_ENTRY]
        self._fit_entries(entries, renderer)
        others = [text for text in texts if text not in entries]
        boxes = [_extent(text, renderer) for text in others]
        if any(box.count_overlaps(boxes) > 1 for box in boxes):
            for text in others:
                text.set_fontsize(SMALLEST)
        shown = [axis for axis in axes_of(self._ax) if axis.axes.axison or axis.axes.name == "3d"]
        taken: list[Bbox] = []
        for text in (*(label for axis in shown for label in _tick_labels(axis)), *others):
            box = _extent(text, renderer)
            if box.count_overlaps(taken):
                text.set_visible(False)
                self._hidden.append(text)
            else:
                taken.append(box)

    def _fit_entries(self, entries: list[Text], renderer: Any) -> None:
        """Write all of a matrix's entries in the longest form that fits their cells: gaps would read as missing."""
        self._entries = {text: text.get_text() for text in entries}
        cell = abs(self._ax.transData.transform((1, 1)) - self._ax.transData.transform((0, 0)))

        def fit() -> bool:
            return all((_extent(text, renderer).size < cell).all() for text in entries)

        if fit():
            return
        for form in _FORMS:
            for text, entry in self._entries.items():
                text.set(text=form(entry), fontsize=SMALLEST)
            if fit():
                return


def _tick_labels(axis: Any) -> Iterable[Text]:
    """List the tick labels that are drawn."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    for tick in axis.get_major_ticks():
        if low - slack <= tick.get_loc() <= high + slack:
            yield from (label for label in (tick.label1, tick.label2) if label.get_visible() and label.get_text())


def _extent(text: Text, renderer: Any) -> Bbox:
    gap = renderer.points_to_pixels(_GAP) if not text.get_rotation() else 0
    return text.get_window_extent(renderer).padded(gap, 0)
