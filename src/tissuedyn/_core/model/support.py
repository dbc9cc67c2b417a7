"""Which compositions and fixed points the evidence supports."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tissuedyn._core.model import fixed_points, flux
from tissuedyn._core.model.coverage import NEAR, Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.resamples import half_samples
from tissuedyn._core.model.verdict import DOUBTS

SAME_POINT = 2.0
"""Log2 units within which another model's fixed point can be the same as the fit's."""

REPRODUCED = 0.8
"""The share of resamples that must have a point."""

DEATH_FACTORS = (0.8, 1.25)
"""How far death is moved, to see whether a result rests on it."""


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
        yield "outside the data", lambda wanted: ~lie_in_data(model, evidence, points.counts[wanted])
    yield "made by the density correction", lambda wanted: made_by_crowding(model, points, wanted)
    if evidence is not None:
        if evidence.pooled and evidence.differs_between_images[model.free].any():
            yield "differs within and between images", lambda _: True
        yield "lost in resamples", lambda wanted: share_of_half_samples(model, evidence, points, wanted) < REPRODUCED
        yield "lost with other death", lambda wanted: ~hold_under_other_death(model, points, wanted)
        yield "large unmodelled flux", lambda _: any(is_out_of_balance(model, evidence.images, i) for i in model.free)


def is_trusted(model: Dynamics, evidence: Evidence, cell_type: int) -> bool:
    """Tell whether a type passes the checks that are about its growth as a whole, and not about one point."""
    is_blended = evidence.pooled and evidence.differs_between_images[cell_type]
    return (
        evidence.has_effect[cell_type] and not is_blended and not is_out_of_balance(model, evidence.images, cell_type)
    )


def lie_in_data(model: Dynamics, evidence: Evidence, points: np.ndarray) -> np.ndarray:
    """Tell whether every type has cells near a point, and those present at both lower and higher own counts.

    With cells on one side only, the change of sign is an extrapolation. A rate is seen only from one cell
    up, since a cell counts itself, so an absent type must grow or decline at one cell as it does at none.
    """
    near, below, above = (
        Coverage.of(model, evidence, side).by_type(model.with_held(points)) for side in (None, "below", "above")
    )
    in_data = np.all(np.where(points > 0, (points >= 1) & below & above, near), axis=1)
    grows_from_none = model.growth(points) > 0
    for column, cell_type in enumerate(model.free):
        present = points[:, column] > 0
        totals = model.with_held(points).copy()
        totals[:, cell_type] = np.maximum(totals[:, cell_type], 1)
        grows_from_one = model.growth(totals[:, model.free])[:, column] > 0
        in_data &= present | (grows_from_none[:, column] == grows_from_one)
    return in_data


def made_by_crowding(model: Dynamics, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Tell which of the `wanted` points are gone, far away or of another stability without the density correction."""
    if not model.crowding.any():
        return np.zeros(wanted.sum(), bool)
    return np.isnan(fixed_points.track(model.without_crowding(), points, 1, NEAR / 2, wanted)[0, :, 0])


def share_of_half_samples(model: Dynamics, evidence: Evidence, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Give each `wanted` point the share of halves of the patients that have it too; NaN without a jackknife."""
    if not evidence.deviations:
        return np.full(wanted.sum(), np.nan)
    halves = half_samples(model, evidence.deviations)
    found = fixed_points.track(halves, points, halves.n_members, SAME_POINT, wanted)
    return np.mean(~np.isnan(found[..., 0]), axis=0)


def hold_under_other_death(model: Dynamics, points: FixedPoints, wanted: np.ndarray) -> np.ndarray:
    """Tell which of the `wanted` points are still there with death times each of `DEATH_FACTORS`."""
    holds = np.ones(wanted.sum(), bool)
    for factor in DEATH_FACTORS:
        changed = model.with_rates(death=model.death.scaled(factor))
        holds &= ~np.isnan(fixed_points.track(changed, points, 1, SAME_POINT, wanted)[0, :, 0])
    return holds


def assumes_rest(model: Dynamics, cell_type: int) -> bool:
    """Tell whether a type's death is its mean division, in any of its states."""
    return bool(model.death.assumed[model.layout.populations_of(cell_type)].any())


def is_out_of_balance(model: Dynamics, images: np.ndarray, cell_type: int) -> bool:
    """Tell whether the images refute the steady state that a type's death assumes. A known death needs none."""
    if not assumes_rest(model, cell_type):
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
