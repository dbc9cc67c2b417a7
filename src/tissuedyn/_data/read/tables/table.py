"""A table whose text is not yet read as numbers or labels, and the limits on its size."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tissuedyn._data.checks import MAX_CELLS, MAX_VALUES
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.numbers import Column, decimal_mark

HEAD_ROWS = 100
"""Rows in which the header is sought."""

MAX_COLUMNS = 50_000
"""Twice the genes of a whole transcriptome."""

MAX_BYTES = 20_000_000_000
"""Bytes of text, once unpacked."""

IsHeader: TypeAlias = Callable[[Sequence[str]], bool]

_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")  # also as pandas and R have since named it


class Table(NamedTuple):
    """One file or DataFrame."""

    name: str  # for messages
    columns: dict[str, Column]
    rows: np.ndarray  # each row's number, as a spreadsheet shows it

    def take(self, positions: np.ndarray) -> "Table":
        """Keep some rows, in this order."""
        columns = {name: own._replace(values=own.values.take(positions)) for name, own in self.columns.items()}
        return Table(self.name, columns, self.rows[positions])

    def texts(self, header: str, positions: np.ndarray) -> list[str]:
        """Read a few values of a column as text, which is empty for a missing one."""
        return [(text or "").strip() for text in self.columns[header].text().take(positions).to_pylist()]


def new_table(
    name: str, names: Sequence[str], values: Sequence[pa.ChunkedArray], rows: np.ndarray, decimal: str | None
) -> Table:
    """Give each column a name of its own and the table's decimal mark, and leave out those that say nothing."""
    kept: dict[str, list[pa.ChunkedArray]] = {}
    for position, (header, column) in enumerate(zip(map(headers.tidy, names), values, strict=True)):
        if _UNNAMED.fullmatch(header):
            if _is_empty_or_row_numbers(column):
                continue
            header = header or f"Unnamed: {position}"
        namesakes = kept.setdefault(header, [])
        if not any(column.equals(other) for other in namesakes):
            namesakes.append(column)

    mark = decimal or decimal_mark(values)
    columns: dict[str, Column] = {}
    for header, namesakes in kept.items():
        for number, column in enumerate(namesakes, 1):
            # Of several columns with one header none keeps it, so that naming it cannot pick the wrong one.
            own = header
            while len(namesakes) > 1 and (own in kept or own in columns):
                own += f" ({number})"
            columns[own] = Column(column, mark, is_mark_given=decimal is not None)
    return Table(name, columns, rows)


def _is_empty_or_row_numbers(column: pa.ChunkedArray) -> bool:
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    text = text.filter(pc.not_equal(text, ""))
    if not len(text):
        return True
    if text[0].as_py() not in ("0", "1"):
        return False
    return text.equals(pa.chunked_array([np.arange(len(text)) + int(text[0].as_py())]).cast(pa.string()))


def likeliest_header(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """Find the first row that is about as full as most are, and count its fields. It serves to list the columns."""
    widths = [sum(bool(field.strip()) for field in row) for row in rows]
    usual = Counter(filter(None, widths[::-1])).most_common(1)
    if not usual:
        return 0, 0
    return next(i for i, width in enumerate(widths) if width and width >= usual[0][0] - 1), usual[0][0]


def refuse_too_large(name: str, n_rows: int, n_columns: int, n_bytes: int = 0) -> None:
    """Refuse a table as soon as it is known to pass a limit."""
    sizes = [
        (n_rows, MAX_CELLS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, MAX_VALUES, "values"),
        (n_bytes, MAX_BYTES, "bytes of text"),
    ]
    for size, limit, what in sizes:
        if size > limit:
            raise ValueError(f"{name} has over {limit:,} {what}, which is the limit. Export fewer images or columns.")
