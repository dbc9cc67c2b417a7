"""Provide axes to draw on, and see that their labels and legends fit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from tissuedyn.pl._common.collected import ACTIVE
from tissuedyn.pl._common.fitting.locator import keep_inside

Panels: TypeAlias = Sequence[Axes] | np.ndarray | Axes | None

SIZE = (3.8, 3.0)
SQUARE = (3.8, 3.8)
_PAD = 0.16  # inches around a panel
_DEFAULT_SHARE = 0.77  # of a new figure that matplotlib gives to its axes
_OUTWARD = np.array([[-1], [1]])  # the direction away from a box, at its lower and its upper corner


@contextmanager
def panels(
    ax: Panels, n: int, size: tuple[float, float] = SIZE, *, n_columns: int = 3, projection: str | None = None
) -> Iterator[np.ndarray]:
    """Yield `n` axes: the user's, or those of a new figure, which is closed again if drawing fails.

    `size` is that of each panel's data area, in inches. A new figure grows by whatever stands around them.
    """
    if not n:
        raise ValueError("There is nothing to draw. Ask for at least one panel.")
    if ax is not None:
        axes = np.ravel(np.array(ax, object))
        if len(axes) != n or not all(isinstance(one, Axes) for one in axes):
            needed = "1 panel" if n == 1 else f"{n} panels"
            raise ValueError(f"This plot has {needed}. Pass as many Axes as ax, or leave it out.")
        _count(axes)
        yield axes
        keep_inside(list(axes))
        return
    import matplotlib.pyplot as plt

    n_rows = ceil(n / n_columns)
    n_columns = min(n, n_columns)
    layout = ConstrainedLayoutEngine(w_pad=_PAD / 2, h_pad=_PAD / 2, wspace=0, hspace=0)
    figure = plt.figure(figsize=tuple(np.array([n_columns, n_rows]) * size / _DEFAULT_SHARE), layout=layout)
    try:
        grid = figure.add_gridspec(n_rows, n_columns)
        axes = np.array([figure.add_subplot(grid[i], projection=projection) for i in range(n)], object)
        _count(axes)
        yield axes
        _grow_to_fit(figure, axes, n_rows, n_columns, size)
    except BaseException:
        plt.close(figure)
        raise


@contextmanager
def panel(ax: Axes | None, size: tuple[float, float] = SIZE, *, projection: str | None = None) -> Iterator[Any]:
    """Yield one Axes, as `panels` does."""
    with panels(ax, 1, size, projection=projection) as axes:
        yield axes[0]


def _count(axes: np.ndarray) -> None:
    if (collected := ACTIVE.get()) is not None:
        collected.add_panels(axes)


def top_right(axes: np.ndarray) -> Axes:
    """Find the panel beside which a shared legend belongs."""
    return max(axes, key=lambda ax: (round(ax.bbox.x1), ax.bbox.y1))


def starts_row(ax: Axes) -> bool:
    """Tell whether a panel must name its own rows, having no neighbour on its left that does."""
    place = ax.get_subplotspec()
    return place is None or place.is_first_col()


def _overhang(ax: Axes, box: Bbox) -> np.ndarray:
    """Measure in pixels how far a panel with its labels reaches past a box: ``[[left, bottom], [right, top]]``."""
    extent = ax.get_tightbbox() or ax.bbox  # this moves 3D axes, so the box is read after it
    return np.maximum((extent.get_points() - box.get_points()) * _OUTWARD, 0)


def _label_lengths(ax: Axes) -> tuple[float, float]:
    """Measure in pixels how wide and tall a panel's labels need it to be, which matplotlib's layout ignores."""
    width = max(text.get_window_extent().width for text in (ax.title, ax.xaxis.label))
    height = max(one.yaxis.label.get_window_extent().height for one in (ax, *ax.child_axes))
    return width, height


def _grow_to_fit(figure: Figure, axes: np.ndarray, n_rows: int, n_columns: int, size: tuple[float, float]) -> None:
    """Resize a new figure, so that each panel's data area has `size` inches with its labels and legends around it."""
    margins: np.ndarray = np.zeros((n_rows * n_columns, 2, 2))
    margins[: len(axes)] = [_overhang(ax, ax.bbox) / figure.dpi for ax in axes]
    margins = margins.reshape(n_rows, n_columns, 2, 2)
    # Each column needs the widest margins of its panels, and each row the tallest.
    extra_width = margins[..., 0].max(axis=0).sum()
    extra_height = margins[..., 1].max(axis=1).sum()
    width, height = np.maximum(size, np.max([_label_lengths(ax) for ax in axes], axis=0) / figure.dpi)
    figure.set_size_inches(n_columns * (width + _PAD) + extra_width, n_rows * (height + _PAD) + extra_height)
