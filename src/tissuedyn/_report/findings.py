"""The findings, as sentences. Each follows from a stored verdict, and none is judged anew here."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn import get
from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.model import verdict
from tissuedyn._core.model.plausible import is_unbounded
from tissuedyn._data.checks import counted
from tissuedyn._data.results.fixed_points import read_bounds, read_points
from tissuedyn._model.caveats import label_caveats
from tissuedyn._model.parts import is_trusted
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Finding
from tissuedyn._report.wording import cells_of, composition, joined, percent, probability

_MOST_PAIRS = 6
_MOST_NAMED = 4  # types

MOST_IMAGES = 0.5
"""The share of the images whose forecasts must be supported, for any to be told as a finding."""

_DOUBTS = {
    verdict.TOO_FEW: "For {} there are too few divisions to tell.",
    verdict.NO_EFFECT: "The model finds no effect of the neighbours on {}.",
    verdict.NO_GAIN: "For {} there are signs of an effect, but the model does not predict it in held-out patients.",
}

_REASONS = {
    "not isolated": "the model has a whole line of fixed points",
    "too few divisions": "some modelled type has too few divisions",
    verdict.NO_EFFECT: "some modelled type shows no effect",
    verdict.NO_GAIN: "the model does not predict some type in held-out patients",
    "rest is refuted": "death had to be assumed, and the images contradict that assumption",
    "contradicted by the time course": "the time course contradicts the model",
    "outside the data": "too few cells were seen there",
    "made by the density correction": "only the model's cap on density stops growth there",
    "differs within and between images": "the effect differs within and between images",
    "lost in resamples": "the answer changes with the sample of patients",
    "lost with other death": "the answer changes with the death rate",
    "large unmodelled flux": "cells seem to migrate, or to die at another rate than was assumed",
}
"""Why stable points are not supported, for each ``reason`` of their table."""


def headline(analysis: Analysis) -> str:
    """Give the verdict in one sentence."""
    if predicted := _predicted(analysis):
        sentence = f"The neighbourhood predicts {joined(predicted)}"
    elif len(analysis.passing_pairs):
        sentence = "Some neighbours go with division, but these data show no effect that the model could forecast from"
    elif set(analysis.fit.evidence.doubts) == {verdict.TOO_FEW}:
        return "These data show no effect of the neighbourhood: they have too few divisions to tell."
    else:
        return "These data show no effect of the neighbourhood on division."
    if label_caveats(analysis.fit.evidence.label_faults):
        return f"{sentence}, unless faulty labels have made it look so."
    return f"{sentence}{', in these tissues at least' if analysis.fit.evidence.tiles else ''}."


def _predicted(analysis: Analysis) -> list[str]:
    """Name what shows an effect. A type may do so by its death or its states, and not by its division."""
    evidence = analysis.fit.evidence
    layout = evidence.layout
    passing = {(kind, layout.type_of[i]) for (kind, i), judged in evidence.verdicts.items() if not judged.doubt}
    whose = {kind: [name for i, name in enumerate(layout.modelled) if (kind, i) in passing] for kind in RATE_KINDS}
    return [f"the {kind} of {cells_of(names)}" for kind, names in whose.items() if names]


def _types_with(analysis: Analysis, doubt: str) -> list[str]:
    fit = analysis.fit
    return [name for name, own in zip(fit.layout.modelled, fit.evidence.doubts, strict=True) if own == doubt]


def about_the_model(analysis: Analysis, forecast: AnnData) -> list[Finding]:
    """List the findings on the labels, the pairs, the rates, the fixed points and the forecasts."""
    evidence = analysis.fit.evidence
    found = [Finding("labels", caveat.text, is_alert=True) for caveat in label_caveats(evidence.label_faults)]
    found.append(_pairs(analysis))
    if set(evidence.doubts) == {verdict.TOO_FEW}:
        most = max((evidence.tests[key] for key in evidence.deciding_rates), key=lambda test: test.n_events)
        text = f"The best of the modelled types has {most.n_events:,} of the {most.n_needed} divisions that it needs."
        found.append(Finding("trust", f"{text} Check the labels, or add images."))
    elif doubts := [
        text.format(cells_of(own)) for doubt, text in _DOUBTS.items() if (own := _types_with(analysis, doubt))
    ]:
        found.append(Finding("trust", " ".join([*doubts, "That is no proof that there is no effect."])))
    if evidence.has_effect.any():
        if others := [name for name in analysis.interactions.layout.types if name not in evidence.layout.modelled]:
            left_out = cells_of(others) if len(others) <= _MOST_NAMED else f"the other {len(others)} types"
            text = f"Stable points and forecasts are of {cells_of(evidence.layout.modelled)} alone: "
            text += f"{left_out} were not modelled."
            found.append(Finding("trust", text))
        found += [_fixed_points(analysis), _forecast(analysis, forecast)]
    else:
        found.append(Finding("portraits", "Without an effect, no fixed point and no forecast is a finding."))
    if evidence.tiles:
        patients = counted(analysis.n_patients, "patient")
        found.append(
            Finding(
                "methods",
                f"With only {patients}, the model holds for these tissues alone, and says nothing of other patients.",
                is_alert=True,
            )
        )
    return found


def _pairs(analysis: Analysis) -> Finding:
    pairs = analysis.interactions.entry["pairs"]
    n_tested = pairs["pvalue"].count()
    shown = analysis.passing_pairs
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
    where = "of their own kind" if pair.neighbor == pair.cell_type else cells_of([pair.neighbor])
    sentence = (
        f"With more {where} around, {cells_of([pair.cell_type])} divide {'more' if rises else 'less'}: "
        f"each doubling {'raises' if rises else 'lowers'} the odds by {percent(abs(np.expm1(pair.effect)))} "
        f"({percent(level, 3)} interval {percent(low)} to {percent(high)}; {probability(pair.qvalue, 'q')})."
    )
    return f"{sentence} This may only reflect a curved response to their own number." if pair.fades else sentence


def _fixed_points(analysis: Analysis) -> Finding:
    fates, types = analysis.fit.analysis("fates"), analysis.model.cell_types
    points, ends = fates["fixed_points"], fates["images"]["point"].to_numpy()
    is_stable = (points["stability"] == "stable").to_numpy()
    is_supported = is_stable & points["supported"].to_numpy()
    if not is_supported.any():
        reasons = dict.fromkeys(_REASONS[reason] for reason in points.loc[is_stable, "reason"])
        why = f"No stable point is supported: {'; or '.join(reasons)}." if reasons else "The model has no stable point."
        return Finding("portraits", f"These data do not show where the tissue would settle. {why}")
    counts, bounds = read_points(points, types).counts, read_bounds(points, types)
    details = [
        f"{composition(types, counts[i], bounds[:, i])}. "
        f"This is the fate of {(ends == i).sum()} of {counted(len(ends), 'image')}."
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
    source = "given" if fit.dynamics.death.given.any() else "measured"
    return f"This rests on the death rate that was {source}.{held}"


def _forecast(analysis: Analysis, forecast: AnnData) -> Finding:
    rows = get.trajectories(forecast[forecast.obs["time"].isin([0, forecast.obs["time"].max()])])
    n_steps = rows["time"].max()
    supported = rows.loc[(rows["time"] == n_steps) & rows["supported"], "trajectory"].unique()
    n_images = rows["trajectory"].nunique()
    if "backtest" in analysis.fit.entry and (analysis.fit.analysis("backtest")["summary"]["predicts"] == "no").any():
        return Finding("forecasts", "These data support no forecast: later samples contradict the model.")
    if len(supported) < MOST_IMAGES * n_images:
        return Finding("forecasts", f"These data support no forecast. {_why_no_forecast(analysis)}")
    rows = rows[rows["trajectory"].isin(supported)]
    details = [_change(rows[rows["cell_type"] == name], name) for name in analysis.model.cell_types]
    text = f"Forecasts over {n_steps:,} steps are supported for {len(supported)} of {counted(n_images, 'image')}."
    return Finding("forecasts", text, details)


def _change(rows: pd.DataFrame, name: str) -> str:
    """Count the images whose whole interval ends above their start, or below. A mean might describe none of them."""
    start, end = (own.set_index("trajectory") for _, own in rows.groupby("time"))
    n_rise, n_fall = (end["lower"] > start["density"]).sum(), (end["upper"] < start["density"]).sum()
    n_unclear = len(start) - n_rise - n_fall
    return f"{name}: a rise in {counted(n_rise, 'image')}, a fall in {n_fall}, and no clear change in {n_unclear}."


def _why_no_forecast(analysis: Analysis) -> str:
    model, evidence = analysis.fit.dynamics, analysis.fit.evidence
    if is_trusted(analysis.model):
        return "Most images' forecasts lead to neighbourhoods unlike any that were seen."
    if not evidence.has_effect.all():
        return "A forecast rests on every modelled type, and some show no effect."
    if is_unbounded(model, evidence).any():
        return "It would rest on a death rate that these data do not bound. A death marker or a second time would."
    return "The model fails one of its checks."
