"""The neighbourhoods in which cells are predicted to divide most and least."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import REVERSED_RATES, error_bar_remark, notes
from tissuedyn.pl._common.source import Source

_LOOKS: dict[str, dict[str, Any]] = {"most": {"color": "#b2182b"}, "least": {"color": "#2166ac", "marker": "s"}}


@plot_docs
def extremes(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw the neighbourhoods in which each type is predicted to divide most and least: a panel per type.

    Under each stand the rates that were observed there, which show whether the prediction holds.

    Parameters
    ----------
    {analysed}
    {populations}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.extremes(adata)
    >>> [ax.get_title() for ax in td.pl.extremes(adata)]
    ['Around Fibroblast', 'Around Macrophage']
    """
    source, result = Source.with_analysis(data, "extremes", key, table_key)
    by_population = source.by_population(result["compositions"], cell_types)
    rates = result["rates"]
    neighbors = source.layout.populations
    with figure.panels(ax, len(by_population), (3, max(1.6, 0.34 * len(neighbors)))) as axes:
        for panel, (name, compositions) in zip(axes, by_population.items(), strict=True):
            entries = _draw_compositions(panel, compositions, result["share"])
            charts.name_rows(panel, neighbors)
            panel.set_xlim(left=0)
            style.label(panel, f"Mean {style.UNIT}", title=f"Around {name}")
            caveats = source.caveats([name], uses_death=False, with_remarks=panel is axes[0])
            notes(panel, _observed_remarks(rates[rates["cell_type"] == name]), caveats=caveats)
        legend(figure.top_right(axes), entries, error_bar_remark(source))
    return axes


def _draw_compositions(ax: Axes, compositions: pd.DataFrame, share: float) -> list[Artist]:
    """Draw each neighbour's mean count around the `share` of cells at either end, and return the entries."""
    entries = []
    for shift, (end, look) in zip((-0.15, 0.15), _LOOKS.items(), strict=True):
        count, error = compositions.loc[compositions["end"] == end, ["count", "error"]].to_numpy().T
        y = np.arange(len(count)) + shift
        label = f"Predicted to divide {end} ({100 * share:g}% of cells)"
        entries.append(charts.estimates(ax, y, count, count - error, count + error, label=label, **look))
    return entries


def _observed_remarks(rates: pd.DataFrame) -> list[str]:
    """Say how many of one population's cells were seen to divide at either end."""
    observed = dict(zip(rates["end"], rates["observed"], strict=True))
    errors = dict(zip(rates["end"], rates["error"], strict=True))
    remarks = []
    for end in _LOOKS:
        error = "" if np.isnan(errors[end]) else f" ± {100 * errors[end]:.1f}"
        remarks.append(f"Observed to divide, {end}: {100 * observed[end]:.1f}{error}%")
    if observed["most"] < observed["least"]:
        remarks.append(REVERSED_RATES)
    return remarks
