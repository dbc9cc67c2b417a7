"""Two groups' dynamics."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._core.model.basis import term_names
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn.pl import _bootstrap, _differences
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._groups import Stratum
from tissuedyn.pl._trajectories import time_axes

Kind = Literal["forecast", "null", "roc", "coefficients", "portraits"]

_MAX_COEFFICIENTS = 10


@style.plot_docs
def compare(
    data: Data,
    kind: Kind | Sequence[Kind] = ("forecast", "null"),
    *,
    x: str | None = None,
    y: str | None = None,
    hold: Mapping[str, float] | None = None,
    hours_per_step: float | None = 6,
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
            The target's forecast under each group's model, with bands and the permutation p-value.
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
    {hours}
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
        checks.require_option(name, ("forecast", "null", "roc", "coefficients", "portraits"), "kind")
    strata = Stratum.all(data, "compare", key, table_key)
    per_row = len(kinds) + 2 * kinds.count("portraits")
    single = {"null": _null, "roc": _roc, "coefficients": _coefficients}
    with figure.panels(ax, per_row * len(strata), (3.3, 3.1), n_columns=min(per_row, 4)) as axes:
        free = iter(axes)
        for stratum in strata:
            for name in kinds:
                if name == "portraits":
                    _differences.draw([next(free) for _ in range(3)], stratum, x, y, hold)
                elif name == "forecast":
                    _forecast(next(free), stratum, hours_per_step)
                else:
                    single[name](next(free), stratum)
    return axes


def _forecast(ax: Axes, stratum: Stratum, hours_per_step: float | None) -> None:
    table, summary, target = stratum["forecast"], stratum["summary"].iloc[0], stratum.params["target"]
    entries = []
    for group, n, line in zip(stratum.groups, summary[["n_first", "n_second"]], ("--", "-"), strict=True):
        own, text = table[(table["group"] == group) & (table["cell_type"] == target)], f"{group} (n = {n})"
        entries.append(
            _bootstrap.forecast(ax, own, hours_per_step, color=stratum.colors[group], linestyle=line, label=text)
        )
    time_axes(ax, style.clock(0, hours_per_step)[1], f"{target} ({style.UNIT})")
    style.label(ax, title=stratum.title(f"Forecast from the same starts, {style.pvalue(summary['pvalue'])}"))
    style.legend(ax, entries, "Model of")
    remarks = [_bootstrap.MEAN_FORECAST, "Bands: 95% intervals from resampling patients; p from permuting them."]
    remarks += [f"Failed refits: {summary['n_failed']}."] * bool(summary["n_failed"])
    style.notes(ax, remarks, _differences.verdict(stratum))


def _null(ax: Axes, stratum: Stratum) -> None:
    null, summary = stratum["null"]["difference"].to_numpy(), stratum["summary"].iloc[0]
    reach = 1.05 * np.nanmax(np.abs([*null, summary["difference"], 1e-9]))
    heights, edges = np.histogram(null, 31, (-reach, reach))
    entries = [
        ax.stairs(heights, edges, fill=True, color="#bbbbbb", label="Groups permuted"),
        ax.axvline(summary["difference"], color=style.INK, linewidth=2, label="Observed"),
    ]
    ax.locator_params("x", nbins=5)
    ax.locator_params("y", integer=True)
    title = stratum.title(f"Permutation test, {style.pvalue(summary['pvalue'])}")
    style.label(ax, f"Difference in final {stratum.params['target']} (doublings)", "Permutations", title)
    style.legend(ax, entries)
    style.notes(
        ax, ["{1} less {0}.".format(*stratum.groups), f"Two-sided, {len(null):,} permutations of the patients."]
    )


def _roc(ax: Axes, stratum: Stratum) -> None:
    roc, summary = stratum["roc"], stratum["summary"].iloc[0]
    (fpr, tpr), auc, side = roc[["fpr", "tpr"]].to_numpy().T, summary["resampled_fits_auc"], "above"
    if auc < 0.5:  # the papers read the curve in whichever direction the groups differ
        fpr, tpr, auc, side = 1 - fpr, 1 - tpr, 1 - auc, "below"
    ax.plot(fpr, tpr, color=style.INK, linewidth=1.8)
    ax.plot([0, 1], [0, 1], color=style.DOUBT, linewidth=0.8, linestyle="--")
    axes_names = (f"Share of {group} fits\n{side} a threshold" for group in stratum.groups)
    style.label(ax, next(axes_names), next(axes_names), stratum.title(f"Resampled fits, AUC {auc:.2f}"))
    direction = f"The AUC is the chance that a {stratum.groups[1]} fit ends {side} a {stratum.groups[0]} fit."
    alert = "This tells fits apart, not patients, and can be high for groups that do not differ."
    style.notes(ax, [direction, f"Across patients: {style.pvalue(summary['pvalue'])}."], [alert])


def _coefficients(ax: Axes, stratum: Stratum) -> None:
    table, dynamics = stratum["coefficients"], stratum.source.model._dynamics
    layout, degree = dynamics.layout, dynamics.division.degree  # type: ignore[attr-defined]
    readable = {
        stored: term
        for inputs in (layout.types, layout.populations)
        for stored, term in zip(term_names(inputs, degree), style.terms(inputs, degree), strict=True)
    }
    table = table.assign(term=[readable[term] for term in table["term"]])
    shown = table.sort_values(["pvalue_adjusted", "pvalue"], kind="stable")[:_MAX_COEFFICIENTS]
    same, y = ~(shown["pvalue_adjusted"].to_numpy() < ALPHA), np.arange(len(shown))
    ax.hlines(y, shown["first"], shown["second"], color=np.where(same, "#dddddd", "#555555"), linewidth=1.2)
    for group, column, marker in zip(stratum.groups, ("first", "second"), "so", strict=True):
        color = stratum.colors[group]
        fills = [to_rgba(color, 0.3 if pale else 1) for pale in same]
        ax.scatter(shown[column], y, color=fills, marker=marker, s=26, zorder=3, label=group)
    names = [
        f"{term} → {name}{'' if rate == 'division' else f', {rate}'} ({style.pvalue(p)})"
        for rate, name, term, p in shown[["rate", "cell_type", "term", "pvalue_adjusted"]].to_numpy(object)
    ]
    charts.name_rows(ax, names, same, 0)
    style.label(ax, "Coefficient (log-odds)", title=stratum.title(f"{len(shown)} of {len(table):,} coefficients"))
    keys = zip(stratum.groups, "so", strict=True)
    style.legend(ax, [style.key(group, color=stratum.colors[group], marker=m, linestyle="") for group, m in keys])
    remark = f"p-values from permuting patients, adjusted for all coefficients. Pale: p ≥ {ALPHA}."
    style.notes(ax, [remark], ["No coefficient is shown to differ."] * bool(same.all()))
