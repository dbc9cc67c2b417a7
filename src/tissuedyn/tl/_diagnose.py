"""One table that says how far a fit can be trusted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._core.inference import flux, heldout, resampling
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.crowding import limit_density
from tissuedyn._core.model.dynamics import stack
from tissuedyn._core.model.evidence import made_by_crowding
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.results.tables import find_points
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._bootstrap import MIN_UNITS, SAME_POINT, find_again
from tissuedyn.tl._docs import analysis_docs
from tissuedyn.tl._maps import flux_balance
from tissuedyn.tl._sensitivity import DEATH_FACTORS

QUESTIONS = (
    "Enough divisions?",
    "Predicts new patients?",
    "Within = between images?",
    "Attractors in the data?",
    "Survive resampling?",
    "Survive other death?",
    "Unmodelled flux small?",
)
_MIN_DIVISIONS = 50
_DIVISIONS_PER_TERM = 10
_REACHED = 0.05  # the share of images that makes an attractor matter
_REPRODUCED = 0.8
_LARGE_FLUX = 0.5
_MAX_STARTS = 200


class _Answer(NamedTuple):
    yes: bool | np.bool_ | None
    figure: str


class _Attractors(NamedTuple):
    """The fixed points that the images reach, and what becomes of them."""

    counts: np.ndarray
    in_data: np.ndarray
    frequency: np.ndarray | None
    robust: np.ndarray


def _enough(summary: pd.DataFrame, n_terms: int) -> _Answer:
    needed, scarcest = (
        max(_MIN_DIVISIONS, _DIVISIONS_PER_TERM * (n_terms - 1)),
        summary.loc[summary["n_dividing"].idxmin()],
    )
    return _Answer(
        scarcest["n_dividing"] >= needed, f"{scarcest['n_dividing']:,} of {scarcest['n_cells']:,} divide; need {needed}"
    )


def _predicts(summary: pd.DataFrame, pvalue: float) -> _Answer:
    scored = summary.dropna(subset="heldout_gain")
    if scored.empty:
        return _Answer(None, "no held-out score")
    weights = scored["n_dividing"] / scored["n_dividing"].sum()
    gain, error = weights @ scored["heldout_gain"], np.linalg.norm(weights * scored["heldout_error"])
    return _Answer(
        gain > 0 and (pvalue < ALPHA or gain > 2 * error), f"gain {gain:.2%} ± {error:.2%}, p = {pvalue:.2g}"
    )


def _agrees(within: heldout.Slope, between: heldout.Slope) -> _Answer:
    """Say no where one slope is clearly, and by half, below the other; yes takes an effect within images."""
    low, high = sorted((within.estimate, between.estimate))
    differs = high - low > 2.5 * np.linalg.norm(within.influence - between.influence) and low < high / 2
    figure = f"slope {within.estimate:.2f} within, {between.estimate:.2f} between"
    return _Answer(False if differs else True if within.estimate > 2 * within.error else None, figure)


def _attractors(
    stored: StoredFit, fit: Fit, n_resamples: int, rng: checks.Seed, n_jobs: int | None, progress: bool
) -> _Attractors:
    model, cohort = stored.dynamics, stored.cohort
    points, initial = find_points(model, stored.evidence), stored.starts(model.cell_types)[1]
    fate = fixed_points.fates(model, points, initial[:: -(-len(initial) // _MAX_STARTS)])
    reached = np.bincount(fate + 1, minlength=len(points.counts) + 1)[1:] >= _REACHED * len(fate)
    points = fixed_points.FixedPoints(*(column[reached] for column in points))
    if not reached.any():
        return _Attractors(points.counts, reached[:0], None, reached[:0])
    in_data = stored.evidence.data_near(model, points.counts) & ~made_by_crowding(model, points)
    frequency = None
    if len(cohort.fitted_patients) >= MIN_UNITS:
        weights = resampling.resampled_weights(
            cohort.fitted_patients, cohort.n_patients, n_resamples, np.random.default_rng(rng)
        )
        refits = resampling.refit(
            fit.lightly_penalized(), weights, n_jobs=n_jobs, progress="Resampling" if progress else None
        )
        frequency = np.mean(~np.isnan(find_again(stack(refits.models), points, refits.converged)[..., 0]), axis=0)
    changed = [
        limit_density(model.scale_death(f), fit.extent.max_counts, fit.settings.max_density) for f in DEATH_FACTORS
    ]
    robust = np.isfinite(sum(fixed_points.track(other, points, 1, SAME_POINT)[0, :, 0] for other in changed))
    return _Attractors(points.counts, in_data, frequency, robust)


def _about_attractors(attractors: _Attractors, column: int) -> list[_Answer]:
    own = (attractors.counts[:, column] > 0) | ~attractors.counts.any(axis=1)
    if not len(own):
        return [_Answer(False, "images reach no fixed point"), *[_Answer(None, "no attractor")] * 2]
    if not own.any():
        return [_Answer(None, "dies out in every forecast")] * 3
    resampled = _Answer(None, "too few patients to resample")
    if attractors.frequency is not None:
        rarest = attractors.frequency[own].min()
        resampled = _Answer(rarest >= _REPRODUCED, f"found in {rarest:.0%} of resamples")
    return [
        _Answer(attractors.in_data[own].all(), f"{attractors.in_data[own].sum()} of {own.sum()} lie in the data"),
        resampled,
        _Answer(
            attractors.robust[own].all(), f"{attractors.robust[own].sum()} of {own.sum()} stay at death x0.8, x1.25"
        ),
    ]


def _small_flux(balance: flux.Balance | None) -> _Answer:
    if balance is None:
        return _Answer(None, f"under {flux.MIN_IMAGES} images")
    left, noise = 1 - balance.explained, balance.sampling_noise
    verdict = True if left < _LARGE_FLUX else False if left > _LARGE_FLUX + 2 * noise else None
    return _Answer(verdict, f"{left:.0%} unexplained; noise {noise:.0%}")


@analysis_docs
def diagnose(
    data: Data,
    *,
    n_resamples: int = 50,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Answer seven questions per type about whether the fit can be trusted.

    Read a type's answers from the top: the first "no" names the fault. The attractors are the fixed points
    that at least 5% of the images reach. Where a type shows no neighbourhood effect that holds
    within images and in new patients, the questions about its dynamics get "cannot tell".

    Parameters
    ----------
    {fitted}
    n_resamples
        Resamples of the patients.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["diagnose"]``, a row per ``cell_type`` and ``question``, with the ``answer`` (``"yes"``,
    ``"no"`` or ``"cannot tell"``) and the ``figure`` behind it.

    Examples
    --------
    >>> td.tl.diagnose(adata)
    >>> adata.uns["osdr"]["diagnose"]["question"].unique().tolist()  # doctest: +NORMALIZE_WHITESPACE
    ['Enough divisions?', 'Predicts new patients?', 'Within = between images?', 'Attractors in the data?',
     'Survive resampling?', 'Survive other death?', 'Unmodelled flux small?']
    """
    data, adata = writable(data, table_key, copy=copy)
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    stored = StoredFit.read(adata, key)
    fit, cohort, layout, evidence = stored.regressions(n_jobs), stored.cohort, stored.layout, stored.evidence
    predictions = []
    if len(cohort.fitted_patients) >= MIN_UNITS:
        predictions = [part for part in heldout.predictions(cohort, fit, n_jobs) if part.kind == "division"]
    attractors = _attractors(stored, fit, n_resamples, rng, n_jobs, progress) if evidence.has_effect.any() else None
    rows = []
    for i, name in enumerate(layout.modelled):
        summary = stored.entry["summary"].iloc[np.flatnonzero(layout.type_of == i)]
        enough = _enough(summary, len(fit.estimates["division", 0].beta))
        predicts = _predicts(summary, evidence.pvalue[i])
        if not enough.yes and not predicts.yes:
            predicts = predicts._replace(yes=None)
        agrees = _Answer(None, "no effect to compare")
        if predicts.yes and (own := [p for p in predictions if layout.type_of[p.subject] == i]):
            agrees = _agrees(*heldout.slopes(cohort, own))
        dynamics = [_Answer(None, "no effect to build on")] * 4
        if attractors is not None and evidence.has_effect[i]:
            dynamics = [*_about_attractors(attractors, i), _small_flux(flux_balance(stored, [name]))]
        for question, (yes, figure) in zip(QUESTIONS, (enough, predicts, agrees, *dynamics), strict=True):
            rows.append((name, question, "cannot tell" if yes is None else "yes" if yes else "no", figure))
    store_analysis(adata, key, "diagnose", pd.DataFrame(rows, columns=["cell_type", "question", "answer", "figure"]))
    return data if copy else None
