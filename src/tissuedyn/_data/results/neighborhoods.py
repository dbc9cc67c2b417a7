"""Store neighbourhoods, and read them back with the cells that they belong to."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import cross_count
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.space.borders import Borders, contains
from tissuedyn._core.space.neighborhoods import Edge, Snapshot, by_type_and_state, discs_per_tissue
from tissuedyn._core.space.outlines import Outlines
from tissuedyn._data.checks import MAX_TYPES, listing, within_limit
from tissuedyn._data.read import columns, geometry
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.store.entries import plain, store, stored
from tissuedyn._data.store.names import frame, has_columns, text_index


class Params(NamedTuple):
    """How neighbourhoods were counted."""

    radius: float
    tissue: str
    edge: Edge
    spatial_key: str | list[str]
    cluster_key: str | None = None
    library_key: str | None = None
    state_key: str | None = None
    connectivity_key: str | None = None
    coordinate_systems: list[str] | None = None


def populations(adata: AnnData, cluster_key: str | None, state_key: str | None) -> tuple[Layout, np.ndarray]:
    """Read the types with their states, and each cell's population."""
    types = columns.few_labels(adata, cluster_key, "cell types")
    if not types.names:
        raise ValueError(f"No cell has a type in obs[{cluster_key!r}]. Fill in the column, or name another.")
    if state_key is None:
        return Layout.of(types.names), types.codes
    states = columns.few_labels(adata, state_key, "states")
    sizes = cross_count(types.codes, states.codes + 1, (len(types.names), len(states.names) + 1))
    if len(partly := np.flatnonzero((sizes[:, 0] > 0) & sizes[:, 1:].any(axis=1))):
        raise ValueError(
            f"Only some cells of {listing(types.names[i] for i in partly)} have a state in obs[{state_key!r}]. "
            "Give the others a state too, such as 'other', or remove that type's states."
        )
    used = (sizes[:, 1:] > 0) & ((sizes[:, 1:] > 0).sum(axis=1, keepdims=True) > 1)  # one state is just the type
    within_limit(used.sum(), MAX_TYPES, "states over all types", f"Merge rare states in {state_key!r}.")
    layout = Layout.of(
        types.names,
        states={
            name: [states.names[i] for i in np.flatnonzero(row)] for name, row in zip(types.names, used, strict=True)
        },
    )
    lookup = np.full((len(types.names) + 1, len(states.names) + 1), -1, np.int32)
    lookup[:-1] = np.searchsorted(layout.type_of, np.arange(len(types.names)))[:, None]
    lookup[:-1, :-1] += np.maximum(np.cumsum(used, axis=1) - 1, 0).astype(np.int32)
    return layout, lookup[types.codes, states.codes]


def layout_entry(layout: Layout) -> dict:
    """Prepare a layout for storage."""
    return {
        "cell_types": layout.modelled,
        "covariates": layout.covariates,
        "states": [state for states in layout.states for state in states],
        "n_states": [len(states) for states in layout.states],
    }


def read_layout(entry: dict) -> Layout:
    """Invert `layout_entry`."""
    entry = plain(entry)
    states = iter(entry.get("states", ()))
    own = tuple(tuple(next(states) for _ in range(n)) for n in entry["n_states"])
    return Layout(tuple(entry["cell_types"]), tuple(entry.get("covariates", ())), own)


def write(
    adata: AnnData,
    key: str,
    params: Params,
    snapshot: Snapshot,
    counts: np.ndarray,
    images: list[str],
    units: np.ndarray,
) -> None:
    """Store the counts, the labels that they were made from, and each image's outline and composition."""
    layout, outlines = snapshot.layout, snapshot.outlines
    cells = cross_count(snapshot.image, snapshot.population, (len(images), len(layout.populations))) @ layout.membership
    index = text_index(images)
    entry = {
        "params": params._asdict(),
        "layout": layout_entry(layout),
        "images": pd.DataFrame(
            {"n_cells": cells.sum(axis=1).astype(int), "area": outlines.areas, "um_per_unit": units}, index
        ),
        "compositions": frame(cells / discs_per_tissue(outlines, params.radius)[:, None], layout.types, index),
        "outlines": outlines._asdict(),
    }
    by_type, by_state = by_type_and_state(counts, layout)
    adata.obs[f"{key}_label"] = columns.Labels(snapshot.population, list(layout.populations)).categorical()
    adata.obsm[key] = frame(by_type, layout.types, adata.obs_names)
    if by_state.shape[1]:
        adata.obsm[f"{key}_states"] = frame(by_state, layout.state_names, adata.obs_names)
    else:
        adata.obsm.pop(f"{key}_states", None)
    store(adata, key, "neighborhoods", entry)


def inside(image: np.ndarray, xy: np.ndarray, outlines: Outlines, radius: float) -> np.ndarray:
    """Take cells that lie outside their outline out of their image."""
    return np.where(contains(Borders.of(outlines, radius), image, xy), image, np.int32(-1))


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Stored neighbourhoods, seen from the cells that the object holds now."""

    adata: AnnData
    key: str
    params: Params
    layout: Layout
    images: pd.DataFrame
    compositions: np.ndarray
    outlines: Outlines

    @classmethod
    def read(cls, adata: AnnData, key: str) -> "Neighborhoods":
        """Open them."""
        entry = stored(adata, key, "neighborhoods")
        if "images" not in entry:  # ad.concat kept only what its inputs had in common
            raise cls._stale("Cohorts were joined")
        outlines = Outlines(np.array(entry["outlines"]["edges"]), np.array(entry["outlines"]["starts"]))
        params, layout = Params(**plain(entry["params"])), read_layout(entry["layout"])
        return cls(adata, key, params, layout, entry["images"], entry["compositions"].to_numpy(), outlines)

    @staticmethod
    def _stale(cause: str) -> ValueError:
        return ValueError(f"{cause} since the neighbours were counted. Run tl.neighborhoods again.")

    @property
    def image_names(self) -> list[str]:
        """The names of all images that were counted."""
        return self.images.index.tolist()

    def image(self) -> np.ndarray:
        """Give each cell its image."""
        image = columns.labels(self.adata, self.params.library_key).coded_by(self.image_names)
        if image.min(initial=0) < 0:
            raise self._stale(f"The images in obs[{self.params.library_key!r}] have changed")
        return image

    def population(self) -> np.ndarray:
        """Give each cell its population, which must be the one that it was counted as."""
        params, layout = self.params, self.layout
        if f"{self.key}_label" not in self.adata.obs.columns:
            raise self._stale(f"obs['{self.key}_label'] was removed")
        counted = columns.labels(self.adata, f"{self.key}_label").coded_by(layout.populations)
        types = columns.labels(self.adata, params.cluster_key)
        changed = types.coded_by(layout.types) != np.append(layout.type_of, -1).astype(np.int32)[counted]
        if (changed | ((counted < 0) & (types.codes >= 0))).any():
            raise self._stale(f"The cell types in obs[{params.cluster_key!r}] have changed")
        if len(layout.stateful):
            states = columns.labels(self.adata, params.state_key)
            names = [state for own in layout.states for state in own]
            expected = np.full(len(layout.populations) + 1, -1)
            expected[layout.stateful] = [states.names.index(name) if name in states.names else -2 for name in names]
            if ((expected[counted] != -1) & (expected[counted] != states.codes)).any():
                raise self._stale(f"The states in obs[{params.state_key!r}] have changed")
        return counted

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

    def positions(self, image: np.ndarray) -> np.ndarray:
        """Read the cells' positions in um."""
        xy = geometry.coordinates(self.adata, self.params.spatial_key)
        return geometry.in_micrometres(xy, self.images["um_per_unit"].to_numpy(), image)

    def snapshot(self) -> Snapshot:
        """Put all cells back in their tissues."""
        image = self.image()
        xy = self.positions(image)
        within = inside(image, xy, self.outlines, self.params.radius)
        if self.params.tissue != "polygons" and (within[self.images["area"].to_numpy()[image] > 0] < 0).any():
            raise self._stale("The coordinates have changed")
        return Snapshot(self.layout, xy, self.population(), within, self.outlines)

    def usable_images(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """List the images that still have some of these cells, and an area."""
        present = np.bincount(self.image()[rows], minlength=len(self.images)) > 0
        return np.flatnonzero(present & ~np.isnan(self.compositions).any(axis=1))
