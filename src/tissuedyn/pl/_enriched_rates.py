"""Groups' observed division where a neighbour abounds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._analyses.compare.caveats import design_caveats
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.strata import Stratum, read_strata


@plot_docs
def enriched_rates(
    data: Data, *, palette: Palette = None, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw each group's division in the neighbourhoods richest in a type, and in all: a panel per stratum.

    Parameters
    ----------
    {analysed}
    {palette}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.enriched_rates(adata, "response", target="Fibroblast", neighbor="Macrophage")
    >>> td.pl.enriched_rates(adata)[0].get_xlabel()
    'Dividing Fibroblast (%)'
    """
    strata = read_strata(data, "enriched_rates", key, table_key, palette)
    with figure.panels(ax, len(strata), (3.2, 1.3 + 0.3 * len(strata[0].groups)), n_columns=1) as axes:
        for panel, stratum in zip(axes, strata, strict=True):
            _draw_rates(panel, stratum)
        widest = max(panel.get_xlim()[1] for panel in axes)
        for panel in axes:
            panel.set_xlim(0, widest)
        level = strata[0].params["level"]
        remarks = [f"{100 * level:g}% intervals from resampling patients; p-values from permuting them."]
        if any(stratum["rates"]["lower"].isna().any() for stratum in strata):
            remarks.append("A point without a line rests on too few patients or divisions for an interval.")
        caveats = design_caveats(pd.concat([stratum["summary"] for stratum in strata]))
        notes(axes[-1], remarks, caveats=caveats + strata[0].source.caveats([], uses_death=False))
    return axes


def _draw_rates(ax: Axes, stratum: Stratum) -> None:
    """Draw the groups' rates in two rows: the richest neighbourhoods, and all."""
    rates = stratum["rates"]
    entries = []
    n_groups = len(stratum.groups)
    shifts = (np.arange(n_groups) - (n_groups - 1) / 2) * 0.6 / n_groups
    for shift, group in zip(shifts, stratum.groups, strict=True):
        own = rates[rates["group"] == group]
        percent = 100 * own[["estimate", "lower", "upper"]].to_numpy(float).T
        n_richest, n_all = own["n_patients"]
        label = f"{group} ({n_all} patients,\n{n_richest} in the upper row)"
        entries.append(charts.estimates(ax, np.arange(2) + shift, *percent, color=stratum.colors[group], label=label))
    richest, everywhere = stratum["summary"].to_dict("records")
    names = [
        f"{stratum.params['neighbor']} ≥ {text.number(richest['cutoff'])} cells\n{text.pvalue(richest['pvalue'])}",
        f"All\n{text.pvalue(everywhere['pvalue'])}",
    ]
    charts.name_rows(ax, names)
    style.label(ax, f"Dividing {stratum.params['target']} (%)", "Neighbourhoods", stratum.title("Observed division"))
    legend(ax, entries)
