"""Predicted rates set against those of held-out patients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._analyses import heldout
from tissuedyn._core.model.verdict import NO_EFFECT, NO_GAIN, TOO_FEW
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._model.parts import rate_test
from tissuedyn.pl._common import figure, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import REVERSED_RATES, error_bar_remark, notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source


@plot_docs
def calibration(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    rate: Literal["division", "death", "state"] = "division",
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw observed against predicted rates in bins of held-out cells, beside shuffled labels: a panel per type.

    If :func:`tissuedyn.tl.calibration` has not run, the bins are computed and not stored.

    Parameters
    ----------
    {fitted}
    {populations}
    rate
        Division, death from a marker, or the states' shares.
    {palette}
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
    source = source.colored(palette)
    fit.require_rate(rate)
    table = source.optional("calibration")
    if table is None:
        table = heldout.calibration(fit, None, np.random.default_rng(0), None)
    by_population = source.by_population(table[table["rate"] == rate], cell_types)
    quantity = "share" if rate == "state" else rate
    with figure.panels(ax, len(by_population), (2.5, 2.5)) as axes:
        for panel, (name, bins) in zip(axes, by_population.items(), strict=True):
            references = _draw_bins(panel, bins, source.colors[name])
            style.label(panel, f"Predicted {quantity} (%)", f"Observed {quantity} (%)", name)
            remarks, alerts = _test_notes(source, rate, name, bins)
            notes(panel, remarks, alerts, source.caveats([], uses_death=False, with_remarks=panel is axes[0]))
        held_out = legend_entry("Held-out cells", marker="o", markersize=4, linestyle="", color=style.INK)
        legend(figure.top_right(axes), [held_out, *references], error_bar_remark(source))
    return axes


def _draw_bins(ax: Axes, bins: pd.DataFrame, color: str) -> list[Artist]:
    """Draw one population's bins, and return the legend's entries for what they are set against."""
    predicted, observed, error, shuffled = 100 * bins[["predicted", "observed", "error", "shuffled"]].to_numpy().T
    top = 1.05 * np.nanmax([*predicted, *(observed + np.nan_to_num(error)), *shuffled, 0.01])
    references: list[Artist] = [
        *ax.plot([0, top], [0, top], color=style.INK, linewidth=0.8, linestyle="--", label="Perfect prediction"),
        *ax.plot(predicted, shuffled, "x", color=style.DOUBT, markersize=4, label="Shuffled labels"),
    ]
    ax.vlines(predicted, observed - error, observed + error, color=color, linewidth=1)
    ax.plot(predicted, observed, "o", color=color, markersize=4, label="Held-out cells")
    ax.set(xlim=(0, top), ylim=(0, top))
    return references


def _test_notes(source: Source, rate: str, population: str, bins: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Give a remark on a population's held-out gain and p-value, and an alert if it shows no effect."""
    tested = rate_test(source.model, rate, source.layout.populations.index(population))
    if tested is None:  # the state that the others are fitted against
        return ["The rest of its type: the other states' tests and warnings hold for it too."], []
    test, verdict = tested
    score = "A constant rate"
    if not np.isnan(test.heldout_gain):
        gain, error = (text.number(100 * value, 2) for value in (test.heldout_gain, test.heldout_error))
        score = f"Held-out gain {gain}% ± {error}%"
    remarks = [f"{score}, {text.pvalue(verdict.pvalue_adjusted, name='adjusted p')}."]
    if bins["observed"].iloc[-1] < bins["observed"].iloc[0]:
        remarks.append(REVERSED_RATES)
    alerts = {
        TOO_FEW: "Too few events to show an effect.",
        NO_EFFECT: f"No effect shown across {source.unit}.",
        NO_GAIN: "Not clearly better than a constant rate.",
    }
    return remarks, [alerts[verdict.doubt]] if verdict.doubt else []
