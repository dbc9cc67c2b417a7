"""How well each form of model predicts held-out patients."""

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
from tissuedyn.pl._common.notes import error_bar_remark, notes
from tissuedyn.pl._common.source import Source

_LOOKS: dict[bool, dict[str, Any]] = {
    True: {"color": style.INK, "marker": "o", "label": "Penalised"},
    False: {"color": "#b35806", "marker": "s", "label": "No penalty"},
}
_SMALLEST_LOSS_IN_VIEW = 5  # percent; the axis has room for such a loss however small the gains are


@plot_docs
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
    {populations}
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
    labels = [f"Degree {degree}, {scale} counts" for degree, scale in zip(result["degree"], scales, strict=True)]
    row, forms = pd.factorize(np.array(labels))
    by_population = source.by_population(result.assign(row=row), cell_types)
    with figure.panels(ax, len(by_population), (2.7, max(1.5, 0.36 * len(forms)))) as axes:
        for panel, (name, fits) in zip(axes, by_population.items(), strict=True):
            entries = _draw_gains(panel, fits)
            charts.name_rows(panel, list(forms), reference=0)
            panel.tick_params(labelleft=figure.starts_row(panel))
            style.label(panel, charts.GAIN_LABEL, title=name)
            is_first = panel is axes[0]
            remarks = [f"Below zero, a constant rate predicts better. {error_bar_remark(source)}"] if is_first else []
            notes(panel, remarks, caveats=source.caveats([name], uses_death=False, with_remarks=is_first))
        legend(figure.top_right(axes), entries)
    return axes


def _draw_gains(ax: Axes, fits: pd.DataFrame) -> list[Artist]:
    """Draw one population's gains with and without a penalty, and return the entries for the legend."""
    best_percent = 100 * np.nan_to_num(fits["heldout_gain"]).max()
    floor = -max(2 * best_percent, _SMALLEST_LOSS_IN_VIEW)
    entries = []
    for penalized, look in _LOOKS.items():
        own = fits[fits["penalized"] == penalized]
        y = own["row"].to_numpy() + (-0.18 if penalized else 0.18)
        entries.append(charts.heldout_gains(ax, y, own, floor, **look))
    return entries
