"""Legends and notes that plots hand over instead of drawing them."""

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from string import ascii_lowercase
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import FigureBase
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredText

from tissuedyn.pl._common import style
from tissuedyn.pl._common.fitting.locator import fill_with_notes
from tissuedyn.pl._common.paragraphs import write_paragraphs

ACTIVE: ContextVar["Collected | None"] = ContextVar("collected", default=None)

_UNREAD = "Warnings collected,\nand not shown"


class Collected:
    """The legends and notes of the plots that were drawn inside :func:`tissuedyn.pl.collect`."""

    def __init__(self, *, legends: bool, notes: bool) -> None:
        self.takes_legends = legends
        self.takes_notes = notes
        self._panels: list[Axes] = []
        self._alerts: dict[str, list[Axes]] = {}
        self._remarks: dict[str, list[Axes]] = {}
        self._entries: dict[str, dict[tuple[str, bytes], Artist]] = {"": {}}  # by heading, then by label and colour
        self._stamps: dict[Axes, Artist] = {}

    @property
    def alerts(self) -> list[str]:
        """The sentences that would be red: reasons why a result is not a finding."""
        while self._stamps:
            self._stamps.popitem()[1].remove()
        return list(self._alerts)

    @property
    def remarks(self) -> list[str]:
        """The sentences that would be grey: how to read the plots."""
        return list(self._remarks)

    def legend(self, target: FigureBase | Axes, **options: Any) -> Legend:
        """Draw one legend for all the plots. An entry that several have, in one colour, is listed once.

        Parameters
        ----------
        target
            A figure, a subfigure or axes.
        **options
            Those of :meth:`matplotlib.figure.Figure.legend`, such as `loc`, `ncols` and `fontsize`.

        Returns
        -------
        The legend.
        """
        handles: list[Artist] = []
        labels = []
        for heading, entries in self._entries.items():
            if heading:
                handles.append(Line2D([], [], linestyle=""))
                labels.append(heading)
            handles += entries.values()
            labels += [label for label, _ in entries]
        return style.plain_legend(target, handles, labels, **{"frameon": False, "fontsize": "small"} | options)

    def caption(self, names: Sequence[str] | None = None) -> str:
        """Give the notes as text, the alerts first, each after the names of its panels.

        Parameters
        ----------
        names
            A name for each panel, in the order of drawing. By default it is the panel's left title, or else a letter.

        Returns
        -------
        One paragraph.
        """
        alerts, remarks = self._named_notes(names)
        return " ".join([*alerts, *remarks])

    def write(self, ax: Axes, names: Sequence[str] | None = None) -> Axes:
        """Write the notes into spare axes, the alerts in red, each after the names of its panels.

        Parameters
        ----------
        ax
            The axes, whose frame and ticks are turned off.
        names
            As for :meth:`caption`.

        Returns
        -------
        The axes.
        """
        alerts, remarks = self._named_notes(names)
        ax.set_axis_off()
        write_paragraphs(ax, alerts, remarks, {})
        fill_with_notes(ax)
        return ax

    def _named_notes(self, names: Sequence[str] | None) -> tuple[list[str], list[str]]:
        """Put the names of its panels before each alert and each remark."""
        if names is None:
            names = [ax.get_title("left") or _letter(i) for i, ax in enumerate(self._panels)]
        if len(names) != len(self._panels):
            raise ValueError(f"{len(self._panels)} panels were drawn. Pass as many names, or leave them out.")
        name_of = dict(zip(self._panels, names, strict=True))

        def named(sentence: str, panels: list[Axes]) -> str:
            if len(self._panels) == 1:
                return sentence
            return f"({', '.join(dict.fromkeys(name_of[ax] for ax in panels))}) {sentence}"

        alerts = [named(alert, self._alerts[alert]) for alert in self.alerts]
        return alerts, [named(remark, panels) for remark, panels in self._remarks.items()]

    def add_panels(self, axes: Iterable[Axes]) -> None:
        """Count panels, so that those without notes get a letter too."""
        self._panels += [ax for ax in axes if ax not in self._panels]

    def add_entries(self, entries: Iterable[Artist], heading: str | None) -> None:
        """Take a legend's entries."""
        for entry in entries:
            label = str(entry.get_label()).replace("\n", " ")
            self._entries.setdefault(heading or "", {}).setdefault((label, _color(entry)), entry)

    def add_notes(self, ax: Axes, alerts: Sequence[str], remarks: Sequence[str]) -> None:
        """Take a panel's notes, and stamp it until its alerts have been read."""
        self.add_panels([ax])
        for sentences, panels_of in ((alerts, self._alerts), (remarks, self._remarks)):
            for sentence in sentences:
                panels_of.setdefault(sentence, []).append(ax)
        if alerts and ax not in self._stamps:
            stamp = AnchoredText(_UNREAD, "center", prop={"color": style.ALERT, "size": "x-small"})
            stamp.set(zorder=10, in_layout=False)
            self._stamps[ax] = ax.add_artist(stamp)


def _letter(position: int) -> str:
    """Count a to z, and then aa to zz."""
    rounds, letter = divmod(position, len(ascii_lowercase))
    return ascii_lowercase[letter] * (rounds + 1)


def _color(entry: Any) -> bytes:
    """Give an entry's colour, without its transparency, in a form that can be compared."""
    color = entry.get_color() if isinstance(entry, Line2D) else entry.get_facecolor()
    return to_rgba_array(color)[:1, :3].tobytes()
