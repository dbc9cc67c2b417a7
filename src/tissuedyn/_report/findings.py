"""The findings, as sentences. Each follows from a stored verdict, and none is judged anew here."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn import get
from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model import verdict
from tissuedyn._data.checks import counted
from tissuedyn._data.results.fixed_points import read_bounds, read_points
from tissuedyn._model.caveats import TILES, label_caveats
from tissuedyn._model.death_caveats import death_caveats
from tissuedyn._model.parts import is_trusted
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Finding
from tissuedyn._report.wording import cells_of, composition, interval, joined, percent, probability

_MOST_PAIRS = 6
_MOST_FORECASTS = 0.5  # the share of the images whose forecast must be supported for their mean to be told

_DOUBTS = {
    verdict.TOO_FEW: "Among {} too few divide to tell.",
    verdict.NO_EFFECT: "The model finds no effect of the neighbours on {}.",
    verdict.NO_GAIN: "For {} there are signs of an effect, but the model does not predict it in held-out patients.",
}


def headline(analysis: Analysis) -> str:
    """Give the verdict in one sentence."""
    with_effect = _types_with(analysis, "")
    if with_effect:
        sentence = f"The division of {cells_of(with_effect)} depends on their neighbourhood"
    elif analysis.interactions.entry["pairs"]["significant"].any():
        sentence = "Some neighbours go with division, but these data show no effect that the model could forecast from"
    elif set(analysis.fit.evidence.doubts) == {verdict.TOO_FEW}:
        return "These data show no effect of the neighbourhood: they have too few divisions to tell."
    else:
        return "These data show no effect of the neighbourhood on division."
    if label_caveats(analysis.fit.evidence.label_faults):
        return f"{sentence}, unless faulty labels have made it look so."
    return f"{sentence}{', in these tissues at least' if analysis.fit.evidence.tiles else ''}."


def _types_with(analysis: Analysis, doubt: str) -> list[str]:
    fit = analysis.fit
    return [name for name, own in zip(fit.layout.modelled, fit.evidence.doubts, strict=True) if own == doubt]


def about_the_model(analysis: Analysis, forecast: AnnData) -> list[Finding]:
    """List the findings on the labels, the pairs, the rates, the fixed points and the forecasts."""
    evidence = analysis.fit.evidence
    found = [Finding("labels", caveat.text, is_alert=True) for caveat in label_caveats(evidence.label_faults)]
    found.append(_pairs(analysis))
    if doubts := [text.format(cells_of(own)) for doubt, text in _DOUBTS.items() if (own := _types_with(analysis, doubt))]:
        found.append(Finding("trust", " ".join([*doubts, "That is no proof that there is no effect."])))
    if evidence.has_effect.any():
        found += [_fixed_points(analysis), _forecast(analysis, forecast)]
    else:
        found.append(Finding("portraits", "Without an effect, no fixed point and no forecast is a finding."))
    if evidence.tiles:
        patients = counted(len(analysis.fit.cohort.fitted_patients), "patient")
        found.append(Finding("methods", f"The cells come from only {patients}. {TILES.text}", is_alert=True))
    return found


def _pairs(analysis: Analysis) -> Finding:
    pairs = analysis.interactions.entry["pairs"]
    n_tested = pairs["pvalue"].count()
    shown = pairs.query("significant").sort_values("qvalue", kind="stable")
    if not n_tested:
        return Finding("interactions", "No pair of cell types could be tested.")
    if shown.empty:
        return Finding("interactions", f"No neighbour is shown to go with division, in {counted(n_tested, 'test')}.")
    level = analysis.interactions.params["level"]
    details = [_pair(pair, level) for pair in shown.head(_MOST_PAIRS).itertuples()]
    if len(shown) > _MOST_PAIRS:
        details.append(f"The other {len(shown) - _MOST_PAIRS} are listed under the interactions.")
    text = (
        f"A neighbour goes with division in {len(shown)} of {counted(n_tested, 'tested pair')}. "
        "These are associations within images: they need no death rate, and prove no cause."
    )
    return Finding("interactions", text, details)


def _pair(pair: Any, level: float) -> str:
    rises = pair.effect > 0
    low, high = sorted(np.abs(np.expm1([pair.lower, pair.upper])))
    if pair.lower < 0 < pair.upper:
        low = 0
    where = "others of their kind" if pair.neighbor == pair.cell_type else cells_of([pair.neighbor])
    sentence = (
        f"With more {where} around, {cells_of([pair.cell_type])} divide {'more' if rises else 'less'}: "
        f"each doubling {'raises' if rises else 'lowers'} the odds by {percent(abs(np.expm1(pair.effect)))} "
        f"({percent(level, 3)} interval {percent(low)} to {percent(high)}; {probability(pair.qvalue, 'q')})."
    ).replace("more others of", "more of")
    return sentence + " This may only reflect a curved response to their own number." * bool(pair.fades)


def _fixed_points(analysis: Analysis) -> Finding:
    fates, types = analysis.fit.analysis("fates"), analysis.model.cell_types
    points, ends = fates["fixed_points"], fates["images"]["point"].to_numpy()
    is_stable = (points["stability"] == "stable").to_numpy()
    is_supported = is_stable & points["supported"].to_numpy()
    if not is_supported.any():
        reasons = points.loc[is_stable, "reason"].astype(object).unique()
        why = f"The model's stable points fail a check: {joined(reasons)}." if len(reasons) else "The model has none."
        return Finding("portraits", f"No stable point, at which the tissue would settle, is supported. {why}")
    counts, bounds = read_points(points, types).counts, read_bounds(points, types)
    details = [
        f"{composition(types, counts[i], bounds[:, i])}. Of the {len(ends)} images, {(ends == i).sum()} head there."
        for i in sorted(np.flatnonzero(is_supported), key=lambda i: -(ends == i).sum())
    ]
    if n_others := (~np.isin(ends, np.flatnonzero(is_supported))).sum():
        details.append(f"Not supported: the fate of {counted(n_others, 'image')}.")
    text = (
        f"The tissue can settle at {counted(int(is_supported.sum()), 'stable point')}, given here in cells per "
        f"neighbourhood with 95% intervals. {_rests_on(analysis)}"
    )
    return Finding("portraits", text, details)


def _rests_on(analysis: Analysis) -> str:
    fit = analysis.fit
    held = f" It holds {cells_of(list(analysis.model.held))} at their usual number." if analysis.model.held else ""
    if fit.dynamics.death.assumed.any():
        return f"This assumes that the tissues are near rest, so that death equals mean division.{held}"
    return f"This rests on the death rate, which the methods describe.{held}"


def _forecast(analysis: Analysis, forecast: AnnData) -> Finding:
    rows = get.trajectories(forecast[forecast.obs["time"].isin([0, forecast.obs["time"].max()])])
    n_steps = rows["time"].max()
    supported = rows.loc[(rows["time"] == n_steps) & rows["supported"], "trajectory"].unique()
    n_images = rows["trajectory"].nunique()
    if len(supported) < _MOST_FORECASTS * n_images:
        return Finding("forecasts", f"No forecast of the cohort is a finding. {_why_no_forecast(analysis)}")
    rows = rows[rows["trajectory"].isin(supported)]
    details = [_change(rows[rows["cell_type"] == name], name) for name in analysis.model.cell_types]
    text = (
        f"Forecasts over {n_steps:,} steps are supported for {len(supported)} of {counted(n_images, 'image')}. "
        "These are their typical densities, in cells per neighbourhood:"
    )
    return Finding("forecasts", text, details)


def _change(rows: pd.DataFrame, name: str) -> str:
    means = raw_counts(log_counts(rows[["density", "lower", "upper"]]).groupby(rows["time"]).mean())
    start, (end, lower, upper) = means["density"].iloc[0], means.iloc[-1]
    trend = "a rise" if start < lower else "a fall" if start > upper else "no clear change"
    return f"{name}: {trend}, from {interval(start, start, start)} to {interval(end, lower, upper)}."


def _why_no_forecast(analysis: Analysis) -> str:
    fit = analysis.fit
    if is_trusted(analysis.model):
        return "Most images' forecasts leave the compositions that were observed."
    if not fit.evidence.has_effect.all():
        return "A forecast rests on every modelled type, and some show no effect."
    alerts = [own for own in death_caveats(fit.dynamics, fit.evidence, fit.dynamics.free.tolist()) if own.is_alert]
    if alerts:
        return alerts[0].text.partition(" Forecasts are no finding")[0]
    return "It rests on a death rate that these data do not bound, or on a fit that fails a check."
