"""Forecasts beside what later samples showed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source

_MAX_SERIES = 3  # that one panel can show over time
_BASELINES = {"no_change": ("No change", ":"), "trend": ("Common trend", "--")}
_SMALLEST_VIEW = 0.25  # doublings


@plot_docs
def backtest(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw the forecasts of :func:`tissuedyn.tl.backtest` beside the later samples and the baselines: a panel per type.

    A few series of several times, such as movies, are drawn over time. Otherwise each sample's forecast change stands
    against its observed one, and a right forecast lies on the diagonal.

    Parameters
    ----------
    {analysed}
    cell_types
        The types to show, by default all.
    {palette}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.backtest(course)
    >>> td.pl.backtest(course)[0].get_xlabel()
    'Observed change (doublings)'
    """
    source, result = Source.with_analysis(data, "backtest", key, table_key)
    source = source.colored(palette)
    types, table = source.model.cell_types, result["forecasts"]
    names = checks.known_names(types if cell_types is None else cell_types, types, "modelled types")
    n_times = table.groupby("patient", observed=True)["time"].nunique()
    over_time = len(n_times) <= _MAX_SERIES and n_times.max() > 1
    with figure.panels(ax, len(names), (3.2, 3.0)) as axes:
        for panel, name in zip(axes, names, strict=True):
            rows, color = table[table["cell_type"] == name], source.colors[name]
            if over_time:
                entries = _over_time(panel, rows, color)
                style.label(panel, str(result["params"]["time_key"]), f"Density ({style.UNIT})", name)
            else:
                entries = _changes(panel, rows, color)
                style.label(panel, "Observed change (doublings)", "Forecast change (doublings)", name)
            scores = result["summary"].set_index("cell_type").loc[name]
            is_first = panel is axes[0]
            remarks = [_score_remark(scores), *([f"Held out: {scores['held_out']}."] if is_first else [])]
            alerts = (
                ["A baseline beats the forecast. Do not report the model's forecasts."]
                if scores["predicts"] == "no"
                else []
            )
            notes(panel, remarks, alerts, caveats=source.caveats([name], with_remarks=is_first))
        legend(figure.top_right(axes), entries)
    return axes


def _over_time(ax: Axes, rows: pd.DataFrame, color: str) -> list[Artist]:
    """Draw each series from its start, and return the legend's entries."""
    entries: list[Artist] = []
    all_series = rows.groupby("patient", observed=True)
    for i, (patient, series) in enumerate(all_series):
        first, shade = series.iloc[0], color if len(all_series) == 1 else style.shade(color, i, len(all_series))
        whose = "" if len(all_series) == 1 else f", {patient}"
        time = np.append(first["start_time"], series["time"])
        columns = ["observed", "forecast", "lower", "upper", *_BASELINES]
        from_start = {name: np.append(first["no_change"], series[name]) for name in columns}
        size = 4 if len(time) < 50 else 1.5
        entries += ax.plot(
            time, from_start["observed"], "os^"[i], color=shade, markersize=size, label=f"Observed{whose}"
        )
        entries += ax.plot(time, from_start["forecast"], color=shade, linewidth=1.8, label=f"Forecast{whose}")
        look: dict[str, Any] = {"facecolor": (shade, 0.18), "linewidth": 0, "label": "95% interval"}
        entries.append(ax.fill_between(time, from_start["lower"], from_start["upper"], **look))
        for name, (label, linestyle) in _BASELINES.items():
            entries += ax.plot(time, from_start[name], linestyle, color="#555555", linewidth=1.1, label=label)
    return entries


def _changes(ax: Axes, rows: pd.DataFrame, color: str) -> list[Artist]:
    """Draw forecast against observed changes, and return the legend's entries."""
    logs = log_counts(rows[["no_change", "observed", "forecast", "lower", "upper", "trend"]].to_numpy(float).T)
    observed, forecast, lower, upper, trend = logs[1:] - logs[0]
    ax.vlines(observed, lower, upper, color=color, alpha=0.3, linewidth=0.8)
    ax.scatter(observed, forecast, s=14, color=color, linewidths=0, zorder=3)
    entries: list[Artist] = [
        legend_entry("Forecast,\nwith its interval", color=style.INK, marker="o", markersize=4, linewidth=0.6),
        ax.scatter(observed, trend, s=14, color="#777777", marker="x", linewidths=0.6, label=_BASELINES["trend"][0]),
        ax.axhline(0, color="#555555", linestyle=":", linewidth=1.1, label=_BASELINES["no_change"][0]),
        ax.axline((0, 0), slope=1, color=style.INK, linewidth=0.6, label="Exact"),
    ]
    shown = np.concatenate((observed, forecast, trend, [-_SMALLEST_VIEW, _SMALLEST_VIEW]))
    limits = tuple(np.array([shown.min(), shown.max()]) + np.ptp(shown) * np.array([-0.06, 0.06]))
    ax.set(xlim=limits, ylim=limits)
    return entries


def _score_remark(scores: pd.Series) -> str:
    """Set the forecast's mean error beside the baselines'."""
    parts = [f"forecast {text.number(scores['error'], 2)}"]
    for name, (label, _) in _BASELINES.items():
        pvalue = scores[f"{name}_pvalue"]
        test = "" if np.isnan(pvalue) else f" ({text.pvalue(pvalue)})"
        parts.append(f"{label.lower()} {text.number(scores[f'{name}_error'], 2)}{test}")
    return f"Mean error in doublings: {', '.join(parts)}."
