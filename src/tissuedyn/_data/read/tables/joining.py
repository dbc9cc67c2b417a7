"""Add the markers that a program keeps in a second table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tissuedyn._data.checks import counted, listing
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.cells import is_blank
from tissuedyn._data.read.tables.table import Table

Sources = dict[str, Path | pd.DataFrame]


def partners(sources: Sources, others: Sources) -> Sources:
    """Pair the tables by their files' names, unless there is only one on each side."""
    if len(sources) == len(others) == 1:
        return dict(zip(sources, others.values(), strict=True))
    if lacking := [name for name in sources if name not in others]:
        raise ValueError(
            f"markers_from has no file for {listing(lacking, 5)}, only {listing(others, 5)}. Each table of cells needs "
            "a table of markers with the same name."
        )
    return others


def shared_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Map the table's headers to those of `names` that are the same."""
    own = {headers.folded(header): header for header in table.columns}
    return {own[key]: name for name in names if (key := headers.folded(name)) in own}


def joined(cells: Table, markers: Table) -> Table:
    """Give the other columns of `markers` in the order of the cells, matched by all the columns that both have."""
    keys = shared_columns(cells, list(markers.columns))
    if not keys:
        raise ValueError(
            f"{cells.name} and {markers.name} share no column by which to match their rows. Give the column that "
            "names the cells the same header in both."
        )
    filled = np.flatnonzero(~is_blank(markers))
    wanted, offered = _row_names(cells, list(keys)), _row_names(markers, list(keys.values()))[filled]
    for table, names in ((cells, wanted), (markers, offered)):
        if names.has_duplicates:
            raise ValueError(
                f"{table.name} has several rows with {listing(keys)} = {listing(names[names.duplicated()][0])}, so its "
                "rows cannot be matched. Both tables need the columns that name a cell and its image."
            )
    found = offered.get_indexer(wanted)
    if (lacking := np.flatnonzero(found < 0)).size:
        raise ValueError(
            f"{markers.name} has no row for {counted(len(lacking), 'cell')} of {cells.name}, such as {listing(keys)} = "
            f"{listing(wanted[lacking[0]])}. Use tables of one segmentation, in which the shared columns agree."
        )
    for header in keys.values():
        del markers.columns[header]
    return markers.take(filled[found])


def _row_names(table: Table, keys: Sequence[str]) -> pd.MultiIndex:
    texts = (pc.utf8_trim_whitespace(table.columns[key].text()).fill_null("") for key in keys)
    # pandas saves whole numbers that have gaps as 1.0, 2.0 and so on.
    return pd.MultiIndex.from_arrays([pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") for text in texts])
