"""The findings and the sections on groups, backtests and treatments, where the data hold those."""

from functools import partial
from typing import Any

import numpy as np

from tissuedyn import get, pl
from tissuedyn._analyses.compare.caveats import design_caveats
from tissuedyn._core.model.verdict import ALPHA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import plain
from tissuedyn._model.model import model_of
from tissuedyn._model.parts import is_trusted
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Block, Finding, Section, Text
from tissuedyn._report.outlook import MOST_IMAGES
from tissuedyn._report.pictures import captioned
from tissuedyn._report.wording import cells_of, interval, joined, probability

_MOST_NAMED = 4
_MOST_GROUPS_PAIRED = 3  # more have too many pairs to draw each

_BACKTEST = {
    "yes": "The forecasts of {} match later samples better than no change does.",
    "no": "The forecasts of {} are worse than a simple guess, and should not be reported.",
    "cannot tell": "Later samples cannot tell whether the forecasts of {} are any good.",
}


def experiments(analysis: Analysis) -> tuple[list[Finding], list[Section]]:
    """Describe each of the three that is stored."""
    parts = []
    if analysis.group_key is not None:
        parts.append(_groups(StoredFit.read(analysis.adata, analysis.group_key)))
    if "backtest" in analysis.fit.entry:
        parts.append(_backtest(analysis.fit))
    if "perturb" in analysis.fit.entry:
        parts.append(_treatments(analysis.fit))
    return [finding for findings, _ in parts for finding in findings], [section for _, section in parts]


def _groups(fit: StoredFit) -> tuple[list[Finding], Section]:
    result = fit.analysis("compare")
    params = plain(result["params"])
    sizes = result["models"].groupby("group", observed=True)["n_patients"].sum()
    groups = joined(f"{name} ({sizes[name]} patients)" for name in params["groups"])
    is_paired = "n_paired" in result["summary"] and result["summary"]["n_paired"].any()
    paired = " Some patients are in several, and are compared with themselves." if is_paired else ""
    blocks: list[Block] = [
        Text(
            f"The column {params['groupby']} has the groups {groups}.{paired} "
            f"The test asks whether {cells_of(fit.dynamics.cell_types)} follow the same rules in each: how often they "
            "divide, and how that depends on their neighbours. It needs no death rate."
        )
    ]
    draw = partial(pl.compare, fit.adata, key=fit.key)
    if "interactions" in result and len(params["groups"]) <= _MOST_GROUPS_PAIRED:
        blocks.append(captioned("groups_interactions", "The effects that differ most", partial(draw, "interactions")))
    if is_trusted(model_of(fit)):
        kind = "forecast" if len(params["groups"]) == 2 else "types"  # only two groups' branches fit in one panel
        plot = partial(draw, kind, cell_types=params["target"], hours_per_step=None)
        blocks.append(captioned("groups_forecast", f"Forecast of {params['target']} under each group's rules", plot))
    else:
        blocks.append(Text("The data do not support forecasts of these types, so none are drawn."))
    findings = [_group_finding(fit, params, row) for row in result["summary"].itertuples()]
    return findings, Section("groups", "Do the groups differ?", blocks)


def _group_finding(fit: StoredFit, params: dict[str, Any], row: Any) -> Finding:
    result = fit.analysis("compare")
    who = joined(params["groups"]) + (f" within {row.stratum}" if "stratify" in params else "")
    together = " together" if len(fit.dynamics.cell_types) > 1 else ""
    about = f"({probability(row.pvalue)}, for {cells_of(fit.dynamics.cell_types)}{together})"
    if "interactions" not in result:  # format 1 tested the forecasts
        return Finding("groups", f"An earlier release compared the forecasts of {who}: {probability(row.pvalue)}.")
    if not row.pvalue < ALPHA:
        own = result["summary"][result["summary"]["stratum"] == row.stratum]
        floor = [caveat.text for caveat in design_caveats(own) if caveat.is_alert]
        return Finding(
            "groups", f"These data show no difference in the rules that cells follow in {who} {about}.", floor
        )

    def passing(table: str) -> list[Any]:
        rows = result[table][result[table]["significant"] & (result[table]["stratum"] == row.stratum)]
        return list(rows.sort_values("qvalue", kind="stable").head(_MOST_NAMED).itertuples())

    details = [
        f"Each doubling of {cells_of([own.neighbor])} changes the odds of {own.rate} in {cells_of([own.cell_type])} "
        f"by {_odds(own.first)} in {own.first_group}, but by {_odds(own.second)} in {own.second_group} "
        f"({probability(own.qvalue, 'q')})."
        for own in passing("interactions")
    ]
    details += [
        f"In the same neighbourhoods, the {own.rate} of {cells_of([own.cell_type])} is "
        f"{'higher' if own.difference > 0 else 'lower'} in {own.second_group} than in {own.first_group} "
        f"({probability(own.qvalue, 'q')}). Staining that differs between the groups would look the same."
        for own in passing("levels")
    ]
    details = details or ["No single rule can be named as the one that differs."]
    if len(params["groups"]) == 2:
        details.append(_forecast_difference(fit, params, row))
    return Finding("groups", f"Cells follow different rules in {who} {about}.", details)


def _odds(log_odds: float) -> str:
    return f"{np.expm1(log_odds):+z.0%}".replace("-", "−").replace("+0%", "0%")


def _forecast_difference(fit: StoredFit, params: dict[str, Any], row: Any) -> str:
    first, second = params["groups"]
    target = params["target"]
    if not (row.lower > 0 or row.upper < 0):
        return f"Whether that changes the forecast of {target} cannot be told."
    forecast = fit.analysis("compare")["forecast"]
    stays = forecast.loc[forecast["stratum"] == row.stratum, "share_in_data"].min() >= MOST_IMAGES
    keys = fit.analysis("compare")["models"].query("stratum == @row.stratum")["key"]
    if not stays or not all(is_trusted(model_of(fit.other_fit(key))) for key in keys):
        return f"The forecasts of {target} are no finding: a group's model fails a check, or leaves its data."
    ratio = interval(*np.exp2([row.difference, row.lower, row.upper]))
    return (
        f"From the same start, the rules of {second} lead to about {ratio} times as many {cells_of([target])} as those "
        f"of {first}, after {params['n_steps']:,} steps. That rests on the death rate."
    )


def _backtest(fit: StoredFit) -> tuple[list[Finding], Section]:
    summary = fit.analysis("backtest")["summary"]
    findings = [
        Finding("backtest", _BACKTEST[str(word)].format(cells_of(own["cell_type"].tolist())), is_alert=word == "no")
        for word, own in summary.groupby("predicts", observed=True)
    ]
    intro = Text(
        "The model was fitted again without some samples, and forecast them. It is of use if it beats two simple "
        "guesses: that nothing changes, and that all patients follow one trend."
    )
    figure = captioned("backtest", "Forecasts beside later samples", partial(pl.backtest, fit.adata, key=fit.key))
    return findings, Section("backtest", "Do the forecasts come true?", [intro, figure])


def _treatments(fit: StoredFit) -> tuple[list[Finding], Section]:
    effects = get.perturb(fit.adata, key=fit.key)
    target = fit.analysis("perturb")["params"]["target"]
    clear = effects[effects["supported"] & ((effects["lower"] > 0) | (effects["upper"] < 0))]
    details = [
        f"{row.change}: {interval(row.effect, row.lower, row.upper)} doublings."
        for row in clear.head(_MOST_NAMED).itertuples()
    ]
    text = f"The model supports an effect on {target} for {len(clear)} of {len(effects)} simulated treatments."
    intro = Text("Each treatment is simulated in the model, beside an untreated control. None was tried on tissue.")
    figure = captioned("treatments", f"Effects on {target}", partial(pl.perturb, fit.adata, key=fit.key))
    return [Finding("treatments", text, details)], Section("treatments", "What if?", [intro, figure])
