"""What treatments would do."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._analyses.perturb import CONTROL, TREATED
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import leaving
from tissuedyn.pl._common import charts, figure, forecasts, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import held_remarks, notes
from tissuedyn.pl._common.palette import Palette, with_palette
from tissuedyn.pl._common.source import Source

_MOST_SHOWN = {"effects": 15, "forecast": 6}  # changes, by default
_HOW_TO_READ = "Treated minus control, with 95% intervals. A supported forecast rests on data, and may show no effect."
_ROW_HEIGHT = 0.24  # inches
_LOOKS: dict[str, dict[str, Any]] = {
    CONTROL: {"color": "#666666", "linestyle": "--", "label": "Control", "zorder": 2.1},
    TREATED: {"color": "#d95f02", "linestyle": "-", "label": "Treated"},
}


@plot_docs
def perturb(
    data: Data,
    kind: Literal["effects", "forecast"] = "effects",
    *,
    changes: str | Sequence[str] | None = None,
    hours_per_step: float | None = None,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw each change's effect on the target, or the target's forecast with and without it.

    Parameters
    ----------
    {analysed}
    kind
        ``"effects"``
            One panel, with a row per change. An effect that is not supported is hollow and grey.
        ``"forecast"``
            A panel per change: treated against control, with the time of each intervention. Where the images end
            apart, each branch has a line.
    changes
        The changes to show. By default they are the 15 with the largest effects, or for forecasts six.
    {hours}
    palette
        Colours for the forecasts of ``"Control"`` and ``"Treated"``: a mapping, a list of two, or a colormap's name.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.perturb(adata, {"drug": lambda model: model.scale("Macrophage", death=2)}, target="Fibroblast")
    >>> td.pl.perturb(adata, "forecast")[0].get_ylabel()
    'Fibroblast (cells per neighbourhood)'
    """
    checks.require_option(kind, list(_MOST_SHOWN), "kind")
    source, result = Source.with_analysis(data, "perturb", key, table_key)
    effects = result["effects"].set_index("change")
    if changes is None:
        shown = effects[effects["effect"].abs().rank(ascending=False, method="first") <= _MOST_SHOWN[kind]]
    else:
        shown = effects.loc[checks.known_names(changes, effects.index.tolist(), "changes")]
    if shown.empty:
        raise ValueError("changes is empty. Name at least one, or leave it out.")
    colors = with_palette({look["label"]: look["color"] for look in _LOOKS.values()}, palette)
    remarks = held_remarks(source.model.held)
    if len(shown) < len(effects):
        remarks.append(f"{len(shown)} of {len(effects):,} changes.")

    if kind == "effects":
        with figure.panels(ax, 1, (3.4, max(_ROW_HEIGHT * len(shown), 1.2))) as axes:
            _draw_effects(axes[0], shown, result["params"], hours_per_step)
            alerts = _leaving_alerts(shown)
            notes(axes[0], [_HOW_TO_READ, *remarks], alerts, source.caveats())
        return axes
    with figure.panels(ax, len(shown), (3.3, 2.8)) as axes:
        for panel, (name, effect) in zip(axes, shown.iterrows(), strict=True):
            is_first = panel is axes[0]
            alerts = _draw_forecast(panel, result, str(name), effect, hours_per_step, colors)
            own = [forecasts.MEAN_REMARK, "Bands: 95% intervals.", *remarks] if is_first else []
            notes(panel, own, alerts, source.caveats() if is_first else [])
    return axes


def _draw_effects(ax: Axes, effects: pd.DataFrame, params: Mapping[str, Any], hours_per_step: float | None) -> None:
    is_supported = effects["supported"].to_numpy()
    y = np.arange(len(effects))
    entries = []
    for rows, color, fill, label in (
        (is_supported, style.INK, style.INK, "Supported"),
        (~is_supported, style.DOUBT, "white", "Not supported"),
    ):
        if rows.any():
            values = effects.loc[rows, ["effect", "lower", "upper"]].to_numpy(float).T
            charts.estimates(ax, y[rows], *values, color=color, facecolor=fill, label=label)
            entries.append(legend_entry(label, color=color, marker="o", markerfacecolor=fill))
    charts.name_rows(ax, effects.index.tolist(), ~is_supported, reference=0)
    end = text.number(forecasts.shown_times(params["n_steps"], hours_per_step), 6)
    style.label(ax, f"Effect on {params['target']} at {forecasts.time_unit(hours_per_step)} {end} (doublings)")
    legend(ax, entries)


def _leaving_alerts(effects: pd.DataFrame) -> list[str]:
    n_outside = np.count_nonzero(leaving.share_in_data(effects) < leaving.MOST)
    return [f"For {n_outside} of {len(effects)} changes most forecasts leave the data."] if n_outside else []


def _draw_forecast(
    ax: Axes,
    result: Mapping[str, Any],
    change: str,
    effect: pd.Series,
    hours_per_step: float | None,
    colors: dict[str, str],
) -> list[str]:
    """Draw both arms of one change, and return the alerts."""
    entries, by_arm, ends = [], {}, {}
    for arm, look in _LOOKS.items():
        forecast, branches = (
            forecasts.rows_of(result[name], change=change, arm=arm) for name in ("forecast", "branches")
        )
        entries += forecasts.draw(ax, forecast, branches, hours_per_step, **look | {"color": colors[look["label"]]})
        by_arm[look["label"]], ends[look["label"]] = forecast, forecasts.ends_of(branches)
    spans = forecasts.rows_of(result["interventions"], change=change)
    entries += forecasts.mark_interventions(ax, zip(spans["start"], spans["stop"], strict=True), hours_per_step)
    forecasts.time_axes(ax, hours_per_step, result["params"]["target"])
    size = text.with_interval(*effect[["effect", "lower", "upper"]])
    style.label(ax, title=f"{change}\n{size} doublings{'' if effect['supported'] else ', not supported'}")
    legend(ax, forecasts.in_order(entries))
    return forecasts.leaving_alerts_of(by_arm, hours_per_step) + forecasts.split_alerts(ends)
