"""The parts that a page is made of. All text in them is plain, and the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import pandas as pd


class Picture(NamedTuple):
    """An SVG file."""

    svg: bytes
    width: int  # in CSS pixels
    height: int


@dataclass(frozen=True)
class Text:
    """A paragraph; an alert says why something is no finding."""

    kind: ClassVar[str] = "text"
    text: str
    is_alert: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of text. One with a `summary` folds away under it."""

    kind: ClassVar[str] = "table"
    rows: pd.DataFrame
    summary: str | None = None
    is_open: bool = True


class Frame(NamedTuple):
    """A picture at one stop of a slider."""

    picture: Picture
    setting: str
    outcome: str


@dataclass(frozen=True)
class Figure:
    """A plot with its notes as a caption. One with `frames` has a slider, which starts in the middle."""

    kind: ClassVar[str] = "figure"
    name: str  # of its file; never a user's label
    title: str
    picture: Picture
    download: bytes  # with its legend and notes drawn in, so that they go wherever it goes
    alerts: Sequence[str]
    remarks: Sequence[str]
    frames: Sequence[Frame] = ()
    legend: Picture | None = None


Block = Text | Table | Figure


@dataclass(frozen=True)
class Section:
    """A heading with what stands under it."""

    anchor: str
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Finding:
    """One statement at the top of the page."""

    anchor: str  # of the section behind it
    text: str
    details: Sequence[str] = field(default=())
    is_alert: bool = False
