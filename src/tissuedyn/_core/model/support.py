"""Which compositions and fixed points the evidence supports."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model import fixed_points, flux, plausible, refutation, tracking
from tissuedyn._core.model.coverage import NEAR, Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.resamples import N_HALVES, half_samples
from tissuedyn._core.model.verdict import DOUBTS

SAME_POINT = 2.0
"""Log2 units within which another model's fixed point can be the same as the fit's."""

REPRODUCED = 0.8
"""The share of resamples that must have a point."""

REACHED = 0.05
"""The share of the images that makes an attractor matter."""

_FEWEST_SETTLED = 5  # images
_PLACED = 0.6  # the share of the plausible models that must have a point for them to bound it

DEATH_FACTORS = (0.8, 1.25)
"""How far a death that has no range of its own is moved, to see whether a result rests on it."""


def find_points(model: Dynamics, evidence: Evidence | None) -> FixedPoints:
    """Search for fixed points, helped by the data where there are any."""
    return fixed_points.find(model, None if evidence is None else evidence.counts[:, model.free])


def reasons_to_doubt(model: Dynamics, evidence: Evidence | None, points: FixedPoints) -> np.ndarray:
    """Give each fixed point the first reason not to take it as a finding, or ``""`` if it is supported."""
    reasons = np.full(len(points.counts), "", object)
    for reason, applies in _doubts(model, evidence, points):
        is_open = reasons == ""
        if not is_open.any():
            break
        reasons[is_open] = np.where(applies(is_open), reason, "")
    return reasons


def _doubts(
    model: Dynamics, evidence: Evidence | None, points: FixedPoints
) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray | bool]]]:
    """Give each reason with its check of the points in a mask, the cheap ones first.

    Every type that can change has a say in every point: an absent one must be known to decline there, or to invade.
    """
    yield "not isolated", lambda wanted: points.stability[wanted] == "not isolated"
    if evidence is not None:
        for doubt in DOUBTS:
            if doubt in evidence.doubts[model.free]:
                yield doubt.replace("events", "divisions"), lambda _: True
        yield "rest is refuted", lambda _: refutation.is_carried_away(model, evidence)[model.free].any()
        yield "contradicted by the time course", lambda _: refutation.is_contradicted(model, evidence)[model.free].any()
        yield "outside the data", lambda wanted: ~lie_in_data(model, evidence, points, wanted)
    yield "made by the density correction", lambda wanted: made_by_crowding(model, points, wanted)
    if evidence is not None:
        if evidence.pooled and evidence.differs_between_images[model.free].any():
            yield "differs within and between images", lambda _: True
        yield "lost in resamples", lambda wanted: share_of_half_samples(model, evidence, points, wanted) < REPRODUCED
        yield "lost with other death", lambda wanted: ~hold_under_other_death(model, evidence, points, wanted)
        yield "large unmodelled flux", lambda _: any(is_out_of_balance(model, evidence, i) for i in model.free)


def is_trusted(model: Dynamics, evidence: Evidence, cell_type: int) -> bool:
    """Tell whether a type passes the checks that are about its growth as a whole, and not about one point."""
    is_blended = evidence.pooled and evidence.differs_between_images[cell_type]
    if is_blended or not evidence.has_effect[cell_type] or plausible.is_unbounded(model, evidence)[cell_type]:
        return False
    return not (refutation.is_contradicted(model, evidence)[cell_type] or is_out_of_balance(model, evidence, cell_type))


def lie_in_data(model: Dynamics, evidence: Evidence, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Tell whether every type has cells near a `wanted` point, and those present at both lower and higher own counts.

    With cells on one side only, the change of sign is an extrapolation. A rate is seen only from one cell
    up, since a cell counts itself, so an absent type must grow or decline at one cell as it does at none. A type
    that has died out leaves no cells, so at a stable point it is enough that images are found there without it,
    unless its own rates are edited.
    """
    counts = points.counts[wanted]
    near, below, above = (
        Coverage.of(model, evidence, side).by_type(model.with_held(counts)) for side in (None, "below", "above")
    )
    gaps = np.abs(log_counts(evidence.images[:, None, model.free]) - log_counts(counts)).max(axis=2)
    is_settled = (gaps < NEAR).sum(axis=0) >= max(_FEWEST_SETTLED, REACHED * len(gaps))
    has_died_out = (is_settled & (points.stability[wanted] == "stable") & counts.any(axis=1))[:, None]
    edited = [model.layout.type_name(edit.on) for edit in model.edits]
    has_died_out = has_died_out & ~np.isin(model.cell_types, edited)
    in_data = np.all(np.where(counts > 0, (counts >= 1) & below & above, near | has_died_out), axis=1)
    grows_from_none = model.growth(counts) > 0
    for column, cell_type in enumerate(model.free):
        present = counts[:, column] > 0
        totals = model.with_held(counts).copy()
        totals[:, cell_type] = np.maximum(totals[:, cell_type], 1)
        grows_from_one = model.growth(totals[:, model.free])[:, column] > 0
        in_data &= present | (grows_from_none[:, column] == grows_from_one)
    return in_data


def made_by_crowding(model: Dynamics, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Tell which of the `wanted` points are gone, far away or of another stability without the density correction."""
    if not model.crowding.any():
        return np.zeros(wanted.sum(), bool)
    return np.isnan(tracking.track(model.without_crowding(), points, NEAR / 2, wanted)[0, :, 0])


def share_of_half_samples(model: Dynamics, evidence: Evidence, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Give each `wanted` point the share of halves of the patients that have it too; NaN without a jackknife."""
    if not evidence.deviations:
        return np.full(wanted.sum(), np.nan)
    halves = evidence.varied(model, lambda fitted: half_samples(fitted, evidence.deviations))
    found = tracking.track(halves, points, SAME_POINT, wanted)
    return np.mean(~np.isnan(found[..., 0]), axis=0)


def hold_under_other_death(model: Dynamics, evidence: Evidence, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Tell which of the `wanted` points are still there at the ends of death's range, or else of `DEATH_FACTORS`."""
    if plausible.is_unbounded(model, evidence)[model.free].any():
        return np.zeros(wanted.sum(), bool)
    if has_death_range(model):
        stacks = [plausible.at_ends_of_range(model, evidence)]
    else:
        stacks = [model.with_rates(death=model.death.scaled(factor)) for factor in DEATH_FACTORS]
    found = np.vstack([tracking.track(stack, points, SAME_POINT, wanted) for stack in stacks])
    return ~np.isnan(found).any(axis=(0, 2))


def at_other_death(model: Dynamics, evidence: Evidence, place: float) -> Dynamics:
    """Give the model at a `place` from -1 to 1 among the deaths that `hold_under_other_death` spans."""
    if has_death_range(model):
        return plausible.with_death_at(model, evidence, place)
    return model.with_rates(death=model.death.scaled(DEATH_FACTORS[int(place > 0)] ** abs(place)))


def has_death_range(model: Dynamics) -> bool:
    """Tell whether any death is assumed, or measured from a time course."""
    return bool((model.death.assumed | model.death.timed).any())


def point_bounds(model: Dynamics, evidence: Evidence | None, points: FixedPoints) -> np.ndarray:
    """Bound each point over the plausible models: lower and upper, by points, by types.

    The data do not place a point that many of them lack, one outside the data that is not stable, nor any if some
    type's rate or death is unknown. Its bounds are then those of the search.
    """
    if evidence is None:
        return np.array([points.counts] * 2)
    anywhere = np.array([np.zeros_like(points.counts), np.maximum(model.limits[model.free], points.counts)])
    bounds = np.where(points.counts > 0, anywhere, 0)
    if (evidence.has_effect & ~plausible.is_unbounded(model, evidence))[model.free].all():
        wanted = (points.stability == "stable") | lie_in_data(
            model, evidence, points, np.ones(len(points.counts), bool)
        )
        found = np.full((N_HALVES, *points.counts.shape), np.nan)
        found[:, wanted] = tracking.track(plausible.plausible_models(model, evidence), points, SAME_POINT, wanted)
        is_placed = np.mean(~np.isnan(found[..., 0]), axis=0) >= _PLACED
        with_own = np.vstack((found, points.counts[None]))[:, is_placed]
        bounds[:, is_placed] = np.nanmin(with_own, axis=0), np.nanmax(with_own, axis=0)
    return bounds


def assumes_rest(model: Dynamics, cell_type: int) -> bool:
    """Tell whether a type's death is its mean division, in any of its states."""
    return bool(model.death.assumed[model.layout.populations_of(cell_type)].any())


def is_out_of_balance(model: Dynamics, evidence: Evidence, cell_type: int) -> bool:
    """Tell whether the images refute the steady state that a type's death assumes. A known death needs none.

    A drift that some death within the range would stop is in the intervals already, unless nothing bounds that range.
    """
    model, images = evidence.fitted(model), evidence.images
    if not assumes_rest(model, cell_type) or len(images) < flux.MIN_IMAGES:
        return False
    if not plausible.is_unbounded(model, evidence)[cell_type]:
        density = images[:, cell_type] + 1e-300
        growth = model.change_per_step(images)[:, cell_type] / density
        drift = np.quantile(growth, 0.5, weights=density, method="inverted_cdf")  # in a typical cell's image
        room = (plausible.death_range(model, evidence) - model.death.means)[:, model.layout.populations_of(cell_type)]
        if room[0].mean() <= drift <= room[1].mean():
            return False
    balance = flux_balance(model, images, [cell_type])
    return balance is not None and balance.is_small is False


def flux_balance(
    model: Dynamics, images: np.ndarray, axes: Sequence[int], bandwidth: float | None = None
) -> flux.Balance | None:
    """Balance the flow of one or two types over images by all types, each with its covariates; None if too few."""
    if len(images) < flux.MIN_IMAGES:
        return None
    return flux.balance(images[:, axes], model.change_per_step(images)[:, axes], bandwidth)
