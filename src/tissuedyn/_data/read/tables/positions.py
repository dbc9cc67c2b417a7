"""Find the columns that hold the cells' positions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tissuedyn._data.checks import listing
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.table import Table

# A line for each program, with its pairs of x and y from best to worst, as `headers.letters` writes them.
_CENTRES = [
    [("centroidxum", "centroidyum"), ("centroidxpx", "centroidypx"), ("centroidx", "centroidy")],  # QuPath
    [("cellxposition", "cellyposition")],  # inForm
    [("centroid1", "centroid0")],  # steinbock and ark, which give the row first
    [("xcentroid", "ycentroid")],  # MCMICRO and Xenium
    [("xposition", "yposition")],  # MCMICRO, in older releases
    [("centerxglobalpx", "centeryglobalpx"), ("centerxlocalpx", "centerylocalpx")],  # CosMx
    [("locationcenterx", "locationcentery"), ("areashapecenterx", "areashapecentery")],  # CellProfiler
    [("x", "y")],
]
_BOX = ("xmin", "xmax", "ymin", "ymax")  # HALO
_BOX_IN_UM = tuple(f"{side}um" for side in _BOX)
_HAS_LETTER = re.compile(r"[a-df-zA-DF-Z]")  # that no number has


class Positions(NamedTuple):
    """For each axis its column, or the two sides of a box."""

    x: list[str]
    y: list[str]


def has_positions(names: Sequence[str], x: str | None, y: str | None) -> bool:
    """Tell whether a row is a header that names the positions."""
    if x is not None:
        return bool(headers.matching(x, names) and headers.matching(y, names))
    return bool(_known([name for name in names if _HAS_LETTER.search(name)]))


def _known(names: Sequence[str]) -> list[Positions]:
    """List the best columns of each program that the names fit. A box serves only where there is no centre."""
    spelled: dict[str, list[str]] = {}
    for name in names:
        spelled.setdefault(headers.letters(name), []).append(name)
    found = []
    for pairs in _CENTRES:
        for x, y in [pair for pair in pairs if set(pair) <= spelled.keys()][:1]:
            found += [Positions([one], [other]) for one in spelled[x][:2] for other in spelled[y][:2]]
    for box in (_BOX_IN_UM, _BOX):
        if not found and set(box) <= spelled.keys():
            sides = [spelled[side][0] for side in box]
            found.append(Positions(sides[:2], sides[2:]))
    return found


def find_positions(table: Table, x: str | None, y: str | None) -> Positions:
    """Find the columns that the user named, or else those that a known program writes."""
    if x is not None:
        given = Positions(*([headers.find_column(name, table.columns, f"columns of {table.name}")] for name in (x, y)))
        if given.x == given.y:
            raise ValueError(f"x and y are both {given.x[0]!r}. Name two different columns.")
        return given
    found = _known(list(table.columns))
    if len(found) > 1:
        options = " or ".join(f"x={own.x[0]!r}, y={own.y[0]!r}" for own in found)
        raise ValueError(f"{table.name} has several sets of positions, whose units may differ. Pass {options}.")
    if not found:
        raise ValueError(
            f"{table.name} has no columns that are known to hold positions. Name them with x= and y=, from "
            f"{listing(table.columns, 200)}. If the positions are in another table, read that one, with this one as "
            "markers_from."
        )
    return found[0]
