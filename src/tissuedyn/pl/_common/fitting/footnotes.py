"""Set a panel's alerts and remarks in a given width and height. What is left out is counted in its place."""

from typing import Any

from matplotlib.axes import Axes

from tissuedyn._data.checks import counted
from tissuedyn.pl._common.fitting.ruler import ELLIPSIS, Ruler
from tissuedyn.pl._common.paragraphs import GLUE, Paragraph

_GAP = 0.4  # sizes of the type above a paragraph


def paragraph_of(ax: Axes, *, is_alert: bool) -> Paragraph | None:
    """Find the alerts or the remarks of a panel."""
    paragraphs = (text for text in ax.texts if isinstance(text, Paragraph) and text.get_visible())
    return next((paragraph for paragraph in paragraphs if paragraph.is_alert == is_alert), None)


def fit(
    paragraph: Paragraph | None, renderer: Any, width: float, height: float, *, in_brief: bool = False
) -> tuple[float, bool]:
    """Write the longest form of a paragraph that fits, and give its height and whether it has every sentence whole.

    It keeps a line however little room there is.
    """
    if paragraph is None:
        return 0, True
    ruler = Ruler(renderer, paragraph.get_fontproperties())
    most = max(int((height - _GAP * ruler.em) / ruler.line_height), 1)
    lines = [line for sentence in paragraph.sentences for line in ruler.flow(sentence, width)]
    if len(lines) > most:
        lines = ruler.flow(" ".join(paragraph.sentences), width)
    is_whole = len(lines) <= most and not in_brief
    if not is_whole:
        lines = (_short_alerts if paragraph.is_alert else _first_remarks)(paragraph, ruler, width, most)
    paragraph.set_text("\n".join(lines))
    return paragraph.get_window_extent(renderer).height + _GAP * ruler.em, is_whole


def move(paragraph: Paragraph | None, renderer: Any, left: float, top: float) -> float:
    """Hang a paragraph from a corner, and give the height at which it ends."""
    if paragraph is None:
        return top
    paragraph.hang_from(left, top - _GAP * renderer.points_to_pixels(paragraph.get_fontsize()))
    return paragraph.get_window_extent(renderer).y0


def _short_alerts(paragraph: Paragraph, ruler: Ruler, width: float, most: int) -> list[str]:
    """Give the alerts in brief; else the start of each; else as many as there are lines for, and count the rest."""
    briefs = [paragraph.briefs.get(sentence, sentence) for sentence in paragraph.sentences]
    if len(lines := ruler.flow(" ".join(briefs), width)) <= most:
        return lines
    if most == 1 and len(briefs) > 1:
        return [_start(f"{len(briefs)} warnings: {briefs[0]}", ruler, width, 1)[0]]
    if len(briefs) > most:
        briefs[most - 1 :] = [f"+{counted(len(briefs) - most + 1, 'more warning')}"]
    lines = []
    for i, brief in enumerate(briefs):
        lines += _start(brief, ruler, width, (most - len(lines)) // (len(briefs) - i))
    return lines


def _start(sentence: str, ruler: Ruler, width: float, most: int) -> list[str]:
    """Give as many of a sentence's first words as fit in some lines."""
    words = sentence.split(" ")
    while len(lines := ruler.flow(sentence, width)) > most and len(words) > 1:
        words.pop()
        sentence = " ".join(words) + ELLIPSIS
    return lines


def _first_remarks(paragraph: Paragraph, ruler: Ruler, width: float, most: int) -> list[str]:
    """Give the first remarks that fit whole, and count the rest. What the model rests on, which has briefs, leads."""
    sentences = sorted(paragraph.sentences, key=lambda sentence: sentence not in paragraph.briefs)
    for n_kept in range(len(sentences) - 1, -1, -1):
        n_left = len(sentences) - n_kept
        rest = f"(+{counted(n_left, 'note')})" if n_kept else f"({counted(n_left, 'note')} left out for room)"
        lines = ruler.flow(" ".join([*sentences[:n_kept], rest.replace(" ", GLUE)]), width)
        if len(lines) <= most:
            break
    return lines[:most]
