"""Read a published cohort's tables, also after a spreadsheet or R has saved them again."""

import csv
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._data.read.headers import SEPARATORS, letters
from tissuedyn.datasets._download import File

# What a column holds: numbers (`float`), any text (`str`), or one of the values listed.
Kind = type[float] | type[str] | Sequence[str]

_HEAD_LINES = 100  # in which the header and the decimal mark are sought
# "1,234" alone is no evidence of a decimal comma: it may be a thousands separator.
_DECIMAL_COMMA = re.compile(r"-?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][-+]?\d+)?")


class _Header(NamedTuple):
    """Where a table's column names are, and which of its fields are wanted."""

    line: int  # counted from one
    separator: str
    names: list[str | None]  # per field: its column, or None if it is not wanted


def read_table(
    file: File, columns: Mapping[str, Kind], *, gaps: Collection[str] = (), aliases: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read `columns` of a delimited table as floats and categoricals, indexed by line number.

    Only the columns in `gaps` may have missing values. `aliases` maps other spellings of a column to its name.
    """
    try:
        table = _parse(file, columns, aliases or {})
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"{file} is not a well-formed table ({error}). Restore the published file.") from error
    for name, kind in columns.items():
        if kind is not float:
            table[name] = _categorical(table[name], kind, file)
        elif np.isinf(table[name]).any():
            raise ValueError(f"{file}, line {np.isinf(table[name]).idxmax()}: {name!r} is infinite. Correct it.")
    missing = table.isna()
    empty = missing.all(axis=1)
    if empty.all():
        raise ValueError(f"{file} has no rows below its header. Restore the published file.")
    for name in columns:
        lacking = missing[name] & ~empty
        if name not in gaps and lacking.any():
            raise ValueError(
                f"{file}, line {lacking.idxmax()}: {name!r} has no value. "
                "Fill it in or delete the line; if the file was cut short, get it again."
            )
    return table[~empty] if empty.any() else table


def _parse(file: File, columns: Mapping[str, Kind], aliases: Mapping[str, str]) -> pd.DataFrame:
    """Work out a table's format from its first lines, and read `columns` as floats and text."""
    with file.open(encoding="utf-8-sig") as stream:
        head = list(islice(stream, _HEAD_LINES))
    header = _find_header(head, list(columns), aliases, file)
    rows = list(csv.reader(head[header.line :], delimiter=header.separator, skipinitialspace=True))
    if not rows:
        return pd.DataFrame(columns=list(columns), dtype=float)
    for line, row in enumerate(rows, header.line + 1):
        if any(field.strip() for field in row[len(header.names) :]):
            raise ValueError(
                f"{file}, line {line}: {len(row)} fields under a header of {len(header.names)}. "
                f"Name every column, and put values that contain {header.separator!r} in quotes."
            )
    names = {position: name for position, name in enumerate(header.names) if name}
    numeric = [position for position, name in names.items() if columns[name] is float]
    numbers = (row[position].strip() for row in rows for position in numeric if position < len(row))
    decimal = "," if any(_DECIMAL_COMMA.fullmatch(number) for number in numbers) else "."

    def read(dtype: Any) -> pd.DataFrame:
        with file.open(encoding="utf-8-sig") as stream:
            for _ in range(header.line - 1):
                stream.readline()
            table = pd.read_csv(
                stream,
                sep=header.separator,
                decimal=decimal,
                header=0,
                names=range(len(header.names)),
                index_col=False,
                usecols=list(names),
                dtype=dtype,
                skipinitialspace=True,
                skip_blank_lines=False,  # Keeps the index in step with the lines.
                na_values=["[Not Available]"],  # cBioPortal's spelling.
            )
        table.index += header.line + 1
        return table.rename(columns=names)[list(columns)]

    try:
        return read({position: float if position in numeric else object for position in names})
    except ValueError:
        # pandas does not say where a number is malformed.
        text = read(object)
        for position in numeric:
            _require_numbers(text[names[position]], decimal, file)
        raise


def _require_numbers(column: pd.Series, decimal: str, file: File) -> None:
    """Refuse the first value of a column of text that is not a number with this decimal mark."""
    values = column.dropna().astype(str)
    plain = values.str.translate(str.maketrans(",.", ".,")) if decimal == "," else values
    bad = pd.to_numeric(plain, errors="coerce").isna()
    if bad.any():
        raise ValueError(
            f"{file}, line {bad.idxmax()}: {column.name!r} is {values[bad].iloc[0]!r}, which is not a plain number. "
            f"Write numbers like 1234{decimal}5 throughout, without units or thousands separators."
        ) from None


def _find_header(head: list[str], columns: list[str], aliases: Mapping[str, str], file: File) -> _Header:
    """Find the first line, and its separator, that names each of `columns` once."""
    known = {letters(name): name for name in columns} | {letters(alias): name for alias, name in aliases.items()}
    best = _Header(line=0, separator=",", names=[])
    missing = columns
    for line, text in enumerate(head, 1):
        for separator in SEPARATORS:
            fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            names = [known.get(letters(field)) for field in fields]
            absent = [name for name in columns if name not in names]
            if len(absent) < len(missing):
                best = _Header(line, separator, names)
                missing = absent
        if not missing:
            break
    if missing:
        raise ValueError(
            f"{file} lacks the columns {missing}. Use the published table with its column names, "
            "as text separated by commas, tabs or semicolons."
        )
    repeated = [name for name in columns if best.names.count(name) > 1]
    if repeated:
        raise ValueError(f"{file} has the columns {repeated} more than once. Keep one of each.")
    return best


def _tidy(text: str) -> str:
    """Write a label with plain characters and single spaces."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    # pandas saves an integer column that has gaps as 1.0, 2.0 and so on.
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _fold(text: str) -> str:
    """Reduce a label to what its spellings have in common: no spaces, and no letter case."""
    return _tidy(text).replace(" ", "").casefold()


def _categorical(values: pd.Series, kind: Kind, file: File) -> pd.Categorical:
    """Turn text into categories, merging the spellings that differ only in letter case or spaces."""
    codes, found = pd.factorize(values)
    if isinstance(kind, type):  # any text is allowed, and the first spelling of each label is kept
        spelling = {_fold(text): _tidy(text) for text in found[::-1] if text.strip()}
        kind = sorted(spelling.values())
    code_of = {"": -1} | {_fold(text): code for code, text in enumerate(kind)}
    unknown = [text for text in found if _fold(text) not in code_of]
    if unknown:
        raise ValueError(
            f"{file}, line {values.isin(unknown).idxmax()}: unknown {values.name} {unknown[0]!r}. "
            f"Change it to one of {list(kind)}, or use the published file."
        )
    new_codes = np.array([*(code_of[_fold(text)] for text in found), -1])  # a missing value's code, -1, stays
    return pd.Categorical.from_codes(new_codes[codes], list(kind))


def look_up(keys: pd.Series, table: pd.DataFrame, key: str, file: File) -> pd.DataFrame:
    """Return the table's values for each of the categorical `keys`, missing where it has none."""
    groups = table.drop(columns=key).groupby(table[key].astype(str).map(_fold))
    for name, counts in groups.nunique().items():
        if counts.max() > 1:
            lines = groups.groups[counts.idxmax()]
            raise ValueError(
                f"{file}, lines {lines.tolist()}: {table.at[lines[0], key]!r} has conflicting values of {name!r}. "
                "Make them agree."
            )
    rows = groups.first()
    wanted = keys.cat.categories.map(_fold)
    if not wanted.isin(rows.index).any():
        raise ValueError(
            f"No {key} in {file} matches the cells: it has {table[key].iloc[0]!r} where they have {keys.iloc[0]!r}. "
            "Use the table of the same cohort."
        )
    return rows.reindex(wanted).iloc[keys.cat.codes].set_axis(keys.index)
