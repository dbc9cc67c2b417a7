"""Groups of one image's cells with their convex hulls, and the steps by which they form, merge and grow."""

from functools import cached_property

import numpy as np

from tissuedyn._core.base.grouping import group_rows, group_sizes
from tissuedyn._core.space.convex import near_hulls, near_points
from tissuedyn._core.space.outlines import Outlines, enclose
from tissuedyn._core.space.patches import components

_CONTESTED = 2.0  # a cell belongs to a body only if every other is this many times as far


class Bodies:
    """Cells in groups, numbered from zero. A loose cell has the number -1."""

    def __init__(self, xy: np.ndarray, body: np.ndarray) -> None:
        """Renumber the groups, so that none is empty."""
        sizes = group_sizes(body, body.max() + 1)
        used = sizes > 0
        self.xy = xy
        self.body = body if used.all() else np.append(np.cumsum(used) - 1, -1)[body]
        self.sizes = sizes[used]
        self.loose = np.flatnonzero(body < 0)
        self.count = int(used.sum())

    @cached_property
    def hulls(self) -> Outlines:
        """Each body's convex hull."""
        return enclose(self.xy, *group_rows(self.body, self.count), hull=True, n_jobs=1)

    @cached_property
    def areas(self) -> np.ndarray:
        """Each hull's area."""
        return self.hulls.areas

    @property
    def perimeters(self) -> np.ndarray:
        """Each hull's perimeter."""
        edges, starts = self.hulls
        return np.add.reduceat(np.hypot(*(edges[:, 2:] - edges[:, :2]).T), starts[:-1])

    @cached_property
    def spacings(self) -> np.ndarray:
        """The side of the square that a cell of each body has to itself."""
        return np.sqrt(self.areas / self.sizes)

    @property
    def widths(self) -> np.ndarray:
        """Four times each hull's area over its perimeter: a disc's diameter, or a square's side."""
        return 4 * self.areas / self.perimeters

    @property
    def roundness(self) -> np.ndarray:
        """Each hull's area, as a share of that of a disc with the same perimeter."""
        return np.pi * self.widths / self.perimeters

    def as_one(self) -> "Bodies":
        """Merge all bodies."""
        return self._renamed(np.zeros(self.count, int))

    def at_least(self, area: float) -> "Bodies":
        """Let the cells of smaller bodies loose."""
        return self._renamed(np.where(self.areas >= area, np.arange(self.count), -1)) if self.count else self

    def _renamed(self, names: np.ndarray) -> "Bodies":
        """Give each body another number: the same one to merge them, or -1 to let their cells loose."""
        return Bodies(self.xy, np.append(names, -1)[self.body])

    def _with(self, cells: np.ndarray, body: np.ndarray) -> "Bodies":
        if not len(cells):
            return self
        changed = self.body.copy()
        changed[cells] = body
        return Bodies(self.xy, changed)

    def with_more(self, body: np.ndarray) -> "Bodies":
        """Make new bodies of loose cells, given a number or -1 for each."""
        return self._with(self.loose[body >= 0], self.count + body[body >= 0])

    def merged(self, gap: float, n_spacings: float) -> "Bodies":
        """Merge bodies until any two hulls lie `gap` apart, and some spacings of the sparser one."""
        bodies = self
        while bodies.count > 1:
            reach = np.maximum(gap, n_spacings * bodies.spacings)
            first, second = near_hulls(bodies.hulls, reach)
            if not len(first):
                break
            bodies = bodies._renamed(components(bodies.count, first, second))
        return bodies

    def grown(self, n_spacings: float, *, cells: np.ndarray | None = None, most_room: float | None = None) -> "Bodies":
        """Give each body the loose cells within some of its spacings, unless they lie midway to another.

        Only `cells` can join, and only those that add no more to the hull than the room of `most_room` cells. The
        same object comes back if none does.
        """
        loose = self.loose if cells is None else cells[self.body[cells] < 0]
        if not self.count or not len(loose):
            return self
        reach = n_spacings * self.spacings
        body, cell, (distance, added_area) = near_points(self.hulls, self.xy[loose], _CONTESTED * reach)
        nearest = np.full(len(loose), np.inf)
        np.minimum.at(nearest, cell, distance)
        n_claims = np.bincount(cell[distance <= _CONTESTED * nearest[cell]], minlength=len(loose))
        joins = (distance == nearest[cell]) & (distance <= reach[body]) & (n_claims[cell] == 1)
        if most_room is not None:
            joins &= added_area <= most_room * self.spacings[body] ** 2
        return self._with(loose[cell[joins]], body[joins])
