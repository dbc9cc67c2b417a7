"""The counting kernel: cells of each label within a radius of every cell.

An image's cells are sorted into bins one radius tall and half a radius wide. Each bin is then stacked with the ones
above and below it, which makes a cell's candidates one contiguous run that is scanned without branches, so the
loop vectorises. Each label owns a few bits of a 64-bit sum: enough for the longest run, so no lane can overflow.
Indices are cast to unsigned integers, which spares numba its check for negative ones.
"""

import math
from itertools import pairwise

import numpy as np

from tissuedyn._core.base.parallel import chunks, kernel, n_threads, threaded

REACH = 2  # bins per radius along x
_WINDOW = 2 * REACH + 1  # bins along x that can hold a cell's neighbours
_SLACK = 1.0001  # bins are a little too large, so that rounding cannot hide a neighbour
_VECTOR = 8  # scans run to a whole number of vectors
_SUM_BITS = 64
_MIN_BINS = 64

_MIN_TASK = 4_000  # cells below which a thread costs more than it saves
_CELLS_PER_ROUND = 50_000  # for each so many, every thread gets another task, so that all finish at about one time
_MAX_ROUNDS = 16
_LARGE_IMAGE = 1.5  # an image with this many tasks' worth of cells is cut into bands
_SAMPLE_PER_BAND = 200  # cells whose heights place the cuts between bands


def count_neighbors(
    xy: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    order: np.ndarray,
    starts: np.ndarray,
    radius: float,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Count, per cell and label, the cells of the same image strictly within `radius`, itself included.

    Image `i` holds the rows ``order[starts[i]:starts[i + 1]]``. Rows in no image are NaN, and a cell with
    a negative label is nobody's neighbour.
    """
    shape = (len(xy), n_labels)
    counts = np.empty(shape) if len(order) == len(xy) else np.full(shape, np.nan)
    tasks = _plan(xy, order, starts, n_threads(n_jobs))
    threaded(lambda task: _count_images(xy, labels, order, *task, float(radius), counts), tasks, n_jobs)
    return counts


def _plan(xy: np.ndarray, order: np.ndarray, starts: np.ndarray, threads: int) -> list[tuple[np.ndarray, float, float]]:
    """Share out runs of small images and horizontal bands of large ones; a task is its `starts`, bottom and top."""
    n_cells = len(order)
    n_rounds = int(np.clip(n_cells // _CELLS_PER_ROUND, 1, _MAX_ROUNDS))
    n_tasks = min(max(n_cells // _MIN_TASK, 1), threads * n_rounds)
    cells_per_task = max(math.ceil(n_cells / n_tasks), 1)

    # Cut the list of images at even numbers of cells, and on both sides of each large image.
    sizes = np.diff(starts)
    large = np.flatnonzero(sizes > _LARGE_IMAGE * cells_per_task)
    even = np.searchsorted(starts, [part.start for part in chunks(n_cells, cells_per_task)])
    cuts = np.unique(np.concatenate((even, large, large + 1, [len(sizes)])))
    tasks = []
    for first, stop in pairwise(cuts):
        heights = []
        if first in large:
            rows = order[starts[first] : starts[stop]]
            heights = _band_heights(xy, rows, n_bands=round(sizes[first] / cells_per_task))
        for bottom, top in pairwise([-np.inf, *heights, np.inf]):
            tasks.append((starts[first : stop + 1], bottom, top))
    return tasks


def _band_heights(xy: np.ndarray, rows: np.ndarray, n_bands: int) -> list[float]:
    """Find the heights that cut an image into bands of about equally many cells."""
    sample = rows[:: max(1, len(rows) // (_SAMPLE_PER_BAND * n_bands))]
    heights = np.sort(xy[sample, 1])
    return heights[len(heights) * np.arange(1, n_bands) // n_bands].tolist()


@kernel
def _count_images(
    xy: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    bottom: float,
    top: float,
    radius: float,
    counts: np.ndarray,
) -> None:
    """Fill in the counts of the cells with ``bottom <= y < top``."""
    for image in range(len(starts) - 1):
        rows = order[starts[image] : starts[image + 1]].view(np.uint64)
        if bottom > -np.inf or top < np.inf:
            rows = _between(xy, rows, bottom - radius * _SLACK, top + radius * _SLACK)
        if not len(rows):
            continue
        x, y, label, source, bins, stride = sort_into_bins(xy, labels, rows, radius)
        bits = _lane_bits(bins, stride)
        labels_per_scan = _SUM_BITS // bits
        for first in range(0, counts.shape[1], labels_per_scan):
            n_lanes = min(labels_per_scan, counts.shape[1] - first)
            near_x, near_y, near_bit, stacks = _stack_bins(x, y, label, bins, stride, first, n_lanes, bits)
            sums = _scan(x, y, bins, near_x, near_y, near_bit, stacks, radius)
            for cell in range(len(rows)):
                if bottom <= y[cell] < top:
                    for lane in range(n_lanes):
                        count = (sums[cell] >> lane * bits) & ((1 << bits) - 1)
                        counts[np.uint64(source[cell]), np.uint64(first + lane)] = count


@kernel
def _between(xy: np.ndarray, rows: np.ndarray, low: float, high: float) -> np.ndarray:
    kept = np.empty_like(rows)
    size = np.uint64(0)
    for row in rows:
        kept[size] = row  # overwritten unless it counts, which spares a branch
        size += np.uint64((xy[row, 1] >= low) & (xy[row, 1] <= high))
    return kept[:size]


@kernel
def sort_into_bins(
    xy: np.ndarray, labels: np.ndarray, rows: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Sort cells by bin, and return their x, y, label and row, where each bin starts, and the bins per line.

    A sparse grid wraps round a table whose size is a power of two and linear in the cells. Distant cells may then
    share a bin, which costs time but changes no count.
    """
    left, low, right, high = np.inf, np.inf, -np.inf, -np.inf
    for row in rows:
        left, right = min(left, xy[row, 0]), max(right, xy[row, 0])
        low, high = min(low, xy[row, 1]), max(high, xy[row, 1])
    per_y = 1 / (radius * _SLACK)  # bins per um
    per_x = per_y * REACH
    width = (right - left) * per_x + 2 * REACH + 1  # in bins, with an empty margin
    height = (high - low) * per_y + 3
    n_bins = _MIN_BINS
    while n_bins < min(width * height, 2.0 * len(rows)):
        n_bins *= 2
    # Three lines must fit in the table, or a stack would hold a bin twice. A very wide image wraps sooner.
    stride = int(min(width, n_bins / 3, 64 * n_bins**0.5 + 0.5))

    # A counting sort, as in `group_rows`.
    keys = np.empty(len(rows), np.int64)
    bins = np.zeros(n_bins + 2, np.int64)
    for i, row in enumerate(rows):
        keys[i] = (int((xy[row, 1] - low) * per_y) * stride + int((xy[row, 0] - left) * per_x)) & (n_bins - 1)
        bins[np.uint64(keys[i] + 2)] += 1
    for key in range(2, n_bins + 2):
        bins[key] += bins[key - 1]
    x, y = np.empty(len(rows)), np.empty(len(rows))
    label, source = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        slot = np.uint64(bins[np.uint64(keys[i] + 1)])
        bins[np.uint64(keys[i] + 1)] += 1
        x[slot], y[slot], label[slot], source[slot] = xy[row, 0], xy[row, 1], labels[row], row
    return x, y, label, source, bins[:-1], stride


@kernel
def _lane_bits(bins: np.ndarray, stride: int) -> int:
    """Find how many bits hold the largest number of candidates, by sliding a window along three lines of bins."""
    wrap = len(bins) - 2  # the number of bins less one: a mask that wraps a key round the table
    in_window = longest = 0
    for key in range(wrap + _WINDOW + 1):
        for line in range(3):
            entering = (key + line * stride) & wrap
            leaving = (entering - _WINDOW) & wrap
            in_window += bins[entering + 1] - bins[entering] - (key >= _WINDOW) * (bins[leaving + 1] - bins[leaving])
        longest = max(longest, in_window)
    bits = 1
    while longest >> bits:
        bits += 1
    return bits


@kernel
def _stack_bins(
    x: np.ndarray, y: np.ndarray, label: np.ndarray, bins: np.ndarray, stride: int, first: int, n_lanes: int, bits: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Copy the cells with the `n_lanes` labels from `first` on into stacks of three bins.

    Returns their x, y and the lowest bit of their lane, and where each stack starts. Stack ``key + REACH`` is
    centred on bin `key`.
    """
    n_bins = len(bins) - 1
    capacity = 6 * len(x) + _VECTOR  # a cell is in three stacks, and those at the table's ends come twice
    near_x, near_y, near_bit = np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int64)
    stacks = np.zeros(n_bins + _WINDOW, np.int64)
    size = np.uint64(0)
    for stack in range(len(stacks) - 1):
        for line in range(-1, 2):
            key = (stack - REACH + line * stride) & (n_bins - 1)
            for j in range(np.uint64(bins[key]), np.uint64(bins[key + 1])):
                lane = label[j] - first
                near_x[size], near_y[size], near_bit[size] = x[j], y[j], 1 << (lane * bits & 63)
                size += np.uint64(0 <= lane < n_lanes)  # a cell of another label is overwritten
        stacks[stack + 1] = size
    for j in range(stacks[-1], stacks[-1] + _VECTOR):  # padding for the last scan
        near_x[j], near_y[j], near_bit[j] = 0.0, 0.0, 0
    return near_x, near_y, near_bit, stacks


@kernel
def _scan(
    x: np.ndarray,
    y: np.ndarray,
    bins: np.ndarray,
    near_x: np.ndarray,
    near_y: np.ndarray,
    near_bit: np.ndarray,
    stacks: np.ndarray,
    radius: float,
) -> np.ndarray:
    """Sum, for each cell, the bits of the candidates within the radius."""
    sums = np.empty(len(x) + 3, np.int64)  # the last group of four may run over
    reach = radius * radius
    for key in range(len(bins) - 1):
        start = stacks[key]
        length = stacks[key + _WINDOW] - start
        last = bins[key + 1] - 1
        for i in range(bins[key], last + 1, 4):  # four cells share each load of a candidate
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            x0, x1, x2, x3 = x[i], x[i1], x[i2], x[i3]
            y0, y1, y2, y3 = y[i], y[i1], y[i2], y[i3]
            sum0 = sum1 = sum2 = sum3 = 0
            for step in range((length + _VECTOR - 1) & -_VECTOR):  # the length, rounded up
                j = np.uint64(start + step)
                other_x, other_y = near_x[j], near_y[j]
                bit = near_bit[j] * (step < length)  # candidates past the end add nothing
                sum0 += bit * ((other_x - x0) ** 2 + (other_y - y0) ** 2 < reach)
                sum1 += bit * ((other_x - x1) ** 2 + (other_y - y1) ** 2 < reach)
                sum2 += bit * ((other_x - x2) ** 2 + (other_y - y2) ** 2 < reach)
                sum3 += bit * ((other_x - x3) ** 2 + (other_y - y3) ** 2 < reach)
            sums[i], sums[i + 1], sums[i + 2], sums[i + 3] = sum0, sum1, sum2, sum3
    return sums
