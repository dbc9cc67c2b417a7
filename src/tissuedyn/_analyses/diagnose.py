"""Nine questions that say how far a fit can be trusted. All but the last are those that make a point `supported`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses import backtest
from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.backtest import Plan
from tissuedyn._core.model import basins, flux, plausible, refutation, support, verdict
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.verdict import RateTest, Verdict
from tissuedyn._data.results.stored_fit import StoredFit

QUESTIONS = (
    "Enough divisions?",
    "Predicts new patients?",
    "Within = between images?",
    "At rest?",
    "Attractors in the data?",
    "Survive resampling?",
    "Survive other death?",
    "Unmodelled flux small?",
    "Predicts later samples?",
)
_ANSWERS = {True: "yes", False: "no", None: "cannot tell"}
_EVENTS = {"division": "divisions", "death": "deaths", "state": "cells in the rarer state"}

_NEAR_REST = 1.5  # the factor, either way, within which an assumed death must be known
_MAX_STARTS = 200


class _Answer(NamedTuple):
    yes: bool | np.bool_ | None
    figure: str


def diagnose(
    stored: StoredFit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> pd.DataFrame:
    """Compute the table of ``tl.diagnose``."""
    layout, evidence = stored.layout, stored.evidence
    about_attractors = [_Answer(None, "another type shows no effect")] * 3
    if evidence.has_effect.all():  # an attractor rests on every type: on those that it has, and on the others' decline
        about_attractors = _about_attractors(stored, n_resamples, rng, n_jobs, progress)
    about_later_samples = _about_later_samples(stored, n_jobs, progress)

    rows = []
    for cell_type, name in enumerate(layout.modelled):
        kind, population = key = evidence.deciding_rates[cell_type]
        test = evidence.tests[key]
        whose = "" if layout.populations[population] == name else f" ({layout.populations[population]})"
        answers = [
            _Answer(test.n_events >= test.n_needed, f"{test.n_events:,} {_EVENTS[kind]}{whose}; need {test.n_needed}"),
            _predicts(test, evidence.verdicts[key]),
        ]
        slopes = _slopes_agree(test.slopes, pooled=evidence.pooled)
        if evidence.has_effect[cell_type]:
            answers += [slopes, _at_rest(stored, cell_type), *about_attractors, _small_flux(stored, cell_type)]
        else:
            answers += [slopes if slopes.yes is False else _Answer(None, "no effect to compare")]
            answers += [_Answer(None, "no effect to build on")] * 5
        answers.append(about_later_samples[cell_type])
        for question, (yes, figure) in zip(QUESTIONS, answers, strict=True):
            rows.append((name, question, _ANSWERS[None if yes is None else bool(yes)], figure))
    return pd.DataFrame(rows, columns=["cell_type", "question", "answer", "figure"])


def _predicts(test: RateTest, judged: Verdict) -> _Answer:
    """Say yes where the rate shows an effect. Few events, or a gain within its error, leave the question open."""
    if np.isnan(test.heldout_gain):
        return _Answer(None, "no held-out score")
    figure = f"gain {test.heldout_gain:z.2%} ± {test.heldout_error:.2%}"
    if judged.doubt == verdict.TOO_FEW:
        return _Answer(None, f"{figure}, p = {test.pvalue:.2g}")
    figure += f", adj. p = {judged.pvalue_adjusted:.2g}"
    if judged.doubt == verdict.NO_GAIN and test.heldout_gain > 0:
        return _Answer(None, figure)
    return _Answer(not judged.doubt, figure)


def _slopes_agree(slopes: verdict.Slopes, *, pooled: bool) -> _Answer:
    """Say no only of a pooled fit. Random intercepts take up whatever else sets images apart."""
    if np.isnan(slopes.error):
        return _Answer(None, "not measured; fit again")
    figure = f"slope {slopes.within:.2f} within, {slopes.between:.2f} between"
    if slopes.disagree and pooled:
        return _Answer(False, figure)
    return _Answer(None if slopes.are_far_apart else True, figure)


def _at_rest(stored: StoredFit, cell_type: int) -> _Answer:
    """Say no where the flow refutes rest, and yes where the images bound death closely."""
    model, evidence = stored.dynamics, stored.evidence
    if refutation.is_contradicted(model, evidence)[cell_type]:
        return _Answer(False, "the time course contradicts the model")
    if not support.assumes_rest(model, cell_type):
        return _Answer(None, "rest is not assumed")
    if refutation.is_carried_away(model, evidence)[cell_type]:
        return _Answer(False, f"{evidence.death.carried_away[cell_type]:.0%} of images are carried away")
    if evidence.tiles:
        return _Answer(None, "too few patients")
    factor = plausible.assumed_factors(model, evidence)[model.layout.populations_of(cell_type)].max()
    return _Answer(factor <= _NEAR_REST or None, f"death known within a factor of {factor:.2g}")


def _about_later_samples(stored: StoredFit, n_jobs: int | None, progress: str | None) -> list[_Answer]:
    """Answer for each type from the stored backtest, or from a new one if the fit has times."""
    timing, n_types = stored.evidence.death.timing, len(stored.layout.modelled)
    if "backtest" in stored.entry:
        result = stored.analysis("backtest")
    elif timing is None:
        return [_Answer(None, "no times were given")] * n_types
    else:
        cohort = backtest.timed_cohort(stored, str(stored.params.time_key), timing.time_per_step)
        plan = Plan.of(cohort)
        if not plan.splits:
            return [_Answer(None, "too few samples to hold any out")] * n_types
        result = backtest.backtest(stored, cohort, plan, n_jobs, progress)
    answers = {text: yes for yes, text in _ANSWERS.items()}
    return [
        _Answer(
            answers[row.predicts],
            f"error {row.error:.2g}; no change {row.no_change_error:.2g}, trend {row.trend_error:.2g}",
        )
        for row in result["summary"].itertuples()
    ]


def _about_attractors(
    stored: StoredFit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> list[_Answer]:
    """Answer the three questions about the fixed points that the images reach."""
    model, evidence = stored.dynamics, stored.evidence
    points = support.find_points(model, evidence)
    fate = basins.fates(model, points, at_most(stored.compositions(model.cell_types), _MAX_STARTS))
    reached = np.bincount(fate[fate >= 0], minlength=len(points.counts)) >= support.REACHED * len(fate)
    if not reached.any():
        return [_Answer(False, "images reach no fixed point"), *[_Answer(None, "no attractor")] * 2]

    in_data = support.lie_in_data(model, evidence, points, reached)
    in_data &= ~support.made_by_crowding(model, points, reached)
    holds = support.hold_under_other_death(model, evidence, points, reached)
    factors = ", ".join(f"x{factor:g}" for factor in support.DEATH_FACTORS)
    other_death = "across its range" if support.has_death_range(model) else f"at death {factors}"
    rarest = support.share_of_half_samples(model, evidence, points, reached).min()
    in_refits = _share_of_refits(stored, points, n_resamples, rng, n_jobs, progress)[reached].min()
    resampled = _Answer(None, f"in {in_refits:.0%} of refits; fit again to judge")
    if not np.isnan(rarest):
        resampled = _Answer(rarest >= support.REPRODUCED, f"in {rarest:.0%} of halves, {in_refits:.0%} of refits")
    return [
        _Answer(in_data.all(), f"{in_data.sum()} of {len(in_data)} lie in the data"),
        resampled,
        _Answer(holds.all(), f"{holds.sum()} of {len(holds)} stay {other_death}"),
    ]


def _share_of_refits(
    stored: StoredFit,
    points: FixedPoints,
    n_resamples: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: str | None,
) -> np.ndarray:
    """Look for each point in real refits on resampled patients, as a check on the half-samples' approximation."""
    cohort = stored.cohort
    weights = resampling.resampled_weights(cohort.fitted_patients, cohort.n_patients, n_resamples, rng)
    refits = resampling.refit(stored.resume(n_jobs), weights, n_jobs=n_jobs, progress=progress)
    found = resampling.find_again(Dynamics.stack(refits.models), points, refits.converged)
    return np.mean(~np.isnan(found[..., 0]), axis=0)


def _small_flux(stored: StoredFit, cell_type: int) -> _Answer:
    model, images = stored.dynamics, stored.compositions(stored.layout.types)
    balance = support.flux_balance(model, images, [cell_type])
    if balance is None:
        return _Answer(None, f"under {flux.MIN_IMAGES} images")
    figure = f"{1 - balance.explained:.0%} unexplained; noise {balance.sampling_noise:.0%}"
    if balance.is_small is False and not support.is_out_of_balance(model, stored.evidence, cell_type):
        return _Answer(None, figure)
    return _Answer(balance.is_small, figure)
