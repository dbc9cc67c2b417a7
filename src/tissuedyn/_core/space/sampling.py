"""Sample cells by where they lie, so that a cell comes with its closest neighbours and no order of rows matters."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import run_starts
from tissuedyn._core.base.parallel import kernel

_SQUARE = 40.0  # um; most pairs within a few um share a square
_ENOUGH = 120  # cells; an image is thinned by halves as long as about so many are left
_MAX_THINNING = 32
_SLANT = 5  # squares by which each line of the pattern is shifted, so that no seam between fields is missed
_LINE = 1_000_003  # a prime, which scatters the lines of bins over a hash table
_BIN = _SQUARE / 2  # um; few bins straddle the seam between two fields, even small ones


class Cells(NamedTuple):
    """Some cells of each image: those of image `i` are the rows ``order[starts[i]:starts[i + 1]]`` of `xy`."""

    xy: np.ndarray
    order: np.ndarray
    starts: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """Each image's number of cells."""
        return np.diff(self.starts)

    def of_image(self, image: int | np.integer) -> np.ndarray:
        """Give the positions of one image's cells."""
        return self.xy[self.order[self.starts[image] : self.starts[image + 1]]]

    def sample(self) -> "Cells":
        """Keep the cells in an even pattern of squares, which is sparser in an image with more cells."""
        return Cells(self.xy, *_in_pattern(self.xy, self.order, self.starts))


@kernel
def _in_pattern(xy: np.ndarray, order: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept, kept_starts = np.empty(len(order) + 1, np.int64), np.zeros(len(starts), np.int64)
    size = np.uint64(0)
    for image in range(len(starts) - 1):
        rows = order[starts[image] : starts[image + 1]]
        thinning = 1
        while thinning < _MAX_THINNING and len(rows) >= 2 * thinning * _ENOUGH:
            thinning *= 2
        for row in rows:
            x, y = xy[np.uint64(row), 0], xy[np.uint64(row), 1]
            square = int(np.floor(x * (1 / _SQUARE))) + _SLANT * int(np.floor(y * (1 / _SQUARE)))
            kept[size] = row  # overwritten unless it counts, which spares a branch
            size += np.uint64(square & (thinning - 1) == 0)
        kept_starts[image + 1] = size
    return kept[:size], kept_starts


@kernel
def pairs_in_bins(xy: np.ndarray, order: np.ndarray, starts: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Count each image's pairs within each of some rising distances.

    Each cell meets the earlier ones of its bin, so a few pairs that straddle two bins are missed.
    """
    within, limits = np.zeros((len(distances), len(starts) - 1), np.int64), distances**2
    for image in range(len(starts) - 1):
        rows = order[starts[image] : starts[image + 1]].view(np.uint64)
        n_slots = 1
        while n_slots < 2 * len(rows):
            n_slots *= 2
        last, earlier = np.full(n_slots, -1), np.empty(len(rows), np.int64)  # a hash table of chains
        for i, row in enumerate(rows):
            x, y = xy[row, 0], xy[row, 1]
            slot = (int(np.floor(x * (1 / _BIN))) + _LINE * int(np.floor(y * (1 / _BIN)))) & (n_slots - 1)
            other = earlier[i] = last[slot]
            last[slot] = i
            while other >= 0:
                squared = (xy[rows[other], 0] - x) ** 2 + (xy[rows[other], 1] - y) ** 2
                if squared < limits[-1]:
                    for k in range(len(limits)):
                        within[k, image] += squared < limits[k]
                other = earlier[other]
    return within


def mixed_bins(cells: Cells, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each image's small bins that hold cells of several groups, and those that hold several cells.

    `group` has a code for each of ``cells.order``, and a cell with a negative one is left out.
    """
    n_images, known = len(cells.sizes), group >= 0
    image, group = np.repeat(np.arange(n_images), cells.sizes)[known], group[known]
    bins = np.column_stack((image, cells.xy[cells.order[known]] // _BIN))
    by_bin = np.lexsort(bins.T)
    is_new = np.diff(bins[by_bin], axis=0, prepend=np.nan).any(axis=1)
    starts = run_starts(np.cumsum(is_new))
    first, group = starts[:-1], group[by_bin]
    is_mixed = np.minimum.reduceat(group, first) < np.maximum.reduceat(group, first)
    image_of_bin = image[by_bin[first]]
    return np.bincount(image_of_bin, is_mixed, n_images), np.bincount(image_of_bin, np.diff(starts) > 1, n_images)
