"""Finish calls with the images and positions, which only ``tl.neighborhoods`` is told."""

from anndata import AnnData

from tissuedyn._data.read import columns
from tissuedyn._data.results import labels, states
from tissuedyn._data.results.calls import Geometry
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store.entries import StaleResultError
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.update import Update

_DEFAULT_KEY = "neighborhood"


def geometry_of(neighborhoods: Neighborhoods, n_jobs: int | None = None) -> Geometry:
    """Give the cells' places in stored neighbourhoods."""
    images = columns.Labels(neighborhoods.image, neighborhoods.image_names)
    xy = neighborhoods.positions() if neighborhoods.has_positions else None
    types = columns.labels(neighborhoods.adata, neighborhoods.params.cluster_key)
    return Geometry(neighborhoods.key, images, xy, types.codes, n_jobs)


def known_geometry(adata: AnnData) -> Geometry | None:
    """Give the places in the first neighbourhoods that are still valid, if any were counted."""
    keys = [key for key in adata.uns if holds(adata, key, "neighborhoods")]
    for key in sorted(keys, key=lambda key: (key != _DEFAULT_KEY, key)):
        try:
            return geometry_of(Neighborhoods.read(adata, key))
        except (StaleResultError, KeyError):
            continue
    return None


def place_calls(update: Update, geometry: Geometry) -> dict[str, columns.Labels]:
    """Stage all labels and states that this geometry is news to, and give the new states by their column.

    What the user has edited is theirs, and stays.
    """
    adata = update.adata
    keys = [key for key in adata.uns if holds(adata, key, "call_divisions") or holds(adata, key, "call_states")]
    if not keys:
        return {}
    stamps = geometry.stamps()
    new_states = {}
    for key in keys:
        called = labels.unedited_call(adata, key)
        if called is not None and called.needs_placing(adata, geometry, stamps):
            labels.restage(update, key, called.place(geometry, stamps))
        placed = [
            split._replace(called=split.called.place(geometry, stamps))
            for split in states.splits_of(adata, key).values()
            if split.called.needs_placing(adata, geometry, stamps) and split.is_as_written(columns.labels(adata, key))
        ]
        if placed:
            new_states[key] = states.restage(update, key, placed)
    return new_states
