"""The findings on where the tissue is heading. All of them rest on death."""

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn import get
from tissuedyn._core.model import verdict
from tissuedyn._core.model.plausible import is_unbounded
from tissuedyn._data.checks import counted
from tissuedyn._data.results.fixed_points import read_bounds, read_points
from tissuedyn._model.parts import is_trusted
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Finding
from tissuedyn._report.wording import cells_of, composition

MOST_IMAGES = 0.5
"""The share of the images whose forecasts must be supported, for any to be told as a finding."""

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


def stable_points(analysis: Analysis) -> Finding:
    """List the supported stable points with the images that surely end there, or say why there is none."""
    fates, types = analysis.fit.analysis("fates"), analysis.model.cell_types
    points, images = fates["fixed_points"], fates["images"]
    ends = np.where(images["certain"] & images["in_data"], images["point"], -1)
    is_stable = (points["stability"] == "stable").to_numpy()
    is_supported = is_stable & points["supported"].to_numpy()
    if not is_supported.any():
        reasons = dict.fromkeys(_REASONS[reason] for reason in points.loc[is_stable, "reason"])
        why = (
            f"No stable point is supported: {', and '.join(reasons)}." if reasons else "The model has no stable point."
        )
        return Finding("portraits", f"These data do not show where the tissue would settle. {why}")
    counts, bounds = read_points(points, types).counts, read_bounds(points, types)
    details = [
        f"{composition(types, counts[i], bounds[:, i])}. "
        f"This is the fate of {(ends == i).sum()} of {counted(len(ends), 'image')}."
        for i in sorted(np.flatnonzero(is_supported), key=lambda i: -(ends == i).sum())
    ]
    if n_others := (~np.isin(ends, np.flatnonzero(is_supported))).sum():
        details.append(f"The fate of {counted(n_others, 'image')} is not certain.")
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


def forecasts(analysis: Analysis, forecast: AnnData) -> Finding:
    """Count the images in which each type rises or falls, or say why no forecast is supported."""
    if "backtest" in analysis.fit.entry and (analysis.fit.analysis("backtest")["summary"]["predicts"] == "no").any():
        return Finding("forecasts", "These data support no forecast: later samples contradict the model.")
    rows = get.trajectories(forecast[forecast.obs["time"].isin([0, forecast.obs["time"].max()])])
    n_steps = rows["time"].max()
    supported = rows.loc[(rows["time"] == n_steps) & rows["supported"], "trajectory"].unique()
    n_images = rows["trajectory"].nunique()
    if len(supported) < MOST_IMAGES * n_images:
        return Finding("forecasts", f"These data support no forecast. {_why_no_forecast(analysis)}")
    rows = rows[rows["trajectory"].isin(supported)]
    details = [_change(rows[rows["cell_type"] == name], name) for name in analysis.model.cell_types]
    text = (
        f"For {len(supported)} of {counted(n_images, 'image')}, the forecast stays within the data for {n_steps:,} "
        "steps. A change counts only if it holds across the forecast's interval."
    )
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
        return "It would rest on the death rate, which is unknown here. Samples from a second time could measure it."
    return "The model fails one of its checks."
