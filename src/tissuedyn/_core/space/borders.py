"""Where a point lies against its tissue's border: inside or not, and how much of its disc is."""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.parallel import chunks, kernel, threaded
from tissuedyn._core.space.outlines import Outlines

MIN_SHARE = 0.02
"""Share of a disc below which the tissue is a sliver, and rescaled counts would be noise."""

_BLOCK = 256  # discs clipped at a time, so that their sums stay in the processor's cache
_VECTOR = 8  # blocks are padded to a whole number of vectors
_MAX_SLABS = 1024  # per tissue
_ON_BORDER = 1e-6  # um
_ROUNDING = 1e-12  # a share this near to a whole number is a whole disc
_RESCALE_CHUNK = 200_000  # cells; rescaling is so cheap that fewer are not worth a thread
_BOTTOM, _SLABS_PER_UM = 1, 4  # columns of `Borders.bounds`


class Borders(NamedTuple):
    """Edges filed by horizontal slab, so that a point meets only those within one radius of its height."""

    edges: np.ndarray  # x0, y0, x1, y1 and the unit direction, slab after slab
    slab_starts: np.ndarray
    first_slab: np.ndarray  # per tissue
    bounds: np.ndarray  # per tissue: left, bottom, right, top, slabs per um
    radius: float

    @classmethod
    def of(cls, outlines: Outlines, radius: float) -> "Borders":
        """Cut each tissue into slabs, and file each edge under every slab within `radius` of it."""
        edges, tissue = _directed_edges(outlines)
        low, high = _bounding_boxes(edges, tissue, n_tissues=len(outlines.starts) - 1)
        height = high[:, 1] - low[:, 1]
        slabs_per_um = 1 / np.maximum(radius, height / _MAX_SLABS)
        n_slabs = (height * slabs_per_um).astype(np.int64) + 1
        first_slab = np.concatenate(([0], np.cumsum(n_slabs)))

        # The lowest and highest slab of its own tissue that each edge reaches.
        reach = np.sort(edges[:, [1, 3]], axis=1) + np.array([-radius, radius]) - low[tissue, 1:]
        lowest, highest = np.clip(reach * slabs_per_um[tissue, None], 0, n_slabs[tissue, None] - 1).astype(np.int64).T

        # One copy of the edge for each of these slabs.
        n_copies = highest - lowest + 1
        edge = np.repeat(np.arange(len(edges)), n_copies)
        first_copy = np.cumsum(n_copies) - n_copies
        slab = (first_slab[tissue] + lowest)[edge] + np.arange(len(edge)) - first_copy[edge]
        order, slab_starts = group_rows(slab, first_slab[-1])
        return cls(
            edges=edges[edge[order]],
            slab_starts=slab_starts,
            first_slab=first_slab,
            bounds=np.column_stack((low, high, slabs_per_um)),
            radius=float(radius),
        )


def _directed_edges(outlines: Outlines) -> tuple[np.ndarray, np.ndarray]:
    """List the edges that have a length, with their unit direction appended, and the tissue of each."""
    step = outlines.edges[:, 2:] - outlines.edges[:, :2]
    length = np.hypot(*step.T)
    kept = length > 0
    tissue = np.repeat(np.arange(len(outlines.starts) - 1), np.diff(outlines.starts))
    return np.hstack((outlines.edges[kept], step[kept] / length[kept, None])), tissue[kept]


def _bounding_boxes(edges: np.ndarray, tissue: np.ndarray, n_tissues: int) -> tuple[np.ndarray, np.ndarray]:
    """Find each tissue's lowest and highest x and y; zeros for a tissue without edges."""
    low, high = np.full((n_tissues, 2), np.inf), np.full((n_tissues, 2), -np.inf)
    np.minimum.at(low, tissue, edges[:, :2])
    np.maximum.at(high, tissue, edges[:, :2])
    low[np.isinf(low)] = 0
    high[np.isinf(high)] = 0
    return low, high


@kernel
def _slab(borders: Borders, tissue: int, y: float) -> int:
    """Find the tissue's slab at height `y`, or else its nearest."""
    slabs_below = (y - borders.bounds[tissue, _BOTTOM]) * borders.bounds[tissue, _SLABS_PER_UM]
    slab = borders.first_slab[tissue] + int(max(slabs_below, 0.0))
    return min(slab, borders.first_slab[tissue + 1] - 1)


@kernel
def is_inside(borders: Borders, tissue: int, x: float, y: float) -> bool:
    """Tell whether a point lies in the tissue or on its border, by counting the edges that a ray from it crosses."""
    edges = borders.edges
    slab = _slab(borders, tissue, y)
    inside = False
    for e in range(borders.slab_starts[slab], borders.slab_starts[slab + 1]):
        ax, ay, bx, by = edges[e, 0] - x, edges[e, 1] - y, edges[e, 2] - x, edges[e, 3] - y  # ends, from the point
        offset = ax * edges[e, 5] - ay * edges[e, 4]  # signed distance to the edge's line
        if abs(offset) < _ON_BORDER and ax * bx + ay * by < _ON_BORDER:  # on the line, and between the ends
            return True
        spans_height = (ay > 0) != (by > 0)
        to_the_right = (offset > 0) == (by > 0)
        inside ^= spans_height & to_the_right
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
    real, imag, triangles = sums[0], sums[1], sums[2]
    reach = radius * radius
    turn = complex(ux / radius, uy / radius)  # from along and across the edge to the unit circle
    for i in range(len(x)):
        ax, ay, bx, by = x0 - x[i], y0 - y[i], x1 - x[i], y1 - y[i]  # ends, from the disc's centre
        offset = ax * uy - ay * ux  # signed distance to the edge's line
        start, stop = ax * ux + ay * uy, bx * ux + by * uy  # the ends' positions along that line
        # An edge that cuts the disc enters it if its start is outside, and leaves it if its stop is.
        enters, leaves = ax * ax + ay * ay >= reach, bx * bx + by * by >= reach
        cuts = ~(enters & leaves) | ((start < 0) & (stop > 0) & (offset * offset < reach))
        half_chord = math.sqrt(abs(reach - offset * offset))
        arcs = complex(real[i], imag[i])
        arcs *= complex(-half_chord, -offset) * turn if cuts & enters else 1 + 0j
        arcs *= complex(half_chord, offset) * turn.conjugate() if cuts & leaves else 1 + 0j
        real[i], imag[i] = arcs.real, arcs.imag
        clipped_start = -half_chord if enters else start
        clipped_stop = half_chord if leaves else stop
        triangles[i] += offset * (clipped_stop - clipped_start) if cuts else 0.0


@kernel
def _clip_slabs(borders: Borders, first_slab: int, starts: np.ndarray, rows: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Clip each slab's edges to the discs of its cells, and return the three sums of `_clip` for each of `rows`."""
    x, y = np.empty(_BLOCK), np.empty(_BLOCK)
    sums = np.empty((3, _BLOCK))
    result = np.empty((3, len(rows)))
    for slab in range(len(starts) - 1):
        for start in range(starts[slab], starts[slab + 1], _BLOCK):
            size = min(_BLOCK, starts[slab + 1] - start)
            padded = (size + _VECTOR - 1) & -_VECTOR  # rounded up; the last cell fills the padding
            for i in range(padded):
                row = np.uint64(rows[start + min(i, size - 1)])
                x[i], y[i] = xy[row, 0], xy[row, 1]
                sums[0, i], sums[1, i], sums[2, i] = 1.0, 0.0, 0.0  # an empty product, and no area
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
        share -= np.floor(share - _ROUNDING)  # modulo one, with zero read as one
        shares[part][rows] = np.where(share < 1 - _ROUNDING, share, 1)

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
    parts = chunks(len(counts), _RESCALE_CHUNK)
    threaded(lambda part: _rescale(counts[part], labels[part], shares[part]), parts, n_jobs)
