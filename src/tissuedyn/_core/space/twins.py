"""Find images whose cells are listed twice: far more of them have a twin than their density explains."""

import numpy as np

from tissuedyn._core.space.counting import count_neighbors
from tissuedyn._core.space.sampling import Cells, pairs_in_bins
from tissuedyn._core.space.spacing import grid_pitch

_TWIN = 2.0  # um; two segmentations of one cell differ by less, and two nuclei by more
_RING_AREA = 3  # the ring out to twice that distance, which shows how many pairs chance gives, in discs
_SAME = 0.0005  # um; the same position, but for single precision or three decimals
_STAYED = 0.05  # um; a simulated daughter that could not leave lies between these two distances from her parent
_MOST_TWINS = 0.25  # the share of cells; a culture's new daughters give 0.12, and fields that overlap by a tenth 0.3
_SUSPECT_TWINS = 0.14  # in a sample, which is noisy
_FEWEST_PAIRS = 15
_STANDARD_ERRORS = 5.0  # beyond chance, even among thousands of images
_MOSTLY_PAIRED = 0.7  # the share of cells with exactly one other on top; chance or a lineage gives under 0.5
_GRID_NEIGHBORS = 4  # of a point of a square grid
_GRID_SLACK = 1.1  # of the pitch, short of the diagonal


def listed_twice(cells: Cells, sample: Cells) -> np.ndarray:
    """List the images in which many of the cells are listed twice; `sample` clears most images quickly."""
    same, on_top, close, in_reach = pairs_in_bins(*sample, np.array([_SAME, _STAYED, _TWIN, 2 * _TWIN]))
    n_twins = close - on_top + same - (in_reach - close) / _RING_AREA
    is_suspect = (2 * n_twins > _SUSPECT_TWINS * sample.sizes) | (2 * on_top > _MOSTLY_PAIRED * sample.sizes)
    # A sample misses cells that lie in few places, such as on a coarse grid.
    is_suspect |= (sample.sizes < 2 * _FEWEST_PAIRS) & (cells.sizes >= 2 * _FEWEST_PAIRS)
    return np.array([image for image in np.flatnonzero(is_suspect) if _has_twins(cells.of_image(image))], int)


def _has_twins(xy: np.ndarray) -> bool:
    """Judge one image by all its cells."""
    if len(xy) < 2 * _FEWEST_PAIRS:
        return False
    one_label, rows, starts = np.zeros(len(xy), np.int32), np.arange(len(xy)), np.array([0, len(xy)])

    def others_within(distance: float) -> np.ndarray:
        return count_neighbors(xy, one_label, 1, rows, starts, distance, 1) - 1

    on_top = others_within(_STAYED)
    if np.mean(on_top == 1) > _MOSTLY_PAIRED:
        return True
    close = others_within(_TWIN)
    has_twin = close - on_top + others_within(_SAME) > 0
    if not _exceeds(has_twin, np.mean(others_within(2 * _TWIN) - close) / _RING_AREA):
        return False
    # On a coarse grid the ring is empty. There, chance puts as many others on a cell's point as on the next one.
    pitch = grid_pitch(xy)
    return pitch < _TWIN or _exceeds(has_twin, np.mean(others_within(_GRID_SLACK * pitch) - close) / _GRID_NEIGHBORS)


def _exceeds(has_twin: np.ndarray, twins_by_chance: float) -> bool:
    """Tell whether more cells have a twin than chance gives, by a margin that is both certain and large."""
    n_pairs, chance = len(has_twin) / 2, 1 - np.exp(-twins_by_chance)
    noise = _STANDARD_ERRORS * np.sqrt(chance * (1 - chance) / n_pairs)
    return bool(has_twin.mean() - chance > max(_FEWEST_PAIRS / n_pairs, noise, _MOST_TWINS * (1 - chance)))
