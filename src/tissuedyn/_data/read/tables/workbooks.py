"""Read the sheet of an Excel workbook that holds the cells."""

import re
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from tissuedyn._data.checks import as_text, listing
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.numbers import MISSING
from tissuedyn._data.read.tables.table import HEAD_ROWS, IsHeader, Table, likeliest_header, new_table

MAX_BYTES = 2_000_000_000
"""Bytes of a workbook, once unpacked: a full sheet of 50 columns."""

MAX_FIELDS = 100_000_000
"""Fields from a sheet's first corner to its last, since the empty ones take memory too."""

_LAST_ROW = 1_048_576
_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_SHEET_START = 4096  # bytes, in which a sheet states its last corner


def read_workbook(path: Path, is_header: IsHeader, decimal: str | None, sheet: str | None) -> Table:
    """Read the named sheet, or the only one in which a row `is_header`."""
    try:
        if is_zipfile(path):
            _refuse_bomb(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet is not None:
                names = [headers.find_column(sheet, names, f"sheets of {path}")]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in names
            }
    except (CalamineError, BadZipFile, ZlibError) as error:
        raise ValueError(
            f"{path} cannot be read as an Excel workbook ({error}). Unpack it if it is a zip archive, remove its "
            "password, or save it again as .xlsx."
        ) from None

    heads = {name: [list(map(as_text, row)) for row in rows[:HEAD_ROWS]] for name, rows in sheets.items() if rows}
    if not heads:
        raise ValueError(f"{path} is empty. Export the cells again.")
    found = {name: row for name, head in heads.items() for row in reversed(range(len(head))) if is_header(head[row])}
    if len(found) > 1:
        raise ValueError(f"{path} has cells on the sheets {listing(found)}. Choose one with sheet=.")
    name = next(iter(found)) if found else max(heads, key=lambda name: len(sheets[name]))
    header = found[name] if found else likeliest_header(heads[name])[0]
    if len(sheets[name]) == _LAST_ROW:
        raise ValueError(f"{path} is full to Excel's last row, so cells were cut off. Read the original export.")
    body = sheets[name][header + 1 :]
    columns = [_as_text([row[i] for row in body], decimal or ".") for i in range(len(heads[name][header]))]
    return new_table(str(path), heads[name][header], columns, np.arange(len(body)) + header + 2, decimal)


def _as_text(values: list[Any], decimal: str) -> pa.ChunkedArray:
    """Write a column as a CSV would hold it, since a sheet mixes numbers with numbers that were typed as text."""
    texts = (as_text(value).replace(".", decimal) if isinstance(value, float) else str(value) for value in values)
    return pa.chunked_array([[None if text in MISSING else text for text in texts]], pa.string())


def _refuse_bomb(path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"{path} unpacks to over {MAX_BYTES:,} bytes, which is the limit. Save it as CSV.")
        for member in archive.infolist():
            with archive.open(member) as stream:
                corner = _CORNER.search(stream.read(_SHEET_START))
            if corner is None:
                continue
            n_columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
            if n_columns * int(corner[2]) > MAX_FIELDS:
                raise ValueError(
                    f"A sheet of {path} reaches to {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{MAX_FIELDS:,} fields. Delete stray entries beyond the table, or save it as CSV."
                )
