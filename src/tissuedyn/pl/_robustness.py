"""Refits with other settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.names import escape
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import layers
from tissuedyn.pl._portrait.plane import density_axes

_SETTINGS = {
    "fit": "As fitted",
    "radius": "Radius {} µm",
    "threshold": "Threshold {}",
    "death": "Death × {}",
    "covariates": "With {}",
    "subgroup": "Only {}",
}
_GAIN = "Held-out gain (% of log-loss)"


@style.plot_docs
def sensitivity(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None) -> np.ndarray:
    """Draw, for each changed setting, the fixed points' density of each type, and the held-out gain.

    Points are shown if they are stable or supported.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes: one per type, and one for the gain.

    Examples
    --------
    >>> td.tl.sensitivity(adata, threshold=[1])
    >>> [text.get_text() for text in td.pl.sensitivity(adata)[0].get_yticklabels()]
    ['As fitted', 'Threshold 1']
    """
    source, result = Source.with_analysis(data, "sensitivity", key, table_key)
    summary, points, types = result["summary"], result["fixed_points"], source.model.cell_types
    points = points[points["supported"] | (points["stability"] == "stable")]
    variants = list(dict.fromkeys(_variants(summary)))
    row = np.array([variants.index(variant) for variant in _variants(points)], int)
    groups = source.by_subject(summary, None)
    height = max(1.8, len(variants) * min(0.6, max(0.3, 0.07 * len(groups))))
    with figure.panels(ax, len(types) + 1, (2.7, height)) as axes:
        entries: list[Artist] = []
        for one, name in zip(axes, types, strict=False):
            logs = log_counts(points[escape(name)].to_numpy(float))
            entries = layers.points(one, points, np.column_stack((logs, row)), 0.75)
            for fitted in logs[(row == 0) & points["supported"].to_numpy()]:
                one.axvline(fitted, color="#dddddd", linewidth=1, zorder=0)
            density_axes(one, [name], np.array([logs.max(initial=2) + 0.5]))
            style.label(one, title="Fixed points")
            style.notes(one, alerts=source.doubts([name]))
        for shift, (name, own) in zip(charts.dodge(len(groups)), groups.items(), strict=True):
            y = np.array([variants.index(variant) for variant in _variants(own)]) + shift
            entries.append(_gains(axes[-1], y, own, color=source.colors[name], label=name))
        style.label(axes[-1], _GAIN, title="Prediction")
        style.notes(axes[-1], [f"Bars: one standard error across {source.unit}."])
        for one in axes:
            charts.name_rows(one, variants, reference=0 if one is axes[-1] else None)
            one.tick_params(labelleft=figure.starts_row(one))
        style.legend(figure.top_right(axes), entries)
    return axes


def _variants(table: pd.DataFrame) -> list[str]:
    return [_SETTINGS[setting].format(value) for setting, value in zip(table["setting"], table["value"], strict=True)]


def _gains(ax: Axes, y: np.ndarray, table: pd.DataFrame, floor: float = -np.inf, **look: Any) -> Artist:
    """Draw held-out gains; one below `floor` is written there, so that it does not squeeze the rest."""
    gain, error = 100 * table[["heldout_gain", "heldout_error"]].to_numpy(float).T
    for level, value in zip(y[gain < floor], gain[gain < floor], strict=True):
        text = f"◀ {style.number(value, 2)}".replace("-", "−")
        ax.text(floor, level, text, color=look["color"], fontsize="small", va="center")
    gain = np.where(gain < floor, np.nan, gain)
    ax.update_datalim([(floor if np.isnan(gain).any() and floor > -np.inf else 0, 0)], updatey=False)
    return charts.estimates(ax, y, gain, np.maximum(gain - error, floor), gain + error, **look)


@style.plot_docs
def cross_validate(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw each form of model's gain over a constant rate in held-out patients: a panel per type.

    Parameters
    ----------
    {analysed}
    {subjects}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.cross_validate(adata, degrees=[1], transforms=["log"])
    >>> td.pl.cross_validate(adata)[0].get_yticklabels()[0].get_text()
    'Degree 1, log counts'
    """
    source, result = Source.with_analysis(data, "cross_validate", key, table_key)
    scales = np.where(result["transform"] == "log", "log", "raw")
    row, forms = pd.factorize(
        np.array([f"Degree {d}, {s} counts" for d, s in zip(result["degree"], scales, strict=True)])
    )
    groups = source.by_subject(result.assign(row=row), cell_types)
    fits = ((True, -0.18, style.INK, "o", "Penalised"), (False, 0.18, "#b35806", "s", "No penalty"))
    with figure.panels(ax, len(groups), (2.7, max(1.5, 0.36 * len(forms)))) as axes:
        for one, (name, own) in zip(axes, groups.items(), strict=True):
            floor, entries = -max(200 * np.nan_to_num(own["heldout_gain"]).max(), 5), []
            for penalized, shift, color, marker, text in fits:
                part = own[own["penalized"] == penalized]
                entries.append(
                    _gains(one, part["row"].to_numpy() + shift, part, floor, color=color, marker=marker, label=text)
                )
            charts.name_rows(one, list(forms), reference=0)
            one.tick_params(labelleft=figure.starts_row(one))
            style.label(one, _GAIN, title=name)
        style.notes(
            axes[0], [f"Below zero, a constant rate predicts better. Bars: one standard error across {source.unit}."]
        )
        style.legend(figure.top_right(axes), entries)
    return axes
