"""Tissue outlines: from cells, from polygons, or from a size.

An outline is a list of directed edges ``(x0, y0, x1, y1)`` with the tissue on their left, so holes run clockwise.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, kernel, threaded

_CELLS_PER_TASK = 100_000  # outlining is so cheap that fewer are not worth a thread


class Outlines(NamedTuple):
    """The outlines of several tissues; tissue `i` has the edges ``edges[starts[i]:starts[i + 1]]``."""

    edges: np.ndarray
    starts: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[np.ndarray]) -> "Outlines":
        """Put the edges of single tissues together."""
        return cls(np.concatenate([np.empty((0, 4)), *parts]), np.cumsum([0, *map(len, parts)]))

    def take(self, tissues: list[int] | np.ndarray) -> "Outlines":
        """Select, reorder or repeat tissues."""
        sizes = np.diff(self.starts)[tissues]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        rows = np.arange(starts[-1]) + np.repeat(self.starts[tissues] - starts[:-1], sizes)
        return Outlines(self.edges[rows], starts)

    @property
    def boxes(self) -> np.ndarray:
        """Each tissue's left, bottom, right and top; every tissue must have an edge."""
        corners, first_edge = self.edges[:, :2], self.starts[:-1]
        return np.hstack((np.minimum.reduceat(corners, first_edge), np.maximum.reduceat(corners, first_edge)))

    @property
    def areas(self) -> np.ndarray:
        """Each tissue's area, by the shoelace formula about its own first corner."""
        sizes = np.diff(self.starts)
        x0, y0, x1, y1 = self.edges.T
        corner = np.repeat(self.starts[:-1], sizes)
        twice = (x0 - x0[corner]) * (y1 - y0) - (y0 - y0[corner]) * (x1 - x0)
        return np.bincount(np.repeat(np.arange(len(sizes)), sizes), twice, len(sizes)) / 2


def polygon_edges(geometry: Any) -> np.ndarray:
    """List the edges of a valid shapely polygon or multipolygon."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(geometry)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    return np.hstack((points[:-1], points[1:]))[ring[:-1] == ring[1:]]


def convex_polygons(hulls: Outlines) -> np.ndarray:
    """Turn convex outlines into shapely geometries."""
    import shapely

    owner = np.repeat(np.arange(len(hulls.starts) - 1), np.diff(hulls.starts))
    return shapely.convex_hull(shapely.linestrings(hulls.edges[:, :2], indices=owner))


def rectangle_edges(width: float, height: float) -> np.ndarray:
    """List the edges of a rectangle with a corner at the origin."""
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
    return np.hstack((corners, np.roll(corners, -1, axis=0)))


def image_runs(starts: np.ndarray) -> list[slice]:
    """Cut the images into runs that are each worth a thread."""
    n_images = len(starts) - 1
    return chunks(n_images, max(1, n_images * _CELLS_PER_TASK // max(starts[-1], 1)))


def enclose(xy: np.ndarray, order: np.ndarray, starts: np.ndarray, *, hull: bool, n_jobs: int | None) -> Outlines:
    """Outline each image's cells by their convex hull, or else by their bounding box."""
    tasks = [starts[images.start : images.stop + 1] for images in image_runs(starts)]
    parts = threaded(lambda own_starts: _enclose(xy, order, own_starts, hull), tasks, n_jobs)
    edges, sizes = map(np.concatenate, zip(*parts, strict=True))
    return Outlines(edges, np.concatenate(([0], np.cumsum(sizes))))


@kernel
def _enclose(xy: np.ndarray, order: np.ndarray, starts: np.ndarray, hull: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of some images' outlines, and how many each image has."""
    edges = np.empty((starts[-1] - starts[0] + 4 * len(starts), 4))  # at most one per cell, or four per image
    sizes = np.zeros(len(starts) - 1, np.int64)
    n_edges = 0
    for image in range(len(sizes)):
        rows = order[starts[image] : starts[image + 1]]
        if not len(rows):
            continue
        if hull:
            sizes[image] = _quickhull(xy, _outer_cells(xy, rows), edges[n_edges:])
        else:
            sizes[image] = _box(xy, rows, edges[n_edges:])
        n_edges += sizes[image]
    return edges[:n_edges], sizes


@kernel
def _box(xy: np.ndarray, rows: np.ndarray, edges: np.ndarray) -> int:
    """Write the bounding box's edges and count them."""
    left, low, right, high = np.inf, np.inf, -np.inf, -np.inf
    for row in rows:
        left, right = min(left, xy[row, 0]), max(right, xy[row, 0])
        low, high = min(low, xy[row, 1]), max(high, xy[row, 1])
    corners = ((left, low), (right, low), (right, high), (left, high))
    for i in range(4):
        edges[i, 0], edges[i, 1] = corners[i]
        edges[i, 2], edges[i, 3] = corners[(i + 1) % 4]
    return 4


@kernel
def _outer_cells(xy: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Drop the cells inside a box that the four diagonal extremes enclose: most cells, and no corner of the hull."""
    ne = nw = se = sw = np.uint64(rows[0])  # the cells farthest to the north-east, and so on
    top_sum, low_sum, top_gap, low_gap = -np.inf, np.inf, -np.inf, np.inf
    for signed in rows:
        row = np.uint64(signed)
        total, gap = xy[row, 0] + xy[row, 1], xy[row, 0] - xy[row, 1]
        if total > top_sum:
            ne, top_sum = row, total
        if total < low_sum:
            sw, low_sum = row, total
        if gap > top_gap:
            se, top_gap = row, gap
        if gap < low_gap:
            nw, low_gap = row, gap
    left, right = max(xy[nw, 0], xy[sw, 0]), min(xy[ne, 0], xy[se, 0])
    low, high = max(xy[sw, 1], xy[se, 1]), min(xy[nw, 1], xy[ne, 1])
    outer = np.empty(len(rows), np.int64)
    size = np.uint64(0)
    for signed in rows:
        x, y = xy[np.uint64(signed), 0], xy[np.uint64(signed), 1]
        outer[size] = signed  # overwritten unless it counts, which spares a branch
        size += np.uint64((x <= left) | (x >= right) | (y <= low) | (y >= high))
    return outer[:size]


@kernel
def _quickhull(xy: np.ndarray, rows: np.ndarray, edges: np.ndarray) -> int:
    """Write the hull's edges and count them; Qhull's set-up alone would outlast the counting of a small image."""
    west = east = rows[0]
    for row in rows:
        point = (xy[row, 0], xy[row, 1])
        if point < (xy[west, 0], xy[west, 1]):
            west = row
        if point > (xy[east, 0], xy[east, 1]):
            east = row
    # A chord from a to b is an edge if no cell lies beyond it; otherwise it is split at the farthest such cell.
    pending = [(east, west, rows), (west, east, rows)]
    n_edges = 0
    while pending:
        a, b, candidates = pending.pop()
        ax, ay = xy[a, 0], xy[a, 1]
        dx, dy = xy[b, 0] - ax, xy[b, 1] - ay
        outside = np.empty(len(candidates), np.int64)
        n_outside = 0
        farthest, depth = a, 0.0
        for row in candidates:
            beyond = (xy[row, 0] - ax) * dy - (xy[row, 1] - ay) * dx
            outside[n_outside] = row
            n_outside += beyond > 0
            if beyond > depth:
                farthest, depth = row, beyond
        if n_outside:
            pending.append((farthest, b, outside[:n_outside]))
            pending.append((a, farthest, outside[:n_outside]))
        else:
            edges[n_edges, 0], edges[n_edges, 1], edges[n_edges, 2], edges[n_edges, 3] = ax, ay, xy[b, 0], xy[b, 1]
            n_edges += 1
    return n_edges
