"""Store neighbourhoods, and read them back with the cells that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import cross_count, group_sizes
from tissuedyn._core.base.hashing import Coded
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.space.borders import Borders, contains
from tissuedyn._core.space.neighborhoods import Edge, Snapshot, by_type_and_state, discs_per_tissue
from tissuedyn._core.space.outlines import Outlines
from tissuedyn._core.space.pieces import Pieces
from tissuedyn._data.read import columns, geometry, populations
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.store import inputs
from tissuedyn._data.store.entries import StaleResultError, require_in_obs, stored
from tissuedyn._data.store.format import holds, plain
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import UNKNOWN, Lineage, read_stamps, trace
from tissuedyn._data.store.names import frame, has_columns, text_index
from tissuedyn._data.store.update import Update


class Params(NamedTuple):
    """How neighbourhoods were counted."""

    radius: float
    edge: Edge
    spatial_key: str | list[str]
    tissue: str = "hull"  # or "box", "polygons" that the user drew, or "pieces" if some image has several or strays
    cluster_key: str | None = None
    library_key: str | None = None
    state_key: str | None = None
    connectivity_key: str | None = None
    coordinate_systems: list[str] | None = None
    unit_key: str | None = None  # the column of obs that gave um_per_unit


class Counted(NamedTuple):
    """Neighbourhoods that are ready to be stored."""

    params: Params
    snapshot: Snapshot
    counts: np.ndarray  # cells by populations
    images: list[str]
    units: np.ndarray  # per image
    centroids: np.ndarray | None  # the positions, if they were read from a SpatialData's elements
    calls: Update  # the labels and states that these positions have finished
    states: columns.Labels | None  # the counted states, if they are among those


def write(adata: AnnData, key: str, counted: Counted) -> None:
    """Store the counts, what each cell was counted as, and each image's outline and composition."""
    params, snapshot = counted.params, counted.snapshot
    layout, outlines = snapshot.layout, snapshot.outlines
    by_type, by_state = by_type_and_state(counted.counts, layout)
    matrices = {key: frame(by_type, layout.types, adata.obs_names)}
    if layout.state_names:
        matrices[f"{key}_states"] = frame(by_state, layout.state_names, adata.obs_names)
    if counted.centroids is not None:
        matrices[f"{key}_centroids"] = counted.centroids
    unwritten = {"coordinates": counted.centroids, "states": counted.states and Coded(*counted.states)}
    sources = [
        (source, source.read(adata) if (values := unwritten.get(source.role)) is None else values)
        for source in _inputs(params)
    ]
    areas = outlines.areas
    # The area stands for outlines that the user drew. It is rounded, as its last digits follow the rows' order.
    geometry_used = {"um_per_unit": np.unique(counted.units), "tissue_area": float(f"{areas.sum():.9g}")}
    settings = params._asdict() | geometry_used
    lineage, stamps = trace("tl.neighborhoods", settings=settings, inputs=sources, n_cells=adata.n_obs)

    index = text_index(counted.images)
    cells = cross_count(snapshot.image, snapshot.population, (len(index), len(layout.populations))) @ layout.membership
    images = {"n_cells": cells.sum(axis=1).astype(int), "area": areas, "um_per_unit": counted.units}
    parts = {
        "params": params._asdict(),
        "layout": layout.entry(),
        "images": pd.DataFrame(images, index),
        "compositions": frame(cells / discs_per_tissue(outlines, params.radius)[:, None], layout.types, index),
        "outlines": outlines._asdict(),
    }
    label = columns.Labels(snapshot.population, list(layout.populations)).categorical()

    update = counted.calls
    update.keep_off([params.cluster_key, params.library_key, params.state_key])
    update.cells(key, stamps, {f"{key}_label": label}, replace=holds(adata, key, "neighborhoods"))
    earlier = _earlier_matrices(adata, key)
    _keep_added_columns(update, key)
    for name in earlier - {str(params.spatial_key)}:
        update.drop("obsm", name)
    for name, values in matrices.items():
        update.matrix(name, values, replace=name in earlier)
    update.entry(key, "neighborhoods", parts, lineage)
    update.apply()


def _inputs(params: Params) -> list[Input]:
    """List what neighbourhoods are counted from."""
    if isinstance(params.spatial_key, str):
        found = [Input("coordinates", "matrix", params.spatial_key)]
    else:
        found = [Input("coordinates", "numbers", column) for column in params.spatial_key]
    found += inputs.in_obs("labels", cell_types=params.cluster_key, states=params.state_key, images=params.library_key)
    return found + inputs.in_obs("numbers", units=params.unit_key)


def _keep_added_columns(update: Update, key: str) -> None:
    adata = update.adata
    layout = adata.uns[key].get("layout", {}) if holds(adata, key, "neighborhoods") else {}
    n_types = len(layout.get("cell_types", ()))
    table = adata.obsm.get(key)
    if n_types and table is not None and table.shape[1] > n_types:
        update.keep("obsm", key, table)


def _earlier_matrices(adata: AnnData, key: str) -> set[str]:
    """Name the entries of ``obsm`` that an earlier count under this key wrote, even if ``uns`` has been dropped."""
    if f"{key}_label" not in adata.obs.columns and not holds(adata, key, "neighborhoods"):
        return set() if read_stamps(adata, key) is None else {key}
    params = adata.uns.get(key, {}).get("params")
    names = {key}
    if params is None or "state_key" in params:
        names.add(f"{key}_states")
    if params is None or "coordinate_systems" in params:
        names.add(f"{key}_centroids")
    return names


def inside(image: np.ndarray, xy: np.ndarray, outlines: Outlines, radius: float) -> np.ndarray:
    """Take cells that lie outside their outline out of their image."""
    return np.where(contains(Borders.of(outlines, radius), image, xy), image, np.int32(-1))


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Stored neighbourhoods, seen from the cells that the object holds now: all that were counted, or some."""

    adata: AnnData
    key: str
    lineage: Lineage
    params: Params
    layout: Layout
    images: pd.DataFrame
    compositions: np.ndarray  # images by types, of all the cells that were counted
    outlines: Outlines

    @classmethod
    def read(cls, adata: AnnData, key: str, checked: set[str] | None = None) -> "Neighborhoods":
        """Open them, if they are still valid."""
        entry, lineage = stored(adata, key, "neighborhoods", checked)
        if "images" not in entry:
            raise StaleResultError.of("Cohorts were joined", lineage, key)
        neighborhoods = cls(
            adata,
            key,
            lineage,
            Params(**plain(entry["params"])),
            Layout.from_entry(entry["layout"]),
            entry["images"],
            entry["compositions"].to_numpy(),
            Outlines(np.array(entry["outlines"]["edges"]), np.array(entry["outlines"]["starts"])),
        )
        if lineage.id == UNKNOWN or read_stamps(adata, key) is None:
            neighborhoods._check_without_stamps()
        return neighborhoods

    def _stale(self, cause: str) -> StaleResultError:
        return StaleResultError.of(cause, self.lineage, self.key)

    def _check_without_stamps(self) -> None:
        """Notice what can be noticed from the labels that the cells were counted as, and from the outlines."""
        require_in_obs(self.adata, self.lineage, self.key, f"{self.key}_label")
        counted_as = columns.labels(self.adata, f"{self.key}_label").coded_by(self.layout.populations)
        if not np.array_equal(counted_as, self.population):
            raise self._stale("The cell types or states have changed")
        if self.params.tissue != "polygons" and self.has_positions:
            has_area = self.images["area"].to_numpy()[self.image] > 0
            is_outside = has_area & (inside(self.image, self.positions(), self.outlines, self.params.radius) < 0)
            if self.params.tissue == "pieces":
                is_outside &= ~np.isnan(self.counts()[:, 0])  # strays were not counted
            if is_outside.any():
                raise self._stale("The coordinates have changed")

    @property
    def image_names(self) -> list[str]:
        """The names of all images that were counted."""
        return self.images.index.tolist()

    def inputs(self) -> list[Input]:
        """List what the neighbourhoods rest on, as far as it is still there."""
        return [source for source in _inputs(self.params) if self.has_positions or source.role != "coordinates"]

    def count_inputs(self) -> list[Input]:
        """List the tables of counts, as inputs of what is made from them."""
        keys = [self.key, f"{self.key}_states"] if self.layout.state_names else [self.key]
        return [Input("counts", "matrix", key) for key in keys]

    def present_types(self) -> list[str]:
        """Name the counted types that still have cells."""
        sizes = group_sizes(self.population, len(self.layout.populations)) @ self.layout.membership
        return [name for name, size in zip(self.layout.types, sizes, strict=True) if size]

    @cached_property
    def image(self) -> np.ndarray:
        """Each cell's image."""
        require_in_obs(self.adata, self.lineage, self.key, self.params.library_key)
        image = columns.labels(self.adata, self.params.library_key).coded_by(self.image_names)
        if image.min(initial=0) < 0:
            raise self._stale(f"The images in obs[{self.params.library_key!r}] have changed")
        return image

    @cached_property
    def population(self) -> np.ndarray:
        """Each cell's population, or -1 if it has no type."""
        state_key = self.params.state_key if self.layout.state_names else None
        require_in_obs(self.adata, self.lineage, self.key, self.params.cluster_key, state_key)
        types = columns.labels(self.adata, self.params.cluster_key)
        states = None if state_key is None else columns.labels(self.adata, state_key)
        return populations.of_cells(self.layout, types, states)

    def counts(self) -> np.ndarray:
        """Read the counts of all types, followed by those of all states."""
        parts = []
        for key, names in ((self.key, self.layout.types), (f"{self.key}_states", self.layout.state_names)):
            if names:
                table = in_memory(self.adata.obsm.get(key))
                if not has_columns(table, names):
                    raise self._stale(f"obsm[{key!r}] has changed")
                parts.append(table.to_numpy(float))
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    @property
    def has_positions(self) -> bool:
        """Whether the coordinates are still there."""
        key = self.params.spatial_key
        if isinstance(key, str):
            return key in self.adata.obsm
        return all(columns.has_column(self.adata, name) for name in key)

    def positions(self) -> np.ndarray:
        """Read the cells' positions in um."""
        if not self.has_positions:
            raise self._stale(f"The coordinates in {self.params.spatial_key!r} were removed")
        xy = geometry.coordinates(self.adata, self.params.spatial_key)
        return geometry.in_micrometres(xy, self.images["um_per_unit"].to_numpy(), self.image)

    @cached_property
    def tissue(self) -> np.ndarray:
        """Each cell's image, or -1 if it lies outside the outline that the user drew, or is a stray."""
        if self.params.tissue in ("hull", "box"):
            return self.image
        return inside(self.image, self.positions(), self.outlines, self.params.radius)

    def snapshot(self) -> Snapshot:
        """Put all cells back in their tissues."""
        return Snapshot(self.layout, self.positions(), self.population, self.tissue, self.outlines)

    def as_counted(self) -> Snapshot:
        """Put all cells back in the tissues that they were counted in, where each piece of an image is its own."""
        snapshot = self.snapshot()
        if self.params.tissue != "pieces":
            return snapshot
        return Pieces.of_outlines(self.outlines, snapshot.image, snapshot.xy).apart(snapshot)

    @property
    def is_whole(self) -> bool:
        """Whether the object is known to hold all the cells that were counted."""
        return self.adata.n_obs == self.lineage.n_cells

    def usable_images(self, cells: np.ndarray | None = None) -> np.ndarray:
        """List the images that have an area, and still have some cells, or some of those in a mask."""
        has_area = ~np.isnan(self.compositions).any(axis=1)
        if self.is_whole and (cells is None or cells.all()):
            return np.flatnonzero(has_area)
        has_cells = group_sizes(self.image if cells is None else self.image[cells], len(self.images)) > 0
        return np.flatnonzero(has_area & has_cells)

    def compositions_of(self, images: np.ndarray, cell_types: Sequence[str]) -> np.ndarray:
        """Give some images' densities of some types."""
        return self.compositions[images].take([self.layout.types.index(name) for name in cell_types], axis=1)

    def thinned(self, images: np.ndarray, cell_types: Sequence[str]) -> list[str]:
        """Name those of some images that have lost counted cells of some types."""
        if self.is_whole:
            return []
        layout = self.layout
        now = cross_count(self.tissue, self.population, (len(self.images), len(layout.populations))) @ layout.membership
        counted = np.rint(self.compositions * discs_per_tissue(self.outlines, self.params.radius)[:, None])
        has_fewer = (now < counted)[:, [layout.types.index(name) for name in cell_types]].any(axis=1)
        return self.images.index[images[has_fewer[images]]].tolist()
