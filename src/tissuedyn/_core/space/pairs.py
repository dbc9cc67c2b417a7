"""The close neighbours of a few chosen cells, pair by pair."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.parallel import kernel, threaded
from tissuedyn._core.space.counting import REACH, sort_into_bins
from tissuedyn._core.space.outlines import image_runs


class Pairs(NamedTuple):
    """Chosen cells, each with every other cell near it."""

    source: np.ndarray  # the chosen cell
    target: np.ndarray
    distance: np.ndarray

    def where(self, keep: np.ndarray) -> "Pairs":
        """Select some pairs."""
        rows = np.flatnonzero(keep)
        return Pairs(*(values.take(rows) for values in self))


def pairs_within(xy: np.ndarray, image: np.ndarray, chosen: np.ndarray, radius: float, n_jobs: int | None) -> Pairs:
    """List the other cells of its image that lie strictly within `radius` of each chosen cell, cell after cell."""
    n_images = int(image.max(initial=0)) + 1
    order, starts = group_rows(image, n_images)
    flags = chosen.astype(np.int32)
    tasks = [starts[images.start : images.stop + 1] for images in image_runs(starts)]
    parts = threaded(lambda own_starts: _pairs(xy, flags, order, own_starts, float(radius)), tasks, n_jobs)
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _pairs(
    xy: np.ndarray, chosen: np.ndarray, order: np.ndarray, starts: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sources, targets, distances = [np.int32(0)][:0], [np.int32(0)][:0], [np.float32(0)][:0]  # empty, but typed
    for image in range(len(starts) - 1):
        rows = order[starts[image] : starts[image + 1]].view(np.uint64)
        if not len(rows):
            continue
        x, y, is_chosen, row, bins, stride = sort_into_bins(xy, chosen, rows, radius)
        wrap = len(bins) - 2
        for key in range(wrap + 1):
            for i in range(bins[key], bins[key + 1]):
                if not is_chosen[i]:
                    continue
                for line in range(-1, 2):
                    for column in range(-REACH, REACH + 1):
                        other = (key + line * stride + column) & wrap
                        for j in range(bins[other], bins[other + 1]):
                            squared = (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2
                            if squared < radius * radius and j != i:
                                sources.append(np.int32(row[i]))
                                targets.append(np.int32(row[j]))
                                distances.append(np.float32(np.sqrt(squared)))
    return np.array(sources), np.array(targets), np.array(distances)
