"""Lay a simulation's starts out in space: as the cells of images, or as tissues to fill at random."""

from dataclasses import replace
from typing import Any

import numpy as np

from tissuedyn._analyses.starts import Starts
from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.simulate.batches import Sites
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.space.neighborhoods import discs_per_tissue
from tissuedyn._core.space.outlines import Outlines, rectangle_edges
from tissuedyn._data import checks
from tissuedyn._data.read import geometry
from tissuedyn._data.results.neighborhoods import Neighborhoods

_DEFAULT_SIDE = 1_000  # um


def lay_out(starts: Starts, size: Any) -> Sites:
    """Give each start its outline, and its cells or the numbers to place."""
    if starts.neighborhoods is None or starts.images is None:
        return _empty_tissues(starts, _DEFAULT_SIDE if size is None else size)
    if size is not None:
        raise ValueError("Images have their own size. Give initial with size, or leave size out.")
    return _images(starts.neighborhoods, starts.images, starts.dynamics.layout)


def _empty_tissues(starts: Starts, size: Any) -> Sites:
    if hasattr(size, "geom_type"):
        outline = geometry.polygons(size, ["size"], np.ones(1))
    else:
        outline = Outlines.join([rectangle_edges(*checks.per_name(size, ["width", "height"], "size", strict=True))])
    discs = discs_per_tissue(outline, starts.radius)
    if np.isnan(discs).any():
        raise ValueError(
            f"This tissue is far smaller than one neighbourhood of radius {starts.radius:g} um. size is in um."
        )
    n_starts = len(starts.densities)
    no_cells = Cells.placed(np.empty((0, 2)), *np.empty((3, 0), np.int64))
    expected = starts.dynamics.with_held(starts.densities) * discs
    return Sites(outline.take(np.zeros(n_starts, int)), starts.dynamics.layout, [no_cells] * n_starts, expected)


def _images(neighborhoods: Neighborhoods, images: np.ndarray, modelled: Layout) -> Sites:
    if thinned := neighborhoods.thinned(images, modelled.types):
        raise ValueError(
            f"The images {checks.listing(thinned, 5)} have lost cells since tl.neighborhoods counted them, so in "
            "space they would start thinner than they are. Pass whole images, or run tl.neighborhoods again on "
            "these cells, and then tl.fit."
        )
    snapshot = neighborhoods.snapshot()
    counted = snapshot.layout
    bystanders = tuple(name for name in counted.types if name not in modelled.types)
    layout = replace(
        modelled, covariates=modelled.covariates + bystanders, states=modelled.states + ((),) * len(bystanders)
    )
    population_of = _translate_populations(counted, layout)

    image_of_typed = np.where(snapshot.population >= 0, snapshot.image, -1)
    order, bounds = group_rows(image_of_typed, len(neighborhoods.images))
    cells = []
    for image in images:
        rows = order[bounds[image] : bounds[image + 1]]
        cells.append(
            Cells.placed(snapshot.xy[rows], population_of[snapshot.population[rows]], np.zeros(len(rows)), rows)
        )

    counted_states = dict(zip(counted.types, counted.states, strict=True))
    states_known = all(
        set(states) == set(counted_states[name])
        for name, states in zip(modelled.types, modelled.states, strict=True)
        if states
    )
    nothing_to_place = np.zeros((len(cells), 0))
    return Sites(snapshot.outlines.take(images), layout, cells, nothing_to_place, states_known, len(snapshot.xy))


def _translate_populations(counted: Layout, simulated: Layout) -> np.ndarray:
    """Find each counted population among the simulated ones; one that is not there becomes its type's first."""
    position = {name: i for i, name in enumerate(simulated.populations)}
    first_of_type = {name: simulated.populations_of(i)[0] for i, name in enumerate(simulated.types)}
    return np.array([position.get(name, first_of_type[counted.type_name(name)]) for name in counted.populations])
