"""Keep the rows of a table that are cells, and read their positions."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tissuedyn._data.checks import counted, warn
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.numbers import NoNumberError, as_numbers, is_text
from tissuedyn._data.read.tables.positions import Positions
from tissuedyn._data.read.tables.table import Table

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_FEWEST_TO_SUM = 10  # rows; among fewer, a cell may lie at the sum of the others


def numbers_of(table: Table, header: str, *, required: bool = True) -> Any:
    """Read a column as numbers, or say which value is none."""
    column = table.columns[header]
    try:
        return as_numbers(column, required=required)
    except NoNumberError as error:
        row = table.rows[pc.index(pc.utf8_trim_whitespace(column.text()), error.text).as_py()]
        where = f"{table.name}, row {row}: {header!r} is {error.text[:60]!r}"
        if error.is_ambiguous:
            raise ValueError(
                f"{where}, in which the mark may stand before decimals or between thousands. Say which is the decimal "
                "mark, with decimal=',' or decimal='.'."
            ) from None
        raise ValueError(
            f"{where}, which is no number like 1234{column.decimal or '.'}5. Correct it, or delete the row if it is no "
            "cell. If the table has another decimal mark, pass it as decimal=."
        ) from None


def placed_cells(table: Table, positions: Positions) -> tuple[Table, np.ndarray]:
    """Split a table into its cells' other columns and their positions."""
    table = _without_repeated_headers(table, positions.x[0])
    xy = np.column_stack([np.mean([numbers_of(table, side) for side in axis], axis=0) for axis in positions])
    is_cell = np.isfinite(xy).all(axis=1)
    if not is_cell.any():
        raise ValueError(
            f"{table.name} has no rows with a position in {positions.x[0]!r} and {positions.y[0]!r}. Export the cells "
            "again, or name other columns with x= and y=."
        )
    is_background = _is_cosmx_background(table)
    _report_unplaced(table, np.flatnonzero(~is_cell & ~is_background))
    is_cell &= ~is_background
    if _ends_in_summary(table, xy[is_cell], last := np.flatnonzero(is_cell)[-1:]):
        warn(f"{table.name}, row {table.rows[last[0]]} sums up the rows above it. It is no cell, and is left out.")
        is_cell[last] = False
    for header in (*positions.x, *positions.y):
        del table.columns[header]
    return (table, xy) if is_cell.all() else (table.take(np.flatnonzero(is_cell)), xy[is_cell])


def _without_repeated_headers(table: Table, x: str) -> Table:
    """Drop the headers of files that were pasted below the first."""
    if not pa.types.is_string(table.columns[x].values.type):
        return table
    is_header = np.asarray(pc.equal(table.columns[x].values, x).fill_null(False))
    if not is_header.any():
        return table
    repeats = np.flatnonzero(is_header)
    names = {headers.tidy(text): header for header in table.columns for text in table.texts(header, repeats)}
    if any(name != header and name in table.columns for name, header in names.items()):
        raise ValueError(
            f"{table.name} has another header in row {table.rows[repeats[0]]}, with the columns in another order. "
            "Pass the files that it was pasted from, as a list."
        )
    warn(
        f"{table.name} repeats its header in {counted(len(repeats), 'row')}, from row {table.rows[repeats[0]]}. If "
        "several images were pasted together and no column tells them apart, pass their own files as a list."
    )
    return table.take(np.flatnonzero(~is_header))


def _is_cosmx_background(table: Table) -> np.ndarray:
    """Find the rows in which CosMx collects the transcripts outside all cells."""
    spelled = {headers.letters(header): column for header, column in table.columns.items()}
    if "cellid" in spelled and "fov" in spelled and spelled.keys() & {"centerxglobalpx", "centerxlocalpx"}:
        return np.asarray(pc.equal(spelled["cellid"].text(), "0").fill_null(False))
    return np.zeros(len(table.rows), bool)


def is_blank(table: Table) -> np.ndarray:
    """Find the rows without any value."""
    blank = np.ones(len(table.rows), bool)
    for column in table.columns.values():
        if not blank.any():
            break
        blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column.text()), "").fill_null(True))
    return blank


def _report_unplaced(table: Table, unplaced: np.ndarray) -> None:
    if len(unplaced) and len(lost := unplaced[~is_blank(table.take(unplaced))]):
        warn(
            f"{table.name}: {counted(len(lost), 'row')} without a position left out, from row {table.rows[lost[0]]}. "
            "If these are cells, their neighbours are counted short."
        )


def _ends_in_summary(table: Table, xy: np.ndarray, last: np.ndarray) -> bool:
    """Tell whether the last row holds a spreadsheet's totals, by its values or by a word that only it has."""
    if len(xy) > _FEWEST_TO_SUM and xy[-1].all() and np.allclose(xy[-1], xy[:-1].sum(axis=0)):
        return True
    for column in table.columns.values():
        word = column.values[last[0]].as_py() if is_text(column.values) and len(xy) > 1 else None
        if word and _SUMMARY.fullmatch(word.strip()) and pc.sum(pc.equal(column.text(), word)).as_py() == 1:
            return True
    return False
