"""Predictions set against held-out patients."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.fits import table_name
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.tl._goodness import calibration_table

_ERRORS = "Bars: one standard error across {}."
_REVERSED = "Less observed where more is predicted is no finding: it comes from holding patients out."


@style.plot_docs
def calibration(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    rate: Literal["division", "death", "state"] = "division",
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw observed against predicted rates in bins of held-out cells, beside shuffled labels: a panel per type.

    If :func:`tissuedyn.tl.calibration` has not run, the bins are computed and not stored.

    Parameters
    ----------
    {fitted}
    {subjects}
    rate
        Division, death from a marker, or the states' shares.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.pl.calibration(adata)[0].get_xlabel()
    'Predicted division (%)'
    """
    checks.require_option(rate, ("division", "death", "state"), "rate")
    source, fit = Source.fitted(data, key, table_key)
    if (summary := source.optional(table_name(rate, "summary"))) is None:
        remedy = "Fit with death=<column>" if rate == "death" else "Count with state_key and fit again"
        raise ValueError(f"This fit has no {rate} regression. {remedy}.")
    bins = source.optional("calibration")
    bins = calibration_table(fit) if bins is None else bins
    groups = source.by_subject(bins[bins["rate"] == rate], cell_types)
    quantity = "share" if rate == "state" else rate
    with figure.panels(ax, len(groups), (2.5, 2.5)) as axes:
        for one, (name, own) in zip(axes, groups.items(), strict=True):
            predicted, observed, error, shuffled = (
                100 * own[["predicted", "observed", "error", "shuffled"]].to_numpy().T
            )
            top = 1.05 * max(predicted.max(), (observed + np.nan_to_num(error)).max(), shuffled.max(), 0.01)
            one.plot([0, top], [0, top], color=style.INK, linewidth=0.8, linestyle="--", label="Perfect prediction")
            one.plot(predicted, shuffled, "x", color=style.DOUBT, markersize=4, label="Shuffled labels")
            one.vlines(predicted, observed - error, observed + error, color=source.colors[name], linewidth=1)
            one.plot(predicted, observed, "o", color=source.colors[name], markersize=4, label="Held-out cells")
            one.set(xlim=(0, top), ylim=(0, top))
            style.label(one, f"Predicted {quantity} (%)", f"Observed {quantity} (%)", name)
            _score(one, source, summary, name, observed[-1] < observed[0])
        held_out = style.key("Held-out cells", marker="o", markersize=4, linestyle="", color=style.INK)
        style.legend(figure.top_right(axes), [held_out, *axes[0].lines[:2]], _ERRORS.format(source.unit))
    return axes


def _score(ax: Axes, source: Source, summary: pd.DataFrame, name: str, falls: bool) -> None:
    if name not in summary.index:  # the state that the others are fitted against
        style.notes(ax, ["The rest of its type: the other states' tests and warnings hold for it too."])
        return
    gain, p = summary.loc[name, ["heldout_gain", "pvalue"]]
    score = "A constant rate" if np.isnan(gain) else f"Held-out gain {style.number(100 * gain, 2)}%"
    alerts = [] if p < ALPHA else [f"No effect shown across {source.unit}."]
    alerts += ["No better than a constant rate."] * bool(gain <= 0)
    style.notes(ax, [f"{score}, {style.pvalue(p)}."] + [_REVERSED] * bool(falls), alerts)


@style.plot_docs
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
    {subjects}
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
    groups, rates = source.by_subject(result["compositions"], cell_types), result["rates"]
    neighbors = source.model._dynamics.layout.populations
    ends: dict[str, dict[str, Any]] = {"most": {"color": "#b2182b"}, "least": {"color": "#2166ac", "marker": "s"}}
    with figure.panels(ax, len(groups), (3, max(1.6, 0.34 * len(neighbors)))) as axes:
        for one, (name, own) in zip(axes, groups.items(), strict=True):
            entries, seen = [], []
            for shift, (end, look) in zip((-0.15, 0.15), ends.items(), strict=True):
                count, error = own.loc[own["end"] == end, ["count", "error"]].to_numpy().T
                y, text = (
                    np.arange(len(count)) + shift,
                    f"Predicted to divide {end} ({100 * result['share']:g}% of cells)",
                )
                entries.append(charts.estimates(one, y, count, count - error, count + error, label=text, **look))
                rate = rates[(rates["cell_type"] == name) & (rates["end"] == end)].iloc[0]
                observed = f"{100 * rate['observed']:.1f} ± {100 * rate['error']:.1f}".removesuffix(" ± nan")
                seen.append(f"Observed to divide, {end}: {observed}%")
            charts.name_rows(one, neighbors)
            one.set_xlim(left=0)
            style.label(one, f"Mean {style.UNIT}", title=f"Around {name}")
            by_end = rates[rates["cell_type"] == name].set_index("end")["observed"]
            seen += [_REVERSED] * bool(by_end["most"] < by_end["least"])
            style.notes(one, seen, source.doubts([name]))
        style.legend(figure.top_right(axes), entries, _ERRORS.format(source.unit))
    return axes
