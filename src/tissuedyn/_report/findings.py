"""The findings, as sentences. Each follows from a stored verdict, and none is judged anew here."""

from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.model import verdict
from tissuedyn._data.checks import counted
from tissuedyn._model.caveats import label_caveats
from tissuedyn._report import outlook
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Finding
from tissuedyn._report.wording import cells_of, joined, percent, probability

_MOST_PAIRS = 6
_MOST_NAMED = 4  # types

_DOUBTS = {
    verdict.TOO_FEW: "For {} there are too few divisions to tell.",
    verdict.NO_EFFECT: "The model finds no effect of the neighbours on {}.",
    verdict.NO_GAIN: "For {} there are signs of an effect, but the model does not predict it in held-out patients.",
}


def headline(analysis: Analysis) -> str:
    """Give the verdict in one sentence."""
    if predicted := _predicted(analysis):
        sentence = f"The neighbourhood predicts {joined(predicted)}"
    elif len(analysis.passing_pairs):
        sentence = "Some neighbours go with division, but the types that were modelled show no effect to forecast from"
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
    found = [*_alerts(analysis), _pairs(analysis), *_scope(analysis), *_doubts(analysis)]
    if not analysis.fit.evidence.has_effect.any():
        return [*found, Finding("portraits", "Without an effect, no fixed point and no forecast is a finding.")]
    return [*found, outlook.stable_points(analysis), outlook.forecasts(analysis, forecast)]


def _alerts(analysis: Analysis) -> list[Finding]:
    """List what casts doubt on everything that follows."""
    evidence = analysis.fit.evidence
    alerts = [("labels", caveat.text) for caveat in label_caveats(evidence.label_faults)]
    if analysis.fit.neighborhoods.params.cluster_key is None:
        text = "All cells were taken as one type. If they are not, their mix can pass for an effect of crowding."
        alerts.append(("methods", text))
    if evidence.tiles:
        patients = counted(analysis.n_patients, "patient")
        alerts.append(("methods", f"With only {patients}, the model holds for these tissues alone."))
    return [Finding(anchor, text, is_alert=True) for anchor, text in alerts]


def _scope(analysis: Analysis) -> list[Finding]:
    """Say which types the model leaves out, and what a choice of types does to its test."""
    modelled = analysis.fit.layout.modelled
    others = [name for name in analysis.interactions.layout.types if name not in modelled]
    if not others:
        return []
    left_out = cells_of(others) if len(others) <= _MOST_NAMED else f"The other {len(others)} types"
    text = f"The model behind the headline is of {cells_of(modelled)} alone. {left_out} were not modelled."
    if not analysis.chose_types and _unexplained(analysis):
        text += " Its test holds only if that choice was made before the results were seen."
    return [Finding("trust", text)]


def _unexplained(analysis: Analysis) -> list[str]:
    """Name the types that show an effect in the model, and in no pair."""
    in_pairs = set(map(analysis.interactions.layout.type_name, analysis.passing_pairs["cell_type"]))
    return [name for name in _types_with(analysis, "") if name not in in_pairs]


def _doubts(analysis: Analysis) -> list[Finding]:
    """Tell the types that show no effect, and those whose effect no single neighbour accounts for."""
    evidence = analysis.fit.evidence
    if set(evidence.doubts) == {verdict.TOO_FEW}:
        best = max((evidence.tests[key] for key in evidence.deciding_rates), key=lambda test: test.n_events)
        text = f"The best of the modelled types has {best.n_events:,} of the {best.n_needed} divisions that it needs."
        return [Finding("trust", f"{text} Check the labels, or add images.")]
    sentences = [text.format(cells_of(own)) for doubt, text in _DOUBTS.items() if (own := _types_with(analysis, doubt))]
    if sentences:
        sentences.append("That is no proof that there is no effect.")
    if unexplained := _unexplained(analysis):
        sentences.append(
            f"For {cells_of(unexplained)} the model finds an effect, though no single pair passes. It tests all "
            "neighbours at once, so it cannot say which one matters."
        )
    return [Finding("trust", " ".join(sentences))] if sentences else []


def _pairs(analysis: Analysis) -> Finding:
    pairs = analysis.interactions.entry["pairs"]
    n_tested = pairs["pvalue"].count()
    shown = analysis.passing_pairs
    if not n_tested:
        return Finding("interactions", "No pair of cell types could be tested.")
    if shown.empty:
        return Finding("interactions", f"No single neighbour stands out, in {counted(n_tested, 'tested pair')}.")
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
