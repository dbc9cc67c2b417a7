"""Forecasts with the fit's uncertainty."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import uncertainty
from tissuedyn.pl._trajectories import banded, time_axes

MEAN_FORECAST = "Images are averaged on a log scale."


@style.plot_docs
def bootstrap(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    hours_per_step: float | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cohort's mean forecast with the bands of :func:`tissuedyn.tl.bootstrap`.

    A forecast is dotted if its type shows no neighbourhood effect, or fails in held-out patients. The other
    intervals appear in :func:`phase_portrait`, :func:`coefficients` and :func:`fixed_points`.

    Parameters
    ----------
    {fitted}
    cell_types
        Types, or states named ``"<type>: <state>"``; by default all types.
    {hours}
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.bootstrap(adata, 10, n_steps=100)
    >>> td.pl.bootstrap(adata, hours_per_step=6).get_xlim()[1].item()
    25.0
    """
    source, result = Source.with_analysis(data, "bootstrap", key, table_key)
    model, table = source.model, result["forecast"]
    valid = [*model.cell_types, *model.states]
    names = checks.known_names(model.cell_types if cell_types is None else cell_types, valid, "types and states")
    with figure.panel(ax) as axes:
        entries = []
        for name in names:
            line = ":" if source.doubts([name]) else "-" if name in model.cell_types else "--"
            own = table[table["cell_type"] == name]
            entries.append(forecast(axes, own, hours_per_step, color=source.colors[name], linestyle=line, label=name))
        time_axes(axes, style.clock(0, hours_per_step)[1], f"Density ({style.UNIT})")
        style.legend(axes, entries)
        remarks, alerts = uncertainty.describe(source)
        style.notes(axes, [MEAN_FORECAST, *remarks, *style.held(model.held)], source.doubts() + alerts)
    return axes


def forecast(ax: Axes, table: pd.DataFrame, hours_per_step: float | None, **look: Any) -> Artist:
    """Draw the rows of one forecast in their band."""
    times = style.clock(table["time"], hours_per_step)[0]
    return banded(ax, times, *table[["estimate", "lower", "upper"]].to_numpy(float).T, **look)
