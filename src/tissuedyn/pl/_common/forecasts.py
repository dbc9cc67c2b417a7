"""Densities over time: the time axis, and lines in their bands."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn._data.results import leaving
from tissuedyn.pl._common import style
from tissuedyn.pl._common.legends import legend_entry

MEAN_REMARK = "Images are averaged on a log scale."

_PALE: dict[str, Any] = {"alpha": 0.35}  # on a mean, dashes and dots already stand for states, groups and weak fits
_PALE_LABEL = "Pale: most forecasts\nhave left the data"
_FEWEST_INSIDE = 0.5  # share of the forecasts in the data below which their mean or median is drawn as outside


def shown_times(steps: Any, hours_per_step: float | None) -> np.ndarray:
    """Convert steps to days, or leave them as they are if their length is unknown."""
    if hours_per_step is None:
        return np.asarray(steps)
    return np.asarray(steps) * checks.number(hours_per_step, "hours_per_step", strict=True) / 24


def time_unit(hours_per_step: float | None) -> str:
    """Name the unit of `shown_times`."""
    return "step" if hours_per_step is None else "day"


def lines(
    ax: Axes, times: np.ndarray, values: np.ndarray, in_data: np.ndarray, outside: dict[str, Any], **look: Any
) -> list[Artist]:
    """Draw a line, or a column of `values` each, and return the parts `in_data`; the rest has the look `outside`."""
    inside: list[Artist] = [*ax.plot(times, np.where(in_data, values, np.nan), **look)]
    if not in_data.all():
        is_rest = ~in_data
        is_rest[:-1] |= is_rest[1:]  # from the last time inside, so that no gap opens
        look |= outside | {"label": "_outside", "zorder": 1.9}
        ax.plot(times, np.where(is_rest, values, np.nan), **look)
    return inside


def line_in_band(
    ax: Axes, times: np.ndarray, values: np.ndarray, shares: np.ndarray, *, color: str, **look: Any
) -> list[Artist]:
    """Draw a middle, a lower and an upper row of `values` as a line in a band, and return the legend's entries.

    Both are pale once the `shares` of the forecasts that are in the data have fallen below half.
    """
    middle, lower, upper = values
    in_data = shares >= _FEWEST_INSIDE
    ax.fill_between(
        times, lower, upper, in_data.tolist(), facecolor=(color, 0.15), edgecolor=(color, 0.5), linewidth=0.5
    )
    entries = lines(ax, times, middle, in_data, _PALE, color=color, linewidth=1.8, **look)
    if not in_data.all():
        rest = slice(max(in_data.sum() - 1, 0), None)
        band: dict[str, Any] = {"facecolor": (color, 0.04), "edgecolor": (color, 0.25), "linewidth": 0.5}
        ax.fill_between(times[rest], lower[rest], upper[rest], **band)
        entries.append(legend_entry(_PALE_LABEL, color=style.INK, linewidth=1.8, **_PALE))
    return entries


def in_order(entries: list[Artist]) -> list[Artist]:
    """Put the entry for the pale parts after those of the lines."""
    return sorted(entries, key=lambda entry: entry.get_label() == _PALE_LABEL)


def draw(ax: Axes, forecast: pd.DataFrame, hours_per_step: float | None, **look: Any) -> list[Artist]:
    """Draw one type's rows of a stored mean forecast as a line in a band, and return the legend's entries."""
    times = shown_times(forecast["time"], hours_per_step)
    values = forecast[["estimate", "lower", "upper"]].to_numpy(float).T
    return line_in_band(ax, times, values, leaving.share_in_data(forecast), **look)


def leaving_alerts(forecast: pd.DataFrame, hours_per_step: float | None) -> list[str]:
    """Say how many of the starts behind one type's rows of a mean forecast leave the data, and when."""
    times = shown_times(forecast["time"], hours_per_step)
    return leaving.alerts(times, leaving.share_in_data(forecast), unit=time_unit(hours_per_step))


def time_axes(ax: Axes, hours_per_step: float | None, quantity: str = "Density") -> None:
    """Label densities over time. They start at zero, so that a negligible change looks negligible."""
    style.label(ax, f"Time ({time_unit(hours_per_step)}s)", f"{quantity} ({style.UNIT})")
    ax.margins(x=0)
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)
