"""The things that each cell has, and that a result can be made from."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.hashing import Coded, Values
from tissuedyn._data.checks import as_texts
from tissuedyn._data.read import columns, profiles
from tissuedyn._data.read.lazy import in_memory

Form = Literal["labels", "flags", "numbers", "filled", "matrix", "marker", "profile"]

_TRUTHS = ["False", "True"]


class Input(NamedTuple):
    """Where some values lie, and how they are read. Only what is read counts: not a dtype, nor an order of labels.

    The first four forms are columns of ``obs``; of a ``"filled"`` one it only matters which cells have a value.
    A ``"matrix"`` lies in ``obsm``, and a ``"marker"`` in ``X``, a layer or ``obs``. A ``"profile"`` is many
    markers of ``X`` or a layer, read as one checksum per cell.
    """

    role: str  # what the values are to the user, such as "cell types"
    form: Form
    key: str | list[str]  # several for a sum of markers, or a profile
    layer: str | None = None

    def __str__(self) -> str:
        if self.form == "marker":
            return f"{self.role} of {' + '.join(self.key)}"
        if self.form == "profile":
            return f"{self.role} in {'X' if self.layer is None else f'layers[{self.layer!r}]'}"
        return f"{self.role} in {'obsm' if self.form == 'matrix' else 'obs'}[{self.key!r}]"

    def read(self, adata: AnnData) -> Values:
        """Read the values as they are now; a KeyError means that they are gone."""
        if self.form == "marker":
            return columns.marker(adata, self.key, self.layer)[:, None]
        if self.form == "profile":
            return profiles.checksums(adata, self.key, self.layer)
        assert isinstance(self.key, str)
        if self.form == "matrix":
            return np.asarray(in_memory(adata.obsm[self.key]), float)
        if self.form == "flags":
            truth, known = columns.flags(adata, self.key, str(self))
            return truths(truth.view(np.int8) - ~known)
        column = columns.column(adata, self.key)
        if self.form == "numbers":
            return _numbers(column)
        return truths(column.notna().to_numpy()) if self.form == "filled" else _labels(column)


def in_obs(form: Form, **keys: str | None) -> list[Input]:
    """List columns of ``obs`` by their roles, leaving out those that were not named."""
    return [Input(role.replace("_", " "), form, key) for role, key in keys.items() if key is not None]


def column_values(column: pd.Series) -> Values:
    """Read a column as numbers if it holds floats, and else as labels."""
    return _numbers(column) if pd.api.types.is_float_dtype(column) else _labels(column)


def _numbers(column: pd.Series) -> np.ndarray:
    return (column if column.dtype == float else column.astype(float)).to_numpy()[:, None]


def truths(values: np.ndarray) -> Coded:
    """Read booleans, or the bytes 0, 1 and -1 for a missing value, as labels."""
    return Coded(values.view(np.int8), _TRUTHS)


def _labels(column: pd.Series) -> Coded:
    if column.dtype == bool:
        return truths(column.to_numpy())
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, names = column.array.codes, column.dtype.categories
    else:
        codes, names = pd.factorize(column)
    return Coded(codes, as_texts(names))
