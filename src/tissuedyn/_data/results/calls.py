"""One marker's call: its rule, each cell's value and score, and what the cells' places added to them.

A call is made from the values alone, and *placed* once the images and positions are known: each image then gets its
own levels, and bleed is taken out. The values are kept, so that this never depends on what has since happened to X.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base import hashing
from tissuedyn._core.labels import levels
from tissuedyn._core.labels.background import background_of
from tissuedyn._core.labels.contacts import Places
from tissuedyn._core.labels.levels import Levels
from tissuedyn._core.labels.scores import Scores, check_contacts
from tissuedyn._data.read import columns
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.store.format import plain
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.names import text_index

DEFAULT_THRESHOLD = 0.5


class Call(NamedTuple):
    """A marker with the rule that makes it a label."""

    marker: list[str]
    noise: float  # that of a usual image
    threshold: float
    cluster_key: str | None = None
    layer: str | None = None
    estimated: bool = False  # whether the noise level comes from the data
    per_image: bool = False
    bleed: bool = False

    @property
    def inputs(self) -> list[Input]:
        """Where the intensities lie, and the types if there are any."""
        marker = Input("intensities", "marker", self.marker, self.layer)
        return [marker] if self.cluster_key is None else [marker, Input("cell types", "labels", self.cluster_key)]

    def read(self, adata: AnnData) -> tuple[np.ndarray, Labels]:
        """Read the intensities and the cell types as they are now."""
        return columns.marker(adata, self.marker, self.layer), columns.labels(adata, self.cluster_key)

    def at_one_level(self, values: np.ndarray, types: Labels) -> "Called":
        """Score values against the rule's own noise level."""
        return Called.scored(self, values, types, Levels.shared(self.noise, self.noise))


class Geometry(NamedTuple):
    """The cells' images and positions in um, as a result of ``tl.neighborhoods`` has them."""

    key: str
    images: Labels
    xy: np.ndarray | None  # None if the coordinates were removed
    cell_type: np.ndarray
    n_jobs: int | None = None

    def places(self, types: Labels | None = None) -> Places | None:
        """Describe the cells for the search for contacts, under other `types` if those tell any apart."""
        cell_type = self.cell_type if types is None or len(types.names) < 2 else types.codes
        return None if self.xy is None else Places(self.xy, self.images.codes, cell_type, self.n_jobs)

    def stamps(self) -> np.ndarray:
        """Give each cell a checksum of its place."""
        positions = [] if self.xy is None else [self.xy]
        return hashing.stamp([hashing.Coded(*self.images), *positions], len(self.cell_type))[0]


class Placed(NamedTuple):
    """What the images and positions showed."""

    neighborhood_key: str
    images: pd.DataFrame  # their `Levels`
    bleed: float = 0.0  # the share of a touching cell's signal that was taken out
    contact_excess_before: float = np.nan
    notable_excess: float = np.nan  # the one that is left, if it is more than chance and hot spots give


@dataclass(frozen=True, eq=False)
class Called:
    """A rule with each cell's value and score. A cell is positive if its score exceeds the rule's threshold."""

    call: Call
    values: np.ndarray
    types: Labels
    score: np.ndarray
    spreads: pd.Series  # of the signal, by type
    count_levels: Levels | None = None  # per cell, for transcript counts
    placed: Placed | None = None
    place_stamps: np.ndarray | None = None

    @classmethod
    def scored(cls, call: Call, values: np.ndarray, types: Labels, cell_levels: Levels) -> "Called":
        """Score values against levels that are given per cell, or once."""
        scores = Scores.of(values, cell_levels, types.codes, len(types.names), steady=call.estimated)
        return cls(call, values, types, scores.of_cells(), pd.Series(scores.spreads, text_index(types.names)))

    @property
    def positive(self) -> np.ndarray:
        """Which cells are positive."""
        return self.above(self.call.threshold)

    @property
    def inputs(self) -> list[tuple[Input, hashing.Values]]:
        """What the call read, for its lineage."""
        values: list[hashing.Values] = [self.values[:, None], hashing.Coded(*self.types)]
        return list(zip(self.call.inputs, values, strict=False))

    def above(self, threshold: float) -> np.ndarray:
        """Tell which cells would be positive at some threshold; one without a type never is."""
        return (self.score > threshold) & (self.types.codes >= 0)

    @property
    def cutoffs(self) -> pd.Series:
        """Each type's cutoff in a usual image; infinite for a type with nothing above the noise."""
        return self.call.noise + (self.call.threshold * self.spreads).fillna(np.inf)

    @property
    def is_corrected(self) -> bool:
        """Whether any cell was judged by more than its value and its type."""
        placed = self.placed
        differs = placed is not None and (placed.bleed > 0 or placed.images[["noise", "gain"]].nunique().max() > 1)
        return differs or self.count_levels is not None

    def on_one_scale(self) -> np.ndarray:
        """Give the values that the cells would have in a usual image and without bleed."""
        if not self.is_corrected:
            return self.values
        spread = self.spreads.to_numpy().take(self.types.codes)
        has_spread = np.isfinite(spread) & (spread > 0)
        corrected = self.call.noise + self.score * np.where(has_spread, spread, 1)
        return np.where(has_spread, np.maximum(corrected, np.nanmin(self.values)), self.values)

    def cell_levels(self, images: Labels) -> Levels:
        """Give each cell the levels that it was judged by."""
        if self.count_levels is not None:
            return self.count_levels
        if self.placed is None:
            return Levels.shared(np.nan, self.call.noise, len(self.values))
        return Levels(*self.placed.images.reindex(images.names)[list(Levels._fields)].to_numpy().T).take(images.codes)

    def needs_placing(self, adata: AnnData, geometry: Geometry, stamps: np.ndarray) -> bool:
        """Tell whether this geometry is news. One that was used under another key, which is still there, stands."""
        if self.placed is None or self.place_stamps is None:
            return True
        earlier = self.placed.neighborhood_key
        return (earlier == geometry.key or earlier not in adata.uns) and not np.array_equal(self.place_stamps, stamps)

    def place(self, geometry: Geometry | None, stamps: np.ndarray | None = None) -> "Called":
        """Give each image its levels and take out the bleed, if the rule asks, and measure the contact excess."""
        if geometry is None or np.isnan(self.values).all():
            return self
        image, n_images = geometry.images.codes, len(geometry.images.names)
        image_levels = self._image_levels(image, n_images)
        call = self.call._replace(noise=float(np.median(image_levels.noise)))
        cell_levels = self.count_levels or image_levels.take(image)
        scores = Scores.of(self.values, cell_levels, self.types.codes, len(self.types.names), steady=call.estimated)
        placed = Placed(geometry.key, pd.DataFrame(image_levels._asdict(), text_index(geometry.images.names)))
        places = geometry.places(self.types)
        if places is None:
            score = scores.of_cells()
        else:
            score, bleed, before, after = check_contacts(scores, call.threshold, places, take_out=call.bleed)
            placed = placed._replace(
                bleed=bleed, contact_excess_before=float(before.ratio), notable_excess=after.if_notable()
            )
        spreads = pd.Series(scores.spreads, text_index(self.types.names))
        stamps = geometry.stamps() if stamps is None else stamps
        return replace(self, call=call, score=score, spreads=spreads, placed=placed, place_stamps=stamps)

    def _image_levels(self, image: np.ndarray, n_images: int) -> Levels:
        call = self.call
        if self.count_levels is not None:  # the probes and the depths serve in their place
            return Levels.shared(0, call.noise, n_images)
        pooled = background_of(self.values)
        found = Levels.shared(pooled.center, pooled.noise, n_images)
        if call.per_image:
            found = levels.by_image(levels.CellValues(self.values, image, self.types.codes), n_images, pooled)
        if call.estimated:
            return found
        noise = call.noise + (found.noise - np.median(found.noise))
        return Levels(np.minimum(found.center, noise), noise, found.gain)

    def parts(self) -> dict[str, Any]:
        """Describe, for ``uns``, what is not per cell."""
        placed = None if self.placed is None else self.placed._asdict()
        return {"params": self.call._asdict(), "spreads": self.spreads.to_frame("spread"), "placed": placed}

    def cells(self) -> dict[str, Any]:
        """List, for ``obsm``, what is per cell."""
        cells = {"value": self.values, "score": self.score, "cell_type": self.types.categorical()}
        if self.count_levels is not None:
            cells |= {"noise": self.count_levels.noise, "gain": self.count_levels.gain}
        if self.place_stamps is not None:
            cells["place"] = self.place_stamps
        elif self.call.per_image or self.call.bleed:  # this outlasts uns, and says that the call is unfinished
            cells["place"] = np.zeros(len(self.values), np.uint32)
        return cells

    @classmethod
    def from_stored(cls, parts: Mapping[str, Any], cells: Mapping[str, pd.Series]) -> "Called":
        """Invert `parts` and `cells`; a KeyError means that some of them are gone."""

        def numbers(name: str) -> np.ndarray:
            return cells[name].to_numpy(float)  # np.asarray would have pandas hash all the cells' names

        values, spreads = numbers("value"), parts["spreads"]["spread"]
        types = Labels(columns.as_labels(pd.Categorical(cells["cell_type"])).coded_by(spreads.index), [*spreads.index])
        counted = Levels(np.zeros(len(values)), numbers("noise"), numbers("gain")) if "gain" in cells else None
        placed = Placed(**parts["placed"]) if "placed" in parts else None
        stamps = cells["place"].to_numpy() if placed is not None else None
        return cls(Call(**plain(parts["params"])), values, types, numbers("score"), spreads, counted, placed, stamps)


def cells_key(key: str) -> str:
    """Name the entry of ``obsm`` that holds the values and scores behind a column of labels or states."""
    return f"{key}_marker"


def splits_at_a_cutoff(values: np.ndarray, positive: np.ndarray, types: np.ndarray) -> bool:
    """Tell whether, within each type, every positive cell is brighter than every negative one."""
    typed = types >= 0
    brightest_negative = pd.Series(values[typed & ~positive]).groupby(types[typed & ~positive]).max()
    dimmest_positive = pd.Series(values[typed & positive]).groupby(types[typed & positive]).min()
    return not ((dimmest_positive - brightest_negative) <= 0).any()
