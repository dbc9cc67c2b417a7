"""The separate pieces of each image, such as the cores of a microarray, and the stray cells between them."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.parallel import threaded
from tissuedyn._core.space import bands
from tissuedyn._core.space.connected import is_one_piece
from tissuedyn._core.space.neighborhoods import Snapshot
from tissuedyn._core.space.outlines import Outlines, convex_polygons, enclose, image_runs
from tissuedyn._core.space.sampling import Cells
from tissuedyn._core.space.splitting import split

_FEWEST_CELLS = 100  # in an image; fewer show too little of their spacing to tell a gap from chance


class Pieces(NamedTuple):
    """The pieces of all images, numbered image after image."""

    of_cell: np.ndarray  # -1 for a stray
    outlines: Outlines  # per piece
    starts: np.ndarray  # each image's first piece, followed by their number

    @classmethod
    def of_outlines(cls, outlines: Outlines, image: np.ndarray, xy: np.ndarray) -> "Pieces":
        """Take the outlines of images apart again. Cells lie in the outline of their `image`, unless that is -1."""
        import shapely

        edges = outlines.edges
        breaks = np.flatnonzero((edges[1:, :2] != edges[:-1, 2:]).any(axis=1)) + 1
        hulls = Outlines(edges, np.union1d(outlines.starts, breaks))
        first_piece = np.searchsorted(hulls.starts, outlines.starts)
        of_cell = np.where(image < 0, -1, first_piece[image]).astype(np.int32)
        order, starts = group_rows(image, len(first_piece) - 1)
        for i in np.flatnonzero(np.diff(first_piece) > 1):
            rows, own = order[starts[i] : starts[i + 1]], hulls.take(np.arange(first_piece[i], first_piece[i + 1]))
            of_cell[rows] += shapely.STRtree(convex_polygons(own)).nearest(shapely.points(xy[rows]))
        return cls(of_cell, hulls, first_piece)

    def apart(self, snapshot: Snapshot) -> Snapshot:
        """Make each piece a tissue of its own, so that no radius reaches from one to another."""
        return snapshot._replace(image=self.of_cell, outlines=self.outlines)

    @property
    def image_outlines(self) -> Outlines:
        """Each image's outline: the hulls of all its pieces."""
        return Outlines(self.outlines.edges, self.outlines.starts[self.starts])


def find_pieces(cells: Cells, hulls: Outlines, n_jobs: int | None) -> Pieces | None:
    """Split images, given the hull of each as a whole; None if each is one piece without strays."""
    xy, order, starts = cells
    boxes = hulls.boxes

    def look(images: slice) -> np.ndarray:
        return is_one_piece(xy, order, starts[images.start : images.stop + 1], boxes[images])

    def look_again(image: int) -> bool:
        box = boxes[image]
        is_large = np.hypot(*(box[2:] - box[:2])) > bands.WIDEST_IMAGE
        return is_large or bands.has_band(xy, order[starts[image] : starts[image + 1]], box)

    is_plain = np.concatenate(threaded(look, image_runs(starts), n_jobs))
    doubtful = np.flatnonzero(~is_plain & (cells.sizes >= _FEWEST_CELLS))
    doubtful = doubtful[np.array(threaded(look_again, doubtful.tolist(), n_jobs), bool)]
    if not len(doubtful):
        return None
    found = {image: split(cells.of_image(image)) for image in doubtful}
    parted = {image: piece for image, piece in found.items() if piece.any()}
    if not parted:
        return None

    n_pieces = np.ones(len(boxes), np.int64)
    n_pieces[list(parted)] = [piece.max() + 1 for piece in parted.values()]
    first_piece = np.concatenate(([0], np.cumsum(n_pieces)))
    of_cell = np.empty(len(xy), np.int32)
    of_cell[order] = np.repeat(first_piece[:-1], cells.sizes)
    for image, piece in parted.items():
        of_cell[order[starts[image] : starts[image + 1]]] = np.where(piece < 0, -1, first_piece[image] + piece)
    return Pieces(of_cell, enclose(xy, *group_rows(of_cell, first_piece[-1]), hull=True, n_jobs=n_jobs), first_piece)
