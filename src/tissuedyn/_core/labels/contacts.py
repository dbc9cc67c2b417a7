"""The contact excess: how much more often a cell is positive when it touches a positive cell of another type.

It is observed over expected positives among touching cells, over the same among cells two places further out. A hot
spot raises both alike, and sister cells share their type, so it is near 1 unless the marker bleeds. Distances are in
*spacings*: the usual distance from a cell to its nearest neighbour, which is about 10 um in a tumour.
"""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import run_starts
from tissuedyn._core.space.pairs import Pairs, pairs_within

TOUCHING = 1.0
APART = (1.6, 2.4)
NOTABLE = 1.25  # an excess that hot spots seldom reach

_SPACINGS = (8.5, 25.0)  # um: smaller cells still bleed this far, and cells further apart do not touch
_SLACK = 1.05  # so that the cells of a regular grid touch
_FIRST_REACH = 27.0  # um; one search is enough for most tissues
_Z = 1.96


class Places(NamedTuple):
    """Where the cells lie, in um, and which type each has."""

    xy: np.ndarray
    image: np.ndarray
    cell_type: np.ndarray  # -1 for none
    n_jobs: int | None = None

    def near(self, cells: np.ndarray, reach: float) -> Pairs:
        """Pair the cells in a mask with their neighbours within `reach` um."""
        return pairs_within(self.xy, self.image, cells, reach, self.n_jobs)


class Excess(NamedTuple):
    """Positive cells that were observed and expected near a positive cell: in all, by image, or for several trials."""

    touching: np.ndarray
    expected_touching: np.ndarray
    apart: np.ndarray
    expected_apart: np.ndarray

    @property
    def without_bleed(self) -> np.ndarray:
        """The touching positives that the cells apart predict."""
        has_apart = self.expected_apart > 0
        return self.expected_touching * self.apart / np.where(has_apart, self.expected_apart, np.inf)

    @property
    def ratio(self) -> np.ndarray:
        """The contact excess; NaN where under one touching positive is expected."""
        return self.touching / np.where(self.without_bleed >= 1, self.without_bleed, np.nan)

    @property
    def error(self) -> np.ndarray:
        """The standard error of its logarithm. Two positive cells are counted from both sides."""
        return np.sqrt(2 / np.maximum(self.touching, 1) + 2 / np.maximum(self.apart, 1))

    def total(self) -> "Excess":
        """Add up the images."""
        return Excess(*(np.sum(counts) for counts in self))

    def if_notable(self) -> float:
        """Give the contact excess if neither chance nor hot spots explain it, and else NaN."""
        is_notable = self.ratio > max(NOTABLE, np.exp(_Z * self.error))
        return float(self.ratio) if is_notable else np.nan

    def errors_above(self, level: float) -> float:
        """Tell by how many standard errors the excess lies above a level, if it does."""
        return float(np.log(self.ratio / level) / self.error) if self.ratio > level else 0.0


class Contacts(NamedTuple):
    """The cells around the positive ones."""

    places: Places
    spacing: float  # um
    pairs: Pairs  # with distances in spacings
    is_mixed: np.ndarray  # per pair: whether the types differ

    @classmethod
    def of(cls, places: Places, positive: np.ndarray) -> "Contacts":
        """Measure the positive cells' spacing, and find the cells around them."""
        pairs = places.near(positive, _FIRST_REACH)
        nearest = np.full(max(int(positive.sum()), 1), _FIRST_REACH)
        if len(pairs.source):
            firsts = run_starts(pairs.source)[:-1]
            nearest[: len(firsts)] = np.minimum.reduceat(pairs.distance, firsts)
        spacing = float(np.clip(_SLACK * np.median(nearest), *_SPACINGS))
        reach = APART[1] * spacing
        pairs = places.near(positive, reach) if reach > _FIRST_REACH else pairs.where(pairs.distance < reach)
        is_mixed = places.cell_type.take(pairs.source) != places.cell_type.take(pairs.target)
        return cls(places, spacing, pairs._replace(distance=pairs.distance / np.float32(spacing)), is_mixed)

    def rings(self, positive: np.ndarray, labelled: np.ndarray) -> "Rings":
        """Pick the pairs that show the contact excess of labels whose positive cells were all searched around."""
        image, cell_type = self.places.image, self.places.cell_type
        group = image.astype(np.int64) * (cell_type.max(initial=0) + 2) + (cell_type + 1)
        n_cells = np.bincount(group[labelled])
        chance = np.bincount(group[positive], minlength=len(n_cells)) / np.maximum(n_cells, 1)
        source, target, distance = self.pairs
        usable = self.is_mixed & positive.take(source) & labelled.take(target)
        both = [self.pairs.where(usable & within) for within in (distance < TOUCHING, distance > APART[0])]
        return Rings(both, [chance.take(group.take(pairs.target)) for pairs in both])


class Rings(NamedTuple):
    """Positive cells paired with cells of other types: first those that touch them, then those apart."""

    pairs: list[Pairs]
    chances: list[np.ndarray]  # that each target is positive, by its image and type

    def excess_by_image(self, positive: np.ndarray, image: np.ndarray) -> Excess:
        """Count the observed and the expected positives."""
        n_images = image.max(initial=0) + 1
        counts = []
        for pairs, chance in zip(self.pairs, self.chances, strict=True):
            own_image = image.take(pairs.source)
            counts += [np.bincount(own_image, weights, n_images) for weights in (positive.take(pairs.target), chance)]
        return Excess(*counts)


def contact_excess(places: Places, positive: np.ndarray, labelled: np.ndarray) -> Excess:
    """Count the contact excess of any labels, by image."""
    return Contacts.of(places, positive).rings(positive, labelled).excess_by_image(positive, places.image)
