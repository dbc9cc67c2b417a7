"""Read numbers from text, and tell them from labels that look like numbers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ["", "#N/A"]
"""What stands for no value in any column."""

_NOT_A_NUMBER = [*MISSING, "NaN", "nan", "NAN", "-nan", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"]
_NO_NUMBER = [*_NOT_A_NUMBER, "NA", "na", "N/A", "n/a", "<NA>", "NULL", "null", "#NV"]  # labels, unless among numbers

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f"  # between thousands
_COULD_BE_THOUSANDS = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*%?$"
_LARGEST_EXACT = 10**15  # a float holds any whole number below it
_IDENTIFIER = r"^(0\d+|[-+]?\d{16,}|0\d+[.,]\d+)$"  # leading zeros, or more digits than a float holds
_MARK_SAMPLE = 50_000  # values in which the decimal mark is sought
_HEAD = 10_000  # values of a column that tell measurements from labels
_MOST_LABELS = 1_000  # distinct values among them


class Column(NamedTuple):
    """Values as they were found: text still to be read, labels (a dictionary), numbers or booleans."""

    values: pa.ChunkedArray
    decimal: str | None = None  # None if nothing in the table shows it
    is_mark_given: bool = False

    def text(self) -> pa.ChunkedArray:
        """Write the values as text."""
        return self.values.cast(pa.string())


class NoNumberError(ValueError):
    """A value of a column is no number, or could be either of two."""

    def __init__(self, text: str, *, is_ambiguous: bool = False) -> None:
        self.text, self.is_ambiguous = text, is_ambiguous


def is_text(values: pa.ChunkedArray) -> bool:
    """Tell text and labels from numbers and booleans."""
    return bool(pa.types.is_string(values.type) or pa.types.is_dictionary(values.type))


def _number(decimal: str) -> str:
    """Write the pattern of a number, which may have a percent sign and marks between its thousands."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[decimal]}{_SPACES}]\d{{3}})+)"
    return rf"^[-+−]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity))[\s{_SPACES}]*%?$"


def _match(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _is_among(text: pa.Array, words: list[str]) -> np.ndarray:
    return np.asarray(pc.is_in(text, pa.array(words)))


def decimal_mark(columns: Sequence[pa.ChunkedArray]) -> str | None:
    """Find the mark that more numbers need. "1,234" and "1.234" can be read with either, and so show nothing."""
    texts = [column for column in columns if is_text(column) and len(column)]
    if not texts:
        return None
    n_rows = len(texts[0])
    each = min(n_rows, max(1, _MARK_SAMPLE // len(texts) // 3))
    starts = {0, (n_rows - each) // 2, n_rows - each}
    chunks = [chunk for text in texts for start in starts for chunk in text.slice(start, each).cast(pa.string()).chunks]
    sample = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).unique().drop_null())
    lead = int(_match(sample, _number(".")).sum() - _match(sample, _number(",")).sum())
    if lead == 0:
        return None
    return "." if lead > 0 else ","


def as_numbers(column: Column, *, required: bool) -> np.ndarray | None:
    """Read whole numbers or floats. Unless numbers are `required`, a column of labels gives None."""
    if not is_text(column.values):
        return column.values.to_numpy()
    if pa.types.is_dictionary(column.values.type) and not required:
        return None
    text = column.text()
    if (measured := _measurements(text, column.decimal or ".")) is not None:
        return measured

    # Anything else is judged by its distinct values, which are mostly few.
    encoded = text.fill_null("").dictionary_encode().combine_chunks()
    spellings = pc.utf8_trim_whitespace(encoded.dictionary)
    is_number = _match(spellings, _number(column.decimal or "."))
    is_other = ~is_number & ~_is_among(spellings, _NO_NUMBER if is_number.any() or required else _NOT_A_NUMBER)
    if is_other.any():
        if required:
            raise NoNumberError(spellings.filter(is_other)[0].as_py())
        return None
    spellings = spellings.filter(is_number)
    _refuse_ambiguous(spellings, column)
    numbers = np.full(len(is_number), np.nan)
    numbers[is_number] = _parse(spellings, column.decimal or ".")
    if not required and _are_labels(spellings, numbers[is_number], len(text)):
        return None
    if is_number.all() and _match(spellings, r"^-?\d{1,15}$").all():
        numbers = numbers.astype(np.int64)
    return numbers[encoded.indices.to_numpy()]


def odd_one_out(labels: pa.Array, decimal: str | None) -> str | None:
    """Find a value that kept a column of measurements from being read as numbers."""
    if 2 * _match(labels, r"^[-+]?\d+[.,]\d+").sum() < len(labels):
        return None
    others = labels.filter(~_match(labels, _number(decimal or ".")) & ~_is_among(labels, _NO_NUMBER))
    return others[0].as_py() if len(others) else None


def _measurements(text: pa.ChunkedArray, decimal: str) -> np.ndarray | None:
    """Read a column of many plain numbers at full speed. Any doubt gives None."""
    head = text.slice(0, _HEAD).unique().drop_null()
    if len(head) <= _MOST_LABELS:
        return None
    head = pc.utf8_trim_whitespace(head)
    if not (_match(head, _number(decimal)) | _is_among(head, _NO_NUMBER)).all():
        return None
    with suppress(pa.ArrowInvalid):
        if not _match(head, f"[{decimal}]").any():
            whole = text.cast(pa.int64())
            is_exact = pc.max(pc.abs(whole)).as_py() < _LARGEST_EXACT and whole.cast(pa.string()).equals(text)
            return whole.to_numpy() if is_exact else None
        if decimal == ",":
            if pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".")
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64()).to_numpy()
        text = pc.ascii_trim(text, " %")
        return pc.if_else(pc.is_in(text, pa.array(_NO_NUMBER)), None, text).cast(pa.float64()).to_numpy()
    return None


def _refuse_ambiguous(spellings: pa.Array, column: Column) -> None:
    """Refuse "1,234" unless the user, or another value of its column, says that this mark parts thousands."""
    decimal = column.decimal or "."
    grouped = spellings.filter(pc.match_substring(spellings, _OTHER_MARK[decimal]))
    if column.is_mark_given or not len(grouped) or not _match(grouped, _COULD_BE_THOUSANDS).all():
        return
    if not pc.any(pc.match_substring(spellings, decimal)).as_py():
        raise NoNumberError(grouped[0].as_py(), is_ambiguous=True)


def _parse(spellings: pa.Array, decimal: str) -> np.ndarray:
    plain = pc.replace_substring_regex(spellings, rf"^\+|[{_OTHER_MARK[decimal]}{_SPACES}\s%]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    return np.asarray(plain.cast(pa.float64()))


def _are_labels(spellings: pa.Array, numbers: np.ndarray, n_rows: int) -> bool:
    """Tell whether numbers would spoil the text: "007", a long id, the well "1E5", or the cores "1.1" and "1.10"."""
    if _match(spellings, _IDENTIFIER).any() or (len(spellings) and _match(spellings, r"^\d+[eE]\d+$").all()):
        return True
    if len(spellings) > min(_MOST_LABELS, n_rows / 2):
        return False
    is_fraction = _match(spellings, r"^\d+[.,]\d*[1-9]\d*$")
    return len(np.unique(numbers[is_fraction])) < len(spellings.filter(is_fraction).unique())
