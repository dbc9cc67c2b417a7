"""Read labels, flags and markers, touching only the columns that are asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._data.checks import MAX_TYPES, as_texts, listing, require_known, within_limit
from tissuedyn._data.read.headers import storable
from tissuedyn._data.read.lazy import in_memory

RAW = ".raw"
"""The name under which ``adata.raw`` stands among the layers."""

_TRUTH = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}
_MOST_SPELLINGS = 10  # of true and false in one column


class Labels(NamedTuple):
    """A code per cell into `names`, or -1 for a missing label."""

    codes: np.ndarray
    names: list[str]

    def coded_by(self, names: Sequence[str]) -> np.ndarray:
        """Give each cell its label's position in other names, or -1."""
        if list(names) == self.names:
            return self.codes
        position = {name: i for i, name in enumerate(names)}
        return np.array([position.get(name, -1) for name in self.names] + [-1], np.int32)[self.codes]

    def present(self) -> list[str]:
        """List the labels that some cell has."""
        return [self.names[i] for i in np.flatnonzero(self.sizes())]

    def sizes(self) -> np.ndarray:
        """Count the cells with each label."""
        return group_sizes(self.codes, len(self.names))

    def without_unused(self) -> "Labels":
        """Drop the labels that no cell has."""
        present = self.present()
        return Labels(self.coded_by(present), present)

    def categorical(self) -> pd.Categorical:
        """Convert to pandas."""
        return pd.Categorical.from_codes(self.codes, pd.Index(self.names, dtype=object), validate=False)


def stored_key(adata: AnnData, key: Any) -> Any:
    """Name the column of ``obs`` that a key means: a header such as "CD4/CD8" is stored under another spelling."""
    if isinstance(key, str) and key not in adata.obs.columns and storable(key) in adata.obs.columns:
        return storable(key)
    return key


def has_column(adata: AnnData, key: Any) -> bool:
    """Tell whether ``obs`` has a column, under either spelling."""
    return stored_key(adata, key) in adata.obs.columns


def column(adata: AnnData, key: str) -> pd.Series:
    """Read one column of ``obs``."""
    key = stored_key(adata, key)
    require_known(key, adata.obs.columns, "columns of obs")
    return adata.obs[key] if isinstance(adata.obs, pd.DataFrame) else in_memory(adata.obs[[key]])[key]


def labels(adata: AnnData, key: str | None, default: str = "all") -> Labels:
    """Read a column as text labels in category order; without a key, every cell has the label `default`."""
    if key is None:
        return Labels(np.zeros(adata.n_obs, np.int32), [default])
    return as_labels(pd.Categorical(column(adata, key)))


def few_labels(adata: AnnData, key: str | None, what: str) -> Labels:
    """Read types or states, and refuse a column of ids or intensities before its values are sorted and named."""
    if key is None:
        return labels(adata, key)
    values = column(adata, key)
    remedy = f"Check that {key!r} holds {what}, and merge rare or unused ones."
    if isinstance(values.dtype, pd.CategoricalDtype):
        within_limit(len(values.dtype.categories), MAX_TYPES, what, remedy)
        return as_labels(values.array)
    codes, distinct = pd.factorize(values)
    within_limit(len(distinct), MAX_TYPES, what, remedy)
    return as_labels(pd.Categorical(distinct).take(codes, allow_fill=True))


def as_labels(values: pd.Categorical) -> Labels:
    """Name the categories, and merge those that read the same, such as 3 and "3"."""
    names = as_texts(values.categories)
    found = Labels(values.codes.astype(np.int32), names)
    distinct = list(dict.fromkeys(names))
    return Labels(found.coded_by(distinct), distinct)


def complete_labels(adata: AnnData, key: str | None, what: str) -> Labels:
    """Read labels that every cell must have."""
    found = labels(adata, key)
    if found.codes.min(initial=0) < 0:
        raise ValueError(
            f"{(found.codes < 0).sum():,} cells have no {what} in obs[{key!r}]. Fill in the column, or drop them."
        )
    return found


def flags(adata: AnnData, source: Any, what: str) -> tuple[np.ndarray, np.ndarray]:
    """Read a true-or-false column or array: which cells are true, and which have a value at all."""
    values = column(adata, source) if isinstance(source, str) else pd.Series(_in_cell_order(adata, source, what))
    if len(values) != adata.n_obs:
        raise ValueError(f"{what} has {len(values):,} values for {adata.n_obs:,} cells.")
    if values.dtype == bool:
        return values.to_numpy(), np.ones(len(values), bool)
    codes, distinct = pd.factorize(values)
    truth = [_TRUTH.get(str(value).casefold()) for value in distinct[:_MOST_SPELLINGS]]
    if None in truth or len(distinct) > _MOST_SPELLINGS:
        raise ValueError(
            f"{what} must be true or false for each cell, but holds {listing(distinct[:5])}. "
            "Compare the column with a value, or turn intensities into labels with tl.call_divisions."
        )
    return np.array([*truth, 0], bool)[codes], codes >= 0


def _in_cell_order(adata: AnnData, values: Any, what: str) -> np.ndarray:
    """Match a Series to the cells by their names. Anything without names is taken in the order of the cells."""
    has_names = isinstance(values, pd.Series) and not pd.api.types.is_integer_dtype(values.index)
    if not has_names or values.index.equals(adata.obs_names):
        return np.asarray(values)
    if not (values.index.is_unique and adata.obs_names.isin(values.index).all()):
        raise ValueError(
            f"{what} is a Series whose index does not name each cell once. Index it by obs_names, or pass its "
            "values in the order of the cells with .to_numpy()."
        )
    return np.asarray(values.reindex(adata.obs_names))


def layer_or_x(adata: AnnData, layer: str | None) -> Any:
    """Get a layer, or without a name ``X``, unread."""
    if layer is None:
        return adata.X
    require_known(layer, [key for key in adata.layers if key is not None], "layers")
    return adata.layers[layer]


def matrix(adata: AnnData, layer: str | None) -> tuple[Any, pd.Index]:
    """Get ``X``, a layer or ``.raw``, unread, with the names of its variables."""
    if layer == RAW:
        if adata.raw is None:
            raise KeyError("The data have no .raw. Leave out use_raw, or name the layer with the raw values.")
        return adata.raw.X, adata.raw.var_names
    if layer == "raw" and layer not in adata.layers and adata.raw is not None:
        raise KeyError("'raw' is not among the layers. To read .raw, pass use_raw=True.")
    return layer_or_x(adata, layer), adata.var_names


def marker(adata: AnnData, names: Sequence[str], layer: str | None) -> np.ndarray:
    """Read a marker from ``X``, a layer, ``.raw`` or ``obs``, or the sum of several."""
    values_by_variable, var_names = matrix(adata, layer)
    total = np.zeros(adata.n_obs)
    variables = []
    for name in names:
        in_obs = layer is None and has_column(adata, name)
        positions = np.flatnonzero(var_names == name)
        if len(positions) + in_obs > 1:
            raise ValueError(f"{name!r} names more than one variable or column of obs. Rename one of them.")
        if in_obs:
            values = column(adata, name)
            if not pd.api.types.is_numeric_dtype(values):
                raise TypeError(
                    f"obs[{name!r}] holds {values.dtype}, not intensities. Name a numeric column. If it came from "
                    "td.read_table, name it among the markers there, to learn which value is no number."
                )
            total += values.to_numpy(float, na_value=np.nan)
            continue
        if not len(positions):
            require_known(name, [*var_names, *(adata.obs.columns if layer is None else ())], "markers")
        variables.append(positions[0])
    if variables:
        if values_by_variable is None:
            raise ValueError(f"X is empty. Name the layer that holds {listing(names)}.")
        # One read serves all, since a file stored by rows is scanned whole; HDF5 wants the columns in order.
        total += np.ravel(in_memory(values_by_variable[:, sorted(variables)]).astype(float).sum(axis=1))
    return total


def per_patient(adata: AnnData, key: str, patients: Labels) -> pd.Series:
    """Read a column that has one value for each patient; a patient with none is missing."""
    values = column(adata, key)
    codes, _ = pd.factorize(values)
    rows = np.flatnonzero((codes >= 0) & (patients.codes >= 0))
    patient = patients.codes[rows]
    example = np.full(len(patients.names), -1)  # per patient: one of their rows that has a value
    example[patient] = rows
    mixed = np.unique(patient[codes[rows] != codes[example[patient]]])
    if len(mixed):
        raise ValueError(
            f"The patients {listing(patients.names[i] for i in mixed)} have more than one value of obs[{key!r}]. "
            "Correct the column, or name it in groupby to give each value a row."
        )
    has_value = example >= 0
    known = pd.Series(values.array[example[has_value]], np.flatnonzero(has_value), name=key)
    return known.reindex(range(len(example))).set_axis(patients.names)


def colors(adata: AnnData, key: str | None) -> dict[str, str]:
    """Read scanpy's colours for a column. They match by position, so a list of another length is stale."""
    key = stored_key(adata, key)
    if key not in adata.obs.columns or f"{key}_colors" not in adata.uns:
        return {}
    names = labels(adata, key).names
    palette = list(in_memory(adata.uns[f"{key}_colors"]))
    return dict(zip(names, palette, strict=True)) if len(names) == len(palette) else {}
