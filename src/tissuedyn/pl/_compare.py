"""Two groups' dynamics."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tissuedyn._analyses.compare import group_caveats
from tissuedyn._core.model.verdict import ALPHA
from tissuedyn._data import checks
from tissuedyn._data.checks import refuse_given
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, forecasts, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.strata import Stratum, read_strata
from tissuedyn.pl._portrait import comparison

Kind = Literal["forecast", "null", "roc", "coefficients", "portraits"]

_DEFAULT_HOURS = 6
_MAX_COEFFICIENTS = 10  # rows that fit a panel


@plot_docs
def compare(
    data: Data,
    kind: Kind | Sequence[Kind] = ("forecast", "null"),
    *,
    x: str | None = None,
    y: str | None = None,
    hold: Mapping[str, float] | None = None,
    hours_per_step: float | Literal["auto"] | None = "auto",
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw how two groups' dynamics differ: a row of panels per stratum.

    Parameters
    ----------
    {analysed}
    kind
        One or several of

        ``"forecast"``
            The target's forecast under each group's model, with bands and the permutation p-value. It is pale
            once most images' forecasts have left that group's data.
        ``"null"``
            The observed difference among those of permuted groups.
        ``"roc"``
            The papers' ROC curve. It tells resampled *fits* apart, not patients, and can be near perfect for
            groups that do not differ; for patients, see :func:`predict_group`.
        ``"coefficients"``
            The ten coefficients that differ most surely, grey unless they do after adjusting for all.
        ``"portraits"``
            Three panels: each group's portrait, and the difference in the target's net growth.
    x, y
        The types on the portraits' axes, by default the target's and the first other.
    {hold}
    hours_per_step
        How long the division marker stays on, for time in days, or None for steps. By default it is the papers' six
        hours, and None for a fit with times of its own.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.compare(adata, "response", target="Macrophage", n_steps=50, n_permutations=4, n_resamples=4)
    >>> td.pl.compare(adata)[0].get_xlabel()
    'Time (days)'
    """
    kinds = [kind] if isinstance(kind, str) else list(kind)
    for name in kinds:
        checks.require_option(name, get_args(Kind), "kind")
    if "forecast" not in kinds:
        refuse_given(
            "no forecast is drawn",
            "add 'forecast' to kind",
            hours_per_step=hours_per_step not in ("auto", _DEFAULT_HOURS),
        )
    if "portraits" not in kinds:
        refuse_given(
            "no portraits are drawn", "add 'portraits' to kind", x=x is not None, y=y is not None, hold=hold is not None
        )
    strata = read_strata(data, "compare", key, table_key)
    usual_hours = _DEFAULT_HOURS if strata[0].source.model.time_per_step is None else None
    hours = usual_hours if hours_per_step == "auto" else hours_per_step
    if "portraits" in kinds:
        pooled = comparison.pooled_plane(strata[0], x, y, hold)
    per_stratum = sum(3 if name == "portraits" else 1 for name in kinds)
    with figure.panels(ax, per_stratum * len(strata), (3.3, 3.1), n_columns=min(per_stratum, 4)) as axes:
        unused = iter(axes)
        for stratum in strata:
            for name in kinds:
                if name == "forecast":
                    _draw_forecast(next(unused), stratum, hours)
                elif name == "null":
                    _draw_null(next(unused), stratum)
                elif name == "roc":
                    _draw_roc(next(unused), stratum)
                elif name == "coefficients":
                    _draw_coefficients(next(unused), stratum)
                else:
                    comparison.draw([next(unused) for _ in range(3)], stratum, pooled, _no_difference_alerts(stratum))
    return axes


def _no_difference_alerts(stratum: Stratum) -> list[str]:
    """Warn if the test across patients found nothing."""
    pvalue = stratum["summary"]["pvalue"].iloc[0]
    return [] if pvalue < ALPHA else [f"The groups' forecasts are not shown to differ ({text.pvalue(pvalue)})."]


def _draw_forecast(ax: Axes, stratum: Stratum, hours_per_step: float | None) -> None:
    summary = stratum["summary"].iloc[0]
    target = stratum.params["target"]
    table = stratum["forecast"]
    entries = []
    alerts = _no_difference_alerts(stratum)
    for group, n_patients, linestyle in zip(stratum.groups, summary[["n_first", "n_second"]], ("--", "-"), strict=True):
        forecast = table[(table["group"] == group) & (table["cell_type"] == target)]
        look = {"color": stratum.colors[group], "linestyle": linestyle, "label": f"{group} (n = {n_patients})"}
        entries += forecasts.draw(ax, forecast, hours_per_step, **look)
        alerts += [f"{group}: {alert}" for alert in forecasts.leaving_alerts(forecast, hours_per_step)]
    forecasts.time_axes(ax, hours_per_step, target)
    style.label(ax, title=stratum.title(f"Forecast from the same starts, {text.pvalue(summary['pvalue'])}"))
    legend(ax, forecasts.in_order(entries), "Model of")
    remarks = [forecasts.MEAN_REMARK, "Bands: 95% intervals from resampling patients; p from permuting them."]
    if summary["n_failed"]:
        remarks.append(f"Failed refits: {summary['n_failed']}.")
    notes(ax, remarks, alerts, group_caveats(stratum.fit, stratum.name))


def _draw_null(ax: Axes, stratum: Stratum) -> None:
    summary = stratum["summary"].iloc[0]
    permuted = stratum["null"]["difference"].to_numpy()
    limit = 1.05 * np.nanmax(np.abs([*permuted, summary["difference"], 1e-9]))
    heights, edges = np.histogram(permuted, 31, (-limit, limit))
    entries = [
        ax.stairs(heights, edges, fill=True, color="#bbbbbb", label="Groups permuted"),
        ax.axvline(summary["difference"], color=style.INK, linewidth=2, label="Observed"),
    ]
    ax.locator_params("x", nbins=5)
    ax.locator_params("y", integer=True)
    title = stratum.title(f"Permutation test, {text.pvalue(summary['pvalue'])}")
    style.label(ax, f"Difference in final {stratum.params['target']} (doublings)", "Permutations", title)
    legend(ax, entries)
    first, second = stratum.groups
    remarks = [f"{second} less {first}.", f"Two-sided, {len(permuted):,} permutations of the patients."]
    notes(ax, remarks, caveats=stratum.source.caveats([]))


def _draw_roc(ax: Axes, stratum: Stratum) -> None:
    summary = stratum["summary"].iloc[0]
    curve = stratum["roc"][["fpr", "tpr"]].to_numpy()
    auc = summary["resampled_fits_auc"]
    side = "above"
    if auc < 0.5:  # the papers read the curve in whichever direction the groups differ
        curve = 1 - curve
        auc = 1 - auc
        side = "below"
    ax.plot(*curve.T, color=style.INK, linewidth=1.8)
    ax.plot([0, 1], [0, 1], color=style.DOUBT, linewidth=0.8, linestyle="--")
    x_label, y_label = (f"Share of {group} fits\n{side} a threshold" for group in stratum.groups)
    style.label(ax, x_label, y_label, stratum.title(f"Resampled fits, AUC {auc:.2f}"))
    first, second = stratum.groups
    remarks = [
        f"The AUC is the chance that a {second} fit ends {side} a {first} fit.",
        f"Across patients: {text.pvalue(summary['pvalue'])}.",
    ]
    alert = "This tells fits apart, not patients, and can be high for groups that do not differ."
    notes(ax, remarks, [alert], stratum.source.caveats([]))


def _draw_coefficients(ax: Axes, stratum: Stratum) -> None:
    table = stratum["coefficients"]
    shown = table.sort_values(["pvalue_adjusted", "pvalue"], kind="stable")[:_MAX_COEFFICIENTS]
    doubtful = ~(shown["pvalue_adjusted"].to_numpy() < ALPHA)
    y = np.arange(len(shown))
    ax.hlines(y, shown["first"], shown["second"], color=np.where(doubtful, "#dddddd", "#555555"), linewidth=1.2)
    entries = []
    for group, column, marker in zip(stratum.groups, ("first", "second"), ("s", "o"), strict=True):
        color = stratum.colors[group]
        fills = [to_rgba(color, 0.3 if in_doubt else 1) for in_doubt in doubtful]
        ax.scatter(shown[column], y, color=fills, marker=marker, s=26, zorder=3, label=group)
        entries.append(legend_entry(group, color=color, marker=marker, linestyle=""))
    readable = _readable_terms(stratum)
    names = []
    for rate, population, term, pvalue in shown[["rate", "cell_type", "term", "pvalue_adjusted"]].to_numpy(object):
        response = population if rate == "division" else f"{population}, {rate}"
        names.append(f"{readable[term]} → {response} ({text.pvalue(pvalue)})")
    charts.name_rows(ax, names, doubtful, reference=0)
    style.label(ax, "Coefficient (log-odds)", title=stratum.title(f"{len(shown)} of {len(table):,} coefficients"))
    legend(ax, entries)
    alerts = ["No coefficient is shown to differ."] if doubtful.all() else []
    remark = f"p-values from permuting patients, adjusted for all coefficients. Pale: p ≥ {ALPHA}."
    notes(ax, [remark], alerts, stratum.source.caveats([], uses_death=False))


def _readable_terms(stratum: Stratum) -> dict[str, str]:
    """Map the stored name of each term, in types or in populations, to the name that plots show."""
    layout = stratum.source.layout
    readable: dict[str, str] = {}
    for inputs in (layout.types, layout.populations):
        basis = stratum.fit.settings.basis(len(inputs))
        readable.update(zip(basis.term_names(inputs), text.terms(basis, inputs), strict=True))
    return readable
