"""Write results without losing anything of the user's, and without leaving an object half changed.

Each value that is written to ``obs`` gets a stamp in ``obsm``, which survives ``ad.concat``. So a later run can tell,
cell by cell, its own earlier output from what the user put there.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base import hashing
from tissuedyn._data.checks import warn
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import ANNOTATION
from tissuedyn._data.store.format import as_entry, holds, kind_of, storable
from tissuedyn._data.store.inputs import column_values
from tissuedyn._data.store.lineage import Lineage, read_stamps, stamps_key
from tissuedyn._data.store.migrations import was_joined_in_format_1

_NOT_OURS = np.uint32(0)  # the stamp of a value that the user wrote


def check_key(adata: AnnData, key: str, kind: str) -> None:
    """Refuse a name for a result that could not be saved, or whose place in ``uns`` is taken by something else."""
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", key) or key == "zarr.json":
        raise ValueError(f"key_added={key!r} could not be saved. Use letters, digits and '_-.' only.")
    if key in adata.uns and not holds(adata, key, kind):
        raise ValueError(f"uns[{key!r}] already holds something else. Choose another key_added, or delete it.")


def is_as_written(adata: AnnData, name: str, column: str, position: int = 0) -> bool:
    """Tell whether a column, at a position among those of the result `name`, holds only what that result wrote."""
    written = _of_column(read_stamps(adata, name), position)
    if written is None or column not in adata.obs.columns:
        return False
    values = columns.column(adata, column)
    return not _users_values(values, _value_stamps(values), written).any()


class Update:
    """Changes to an object. Each is checked as it is added, and none is made before `apply`."""

    def __init__(self, adata: AnnData, inputs: Sequence[str | None] = ()) -> None:
        """Start an update that must not touch the columns `inputs` of ``obs``."""
        self.adata = adata
        self._inputs = {*inputs, adata.obs_names.name}
        self._new: dict[str, dict[str, Any]] = {"obs": {}, "obsm": {}, "uns": {}}
        self._dropped: dict[str, list[str]] = {"obs": [], "obsm": [], "uns": []}
        self._warnings: list[str] = []

    def keep_off(self, inputs: Sequence[str | None]) -> None:
        """Name more columns that nothing added from now on may touch."""
        self._inputs.update(inputs)

    def entry(self, key: str, kind: str, parts: Mapping[str, Any], lineage: Lineage) -> None:
        """Put a result in ``uns``. It is replaced whole, since a view shares nested entries with its parent."""
        self._put("uns", key, as_entry(kind, {**parts, "lineage": lineage.entry()}))

    def extend(self, key: str, entry: Mapping[str, Any], parts: Mapping[str, Any]) -> None:
        """Put a result in ``uns`` again, with more parts."""
        self._put("uns", key, {**entry, **storable(parts)})

    def matrix(self, key: str, values: Any, *, replace: bool) -> None:
        """Put a table in ``obsm``; `replace` says that what is there under this key is an earlier one of ours."""
        if not replace and key in self.adata.obsm:
            raise _refusal("obsm", key)
        self._put("obsm", key, values)

    def cells(
        self, name: str, input_stamps: np.ndarray | None, new_columns: Mapping[str, Any], *, replace: bool = False
    ) -> None:
        """Put a result's columns in ``obs``, and its stamps in ``obsm``.

        A column of the user's is refused, unless none of its values would change. One of ours that the user has
        edited is first copied. `replace` says that columns without stamps are ours and unedited.
        """
        stamps = np.empty((1 + len(new_columns), self.adata.n_obs), np.uint32)
        stamps[0] = _NOT_OURS if input_stamps is None else input_stamps
        earlier = read_stamps(self.adata, name)
        has_stamps = earlier is not None
        for position, (column, values) in enumerate(new_columns.items()):
            if column in self._inputs:
                raise ValueError(f"This would overwrite an input, obs[{column!r}]. Choose another key_added.")
            new = stamps[1 + position]
            series = pd.Series(values, copy=False)
            new[:] = _value_stamps(series)
            if column in self.adata.obs.columns and (has_stamps or not replace):
                may_be_ours = has_stamps or self._may_be_ours(name, list(new_columns))
                self._protect(column, _of_column(earlier, position), series, new, may_be_ours)
            self._put("obs", column, values)
        self.matrix(stamps_key(name), stamps.T, replace=has_stamps)

    def drop_cells(self, name: str, written: Sequence[str], *, unstamped_too: bool) -> None:
        """Remove a result's stamps, and those of its columns that the user has not edited."""
        has_stamps = read_stamps(self.adata, name) is not None
        for position, column in enumerate(written):
            if is_as_written(self.adata, name, column, position) if has_stamps else unstamped_too:
                self.drop("obs", column)
        if has_stamps:
            self.drop("obsm", stamps_key(name))

    def keep(self, part: str, key: str, values: Any) -> None:
        """Set aside under a free name something of ours that the user has edited, and say so."""
        taken = {str(name).lower() for name in getattr(self.adata, part)}
        candidates = (f"{key}_kept_{n}" for n in count(1))
        backup = next(name for name in candidates if name.lower() not in taken)
        self._put(part, backup, values)
        self._warnings.append(
            f"{part}[{key!r}] may hold values of your own, so it is kept as {part}[{backup!r}] before it is replaced."
        )

    def drop(self, part: str, key: str) -> None:
        """Remove something of ours, if it is there."""
        self._dropped[part].append(key)

    def apply(self) -> None:
        """Make all the changes."""
        adata = self.adata
        for message in self._warnings:  # first, since a warning can be set to raise
            warn(message)
        # New values go first: writing to a view makes it an object of its own, and only then is removing safe.
        for part, values in self._new.items():
            for key, value in values.items():
                getattr(adata, part)[key] = value
        dropped = {part: set(keys) - set(self._new[part]) for part, keys in self._dropped.items()}
        if dropped["obs"] & set(adata.obs.columns):  # a lazy obs has no del
            adata.obs = adata.obs[[name for name in adata.obs.columns if name not in dropped["obs"]]].copy()
        for part in ("obsm", "uns"):
            for key in dropped[part]:
                getattr(adata, part).pop(key, None)

    def _put(self, part: str, key: str, value: Any) -> None:
        if ANNOTATION in self.adata.uns:
            for other in getattr(self.adata, part):
                if other != key and str(other).lower() == key.lower():
                    raise ValueError(
                        f"SpatialData could not save {part}[{key!r}] beside {other!r}, since it ignores case. "
                        "Choose another key_added."
                    )
        self._new[part][key] = value

    def _may_be_ours(self, name: str, written: Sequence[str]) -> bool:
        """Tell whether columns without stamps look like an earlier result's, as those of format 1 do."""
        is_whole_set = len(written) > 1 and all(column in self.adata.obs.columns for column in written)
        return is_whole_set or kind_of(self.adata.uns.get(name)) is not None or was_joined_in_format_1(self.adata)

    def _protect(
        self, column: str, written: np.ndarray | None, replacement: pd.Series, new: np.ndarray, may_be_ours: bool
    ) -> None:
        """See that no value of the user's in a column is lost, and mark those that stay in its `new` stamps."""
        values = columns.column(self.adata, column)
        is_unchanged = isinstance(values.dtype, pd.CategoricalDtype) and values.array.equals(replacement.array)
        present = new if is_unchanged else _value_stamps(values)
        if written is None:
            written = np.full(len(present), _NOT_OURS)
        theirs = _users_values(values, present, written)
        if not theirs.any():
            return
        if not (theirs & (present != new)).any():
            new[theirs] = _NOT_OURS
            return
        if not may_be_ours:
            raise _refusal("obs", column)
        self.keep("obs", column, values.array)


def _refusal(part: str, key: str) -> ValueError:
    return ValueError(
        f"This would overwrite {part}[{key!r}], which tissuedyn did not write. Rename or delete it, or store the "
        "result under another name (key_added, of this step or of the fit)."
    )


def _value_stamps(column: pd.Series) -> np.ndarray:
    return hashing.stamp([column_values(column)], len(column))[0]


def _users_values(column: pd.Series, present: np.ndarray, written: np.ndarray) -> np.ndarray:
    """Tell which values are not as they were written. Where nothing was written, a missing value is nobody's."""
    differs = present != written
    return differs & (column.notna().to_numpy() | (written != _NOT_OURS)) if differs.any() else differs


def _of_column(stamps: np.ndarray | None, position: int) -> np.ndarray | None:
    """Pick from a result's stamps those of one of the columns that it wrote."""
    return None if stamps is None or stamps.shape[1] <= 1 + position else stamps[:, 1 + position]
