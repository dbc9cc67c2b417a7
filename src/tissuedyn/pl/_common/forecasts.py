"""Densities over time: the time axis, and lines in their bands."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn.pl._common import style

MEAN_REMARK = "Images are averaged on a log scale."


def shown_times(steps: Any, hours_per_step: float | None) -> np.ndarray:
    """Convert steps to days, or leave them as they are if their length is unknown."""
    if hours_per_step is None:
        return np.asarray(steps)
    return np.asarray(steps) * checks.number(hours_per_step, "hours_per_step", strict=True) / 24


def time_unit(hours_per_step: float | None) -> str:
    """Name the unit of `shown_times`."""
    return "step" if hours_per_step is None else "day"


def line_in_band(ax: Axes, times: Any, middle: Any, lower: Any, upper: Any, *, color: str, **look: Any) -> Artist:
    """Draw a line in a band, and return the line."""
    ax.fill_between(times, lower, upper, facecolor=(color, 0.15), edgecolor=(color, 0.5), linewidth=0.5)
    return ax.plot(times, middle, color=color, linewidth=1.8, **look)[0]


def draw(ax: Axes, forecast: pd.DataFrame, hours_per_step: float | None, **look: Any) -> Artist:
    """Draw a table with ``time``, ``estimate``, ``lower`` and ``upper`` as a line in a band, and return the line."""
    times = shown_times(forecast["time"], hours_per_step)
    return line_in_band(ax, times, *forecast[["estimate", "lower", "upper"]].to_numpy(float).T, **look)


def time_axes(ax: Axes, hours_per_step: float | None, quantity: str = "Density") -> None:
    """Label densities over time. They start at zero, so that a negligible change looks negligible."""
    style.label(ax, f"Time ({time_unit(hours_per_step)}s)", f"{quantity} ({style.UNIT})")
    ax.margins(x=0)
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)
