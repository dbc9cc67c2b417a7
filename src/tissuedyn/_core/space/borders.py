"""Where a point lies against its tissue's border: inside or not, and how much of its disc is."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.parallel import chunks, kernel, threaded
from tissuedyn._core.space.outlines import Outlines

MIN_SHARE = 0.02
"""Share of a disc below which the tissue is a sliver, and rescaled counts would be noise."""

_BLOCK = 256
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
    def of(cls, outlines: Outlines, radius: float) -> "Borders":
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
def _slab(borders: Borders, tissue: int, y: float) -> int:
    slab = borders.first_slab[tissue] + int(max((y - borders.bounds[tissue, 1]) * borders.bounds[tissue, 4], 0.0))
    return min(slab, borders.first_slab[tissue + 1] - 1)


@kernel
def is_inside(borders: Borders, tissue: int, x: float, y: float) -> bool:
    """Tell whether a point lies in the tissue or on its border."""
    edges, inside = borders.edges, False
    slab = _slab(borders, tissue, y)
    for e in range(borders.slab_starts[slab], borders.slab_starts[slab + 1]):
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
def _slabs(borders: Borders, tissue: np.ndarray, xy: np.ndarray, slabs: np.ndarray) -> None:
    for i in range(len(xy)):
        slabs[i] = _slab(borders, max(tissue[i], 0), xy[i, 1])


@kernel
def _clip(edge: np.ndarray, radius: float, x: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    """Clip one edge to many discs, without branches so that the loop vectorises.

    `sums` holds, per disc, the real and imaginary parts of the arcs' product, and twice the triangles' area.
    """
    x0, y0, x1, y1, ux, uy = edge[0], edge[1], edge[2], edge[3], edge[4], edge[5]
    real, imag, triangles, reach = sums[0], sums[1], sums[2], radius * radius
    turn = complex(ux / radius, uy / radius)
    for i in range(len(x)):
        ax, ay, bx, by = x0 - x[i], y0 - y[i], x1 - x[i], y1 - y[i]
        offset, start, stop = ax * uy - ay * ux, ax * ux + ay * uy, bx * ux + by * uy
        enters, leaves = ax * ax + ay * ay >= reach, bx * bx + by * by >= reach
        cuts = ~(enters & leaves) | ((start < 0) & (stop > 0) & (offset * offset < reach))
        half_chord = math.sqrt(abs(reach - offset * offset))
        arcs = complex(real[i], imag[i])
        arcs *= complex(-half_chord, -offset) * turn if cuts & enters else 1 + 0j
        arcs *= complex(half_chord, offset) * turn.conjugate() if cuts & leaves else 1 + 0j
        real[i], imag[i] = arcs.real, arcs.imag
        triangles[i] += (
            offset * ((half_chord if leaves else stop) - (-half_chord if enters else start)) if cuts else 0.0
        )


@kernel
def _clip_slabs(borders: Borders, first_slab: int, starts: np.ndarray, rows: np.ndarray, xy: np.ndarray) -> np.ndarray:
    x, y, sums = np.empty(_BLOCK), np.empty(_BLOCK), np.empty((3, _BLOCK))
    result = np.empty((3, len(rows)))
    for slab in range(len(starts) - 1):
        for start in range(starts[slab], starts[slab + 1], _BLOCK):
            size = min(_BLOCK, starts[slab + 1] - start)
            padded = (size + 7) & -8
            for i in range(padded):
                row = np.uint64(rows[start + min(i, size - 1)])
                x[i], y[i], sums[0, i], sums[1, i], sums[2, i] = xy[row, 0], xy[row, 1], 1.0, 0.0, 0.0
            for edge in range(borders.slab_starts[first_slab + slab], borders.slab_starts[first_slab + slab + 1]):
                _clip(borders.edges[edge], borders.radius, x[:padded], y, sums)
            for part in range(3):
                for i in range(size):
                    result[part, np.uint64(start + i)] = sums[part, i]
    return result


def disc_shares(borders: Borders, tissue: np.ndarray, xy: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Compute the exact share of each cell's disc that lies in its tissue, which must hold the cell and have an area.

    By Green's theorem the area is the triangles under the clipped edges plus the sector of the arcs that lie in
    the tissue. The arcs run from where the border leaves the disc to where it enters, so their total angle is
    the argument of one complex product. That gives the share modulo one, which is all that is needed, and it
    holds for a point on an edge or a corner too.
    """
    shares = np.empty(len(xy))

    def compute(part: slice) -> None:
        slabs = np.empty(len(shares[part]), np.int32)
        _slabs(borders, tissue[part], xy[part], slabs)
        first = int(slabs.min())
        rows, starts = group_rows(slabs - first, slabs.max() - first + 1)
        real, imag, triangles = _clip_slabs(borders, first, starts, rows, xy[part])
        share = (np.arctan2(imag, real) + triangles / borders.radius**2) / (2 * np.pi)
        share -= np.floor(share - 1e-12)
        shares[part][rows] = np.where(share < 1 - 1e-12, share, 1)

    threaded(compute, chunks(len(xy)) if len(xy) else [], n_jobs)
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
