"""Refits with other settings."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import error_bar_remark, notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import density_axes
from tissuedyn.pl._portrait.points import log_columns, mark_points

_SETTINGS = {
    "fit": "As fitted",
    "radius": "Radius {} µm",
    "threshold": "Threshold {}",
    "death": "Death × {}",
    "covariates": "With {}",
    "subgroup": "Only {}",
}


@plot_docs
def sensitivity(
    data: Data, *, palette: Palette = None, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw, for each changed setting, the fixed points' density of each type, and the held-out gain.

    Points are shown if they are stable or supported.

    Parameters
    ----------
    {analysed}
    {palette}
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
    source = source.colored(palette)
    types = source.model.cell_types
    points = result["fixed_points"]
    points = points[points["supported"] | (points["stability"] == "stable")]
    settings = list(dict.fromkeys(_name_settings(result["summary"])))
    by_population = source.by_population(result["summary"], None)
    row_height = np.clip(0.07 * len(by_population), 0.3, 0.6)
    with figure.panels(ax, len(types) + 1, (2.7, max(1.8, len(settings) * row_height))) as axes:
        for panel, name in zip(axes[:-1], types, strict=True):
            entries = _draw_points(panel, points, name, settings)
            notes(panel, caveats=source.caveats([name], with_remarks=panel is axes[0]))
        entries += _draw_gains(axes[-1], source, by_population, settings)
        for panel in axes:
            charts.name_rows(panel, settings, reference=0 if panel is axes[-1] else None)
            panel.tick_params(labelleft=figure.starts_row(panel))
        legend(figure.top_right(axes), entries)
    return axes


def _name_settings(table: pd.DataFrame) -> list[str]:
    """Name the setting behind each row of a table."""
    return [_SETTINGS[setting].format(value) for setting, value in zip(table["setting"], table["value"], strict=True)]


def _heights(table: pd.DataFrame, settings: list[str]) -> np.ndarray:
    """Place each row of a table at its setting; the fit itself is at zero."""
    return np.array([settings.index(setting) for setting in _name_settings(table)], int)


def _draw_points(ax: Axes, points: pd.DataFrame, cell_type: str, settings: list[str]) -> list[Artist]:
    """Mark one type's density at each setting's fixed points, with lines at the fit's own, and return the entries."""
    x = log_columns(points, [cell_type])[:, 0]
    y = _heights(points, settings)
    entries = mark_points(ax, points, np.column_stack((x, y)), scale=0.75)
    for as_fitted in x[(y == 0) & points["supported"].to_numpy()]:
        ax.axvline(as_fitted, color="#dddddd", linewidth=1, zorder=0)
    density_axes(ax, [cell_type], np.array([x.max(initial=2) + 0.5]))
    style.label(ax, title="Fixed points")
    return entries


def _draw_gains(ax: Axes, source: Source, by_population: dict[str, pd.DataFrame], settings: list[str]) -> list[Artist]:
    """Draw the populations' held-out gains side by side in each setting's row, and return the entries."""
    n = len(by_population)
    shifts = (np.arange(n) - (n - 1) / 2) * min(0.25, 0.75 / n)
    entries = []
    for shift, (name, fits) in zip(shifts, by_population.items(), strict=True):
        y = _heights(fits, settings) + shift
        entries.append(charts.heldout_gains(ax, y, fits, color=source.colors[name], label=name))
    style.label(ax, charts.GAIN_LABEL, title="Prediction")
    notes(ax, [error_bar_remark(source)])
    return entries
