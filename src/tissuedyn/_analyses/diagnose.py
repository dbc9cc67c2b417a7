"""Seven questions that say how far a fit can be trusted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses.maps import flux_balance
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.inference import flux, heldout, resampling
from tissuedyn._core.inference.attractors import DEATH_FACTORS, Attractors
from tissuedyn._core.model.evidence import ALPHA
from tissuedyn._core.model.support import lie_in_data, made_by_crowding
from tissuedyn._data.results.stored_fit import StoredFit

QUESTIONS = (
    "Enough divisions?",
    "Predicts new patients?",
    "Within = between images?",
    "Attractors in the data?",
    "Survive resampling?",
    "Survive other death?",
    "Unmodelled flux small?",
)
_ANSWERS = {True: "yes", False: "no", None: "cannot tell"}

_MIN_DIVISIONS = 50
_DIVISIONS_PER_TERM = 10  # the usual rule for a logistic regression
_CLEAR = 2  # standard errors by which an estimate must pass zero
_CLEARLY_DIFFERENT = 2.5  # the same for a difference between slopes, where a false "no" costs more
_REPRODUCED = 0.8  # the share of resamples that must have an attractor
_LARGE_FLUX = 0.5  # the share of the flux that may stay unexplained


class _Answer(NamedTuple):
    yes: bool | np.bool_ | None
    figure: str


class _Checked(NamedTuple):
    """The fixed points that the images reach, each with how well it holds."""

    counts: np.ndarray
    in_data: np.ndarray
    frequency: np.ndarray | None  # in resamples, if there are patients enough
    holds_under_other_death: np.ndarray


def diagnose(
    stored: StoredFit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> pd.DataFrame:
    """Compute the table of ``tl.diagnose``."""
    fit, cohort, layout, evidence = stored.resume(n_jobs), stored.cohort, stored.layout, stored.evidence
    predictions = []
    if len(cohort.fitted_patients) >= resampling.MIN_PATIENTS:
        predictions = [part for part in heldout.predictions(cohort, fit, n_jobs) if part.kind == "division"]
    attractors = None
    if evidence.has_effect.any():
        attractors = _check_attractors(stored, fit, n_resamples, rng, n_jobs, progress)

    rows = []
    for cell_type, name in enumerate(layout.modelled):
        summary = stored.entry["summary"].iloc[layout.populations_of(cell_type)]
        enough = _enough_divisions(summary, n_terms=len(fit.estimates["division", 0].beta))
        predicts = _predicts(summary, evidence.pvalue[cell_type])
        if not enough.yes and not predicts.yes:  # with so few divisions, a failure shows nothing
            predicts = predicts._replace(yes=None)

        own_predictions = [part for part in predictions if layout.type_of[part.population] == cell_type]
        agrees = _Answer(None, "no effect to compare")
        if predicts.yes and own_predictions:
            agrees = _slopes_agree(*heldout.slopes(cohort, own_predictions))

        dynamics = [_Answer(None, "no effect to build on")] * 4
        if evidence.has_effect[cell_type]:
            dynamics = [*_about_attractors(attractors, cell_type), _small_flux(flux_balance(stored, [name]))]
        for question, (yes, figure) in zip(QUESTIONS, (enough, predicts, agrees, *dynamics), strict=True):
            rows.append((name, question, _ANSWERS[None if yes is None else bool(yes)], figure))
    return pd.DataFrame(rows, columns=["cell_type", "question", "answer", "figure"])


def _enough_divisions(summary: pd.DataFrame, n_terms: int) -> _Answer:
    needed = max(_MIN_DIVISIONS, _DIVISIONS_PER_TERM * (n_terms - 1))
    n_dividing, n_cells = summary.loc[summary["n_dividing"].idxmin(), ["n_dividing", "n_cells"]]
    return _Answer(n_dividing >= needed, f"{n_dividing:,} of {n_cells:,} divide; need {needed}")


def _predicts(summary: pd.DataFrame, pvalue: float) -> _Answer:
    """Judge the held-out gain of a type's states together, each weighted by its divisions."""
    scored = summary.dropna(subset="heldout_gain")
    if scored.empty:
        return _Answer(None, "no held-out score")
    weights = scored["n_dividing"] / scored["n_dividing"].sum()
    gain = weights @ scored["heldout_gain"]
    error = np.linalg.norm(weights * scored["heldout_error"])
    predicts = gain > 0 and (pvalue < ALPHA or gain > _CLEAR * error)
    return _Answer(predicts, f"gain {gain:.2%} ± {error:.2%}, p = {pvalue:.2g}")


def _slopes_agree(within: heldout.Slope, between: heldout.Slope) -> _Answer:
    """Say no where one slope is clearly, and by half, below the other. A yes takes an effect within images."""
    figure = f"slope {within.estimate:.2f} within, {between.estimate:.2f} between"
    low, high = sorted((within.estimate, between.estimate))
    error_of_difference = np.linalg.norm(within.influence - between.influence)
    if high - low > _CLEARLY_DIFFERENT * error_of_difference and low < high / 2:
        return _Answer(False, figure)
    return _Answer(True if within.estimate > _CLEAR * within.error else None, figure)


def _check_attractors(
    stored: StoredFit, fit: Fit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> _Checked | None:
    """Put the attractors to each test; None if the images reach none."""
    model, evidence, cohort = stored.dynamics, stored.evidence, stored.cohort
    attractors = Attractors.reached_from(stored.compositions(model.cell_types), model, evidence)
    points = attractors.points
    if not len(points.counts):
        return None
    in_data = lie_in_data(model, evidence, points.counts) & ~made_by_crowding(model, points)
    frequency = None
    if len(cohort.fitted_patients) >= resampling.MIN_PATIENTS:
        frequency = attractors.frequency(cohort, fit, n_resamples, rng, n_jobs, progress)
    return _Checked(points.counts, in_data, frequency, attractors.hold_under_other_death())


def _about_attractors(attractors: _Checked | None, cell_type: int) -> list[_Answer]:
    """Answer the three questions about the attractors that a type places: those that have it, and the empty one."""
    if attractors is None:
        return [_Answer(False, "images reach no fixed point"), *[_Answer(None, "no attractor")] * 2]
    own = (attractors.counts[:, cell_type] > 0) | ~attractors.counts.any(axis=1)
    if not own.any():
        return [_Answer(None, "dies out in every forecast")] * 3
    resampled = _Answer(None, "too few patients to resample")
    if attractors.frequency is not None:
        rarest = attractors.frequency[own].min()
        resampled = _Answer(rarest >= _REPRODUCED, f"found in {rarest:.0%} of resamples")
    in_data, holds = attractors.in_data[own], attractors.holds_under_other_death[own]
    factors = ", ".join(f"x{factor:g}" for factor in DEATH_FACTORS)
    return [
        _Answer(in_data.all(), f"{in_data.sum()} of {own.sum()} lie in the data"),
        resampled,
        _Answer(holds.all(), f"{holds.sum()} of {own.sum()} stay at death {factors}"),
    ]


def _small_flux(balance: flux.Balance | None) -> _Answer:
    if balance is None:
        return _Answer(None, f"under {flux.MIN_IMAGES} images")
    unexplained, noise = 1 - balance.explained, balance.sampling_noise
    figure = f"{unexplained:.0%} unexplained; noise {noise:.0%}"
    if unexplained < _LARGE_FLUX:
        return _Answer(True, figure)
    return _Answer(False if unexplained > _LARGE_FLUX + _CLEAR * noise else None, figure)
