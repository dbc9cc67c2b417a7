"""Measure text, and break or shorten it to a width."""

import re
from functools import cache
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib.font_manager import FontProperties

from tissuedyn.pl._common.paragraphs import GLUE, glued

ELLIPSIS = "…"
SMALLEST = 5.0
"""The smallest type that journals print, in points."""

_LAST_BRACKET = re.compile(r" (\([^()]*\))$")
_NUMBER = re.compile(r"(?<!\w)[+−-]?\d[\d.,e%-]*")
_SHORTEST_NAME = 5  # letters
_SHORTEST_WITH_END = 12  # letters from which a shortened name keeps its end too
_N_LENGTHS = 12  # that are tried for a name that is too long
_LINE_SPACING = 1.25
_SLACK = 1.02  # a line is a little wider than the sum of its words


class Ruler:
    """Measures text of one font in pixels."""

    def __init__(self, renderer: Any, font: FontProperties) -> None:
        self._renderer = renderer
        self._font = font.copy()
        # Laying out asks the same many times over.
        self._word, self.width, self._abridged = map(cache, (self._word, self.width, self._abridged))  # type: ignore
        self.em: float = renderer.points_to_pixels(font.get_size_in_points())
        self.line_height = _LINE_SPACING * self.em
        self._space: float = self._word("n" + GLUE + "n") - self._word("nn")

    def _word(self, word: str) -> float:
        if not word:
            return 0
        return self._renderer.get_text_width_height_descent(word.replace(GLUE, " "), self._font, ismath=False)[0]

    def width(self, text: str) -> float:
        """Measure the longest line."""
        lines = (line.split(" ") for line in text.split("\n"))
        return _SLACK * max(sum(map(self._word, words)) + self._space * (len(words) - 1) for words in lines)

    def wrap(self, text: str, width: float, most_lines: int | None = None) -> str:
        """Break text into lines, if it can be where it was broken or before a last bracket; shorten the rest."""
        text, width = text.replace("\n(", " ("), np.floor(width)
        for choice in (text, _LAST_BRACKET.sub(r"\n\1", text)):
            if n_lines(choice) <= (most_lines or n_lines(choice)) and self.width(choice) <= width:
                return choice
        lines = [line for part in text.split("\n") for line in self._lines(part, width)]
        if most_lines is not None and len(lines) > most_lines:
            lines = self._lines(text.replace("\n", " "), width)
            if len(lines) > most_lines:
                return self._abridged(text.replace("\n", " "), width, most_lines)
        return "\n".join(self._abridged(line, width, 1) for line in lines)

    def wrap_all(self, names: list[str], width: float, most_lines: int) -> list[str]:
        """Wrap names. If that leaves some alike, as it does those of images, drop the start that all share."""
        written = [self.wrap(name, width, most_lines) for name in names]
        shared = re.match(r".*[\W_]", commonprefix(names))  # noqa: RUF071 (these are no paths)
        if shared and len(set(written)) < len(set(names)):
            return [self.wrap(ELLIPSIS + name[shared.end() :], width, most_lines) for name in names]
        return written

    def flow(self, text: str, width: float) -> list[str]:
        """Break a sentence into full lines."""
        return [self._abridged(line, width, 1) for line in self._lines(text, width)]

    def _lines(self, text: str, width: float) -> list[str]:
        lines: list[str] = []
        for group in glued(text).split(" "):
            for word in [group] if self.width(group) <= width else group.split(GLUE):
                if lines and self.width(f"{lines[-1]} {word}") <= width:
                    lines[-1] += f" {word}"
                else:
                    lines.append(word)
        return [line.replace(GLUE, " ") for line in lines]

    def _abridged(self, text: str, width: float, most_lines: int) -> str:
        """Shorten the longest names in a text until it fits. A last bracket stays whole, or else goes whole."""
        if self.width(text) <= width:
            return text
        found = _LAST_BRACKET.search(text)
        names = (text[: found.start()] if found else text).split(" → ")
        longest = max(map(len, names))
        for ending, least in ((found[0], _SHORTEST_NAME), (f" ({ELLIPSIS})", 1)) if found else (("", 1),):
            for length in np.unique(np.geomspace(least, max(longest, least), _N_LENGTHS).astype(int))[::-1]:
                lines = self._lines(" → ".join(_cut(name, length) for name in names) + ending, width)
                if len(lines) <= most_lines and self.width("\n".join(lines)) <= width:
                    return "\n".join(lines)
        return ELLIPSIS


def _cut(name: str, length: int) -> str:
    """Cut a name's middle, since names differ at either end, but never a part of a number."""
    if len(name) <= length + 1:
        return name
    n_last = length // 3 if length >= _SHORTEST_WITH_END else 0
    start, stop = length - n_last, len(name) - n_last
    for number in _NUMBER.finditer(name):
        if number.start() < stop and number.end() > start:
            start, stop = min(start, number.start()), max(stop, number.end())
    return name[:start].rstrip() + ELLIPSIS + name[stop:].lstrip()


def is_cut(written: str, whole: str) -> bool:
    """Tell whether text has been shortened."""
    return written.count(ELLIPSIS) > whole.count(ELLIPSIS)


def n_lines(text: str) -> int:
    """Count the lines of a text."""
    return text.count("\n") + 1


class Originals:
    """Remembers what was there before it was fitted. What the user has changed since is the new original."""

    def __init__(self) -> None:
        self._changes: dict[Any, tuple[Any, Any]] = {}

    def of(self, key: Any, current: Any) -> Any:
        """Give the value from which `current` was made."""
        original, written = self._changes.get(key, (current, current))
        return original if written == current else current

    def keep(self, key: Any, original: Any, written: Any) -> Any:
        """Record a change, and return what is written."""
        self._changes[key] = original, written
        return written
