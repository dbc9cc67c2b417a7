"""Where a point lies against its tissue's border: inside or not, and how much of its disc is."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.grouping import group_rows
from tissuedyn._core.outlines import Outlines
from tissuedyn._core.parallel import chunks, kernel, threaded

MIN_SHARE = 0.02
"""Share of a disc below which the tissue is a sliver, and rescaled counts would be noise."""

_MAX_SLABS = 1024
_ON_BORDER = 1e-6  # um


class Borders(NamedTuple):
    """Edges filed by horizontal slab, so that a point meets only those within one radius of its height."""

    edges: np.ndarray  # x0, y0, x1, y1 and the unit direction, slab after slab
    slab_starts: np.ndarray
    first_slab: np.ndarray  # per tissue
    bounds: np.ndarray  # per tissue: left, bottom, right, top, slabs per um
    radius: float

    @classmethod
    def index(cls, outlines: Outlines, radius: float) -> "Borders":
        """File the edges of outlines."""
        n_tissues = len(outlines.starts) - 1
        step = outlines.edges[:, 2:] - outlines.edges[:, :2]
        length = np.hypot(*step.T)
        real = length > 0
        tissue = np.repeat(np.arange(n_tissues), np.diff(outlines.starts))[real]
        edges = np.hstack((outlines.edges[real], step[real] / length[real, None]))
        low, high = np.full((n_tissues, 2), np.inf), np.full((n_tissues, 2), -np.inf)
        np.minimum.at(low, tissue, edges[:, :2])
        np.maximum.at(high, tissue, edges[:, :2])
        low[np.isinf(low)] = high[np.isinf(high)] = 0
        height = high[:, 1] - low[:, 1]
        per_um = 1 / np.maximum(radius, height / _MAX_SLABS)
        n_slabs = (height * per_um).astype(np.int64) + 1
        first_slab = np.concatenate(([0], np.cumsum(n_slabs)))
        reach = np.sort(edges[:, [1, 3]], axis=1) + np.array([-radius, radius]) - low[tissue, 1:]
        first, last = np.clip(reach * per_um[tissue, None], 0, n_slabs[tissue, None] - 1).astype(np.int64).T
        n_copies = last - first + 1
        edge = np.repeat(np.arange(len(edges)), n_copies)
        slab = np.arange(len(edge)) + (first_slab[tissue] + last + 1 - np.cumsum(n_copies))[edge]
        order, slab_starts = group_rows(slab, first_slab[-1])
        return cls(edges[edge[order]], slab_starts, first_slab, np.column_stack((low, high, per_um)), float(radius))


@kernel
def _nearby_edges(borders: Borders, tissue: int, y: float) -> tuple[int, int]:
    slab = borders.first_slab[tissue] + int(max((y - borders.bounds[tissue, 1]) * borders.bounds[tissue, 4], 0.0))
    slab = min(slab, borders.first_slab[tissue + 1] - 1)
    return borders.slab_starts[slab], borders.slab_starts[slab + 1]


@kernel
def is_inside(borders: Borders, tissue: int, x: float, y: float) -> bool:
    """Tell whether a point lies in the tissue or on its border."""
    edges, inside = borders.edges, False
    first, last = _nearby_edges(borders, tissue, y)
    for e in range(first, last):
        ax, ay, bx, by = edges[e, 0] - x, edges[e, 1] - y, edges[e, 2] - x, edges[e, 3] - y
        offset = ax * edges[e, 5] - ay * edges[e, 4]
        if abs(offset) < _ON_BORDER and ax * bx + ay * by < _ON_BORDER:
            return True
        inside ^= ((ay > 0) != (by > 0)) & ((offset > 0) == (by > 0))
    return inside


@kernel
def contains(borders: Borders, tissue: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Tell which points lie in their tissue; none with a negative tissue does."""
    inside = np.empty(len(xy), np.bool_)
    for i in range(len(xy)):
        inside[i] = tissue[i] >= 0 and is_inside(borders, tissue[i], xy[i, 0], xy[i, 1])
    return inside


@kernel
def _disc_shares(borders: Borders, tissue: np.ndarray, xy: np.ndarray, shares: np.ndarray) -> None:
    """Compute the exact share of each point's disc that lies in its tissue.

    By Green's theorem the area is the triangles under the clipped edges plus the sector of the arcs that lie in
    the tissue. The arcs run from where the border leaves the disc to where it enters, so their total angle is
    the argument of one complex product. That gives the share modulo one, which is all that is needed, and it
    holds for a point on an edge or a corner too.
    """
    edges, radius = borders.edges, borders.radius
    reach = radius * radius
    for i in range(len(xy)):
        first, last = _nearby_edges(borders, max(tissue[i], 0), xy[i, 1])
        arcs, triangles = 1 + 0j, 0.0
        for e in range(np.uint64(first), np.uint64(last)):
            ax, ay, ux, uy = edges[e, 0] - xy[i, 0], edges[e, 1] - xy[i, 1], edges[e, 4], edges[e, 5]
            offset = ax * uy - ay * ux
            if abs(offset) > radius * (1 + 1e-9):
                continue
            bx, by = edges[e, 2] - xy[i, 0], edges[e, 3] - xy[i, 1]
            start, stop = ax * ux + ay * uy, bx * ux + by * uy
            enters, leaves = ax * ax + ay * ay >= reach, bx * bx + by * by >= reach
            if enters and leaves and not start < 0 < stop:
                continue
            half_chord = math.sqrt(max(reach - offset * offset, 0.0))
            if enters:
                start = -half_chord
                arcs *= complex(start, -offset) * complex(ux / radius, uy / radius)
            if leaves:
                stop = half_chord
                arcs *= complex(stop, offset) * complex(ux / radius, -uy / radius)
            triangles += offset * (stop - start)
        shares[i] = 1.0
        if triangles != 0 or arcs != 1:
            share = (math.atan2(arcs.imag, arcs.real) + triangles / reach) / (2 * math.pi)
            share -= math.floor(share)
            if 1e-12 < share < 1 - 1e-12:
                shares[i] = share


def disc_shares(borders: Borders, tissue: np.ndarray, xy: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Compute the share of each cell's disc that lies in its tissue, which must hold the cell and have an area."""
    shares = np.empty(len(xy))
    threaded(lambda part: _disc_shares(borders, tissue[part], xy[part], shares[part]), chunks(len(xy)), n_jobs)
    return shares


@kernel
def _rescale(counts: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> None:
    for i in range(len(counts)):
        if shares[i] != 1:
            for label in range(counts.shape[1]):
                itself = label == labels[i]
                counts[i, label] = (counts[i, label] - itself) / shares[i] + itself


def rescale(counts: np.ndarray, labels: np.ndarray, shares: np.ndarray, n_jobs: int | None) -> None:
    """Scale each cell's neighbours, but not the cell itself, to a whole disc, in place."""
    threaded(lambda part: _rescale(counts[part], labels[part], shares[part]), chunks(len(counts), 200_000), n_jobs)
