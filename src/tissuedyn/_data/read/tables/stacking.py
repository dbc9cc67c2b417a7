"""Put the cells of several tables below each other, and name their images."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tissuedyn._data.checks import as_text, listing, warn
from tissuedyn._data.read import headers
from tissuedyn._data.read.tables.cells import numbers_of
from tissuedyn._data.read.tables.labels import as_labels
from tissuedyn._data.read.tables.numbers import Column, NoNumberError, as_numbers
from tissuedyn._data.read.tables.table import Table

IMAGE = "image"
_OWN_IMAGE = ("image", "imagename", "imageid", "imagenumber", "imagelocation")  # from best to worst


def aligned(tables: Sequence[Table]) -> list[str]:
    """List all headers, and respell those that differ from an earlier table's in letter case alone."""
    spellings: dict[str, str] = {}
    for table in tables:
        keys = {header: headers.folded(header) for header in table.columns}
        n_namesakes = Counter(keys.values())
        for header, key in keys.items():
            if n_namesakes[key] == 1 and spellings.setdefault(key, header) != header:
                table.columns[spellings[key]] = table.columns.pop(header)
    n_tables = Counter(header for table in tables for header in table.columns)
    if partial := [header for header, n in n_tables.items() if n < len(tables)]:
        example = next(table.name for table in tables if partial[0] not in table.columns)
        warn(
            f"Some files, such as {example}, lack some of the columns {listing(partial, 10)}, so their cells have no "
            "value there. If these are one column under several headers, give it one header."
        )
    return list(n_tables)


def pop_column(tables: Sequence[Table], header: str) -> Any:
    """Take a column out of all tables, which frees its text. It holds numbers only if it does so in each."""
    parts = [
        table.columns.get(header) or Column(pa.chunked_array([pa.nulls(len(table.rows), pa.string())]))
        for table in tables
    ]
    try:
        values = _judged(parts)
    except NoNumberError:
        for table in tables:
            if header in table.columns:
                numbers_of(table, header, required=False)  # which names the file and the row
        values = _labels(parts)
    for table in tables:
        table.columns.pop(header, None)
    return values


def _judged(parts: Sequence[Column]) -> Any:
    """Judge the parts that are written alike as one, so that "1.1" in one file and "1.10" in the next stay apart."""
    numbers = []
    for (kind, *marks), alike in groupby(parts, lambda part: (part.values.type, part.decimal, part.is_mark_given)):
        values = pa.chunked_array([chunk for part in alike for chunk in part.values.chunks], kind)
        found = as_numbers(Column(values, *marks), required=False)
        if found is None:
            return _labels(parts)
        numbers.append(found)
    if len({own.dtype == bool for own in numbers}) > 1:
        return _labels(parts)
    return np.require(numbers[0], requirements="W") if len(numbers) == 1 else np.concatenate(numbers)


def _labels(parts: Sequence[Column]) -> Any:
    if len(parts) == 1:
        return as_labels(parts[0].values)
    return as_labels(pa.chunked_array([chunk for part in parts for chunk in part.text().chunks], pa.string()))


def name_images(obs: dict[str, Any], files: Sequence[str], sizes: Sequence[int]) -> None:
    """Add the column of images: the files' names, or their own images, which take a file's name if files share one."""
    file = np.repeat(np.arange(len(files)), sizes)
    own = [header for key in _OWN_IMAGE for header in obs if headers.letters(header) == key]
    code = np.full(len(file), -1)
    labels: list[str] = []
    for header in reversed(own):  # files of different programs have different columns
        codes, distinct = pd.factorize(obs[header])
        code = np.where(codes >= 0, codes + len(labels), code)
        labels += map(as_text, distinct)
    image, pairs = pd.factorize(file * (len(labels) + 1) + code + 1)
    found = [(files[i], labels[j - 1] if j else None) for i, j in zip(*np.divmod(pairs, len(labels) + 1), strict=True)]
    names = [label or name for name, label in found]
    are_shared = len(set(names)) < len(names)
    if are_shared:
        names = [f"{name}: {label}" if label else name for name, label in found]
        for header in [header for header in own if header.casefold() == IMAGE]:
            obs[f"{header} in file"] = obs.pop(header)
    obs[IMAGE] = pd.Categorical.from_codes(image, pd.Index(names, dtype=object))
