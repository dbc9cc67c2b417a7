"""A quick look at whether an image is plainly one piece, which spares most images the search for pieces."""

import numpy as np

from tissuedyn._core.base.parallel import kernel

_WIDEST_BIN = 30.0  # um; a gap of 100 um then holds two empty bins, in any direction
_SPACINGS_PER_BIN = 1.4  # two cells a bin, so that the bins of an even tissue touch
_MAX_BINS_PER_CELL = 8  # an emptier grid holds no solid piece, and would not be linear in the cells
_NEAR = 7  # bins; what lies so near a piece is too narrow to be another, beyond a gap


@kernel
def is_one_piece(xy: np.ndarray, order: np.ndarray, starts: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Tell for each image whether all its cells lie near its largest patch of occupied bins.

    `boxes` holds each image's left, bottom, right and top.
    """
    verdicts = np.zeros(len(boxes), np.bool_)
    for image in range(len(boxes)):
        rows = order[starts[image] : starts[image + 1]].view(np.uint64)
        left, low, right, high = boxes[image]
        spacing = np.sqrt((right - left) * (high - low) / len(rows))
        per_um = 1 / min(_WIDEST_BIN, _SPACINGS_PER_BIN * spacing)
        width, height = (right - left) * per_um + 3, (high - low) * per_um + 3  # in bins, with an empty margin
        if spacing == 0 or width * height > _MAX_BINS_PER_CELL * len(rows):
            continue
        stride = int(width)
        occupied = np.zeros(stride * int(height), np.uint8)
        for row in rows:
            line, column = int((xy[row, 1] - low) * per_um) + 1, int((xy[row, 0] - left) * per_um) + 1
            occupied[np.uint64(line * stride + column)] = 1
        bins, first, stop = _largest_patch(occupied, stride)
        verdicts[image] = _all_near(bins, first, stop, stride, int(height))
    return verdicts


@kernel
def _largest_patch(unseen: np.ndarray, stride: int) -> tuple[np.ndarray, int, int]:
    """List the occupied bins patch by patch, emptying the grid, and say where the largest patch starts and stops."""
    bins = np.empty(len(unseen) + 1, np.int64)
    size = first = stop = 0
    for seed in range(len(unseen)):
        if not unseen[seed]:
            continue
        start = visited = size
        bins[size], unseen[seed] = seed, 0
        size += 1
        while visited < size:
            centre = bins[np.uint64(visited)]
            visited += 1
            for step in (-stride - 1, -stride, -stride + 1, -1, 1, stride - 1, stride, stride + 1):
                other = np.uint64(centre + step)
                bins[np.uint64(size)] = other  # overwritten unless it counts, which spares a branch
                size += int(unseen[other])
                unseen[other] = 0
        if size - start > stop - first:
            first, stop = start, size
    return bins[:size], first, stop


@kernel
def _all_near(bins: np.ndarray, first: int, stop: int, stride: int, height: int) -> bool:
    """Tell whether every bin lies near one of ``bins[first:stop]``."""
    in_patch = np.zeros(stride * height, np.bool_)
    for key in bins[first:stop]:
        in_patch[np.uint64(key)] = True
    grid = in_patch.reshape(height, stride)
    for key in np.concatenate((bins[:first], bins[stop:])):
        line, column = divmod(key, stride)
        if not grid[max(line - _NEAR, 0) : line + _NEAR + 1, max(column - _NEAR, 0) : column + _NEAR + 1].any():
            return False
    return True
