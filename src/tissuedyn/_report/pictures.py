"""Turn plots into SVG files."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from tissuedyn import pl
from tissuedyn._report.blocks import Figure, Picture

SCREEN_DPI = 150
"""Of the dense layers, which are not vectors, where a picture is one of many."""

_PRINT_DPI = 300
_PIXELS_PER_INCH = 106  # a little over life size, so that small print is as large as a caption
# A hundredth of a point is finer than print, and the digits past it are a third of a portrait's file.
_PATH = re.compile(rb'<path d="[^"]*"')
_DECIMALS = re.compile(rb"(\.\d\d)\d+")
_STYLE = {
    "svg.fonttype": "none",  # text stays text: it can be edited, and the reader's fonts have every script
    "svg.hashsalt": "tissuedyn",  # the same data give the same file
}


@contextmanager
def report_style() -> Iterator[None]:
    """Draw in one style whatever the user's own, without opening windows."""
    with plt.style.context(["default", _STYLE]), plt.ioff(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def picture(figure: Any, dpi: int = _PRINT_DPI) -> Picture:
    """Save a figure, and close it."""
    file = BytesIO()
    try:
        figure.savefig(file, format="svg", dpi=dpi, metadata={"Date": None})
    finally:
        plt.close(figure)
    width, height = np.round(figure.get_size_inches() * _PIXELS_PER_INCH).astype(int).tolist()
    return Picture(_PATH.sub(lambda path: _DECIMALS.sub(rb"\1", path[0]), file.getvalue()), width, height)


def whole(draw: Callable[[], Any]) -> Picture:
    """Save what a plot draws on a figure of its own."""
    return picture(np.ravel(draw())[0].figure)


def captioned(name: str, title: str, draw: Callable[[], Any]) -> Figure:
    """Draw a plot for the page, where its notes are text, and again to download."""
    with pl.collect(legends=False) as notes:
        axes = draw()
    alerts = notes.alerts
    return Figure(name, title, whole(lambda: axes), whole(draw).svg, alerts, notes.remarks)
