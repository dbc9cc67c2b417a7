"""Users' labels as names of columns that h5ad and zarr can hold."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._data.read.headers import percent_encoded

# The columns that stand beside the types in a table of fixed points.
_RESERVED = {"stability", "eigenvalue", "eigenvalue_imag", "supported", "reason", "setting", "value"}


def escape(label: str) -> str:
    """Make a label safe as a column name by percent-encoding; nearly all stay as they are."""
    if label in _RESERVED or not label:
        return f"%{ord(label[0]):02X}{label[1:]}" if label else "%00"
    return percent_encoded(label)


def unescape(name: str) -> str:
    """Invert `escape`."""
    return re.sub(r"%([0-9A-F]{2})", lambda match: chr(int(match[1], 16)).strip("\0"), name)


def text_index(names: Sequence[str]) -> pd.Index:
    """Build an index that every version of anndata writes."""
    return pd.Index(names if isinstance(names, pd.Index) else list(names), dtype=object)


def frame(values: np.ndarray, labels: Sequence[str], index: Any = None) -> pd.DataFrame:
    """Wrap an array whose columns are named by users' labels."""
    # No writer takes a column that is named like the index, and %00 stands for nothing.
    names = [name + "%00" * (name == getattr(index, "name", None)) for name in map(escape, labels)]
    return pd.DataFrame(values, index, text_index(names), copy=False)


def has_columns(table: Any, labels: Sequence[str]) -> bool:
    """Tell whether a table has the columns that `frame` gave it."""
    names = getattr(table, "columns", ())
    return [unescape(str(name)) for name in names] == [unescape(escape(label)) for label in labels]


def with_own_labels(table: pd.DataFrame, taken: Sequence[str] = ()) -> pd.DataFrame:
    """Copy a stored table with its columns named as the user did. A label that another column has says so."""
    unescaped = {name for name in table.columns if unescape(name) == name}
    names = []
    for name in table.columns:
        label = unescape(name)
        is_taken = label in taken or (label != name and label in unescaped)
        names.append(f"{label} (label)" if is_taken else label)
    return table.copy().set_axis(names, axis=1)
