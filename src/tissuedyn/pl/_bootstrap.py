"""Forecasts with the fit's uncertainty."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, forecasts
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import bootstrap_notes, held_remarks, notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source


@plot_docs
def bootstrap(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    hours_per_step: float | None = None,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cohort's mean forecast with the bands of :func:`tissuedyn.tl.bootstrap`.

    A forecast is dotted if its type shows no neighbourhood effect, or fails in held-out patients. It is pale once
    most images' forecasts have left the data. Where the images end apart, each branch has a line and the mean is thin.
    The other intervals appear in :func:`phase_portrait`, :func:`coefficients` and :func:`fixed_points`.

    Parameters
    ----------
    {fitted}
    cell_types
        Types, or states named ``"<type>: <state>"``; by default all types.
    {hours}
    {palette}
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
    source = source.colored(palette)
    model = source.model
    wanted = model.cell_types if cell_types is None else cell_types
    names = checks.known_names(wanted, [*model.cell_types, *model.states], "types and states")
    if not names:
        raise ValueError("cell_types is empty. Name at least one type or state.")
    with figure.panel(ax) as ax:
        entries, ends = [], {}
        for name in names:
            look = {"color": source.colors[name], "linestyle": _linestyle(source, name), "label": name}
            forecast, branches = (
                forecasts.rows_of(result.get(own), cell_type=name) for own in ("forecast", "branches")
            )
            entries += forecasts.draw(ax, forecast, branches, hours_per_step, **look)
            ends[name] = forecasts.ends_of(branches)
        forecasts.time_axes(ax, hours_per_step)
        legend(ax, forecasts.in_order(entries))
        remarks, alerts = bootstrap_notes(source)
        alerts += forecasts.leaving_alerts(forecast, hours_per_step) + forecasts.split_alerts(ends)
        notes(ax, [forecasts.MEAN_REMARK, *remarks, *held_remarks(model.held)], alerts, source.caveats())
    return ax


def _linestyle(source: Source, population: str) -> str:
    """Choose dots for a forecast that may be noise, dashes for another state's, and a solid line for a type's."""
    if source.caveats([population], with_remarks=False):
        return ":"
    return "-" if population in source.model.cell_types else "--"
