"""Densities over time: the time axis, lines in their bands, the branches that they take, and interventions."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._data import checks
from tissuedyn._data.results import leaving
from tissuedyn.pl._common import style, text
from tissuedyn.pl._common.legends import legend_entry

MEAN_REMARK = "Images are averaged on a log scale."

_PALE: dict[str, Any] = {"alpha": 0.35}  # on a mean, dashes and dots already stand for states, groups and weak fits
_PALE_LABEL = "Pale: most forecasts\nhave left the data"
_MEAN_LABEL = "Mean of all images"
_SETS_LABEL = "Images that end alike;\nthicker if more"
_INTERVENTION_LABEL = "Intervention"
_MOST_SPELLED_OUT = 2  # lines that get an alert each; more share one
_THICK, _THIN = 1.8, 0.7
_MEAN_END: dict[str, Any] = {"marker": "D", "markersize": 5, "markerfacecolor": "white"}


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
    """Draw a middle row of `values` as a line, and any lower and upper one as a band; return the legend's entries.

    Both are pale once the `shares` of the forecasts that are in the data have fallen below half.
    """
    middle, *bounds = values
    in_data = shares >= leaving.MOST
    entries = lines(ax, times, middle, in_data, _PALE, color=color, **{"linewidth": _THICK} | look)
    if bounds:
        lower, upper = bounds
        band: dict[str, Any] = {"facecolor": (color, 0.15), "edgecolor": (color, 0.5), "linewidth": 0.5}
        ax.fill_between(times, lower, upper, in_data.tolist(), **band)
        if not in_data.all():
            rest = slice(max(in_data.sum() - 1, 0), None)
            band |= {"facecolor": (color, 0.04), "edgecolor": (color, 0.25)}
            ax.fill_between(times[rest], lower[rest], upper[rest], **band)
    if not in_data.all():
        entries.append(legend_entry(_PALE_LABEL, color=style.INK, linewidth=_THICK, **_PALE))
    return entries


def in_order(entries: list[Artist]) -> list[Artist]:
    """Put the entries that explain marks after those of the lines."""
    marks = (_PALE_LABEL, _MEAN_LABEL, _SETS_LABEL, _INTERVENTION_LABEL)
    return sorted(entries, key=lambda entry: entry.get_label() in marks)


def width_for(share: float) -> float:
    """Give a line the width for its share of the images."""
    return _THIN + (_THICK - _THIN) * 1.5 * share if share < 1 else _THICK


def draw(
    ax: Axes, forecast: pd.DataFrame, branches: pd.DataFrame | None, hours_per_step: float | None, **look: Any
) -> list[Artist]:
    """Draw one type's rows of a stored mean forecast as a line in a band, and return the legend's entries.

    Where the images end apart, each set in `branches` is a line, and the mean is thin. Format 1 has no branches.
    """
    times = shown_times(forecast["time"], hours_per_step)
    values = forecast[["estimate", "lower", "upper"]].to_numpy(float).T
    if branches is None or branches["image_set"].max() == 0:
        return line_in_band(ax, times, values, leaving.share_in_data(forecast), **look)
    entries = line_in_band(ax, times, values, leaving.share_in_data(forecast), **look, linewidth=_THIN)
    ax.plot(times[-1], values[0, -1], color=look["color"], label="_mean", clip_on=False, zorder=3, **_MEAN_END)
    sets = branches.groupby("image_set")
    n_images = sets["n_images"].first().sum()
    for _, rows in sets:
        estimate = rows[["estimate"]].to_numpy(float).T
        own: dict[str, Any] = look | {"label": "_branch", "clip_on": False}  # one at zero lies on the axis
        width = width_for(rows["n_images"].iloc[0] / n_images)
        entries += line_in_band(ax, times, estimate, leaving.share_in_data(rows), **own, linewidth=width)[1:]
    return [
        legend_entry(**look, linewidth=_THICK),
        *entries[1:],
        legend_entry(_SETS_LABEL, color=style.INK, linewidth=_THICK),
        legend_entry(_MEAN_LABEL, color=style.INK, linewidth=_THIN, **_MEAN_END),
    ]


def ends_of(branches: pd.DataFrame | None) -> list[tuple[int, float]]:
    """Read from one type's rows of the stored `branches` how many images end where."""
    if branches is None:
        return []
    last = branches[branches["time"] == branches["time"].max()]
    return [
        (rows["n_images"].sum(), float(raw_counts(np.average(log_counts(rows["estimate"]), weights=rows["n_images"]))))
        for _, rows in last.groupby("branch")
    ]


def split_alerts(ends: Mapping[str, list[tuple[int, float]]], rows: str = "images") -> list[str]:
    """Say for which lines the `rows` end apart and, if those are few, how many end where."""
    split = {name: own for name, own in ends.items() if len(own) > 1}
    if len(split) > _MOST_SPELLED_OUT:
        return [f"The {rows} end apart: {', '.join(split)}."]
    alerts = []
    for name, own in split.items():
        *lower, top = (f"{count:,} near {text.number(round(end, 1))}" for count, end in own)
        alerts.append(f"{name}: the {rows} end apart, {', '.join(lower)} and {top}.")
    return alerts


def mark_interventions(ax: Axes, spans: Iterable[tuple[int, int]], hours_per_step: float | None) -> list[Artist]:
    """Mark each action at its time, or over its period, and return the legend's entries."""
    look: dict[str, Any] = {"color": style.INK, "linewidth": 0.8, "linestyle": "-.", "label": _INTERVENTION_LABEL}
    entries: list[Artist] = []
    for start, stop in shown_times(sorted(set(spans)), hours_per_step):
        entries.append(ax.axvline(start, marker="v", markevery=[1], markersize=5, clip_on=False, zorder=1.2, **look))
        if stop > start:
            ax.axvspan(start, stop, ymin=0.975, color=style.INK, alpha=0.6, linewidth=0, label="_period")
            ax.axvspan(start, stop, color=style.INK, alpha=0.05, linewidth=0, zorder=0, label="_period")
    return entries


def leaving_alerts(forecast: pd.DataFrame, hours_per_step: float | None) -> list[str]:
    """Say how many of the starts behind one type's rows of a mean forecast leave the data, and when."""
    times = shown_times(forecast["time"], hours_per_step)
    return leaving.alerts(times, leaving.share_in_data(forecast), unit=time_unit(hours_per_step))


def leaving_alerts_of(forecasts: Mapping[str, pd.DataFrame], hours_per_step: float | None) -> list[str]:
    """Say the same of several lines, by their names."""
    alerts = {name: alert for name, own in forecasts.items() for alert in leaving_alerts(own, hours_per_step)}
    if len(alerts) <= _MOST_SPELLED_OUT:
        return [f"{name}: {alert}" for name, alert in alerts.items()]
    shares = [f"{name} {1 - leaving.share_in_data(forecasts[name])[-1]:.0%}" for name in alerts]
    return [f"Forecasts leave the data: {', '.join(shares)}."]


def time_axes(ax: Axes, hours_per_step: float | None, quantity: str = "Density") -> None:
    """Label densities over time. They start at zero, so that a negligible change looks negligible."""
    style.label(ax, f"Time ({time_unit(hours_per_step)}s)", f"{quantity} ({style.UNIT})")
    ax.margins(x=0)
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)


def rows_of(table: pd.DataFrame | None, **values: str) -> Any:
    """Keep the rows of a table, if there is one, that have some values."""
    return None if table is None else table[np.logical_and.reduce([table[k] == v for k, v in values.items()])]
