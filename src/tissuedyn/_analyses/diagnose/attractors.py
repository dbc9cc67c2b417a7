"""Answer the three questions about the fixed points that the images reach."""

import numpy as np

from tissuedyn._analyses.diagnose.questions import MEASURE_DEATH, Answer
from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.inference import resampling
from tissuedyn._core.model import basins, plausible, support
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._data.results.stored_fit import StoredFit

_MAX_STARTS = 200
_NO_END = "Do not report where the tissue settles."


def about_attractors(
    stored: StoredFit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> list[Answer]:
    """Tell whether they lie in the data, survive resampling, and hold under other death."""
    model, evidence = stored.dynamics, stored.evidence
    if not evidence.has_effect.all():  # a point rests on every type: on those that it has, and on the others' decline
        remedy = "Make the types without an effect covariates, and fit again."
        return [Answer(None, "Fixed points rest on every type, and another shows no effect.", remedy)] * 3
    points = support.find_points(model, evidence)
    fate = basins.fates(model, points, at_most(stored.compositions(model.cell_types), _MAX_STARTS))
    reached = np.bincount(fate[fate >= 0], minlength=len(points.counts)) >= support.REACHED * len(fate)
    if not reached.any():
        none_to_check = Answer(None, "There is no fixed point to check.")
        return [Answer(False, "The images reach no fixed point.", _NO_END), none_to_check, none_to_check]

    in_data = support.lie_in_data(model, evidence, points, reached)
    in_data &= ~support.made_by_crowding(model, points, reached)
    in_refits = _share_of_refits(stored, points, n_resamples, rng, n_jobs, progress)[reached].min()
    return [
        Answer(in_data.all(), f"{_how_many(in_data)} in the data.", _NO_END),
        _resampled(support.share_of_half_samples(model, evidence, points, reached).min(), in_refits),
        _under_other_death(stored, support.hold_under_other_death(model, evidence, points, reached)),
    ]


def _how_many(passes: np.ndarray) -> str:
    """Start a sentence on the fixed points that pass a check."""
    if len(passes) == 1:
        return "The only one is" if passes[0] else "The only one is not"
    if passes.all():
        return "Both are" if len(passes) == 2 else f"All {len(passes)} are"
    if not passes.any():
        return "None is"
    return f"{passes.sum()} of the {len(passes)} {'is' if passes.sum() == 1 else 'are'}"


def _resampled(in_halves: float, in_refits: float) -> Answer:
    if np.isnan(in_halves):
        return Answer(None, f"The least sure is found in {in_refits:.0%} of refits.", "Fit again for a verdict.")
    figure = (
        f"At the model's death rate, the least sure is found in {in_halves:.0%} of the cohort's halves, "
        f"and {in_refits:.0%} of refits."
    )
    return Answer(in_halves >= support.REPRODUCED, figure, "Add patients before you report these fixed points.")


def _under_other_death(stored: StoredFit, holds: np.ndarray) -> Answer:
    model = stored.dynamics
    if plausible.is_unbounded(model, stored.evidence)[model.free].any():
        return Answer(False, "Nothing bounds the death rate, so they could lie anywhere.", MEASURE_DEATH)
    if support.has_death_range(model):
        return Answer(holds.all(), f"{_how_many(holds)} found at both ends of death's plausible range.", MEASURE_DEATH)
    lower, higher = support.DEATH_FACTORS
    figure = f"{_how_many(holds)} found when death is {1 - lower:.0%} lower and {higher - 1:.0%} higher."
    return Answer(holds.all(), figure, "Say that the fixed points rest on the exact death rate.")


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
