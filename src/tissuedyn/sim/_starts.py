"""What a simulation starts from: a model, and images or densities."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.batches import Sites
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.space.neighborhoods import DEFAULT_RADIUS, discs_per_tissue
from tissuedyn._core.space.outlines import Outlines, rectangle_edges
from tissuedyn._data import checks
from tissuedyn._data.read import geometry
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import palettes
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.simulations import Notes
from tissuedyn._model import Model


@dataclass(frozen=True, eq=False)
class Start:
    """One entry per starting tissue."""

    model: Dynamics
    names: list[str]
    densities: np.ndarray  # starts by the model's free types
    radius: float
    notes: Notes
    rescales: bool
    neighborhoods: Neighborhoods | None = None  # where the starts are images
    images: np.ndarray | None = None


def resolve(
    data: "Data | Model", model: Model | None, initial: Any, images: Any, hold: Any, key: str, table_key: str | None
) -> Start:
    """Find the model and the starts in a call's arguments."""
    adata = None if isinstance(data, Model) else table(data, table_key)
    if isinstance(data, Model):
        if initial is None or model is not None:
            raise ValueError("A model has no cells: give initial, or pass the data first and the model as model=.")
        model = data
    neighborhoods = None
    if adata is not None:
        model, neighborhoods = _model_and_neighborhoods(adata, model, key)
    assert model is not None
    dynamics = model.hold(hold)._dynamics
    radius = model._radius or (neighborhoods.params.radius if neighborhoods else DEFAULT_RADIUS)
    colors = palettes.counted_colors(neighborhoods.adata, neighborhoods.key) if neighborhoods else model._colors
    evidence = model._evidence
    no_effect = (
        [] if evidence is None else [dynamics.layout.types[i] for i in dynamics.free if not evidence.has_effect[i]]
    )
    notes = Notes(colors, no_effect)
    rescales = neighborhoods is None or neighborhoods.params.edge != "none"
    if initial is not None or neighborhoods is None:
        if images is not None:
            raise ValueError("Give initial or images, not both.")
        densities = checks.compositions(initial, dynamics.cell_types, "initial")
        if not len(densities):
            raise ValueError("initial is empty. Give at least one composition.")
        return Start(dynamics, [f"start_{i}" for i in range(len(densities))], densities, radius, notes, rescales)
    counted = neighborhoods.layout.types
    checks.known_names(dynamics.layout.types, counted, "cell types of the data, which must have all of the model's")
    chosen = neighborhoods.usable_images()
    if images is not None:
        usable = dict(zip(neighborhoods.images.index[chosen], chosen, strict=True))
        chosen = np.array([usable[name] for name in dict.fromkeys(checks.known_names(images, list(usable), "images"))])
    if not len(chosen):
        raise ValueError("No image has an area to start from. Give initial.")
    densities = neighborhoods.compositions[chosen].take([counted.index(name) for name in dynamics.cell_types], axis=1)
    densities *= (radius / neighborhoods.params.radius) ** 2
    return Start(
        dynamics,
        neighborhoods.images.index[chosen].tolist(),
        densities,
        radius,
        notes,
        rescales,
        neighborhoods,
        chosen,
    )


def _model_and_neighborhoods(adata: AnnData, model: Model | None, key: str) -> tuple[Model, Neighborhoods]:
    if model is None:
        return Model.from_adata(adata, key), StoredFit.read(adata, key).neighborhoods
    return model, Neighborhoods.read(
        adata, StoredFit.read(adata, key).params.neighborhood_key if key in adata.uns else "neighborhood"
    )


def empty_sites(model: Dynamics, densities: np.ndarray, size: Any, radius: float) -> Sites:
    """Plan tissues of one size or outline, with cells placed at random."""
    if hasattr(size, "geom_type"):
        one = geometry.polygons(size, ["size"], np.ones(1))
    else:
        one = Outlines.join([rectangle_edges(*checks.per_name(size, ["width", "height"], "size", strict=True))])
    if np.isnan(discs := discs_per_tissue(one, radius)).any():
        raise ValueError(f"This tissue is far smaller than one neighbourhood of radius {radius:g} um. size is in um.")
    expected = model.with_held(densities) * discs
    none = Cells.placed(np.empty((0, 2)), *np.empty((3, 0), np.int64))
    return Sites(one.take(np.zeros(len(densities), int)), model.layout, [none] * len(densities), expected)


def sites(start: Start, size: Any) -> Sites:
    """Lay out the starts in space."""
    if start.neighborhoods is None or start.images is None:
        return empty_sites(start.model, start.densities, 1_000 if size is None else size, start.radius)
    if size is not None:
        raise ValueError("Images have their own size. Give initial with size, or leave size out.")
    snapshot, known = start.neighborhoods.snapshot(), start.model.layout
    others = tuple(name for name in snapshot.layout.types if name not in known.types)
    layout = replace(known, covariates=known.covariates + others, states=known.states + ((),) * len(others))
    first_of_type = dict(zip(layout.types, np.searchsorted(layout.type_of, np.arange(len(layout.types))), strict=True))
    position = {name: i for i, name in enumerate(layout.populations)}
    counted = zip(snapshot.layout.populations, snapshot.layout.type_of, strict=True)
    lookup = np.array([position.get(name, first_of_type[snapshot.layout.types[t]]) for name, t in counted])
    order, starts = group_rows(
        np.where(snapshot.population >= 0, snapshot.image, -1), len(snapshot.outlines.starts) - 1
    )
    cells = [
        Cells.placed(snapshot.xy[rows], lookup[snapshot.population[rows]], np.zeros(len(rows)), rows)
        for rows in (order[starts[image] : starts[image + 1]] for image in start.images)
    ]
    labelled = dict(zip(snapshot.layout.types, snapshot.layout.states, strict=True))
    states_known = all(
        set(own) == set(labelled[name]) for name, own in zip(known.types, known.states, strict=True) if own
    )
    outlines = snapshot.outlines.take(start.images)
    return Sites(outlines, layout, cells, np.zeros((len(cells), 0)), states_known, len(snapshot.xy))
