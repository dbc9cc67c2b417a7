"""Measure how far a cohort is from the rest that an assumed death takes for granted."""

import numpy as np

from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.coverage import NEAR
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import integrate

_MAX_IMAGES = 200
_LIFETIMES = 80  # for which the images are followed
_INHABITED = 0.1  # the share of the images that shows a density to be a place where tissue stays
_UNKNOWN_SPREAD = 1.0  # too wide to bound death
_TINY = 1e-300


def spread_of_division(cohort: Cohort, division: np.ndarray) -> np.ndarray:
    """Compute each population's SD over images of the log of its cells' mean fitted `division`.

    At rest, division equals death in every image, whatever its attractor. Images count by their cells, and the
    spread that their few neighbourhoods give by chance is taken out.
    """
    layout = cohort.layout
    if cohort.tiles and cohort.by_real_patients is None:  # the parts of a tissue or two may well all grow alike
        return np.full(layout.n_modelled, _UNKNOWN_SPREAD)
    sums = np.zeros((4, layout.n_modelled, len(cohort.image_patient)))
    own_columns = cohort.type_columns[layout.type_of]
    _sum_by_image(cohort.population, cohort.image, division, cohort.counts, own_columns, sums)
    n_cells = sums[0]
    mean, mean_square, mean_own = sums[1:] / np.maximum(n_cells, 1)
    mean = np.maximum(mean, _TINY)
    weights = n_cells / np.maximum(n_cells.sum(axis=1, keepdims=True), 1)

    logs = np.log(mean)
    between = np.square(logs - (weights * logs).sum(axis=1, keepdims=True))
    # Cells that are each other's neighbours share one neighbourhood.
    n_independent = np.maximum(n_cells / np.maximum(mean_own, 1), 1)
    by_chance = np.maximum(mean_square / mean / mean - 1, 0) / n_independent
    return np.sqrt(np.maximum((weights * (between - by_chance)).sum(axis=1), 0))


@kernel
def _sum_by_image(
    population: np.ndarray,
    image: np.ndarray,
    division: np.ndarray,
    counts: np.ndarray,
    own_columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up, by population and image: the cells, their division, its square, and the counts of their own type."""
    for cell in range(len(population)):
        if population[cell] >= 0:
            own, where = np.uint32(population[cell]), np.uint32(image[cell])
            sums[0, own, where] += 1
            sums[1, own, where] += division[cell]
            sums[2, own, where] += division[cell] ** 2
            sums[3, own, where] += counts[cell, np.uint32(own_columns[own])]


def share_carried_away(model: Dynamics, images: np.ndarray) -> np.ndarray:
    """Give each modelled type the share of the images that the flow takes outwards, to where hardly any is found.

    At rest images stay, and on the way to it they draw together, or join those at another attractor. `images` holds
    the densities of all types.
    """
    layout = model.layout
    if not len(images) or not (model.death.assumed | model.death.timed).any():
        return np.zeros(len(layout.modelled))
    initial = at_most(images, _MAX_IMAGES)[:, model.free]
    turnover = (initial * model.without_crowding().mean_rates(initial)[1]).sum() / max(initial.sum(), _TINY)
    if not turnover > 0:
        return np.zeros(len(layout.modelled))
    ends = integrate(model, initial, np.array([0, _LIFETIMES / turnover]), tolerance=1e-2).counts[:, -1]
    before, after = log_counts(initial), log_counts(ends)
    middle = (initial * before).sum(axis=0) / np.maximum(initial.sum(axis=0), _TINY)
    is_outwards = np.abs(after - middle) - np.abs(before - middle) > NEAR
    is_deserted = np.mean(np.abs(after[:, None] - before) < NEAR, axis=1) < _INHABITED
    return np.mean(is_outwards & is_deserted, axis=0)
