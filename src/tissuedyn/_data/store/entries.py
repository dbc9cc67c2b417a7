"""What every stored result shares: safe names, a format version, and values that survive h5ad and zarr."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.read.containers import ANNOTATION
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.store.names import text_index

FORMAT_VERSION = 1


_SUFFIXES = {  # what each kind of result adds to its key to name its other parts
    "call_divisions": {"obs": [""]},
    "call_states": {"obs": [""]},
    "neighborhoods": {"obs": ["_label"], "obsm": ["", "_states", "_centroids"]},
    "fit": {"obs": ["_division", "_growth", "_fate"]},
}


def check_key(adata: AnnData, key: str, kind: str, inputs: Sequence[Any] = ()) -> None:
    """Refuse a name for a result that could not be saved, or that would overwrite `inputs` in ``obs`` or ``uns``."""
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", key) or key == "zarr.json":
        raise ValueError(f"key_added={key!r} could not be saved. Use letters, digits and '_-.' only.")
    if key in adata.uns and not holds(adata, key, kind):
        raise ValueError(f"uns[{key!r}] already holds something else. Choose another key_added, or delete it.")
    for part, suffixes in {"uns": [""], **_SUFFIXES.get(kind, {})}.items():
        for name in (key + suffix for suffix in suffixes):
            if part == "obs" and name in (*inputs, adata.obs_names.name):
                raise ValueError(f"key_added={key!r} would overwrite an input, obs[{name!r}]. Choose another name.")
            twins = [other for other in getattr(adata, part) if other != name and str(other).lower() == name.lower()]
            if twins and ANNOTATION in adata.uns:
                raise ValueError(
                    f"SpatialData could not save {part}[{name!r}] beside {twins[0]!r}, since it ignores case. "
                    "Choose another key_added."
                )


def holds(adata: AnnData, key: str, kind: str) -> bool:
    """Tell whether ``uns[key]`` is a result of this kind."""
    return _kind(adata.uns.get(key)) == kind


def _kind(entry: Any) -> str | None:
    return entry.get("kind") if isinstance(entry, Mapping) and "format_version" in entry else None


def storable(value: Any) -> Any:
    """Drop what is None or empty, and turn sequences and text into the forms that round-trip."""
    if isinstance(value, Mapping):
        kept = {key: item for key, item in value.items() if item is not None}
        return {key: storable(item) for key, item in kept.items() if not (isinstance(item, list | tuple) and not item)}
    if isinstance(value, list | tuple):
        return np.array(value, dtype=object if isinstance(value[0], str) else None)
    if isinstance(value, pd.DataFrame):
        text = [name for name, dtype in value.dtypes.items() if pd.api.types.is_string_dtype(dtype)]
        if text:
            value = value.astype(dict.fromkeys(text, object if len(value) else "category"))
        return value.set_axis(text_index(value.index)) if pd.api.types.is_string_dtype(value.index) else value
    return value


def plain(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Turn stored parameters back into Python's own types."""
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in stored.items()}


def store(adata: AnnData, key: str, kind: str, entry: Mapping[str, Any]) -> None:
    """Write a result."""
    adata.uns[key] = {"kind": kind, "format_version": FORMAT_VERSION, **storable(entry)}


def stored(adata: AnnData, key: str, kind: str) -> Mapping[str, Any]:
    """Read the result of ``tl.<kind>``."""
    if not holds(adata, key, kind):
        others = [name for name, entry in adata.uns.items() if _kind(entry) == kind]
        remedy = f"Its results are under {others}." if others else f"Run tl.{kind} first (and again after ad.concat)."
        raise KeyError(f"uns[{key!r}] holds no result of tl.{kind}. {remedy}")
    if (version := adata.uns[key]["format_version"]) > FORMAT_VERSION:
        raise ValueError(f"uns[{key!r}] has format {version}, from a newer tissuedyn. Upgrade tissuedyn to read it.")
    return in_memory(adata.uns[key])


def store_analysis(adata: AnnData, key: str, name: str, result: Any) -> None:
    """Add an analysis to a fit. The entry is replaced whole, since a view shares nested ones with its parent."""
    adata.uns[key] = {**stored(adata, key, "fit"), name: storable(result)}


def stored_analysis(adata: AnnData, key: str, name: str) -> Any:
    """Read the result of ``tl.<name>`` on a fit."""
    if name not in (entry := stored(adata, key, "fit")):
        raise KeyError(f"uns[{key!r}] holds no {name!r}. Run tl.{name} first, and again after each tl.fit.")
    return entry[name]
