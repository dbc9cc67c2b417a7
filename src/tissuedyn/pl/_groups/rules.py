"""The test of the groups' rules, and the interactions and coefficients in which they differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tissuedyn._analyses.compare.caveats import design_caveats
from tissuedyn._core.model.verdict import ALPHA
from tissuedyn.pl._common import charts, style, text
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.strata import Stratum

_MAX_ROWS = 10  # that fit a panel
_MAX_NAMED = 4


def _tested(stratum: Stratum) -> str:
    """Name what was tested. Format 1, which has no table of interactions, tested the forecasts."""
    return "rules" if stratum.has("interactions") else "forecasts"


def headline(stratum: Stratum) -> str:
    """Give the p-value with what it is of."""
    return f"Test of the groups' {_tested(stratum)}: {text.pvalue(stratum['summary']['pvalue'].iloc[0])}"


def no_difference_alerts(stratum: Stratum) -> list[str]:
    """Warn if the test across patients found nothing, among all groups or between two of them."""
    is_pair = len(stratum.groups) == 2
    pvalue = (stratum["contrasts"]["pvalue_adjusted"] if is_pair else stratum["summary"]["pvalue"]).iloc[0]
    return (
        [] if pvalue < ALPHA else [f"The groups' {_tested(stratum)} are not shown to differ ({text.pvalue(pvalue)})."]
    )


def what_differs(stratum: Stratum) -> list[str]:
    """Name the interactions and the levels that are shown to differ."""
    if not stratum.has("interactions"):
        return []
    interactions, levels = (
        stratum[name].query("significant").sort_values("pvalue") for name in ("interactions", "levels")
    )
    names = [f"{row.neighbor} → {_response(row.rate, row.cell_type)}" for row in interactions.itertuples()]
    names += [
        f"overall {'share' if row.rate == 'state' else row.rate} of {row.cell_type}" for row in levels.itertuples()
    ]
    names = list(dict.fromkeys(names))
    more = f"; and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return [f"Shown to differ (q < {ALPHA}): {'; '.join(names[:_MAX_NAMED])}{more}."] if names else []


def _response(rate: object, population: object) -> str:
    return str(population) if rate == "division" else f"{population}, {rate}"


def draw_null(ax: Axes, stratum: Stratum) -> None:
    """Draw the observed statistic among those of the permuted groups."""
    observed = stratum["summary"]["statistic"].iloc[0]
    permuted = stratum["null"]["statistic"].to_numpy()
    heights, edges = np.histogram(permuted, 31, (0, 1.05 * np.nanmax([*permuted, observed, 1e-9])))
    entries = [
        ax.stairs(heights, edges, fill=True, color="#bbbbbb", label="Groups permuted"),
        ax.axvline(observed, color=style.INK, linewidth=2, label="Observed"),
    ]
    ax.locator_params("x", nbins=5)
    ax.locator_params("y", integer=True)
    style.label(ax, f"How far the groups' {_tested(stratum)} differ", "Permutations", stratum.title(headline(stratum)))
    legend(ax, entries)
    caveats = design_caveats(stratum["summary"]) + stratum.source.caveats([], uses_death=_tested(stratum) != "rules")
    notes(ax, [f"{len(permuted):,} permutations of the patients."], caveats=caveats)


def draw_interactions(ax: Axes, pair: Stratum) -> None:
    """Draw two groups' effects of the neighbours that differ most surely."""
    if not pair.has("interactions"):
        raise ValueError("This comparison was stored before interactions were tested. Run tl.compare again.")
    table = pair["interactions"]
    shown = table.sort_values("pvalue", kind="stable")[:_MAX_ROWS]
    names = [
        f"{row.neighbor} → {_response(row.rate, row.cell_type)} ({text.pvalue(row.qvalue, name='q')})"
        for row in shown.itertuples()
    ]
    _draw_rows(ax, pair, shown, names, ~shown["significant"].to_numpy())
    style.label(ax, "Effect (log-odds per doubling)", title=pair.title(f"{len(shown)} of {len(table):,} interactions"))
    alerts = [] if shown["significant"].any() else ["No interaction is shown to differ."]
    remarks = [f"q-values from permuting patients. Pale: q ≥ {ALPHA}.", *what_differs(pair)]
    if shown["difference"].isna().any():
        remarks.append("A group with too few events has no point.")
    notes(ax, remarks, alerts, design_caveats(pair["contrasts"]) + pair.source.caveats([], uses_death=False))


def draw_coefficients(ax: Axes, pair: Stratum) -> None:
    """Draw two groups' coefficients that differ most surely."""
    table = pair["coefficients"]
    shown = table.sort_values(["pvalue_adjusted", "pvalue"], kind="stable")[:_MAX_ROWS]
    doubtful = ~(shown["pvalue_adjusted"].to_numpy() < ALPHA)
    readable = _readable_terms(pair)
    names = [
        f"{readable[str(row.term)]} → {_response(row.rate, row.cell_type)} ({text.pvalue(row.pvalue_adjusted)})"
        for row in shown.itertuples()
    ]
    _draw_rows(ax, pair, shown, names, doubtful)
    style.label(ax, "Coefficient (log-odds)", title=pair.title(f"{len(shown)} of {len(table):,} coefficients"))
    alerts = ["No coefficient is shown to differ."] if doubtful.all() else []
    remark = f"p-values from permuting patients, adjusted for all coefficients. Pale: p ≥ {ALPHA}."
    notes(ax, [remark], alerts, design_caveats(pair["contrasts"]) + pair.source.caveats([], uses_death=False))


def _draw_rows(ax: Axes, pair: Stratum, rows: pd.DataFrame, names: Sequence[str], doubtful: np.ndarray) -> None:
    """Join each row's first and second value by a line."""
    y = np.arange(len(rows))
    ax.hlines(y, rows["first"], rows["second"], color=np.where(doubtful, "#dddddd", "#555555"), linewidth=1.2)
    entries = []
    for group, column, marker in zip(pair.groups, ("first", "second"), ("s", "o"), strict=True):
        color = pair.colors[group]
        fills = [to_rgba(color, 0.3 if in_doubt else 1) for in_doubt in doubtful]
        ax.scatter(rows[column], y, color=fills, marker=marker, s=26, zorder=3, label=group)
        entries.append(legend_entry(group, color=color, marker=marker, linestyle=""))
    charts.name_rows(ax, names, doubtful, reference=0)
    legend(ax, entries)


def _readable_terms(stratum: Stratum) -> dict[str, str]:
    """Map the stored name of each term, in types or in populations, to the name that plots show."""
    layout = stratum.source.layout
    readable: dict[str, str] = {}
    for inputs in (layout.types, layout.populations):
        basis = stratum.fit.settings.basis(len(inputs))
        readable.update(zip(basis.term_names(inputs), text.terms(basis, inputs), strict=True))
    return readable
