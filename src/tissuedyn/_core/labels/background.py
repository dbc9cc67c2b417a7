"""The background of a marker: its lowest population, which may hold as few as a tenth of the cells.

The lower side of that population is free of signal, so its width is measured there. Nothing here rests on the median
of all cells, and each choice between two readings is a ramp, so that a small change of the sample moves the result
only a little.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

_NOISE_WIDTH = 5  # robust standard deviations between the background's centre and the noise level
MAD_TO_SD = 1.4826
_ONE_SD_BELOW = 0.16  # the quantile of a normal distribution

_FIRST_SHARE = 0.1  # of the cells: the dimmest, from which the background is grown. Fewer could be debris.
_FIRST_CELLS = 20
_GROWTH = 2.5  # lower-side spreads above the centre that join the background in each round
_DOUBT = 4  # over the root of the cells: the share by which chance can narrow that spread, and stop the growth
_FEW_CELLS = 80
_PILED = 0.3  # the dimmest cells' spread over that of the next; it is 1 for a normal distribution
_THINS_OUT = 0.55  # of the cells in a population's upper half: the most that lie as far beyond it, if it has ended
_REACH = 9  # lower-side spreads that even a skewed background stays within

_FLOOR_QUANTILE = 0.02  # a value that so many of the dimmest cells share is the instrument's floor
# The share of cells on the floor over which it comes to be the whole background: for zero, and for any other floor.
_ZERO_IS_BACKGROUND = (0.1, 0.18)
_FLOOR_IS_BACKGROUND = (0.5, 0.7)
# Unless the brightest cells are so many times the others' edge, as no signal's own tail is.
_BRIGHT_TAIL = (4.5, 7.0)
_LOW = 0.03
_BRIGHTEST = 0.999  # the quantile that the rarest positives reach


class Background(NamedTuple):
    """Where a marker's background lies."""

    center: float
    noise: float  # the value up to which a cell is background
    low: float  # of its dimmest cells, above any floor
    brightest: float  # of the rarest positive cells
    n_cells: int  # that it was measured on
    lift: float  # 0 if the floor is the whole background, 1 if the background has a width above it
    step: float  # see `step_of`

    @property
    def width(self) -> float:
        """The distance from the centre to the noise level."""
        return self.noise - self.center

    @property
    def bright(self) -> float:
        """The value above which a cell is clearly positive."""
        return self.noise + self.width


def _ramp(value: float, start: float, end: float) -> float:
    """Rise evenly from 0 at `start` to 1 at `end`."""
    return min(max((value - start) / (end - start), 0.0), 1.0)


def step_of(values: np.ndarray) -> float:
    """Give the smallest difference that the values can show: 1 for whole numbers, and else 0."""
    return float(np.array_equal(values, np.rint(values)))


def background_of(values: np.ndarray) -> Background:
    """Find the background among values in any order, of which some may be NaN."""
    ordered = np.sort(values[~np.isnan(values)])
    return background(ordered, step_of(ordered))


def background(ordered: np.ndarray, step: float, cohort: Background | None = None) -> Background:
    """Find the background among sorted values. For one image of a cohort, pass the cohort's."""
    n_cells = len(ordered)
    brightest = ordered[int(_BRIGHTEST * n_cells)]
    floor, stop = _floor(ordered)
    if stop == n_cells:
        return Background(floor, floor, floor, brightest, n_cells, 0.0, step)
    rest = ordered[stop:]
    if stop and not step and (above_next := _floor(rest)[1]) < len(rest) / 2:  # means over non-zero pixels have two
        rest = rest[above_next:]
    center, noise, size = _lowest_population(rest, step)
    low = rest[int(_LOW * len(rest))]
    if not stop:
        return Background(center, noise, low, brightest, size, 1.0, step)

    on_floor = stop / n_cells
    floor_alone = _ramp(on_floor, *(_ZERO_IS_BACKGROUND if floor == 0 else _FLOOR_IS_BACKGROUND))
    # An image may have no positive cell, so its cohort's brightest stand in.
    tail = ((brightest if cohort is None else max(brightest, cohort.brightest)) - floor) / (_edge(rest, step) - floor)
    odds_of_rest = (1 - on_floor) / on_floor
    # The more cells lie on the floor, the more tail it takes to show a background above it.
    lift = 1 - floor_alone * (1 - _ramp(tail * min(1.0, np.sqrt(odds_of_rest)), *_BRIGHT_TAIL))
    if cohort is not None:  # in a cohort whose background is zeros, an image with few just has many positive cells
        lift = min(lift, cohort.lift if floor == 0 else max(cohort.lift, 1 - floor_alone))
    center, noise, low = (floor + lift * (value - floor) for value in (center, noise, low))
    return Background(center, noise, low, brightest, size if lift else stop, lift, step)


def _floor(ordered: np.ndarray) -> tuple[float, int]:
    """Find a value that many of the dimmest cells share, and count the cells up to it; 0 if there is none."""
    floor = ordered[int(_FLOOR_QUANTILE * len(ordered))]
    first, stop = int(ordered.searchsorted(floor)), int(ordered.searchsorted(floor, "right"))
    return floor, stop if stop - first > max(_FLOOR_QUANTILE * len(ordered), 1) else 0


def _lowest_population(ordered: np.ndarray, step: float) -> tuple[float, float, int]:
    """Grow the dimmest cells into a population, and give its centre, its upper edge and its size."""
    size, grown = 0, min(len(ordered), max(int(_FIRST_SHARE * len(ordered)), _FIRST_CELLS))
    center = spread = 0.0
    while grown > size:
        size = grown
        center = ordered[size // 2]
        spread = max(center - ordered[int(_ONE_SD_BELOW * size)], step / 2)
        top = center + _GROWTH * spread * (1 + _DOUBT / size**0.5)
        grown = int(ordered.searchsorted(top, "right"))
        if grown <= size:
            grown = _past_a_slope(ordered, size, top)
    reach = center + _REACH * spread
    size = int(ordered.searchsorted(reach, "right"))
    return ordered[size // 2], min(_edge(ordered[:size], step), reach), size


def _past_a_slope(ordered: np.ndarray, size: int, top: float) -> int:
    """Take in more cells if the growth may have stopped on a mere slope, and they do not clearly thin out beyond it.

    That happens by chance among few cells, and among any number that are densest at their floor.
    """
    lowest, low, center = (ordered[int(share * size)] for share in (_FLOOR_QUANTILE, _ONE_SD_BELOW, 0.5))
    is_piled = low - lowest < _PILED * (center - low)
    if size >= _FEW_CELLS and not is_piled:
        return size
    top = max(top, ordered[size - 1])
    half_span = (top - lowest) / 2
    middle, further = ordered.searchsorted([top - half_span, top + half_span], "right").tolist()
    n_upper, n_beyond = size - middle, further - size
    return further if n_beyond > max(_THINS_OUT * n_upper - n_upper**0.5, 0) else size


def _edge(ordered: np.ndarray, step: float) -> float:
    """Find the value that lies `_NOISE_WIDTH` robust standard deviations above the median."""
    half = len(ordered) // 2
    median = ordered[half]
    # The half of the cells that is nearest to the median is a run; bisect for its start.
    starts = range(len(ordered) - half - 1)
    low = bisect_left(starts, 2 * median, key=lambda start: ordered[start] + ordered[start + half + 1])
    deviation = max(median - ordered[low], ordered[low + half] - median, step / 2)
    return median + _NOISE_WIDTH * MAD_TO_SD * deviation
