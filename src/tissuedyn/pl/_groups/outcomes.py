"""The groups' forecasts, and the papers' curve of their resampled fits."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._analyses.compare.caveats import design_caveats, group_caveats
from tissuedyn._model.caveats import caveats_of
from tissuedyn._model.model import model_of
from tissuedyn.pl._common import forecasts, style, text
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.strata import Stratum
from tissuedyn.pl._groups.rules import headline, no_difference_alerts, what_differs

_LINESTYLES = ("--", "-", "-.", ":")
_MOST_CONTRASTS = 3  # that are written out; those with the first group come first
_BANDS = "Bands: 95% intervals from resampling patients."


def draw_groups(ax: Axes, stratum: Stratum, name: str, hours_per_step: float | None, *, is_first: bool) -> None:
    """Draw one type's forecast under each group's model. The first panel has the notes that hold for all."""
    entries, by_group, ends, remarks = [], {}, {}, []
    is_pair = len(stratum.groups) == 2
    for (group, n_patients), linestyle in zip(
        stratum["models"][["group", "n_patients"]].to_numpy(), cycle(_LINESTYLES)
    ):
        forecast, branches = stratum.forecast(group, name)
        look = {"color": stratum.colors[group], "linestyle": linestyle, "label": f"{group} (n = {n_patients})"}
        entries += forecasts.draw(ax, forecast, branches if is_pair else None, hours_per_step, **look)
        by_group[group], ends[group] = forecast, forecasts.ends_of(branches)
    alerts = (forecasts.leaving_alerts_of(by_group, hours_per_step) if is_first else []) + forecasts.split_alerts(ends)
    if not is_pair and forecasts.split_alerts(ends):
        alerts.append("These means may describe no image. kind='types' draws each group's branches.")
    forecasts.time_axes(ax, hours_per_step, name)
    style.label(ax, title=stratum.title(f"Forecast from the same starts\n{headline(stratum)}" if is_first else name))
    legend(ax, forecasts.in_order(entries), "Model of")
    if name == stratum.params["target"]:
        remarks = _differences(stratum["contrasts"], name)
        alerts = _unsure_alerts(stratum, name) + alerts
    if not is_first:
        notes(ax, remarks, alerts)
        return
    remarks += [*what_differs(stratum), forecasts.MEAN_REMARK, _BANDS]
    if n_failed := stratum["summary"]["n_failed"].iloc[0]:
        remarks.append(f"Failed refits: {n_failed}.")
    caveats = design_caveats(stratum["summary"]) + group_caveats(stratum.fit, stratum.name, about=[name])
    notes(ax, remarks, no_difference_alerts(stratum) + alerts, caveats)


def _differences(contrasts: pd.DataFrame, target: str) -> list[str]:
    """Write out how the groups' last forecasts differ."""
    differences = [
        f"{row.second_group} minus {row.first_group} {text.with_interval(row.difference, row.lower, row.upper)}"
        for row in contrasts[:_MOST_CONTRASTS].itertuples()
    ]
    which = f", for {_MOST_CONTRASTS} of {len(contrasts)} pairs" if len(contrasts) > _MOST_CONTRASTS else ""
    return [f"Final {target} in doublings{which}: {'; '.join(differences)}."]


def _unsure_alerts(stratum: Stratum, target: str) -> list[str]:
    """Warn where the rules differ, but the forecasts need not."""
    contrasts = stratum["contrasts"]
    if no_difference_alerts(stratum) or not ((contrasts["lower"] <= 0) & (contrasts["upper"] >= 0)).all():
        return []
    return [f"The rules differ, but the forecasts of {target} are not shown to: the interval holds zero."]


def draw_types(axes: Sequence[Axes], stratum: Stratum, names: list[str], hours_per_step: float | None) -> None:
    """Draw some types' forecasts under each group's model, on one scale."""
    for ax, group in zip(axes, stratum.groups, strict=True):
        _draw_types(ax, stratum, group, names, hours_per_step)
    top = max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(0, top)


def _draw_types(ax: Axes, stratum: Stratum, group: str, names: list[str], hours_per_step: float | None) -> None:
    entries, ends = [], {}
    for name in names:
        forecast, branches = stratum.forecast(group, name)
        linestyle = "-" if name in stratum.source.model.cell_types else "--"
        look = {"color": stratum.source.colors[name], "linestyle": linestyle, "label": name}
        entries += forecasts.draw(ax, forecast, branches, hours_per_step, **look)
        ends[name] = forecasts.ends_of(branches)
    alerts = forecasts.leaving_alerts(forecast, hours_per_step) + forecasts.split_alerts(ends)
    model = forecasts.rows_of(stratum["models"], group=group).iloc[0]
    forecasts.time_axes(ax, hours_per_step)
    style.label(ax, title=stratum.title(f"Model of {group} (n = {model['n_patients']})"))
    legend(ax, forecasts.in_order(entries))
    remarks = []
    if group == stratum.groups[0]:
        remarks = [f"{headline(stratum)}.", "All models run from the same starts.", forecasts.MEAN_REMARK, _BANDS]
        alerts = no_difference_alerts(stratum) + alerts
    caveats = caveats_of(model_of(stratum.fit.other_fit(model["key"])), names)
    notes(ax, remarks, alerts, [caveat for caveat in caveats if caveat.is_alert or remarks])


def draw_roc(ax: Axes, pair: Stratum) -> None:
    """Draw the papers' curve of two groups' resampled fits."""
    contrast = pair["contrasts"].iloc[0]
    curve = pair["roc"][["fpr", "tpr"]].to_numpy()
    auc = contrast["resampled_fits_auc"]
    side = "above"
    if auc < 0.5:  # the papers read the curve in whichever direction the groups differ
        curve = 1 - curve
        auc = 1 - auc
        side = "below"
    ax.plot(*curve.T, color=style.INK, linewidth=1.8)
    ax.plot([0, 1], [0, 1], color=style.DOUBT, linewidth=0.8, linestyle="--")
    x_label, y_label = (f"Share of {group} fits\n{side} a threshold" for group in pair.groups)
    style.label(ax, x_label, y_label, pair.title(f"Resampled fits, AUC {auc:.2f}"))
    first, second = pair.groups
    remarks = [
        f"The AUC is the chance that a {second} fit ends {side} a {first} fit.",
        f"Across patients: {text.pvalue(contrast['pvalue_adjusted'])}.",
    ]
    alert = "This tells fits apart, not patients, and can be high for groups that do not differ."
    notes(ax, remarks, [alert], pair.source.caveats([]))
