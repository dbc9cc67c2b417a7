"""Split one image's cells into pieces of tissue and strays.

Bodies of tissue are found on ever coarser grids, so that each forms at its own density, and are merged where no gap
parts them. Lone cells join a body last, so that they cannot bridge two. Nothing here depends on the radius.
"""

from typing import Any

import numpy as np

from tissuedyn._core.space.bodies import Bodies
from tissuedyn._core.space.patches import patches

# What a body is.
_FINEST_BIN = 14.0  # um, about a cell
_BIN_GROWTH = 2**0.5
_BRIDGING_BIN = 35.0  # um; wider bins can touch across a gap
_COARSEST_BIN = 60.0  # um; cells that need wider bins to touch, about 200 per square mm, are strays beside a tissue
_COARSEST_SPACINGS = 4.0  # unless that tissue is itself sparse
_BODY = {"fewest_touching": 4, "fewest_bins": 25}  # a stray beside a tissue touches three bins at most
_SMALLEST_AREA = 20_000.0  # square um, about one neighbourhood; a smaller body is debris

# What parts two bodies.
_GAP = 75.0  # um; cores lie 100 um apart or more, and narrower clefts are common within a tissue
_GAP_SPACINGS = 2.0  # a narrower gap crosses an even tissue by chance
_WIDE_GAP = 300.0  # um; this parts pieces of any shape, where a narrower one parts only cores
_CORE_WIDTH = 220.0  # um; the smallest punch is 300 um wide, and its cells do not reach its rim
_CORE_CELLS = 150  # fewer are a nest
_CORE_ROUNDNESS = 0.68  # a square has 0.79, and a rectangle twice as long as wide 0.70
_BIOPSY_WIDTH = 500.0  # um; so wide a piece may have any shape
_MOST_PARTS = 4  # so few pieces are parts of one core if together they are rounder than each, and nearly a disc
_DISC_ROUNDNESS = 0.87

# Which loose cells belong to a body.
_RIM_SPACINGS = 6.0  # how far beyond a body's hull its own last cells lie
_RIM_ROOM = 8.0  # the room of so many cells is seldom empty by chance, so a cell that adds more is not of the rim
_LAST_RIM_ROOM = 14.0  # more, for an uneven tissue, once the gaps have been judged
_MEETING_SPACINGS = 1.0  # hulls that have grown so near have no gap left
_FRINGE_SPACINGS = 12.0  # how far sparse stroma or a nest may lie
_FRINGE_BIN = 45.0  # um
_FRINGE = {"fewest_touching": 3, "fewest_bins": 5}  # more than a row of strays or a clump of debris fills
_MOST_STRAYS = 0.05  # the share of cells outside all pieces above which they are a patchy tissue's own
_BEYOND_FRINGES = 0.15  # of scattered strays, a third or more lie midway between pieces or far from all


def split(xy: np.ndarray) -> np.ndarray:
    """Give each cell its piece, numbered from zero, or -1 if it is a stray."""
    bodies = _bodies(xy - xy.min(axis=0))
    widening, pieces = 1, _pieces(bodies, 1)
    while True:
        if _are_parts_of_a_core(pieces):
            return np.zeros(len(xy), int)
        n_cores = _count_cores(pieces)
        is_parted = n_cores >= max(2, pieces.count / 2) or widening * _GAP >= _WIDE_GAP
        if len(pieces.loose) <= _MOST_STRAYS * len(xy) and (is_parted or pieces.count == 1):
            return pieces.body
        if pieces.count <= 1:
            return np.zeros(len(xy), int)
        widening *= 2  # in a patchy tissue, only wider gaps mean something
        wider = _pieces(bodies, widening)
        if n_cores > max(_MOST_PARTS, wider.count):  # an array of patchy cores, which must not be merged
            return pieces.body
        pieces = wider


def _bodies(xy: np.ndarray) -> Bodies:
    """Find the bodies of tissue, the densest first."""
    bodies = Bodies(xy, np.full(len(xy), -1))
    side, coarsest = _FINEST_BIN, xy.max()
    while side <= coarsest and len(bodies.loose):
        found = bodies.with_more(patches(xy[bodies.loose], side, **_BODY))
        if found is not bodies:
            bodies = found.merged(_GAP, _GAP_SPACINGS).grown(0)
            typical_spacing = np.sqrt(bodies.areas.sum() / bodies.sizes.sum())
            coarsest = max(_COARSEST_BIN, _COARSEST_SPACINGS * typical_spacing)
        side *= _BIN_GROWTH
        if side > _BRIDGING_BIN:  # left loose, the rims of two bodies would form one patch
            bodies = bodies.grown(_RIM_SPACINGS, most_room=_RIM_ROOM).merged(0, _MEETING_SPACINGS)
    return bodies


def _pieces(bodies: Bodies, widening: int) -> Bodies:
    """Merge the bodies that no gap parts, and give them their fringes of sparse tissue and their outlying cells."""
    fringe = widening * _FRINGE_SPACINGS
    bodies = bodies.merged(widening * _GAP, _GAP_SPACINGS)
    if bodies.count > 1:
        bodies = _with_rims(bodies, _RIM_ROOM).at_least(_SMALLEST_AREA)
    if bodies.count > 1 and len(bodies.loose):
        in_fringe = bodies.loose[patches(bodies.xy[bodies.loose], _FRINGE_BIN, **_FRINGE) >= 0]
        bodies = _with_rims(_spread(bodies, fringe, cells=in_fringe), _LAST_RIM_ROOM)
    if bodies.count <= 1:
        return _spread(bodies, fringe)

    # Strays lie anywhere. If nearly all loose cells lie near one piece or another, they are the pieces' own.
    with_all = _with_rims(bodies.grown(fringe).merged(0, _MEETING_SPACINGS), _RIM_ROOM)
    keeps_gaps = with_all.merged(_GAP, 0).count == bodies.count
    are_their_own = keeps_gaps and len(with_all.loose) <= _BEYOND_FRINGES * len(bodies.loose)
    return with_all if are_their_own else bodies


def _with_rims(bodies: Bodies, room: float) -> Bodies:
    """Give the bodies the loose cells that they hold, and those that add next to nothing to their hulls."""
    return _spread(bodies, _RIM_SPACINGS, most_room=room)


def _spread(bodies: Bodies, n_spacings: float, **which: Any) -> Bodies:
    """Let bodies grow over some loose cells step by step, and merge those that meet."""
    while (grown := bodies.grown(n_spacings, **which)) is not bodies:
        bodies = grown.merged(0, _MEETING_SPACINGS)
    return bodies


def _are_parts_of_a_core(pieces: Bodies) -> bool:
    """Tell whether a few pieces together fill a disc, as those do that bands of stroma leave of one core."""
    is_few = 1 < pieces.count <= _MOST_PARTS
    return is_few and bool(pieces.as_one().roundness[0] > max(_DISC_ROUNDNESS, pieces.roundness.max()))


def _count_cores(pieces: Bodies) -> int:
    """Count the pieces that look cut or punched, unlike slivers and nests."""
    if not pieces.count:
        return 0
    is_punched = (pieces.widths >= _CORE_WIDTH) & (pieces.roundness >= _CORE_ROUNDNESS) & (pieces.sizes >= _CORE_CELLS)
    return int((is_punched | (pieces.widths >= _BIOPSY_WIDTH)).sum())
