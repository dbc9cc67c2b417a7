"""Split a CSV or TSV file, gzipped or not, into columns of text."""

import csv
import io
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.numbers import MISSING
from tissuedyn._data.read.tables.table import HEAD_ROWS, IsHeader, Table, likeliest_header, new_table, refuse_too_large

_GZIP = b"\x1f\x8b"
_HEAD_BYTES = 2**21
_BLOCK_BYTES = 2**21  # parsed at a time, which fits the processor's cache
_BLOCK_BYTES_PER_COLUMN = 2**13  # in a wide table, where each column of each block has a cost of its own
_PACKED_SAMPLE = 2**16  # bytes that show how tightly a file is packed
_TIGHTEST_PACKING = 300  # sparse counts, and HALO's settings in every row, stay under 100
_HARMLESS_BYTES = 100_000_000
_MOST_BLANK_LINES = 1_100_000  # of spaces or of too few separators; a whole spreadsheet has fewer rows
_SAVE_AS_UTF8 = "is not UTF-8 text. Open it in a spreadsheet program, and save it as 'CSV UTF-8' or as .xlsx."


class _Layout(NamedTuple):
    separator: str
    names: list[str]
    header_row: int  # counted from one
    header_lines: int  # down to the header's end


def read_delimited(path: Path, is_header: IsHeader, decimal: str | None) -> Table:
    """Read the rows below the first one that `is_header`."""
    with path.open("rb") as file:
        start = file.read(_PACKED_SAMPLE)
    compression = "gzip" if start.startswith(_GZIP) else None
    try:
        if compression:
            _refuse_bomb(path, start)
        with pa.input_stream(path, compression) as stream:
            lines = stream.read(_HEAD_BYTES).splitlines(keepends=True)[: 2 * HEAD_ROWS]
        layout = _find_layout(path, lines, is_header)
        with pa.input_stream(path, compression) as stream:
            stream.read(sum(map(len, lines[: layout.header_lines])))
            if len(lines) == layout.header_lines:
                raise ValueError(f"{path} has no rows below its header. Export the cells again.")
            columns, rows = _read_body(path, stream, layout)
    except (OSError, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short ({error}). Copy or export it again.") from None
    return new_table(str(path), layout.names, columns, rows, decimal)


def _refuse_bomb(path: Path, start: bytes) -> None:
    packing = len(zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start)) / len(start)
    if packing > _TIGHTEST_PACKING and packing * path.stat().st_size > _HARMLESS_BYTES:
        raise ValueError(
            f"{path} unpacks to {packing:,.0f} times its size, and the limit is {_TIGHTEST_PACKING}. If it really is "
            "a table of cells, unpack it first."
        )


def _find_layout(path: Path, lines: list[bytes], is_header: IsHeader) -> _Layout:
    """Find the separator and the header. If no row `is_header`, take the likeliest, whose names can then be listed."""
    # Excel on Windows spoils the µ in the header of a file that is otherwise plain ASCII.
    head = b"".join(lines).decode("utf-8-sig", errors="replace")
    if "\0" in head[:_PACKED_SAMPLE].partition("\n")[0]:
        raise ValueError(f"{path} {_SAVE_AS_UTF8}")
    if not head.strip(f'{headers.SEPARATORS} "\r\n'):
        raise ValueError(f"{path} is empty. Export the cells again.")
    separators = sorted((mark for mark in headers.SEPARATORS if mark in head), key=head.count, reverse=True)
    if not any(mark in head.rstrip().splitlines()[-1] for mark in separators):
        separators.append(" ")

    guesses = []
    for separator in separators:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        except csv.Error:
            continue
        found = next((i for i, row in enumerate(islice(rows, HEAD_ROWS)) if is_header(row)), None)
        row, width = likeliest_header(rows) if found is None else (found, len(rows[found]))
        layout = _Layout(separator, _fit_to_body(rows[row], rows[row + 1 :], separator), row + 1, ends[row])
        guesses.append((found is not None, min(width, len(rows[row])), layout))
        if found is not None:
            break
    if not guesses:
        raise ValueError(f"{path} is no table: a field at its start is too long, or a quotation mark is left open.")
    layout = max(guesses)[-1]
    if any("\ufffd" in headers.tidy(name) for name in layout.names):
        raise ValueError(f"{path} {_SAVE_AS_UTF8}")
    refuse_too_large(str(path), 0, len(layout.names))
    return layout


def _fit_to_body(names: list[str], body: Sequence[list[str]], separator: str) -> list[str]:
    """Allow for separators that end the header alone or the rows alone, and for R's row names, which have no header."""
    rows = [row for row in body if any(field.strip() for field in row)][:-1] or list(filter(None, body[:1]))
    if len({len(row) for row in rows}) != 1:
        return names
    width = len(rows[0])
    if not any(field.strip() for row in rows for field in row[len(names) :]):
        return names if any(names[width:]) else [*names, *[""] * width][:width]
    # Between commas, one field too many may as well be half of a number with a decimal comma.
    has_row_names = width == len(names) + 1 and separator != "," and len({row[0] for row in rows}) == len(rows)
    return ["", *names] if has_row_names else names


def _read_body(path: Path, stream: pa.NativeFile, layout: _Layout) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Read every field as text, so that nothing is lost before a whole column can be judged."""
    blank: list[int] = []
    uneven = []

    def skip_if_blank(row: Any) -> str:
        if row.text.strip(f'{layout.separator} \t"\x1a') or len(blank) > _MOST_BLANK_LINES:
            uneven.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    names = [str(position) for position in range(len(layout.names))]
    block_size = max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(names))
    batches, n_rows, n_bytes = [], 0, 0
    try:
        for batch in arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=MISSING, strings_can_be_null=True
            ),
        ):
            n_rows, n_bytes = n_rows + batch.num_rows, n_bytes + batch.get_total_buffer_size()
            refuse_too_large(str(path), n_rows, len(names), n_bytes)
            batches.append(batch)
    except pa.ArrowInvalid as error:
        if uneven:
            raise ValueError(
                f"{path}, row {layout.header_row + uneven[0].number} has {uneven[0].actual_columns} fields under a "
                f"header of {len(names)}: {uneven[0].text[:60]!r}. Delete the row if it is no cell, and put values "
                f"that contain {layout.separator!r} in quotes. If the file was cut short, get it again."
            ) from None
        if "UTF8" in str(error):
            raise ValueError(f"{path} {_SAVE_AS_UTF8}") from None
        raise ValueError(f"{path} has a row that never ends. Look for a quotation mark that is left open.") from None
    columns = pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.string()))).columns
    rows = np.delete(np.arange(n_rows + len(blank)), blank) + layout.header_row + 1
    for column in columns:
        _refuse_swallowed_rows(path, column, rows, layout)
    return columns, rows


def _refuse_swallowed_rows(path: Path, column: pa.ChunkedArray, rows: np.ndarray, layout: _Layout) -> None:
    """Refuse a field that holds whole rows, as a stray quotation mark makes it do."""
    texts = (chunk.buffers()[-1].to_pybytes() for chunk in column.chunks if len(chunk))
    if any(b"\n" in text or b"\r" in text for text in texts):
        holds_a_row = pc.greater_equal(pc.count_substring(column, layout.separator), len(layout.names) - 1)
        first = pc.index(pc.and_(holds_a_row, pc.match_substring_regex(column, r"[\r\n]")), True).as_py()
        if first >= 0:
            raise ValueError(f"{path}, row {rows[first]}: a quotation mark is left open, and hides rows. Remove it.")
