"""A second look at a small, patchy image: its few pieces could only be parted by a straight, nearly empty band."""

import numpy as np

from tissuedyn._core.base.parallel import kernel

WIDEST_IMAGE = 1_500.0
"""The diagonal in um above which an image can hold so many cores that no straight band runs between them."""

_N_DIRECTIONS = 48  # a gap of 75 um then holds a band in one of them
_STRIP = 12.0  # um
_BAND = 3  # strips
_MOST_STRAYS = 0.005  # of the image's cells, and
_FEW_STRAYS = 2  # a few more, may lie in a band between two cores
_CORE_STRIPS = 16  # the least that a core spans
_CORE_CELLS = 100
_FAR = 17  # strips; a band that is so wide can part anything, even a single stray


@kernel
def has_band(xy: np.ndarray, rows: np.ndarray, box: np.ndarray) -> bool:
    """Tell whether a band might part the cells `rows`, which lie in `box`: left, bottom, right and top."""
    x, y = xy[rows, 0] - (box[0] + box[2]) / 2, xy[rows, 1] - (box[1] + box[3]) / 2
    middle = int(np.hypot(box[2] - box[0], box[3] - box[1]) / (2 * _STRIP)) + 1
    strips = np.empty(2 * middle + 1, np.int64)
    for direction in range(_N_DIRECTIONS):
        angle = np.pi * direction / _N_DIRECTIONS
        along_x, along_y = np.cos(angle) / _STRIP, np.sin(angle) / _STRIP
        strips[:] = 0
        for i in range(len(rows)):
            strips[np.uint64(middle + x[i] * along_x + y[i] * along_y)] += 1
        if _parts(strips, len(rows)):
            return True
    return False


@kernel
def _parts(strips: np.ndarray, n_cells: int) -> bool:
    """Tell whether parallel strips with these numbers of cells hold a wide band, or a narrow one between cores."""
    first, last = 0, len(strips) - 1
    while not strips[first]:
        first += 1
    while not strips[last]:
        last -= 1
    most_strays = _FEW_STRAYS + _MOST_STRAYS * n_cells
    n_before = n_empty = 0
    for strip in range(first, last + 1):
        n_empty = 0 if strips[strip] else n_empty + 1
        if n_empty >= _FAR:
            return True
        if first + _CORE_STRIPS <= strip <= last - _CORE_STRIPS - _BAND:
            in_band = strips[strip : strip + _BAND].sum()
            if in_band <= most_strays and _CORE_CELLS <= n_before <= n_cells - _CORE_CELLS:
                return True
        n_before += strips[strip]
    return False
