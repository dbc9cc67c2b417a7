"""The stored format: an entry of ``uns`` per result, with its kind and version, in values that survive any file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.store.names import text_index

FORMAT_VERSION = 2


def kind_of(entry: Any) -> str | None:
    """Tell which kind of result an entry of ``uns`` is; None for anything that is not ours."""
    return entry.get("kind") if isinstance(entry, Mapping) and "format_version" in entry else None


def holds(adata: AnnData, key: str, kind: str) -> bool:
    """Tell whether ``uns[key]`` is a result of this kind."""
    return kind_of(adata.uns.get(key)) == kind


def require_readable(version: int, where: str) -> None:
    """Refuse a format that a later release wrote."""
    if version > FORMAT_VERSION:
        raise ValueError(f"{where} has format {version}, from a newer tissuedyn. Upgrade tissuedyn to read it.")


def as_entry(kind: str, parts: Mapping[str, Any]) -> dict[str, Any]:
    """Make the parts of a result into an entry of ``uns``."""
    return {**storable(parts), "kind": kind, "format_version": FORMAT_VERSION}


def storable(value: Any) -> Any:
    """Drop what is None or empty, and turn sequences and text into the forms that round-trip."""
    if isinstance(value, Mapping):
        return {key: storable(item) for key, item in value.items() if not _is_nothing(item)}
    if isinstance(value, list | tuple):
        return np.array(value, dtype=object if isinstance(value[0], str) else None)
    if isinstance(value, pd.DataFrame):
        return _storable_table(value)
    return value


def _storable_table(table: pd.DataFrame) -> pd.DataFrame:
    wanted = object if len(table) else "category"  # a writer cannot tell what an empty column of objects holds
    is_text = pd.api.types.is_string_dtype
    to_convert = [name for name, dtype in table.dtypes.items() if is_text(dtype) and dtype != wanted]
    if to_convert:
        table = table.astype(dict.fromkeys(to_convert, wanted))
    return table.set_axis(text_index(table.index)) if isinstance(table.index.dtype, pd.StringDtype) else table


def _is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def plain(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Turn stored parameters back into Python's own types."""
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in stored.items()}
