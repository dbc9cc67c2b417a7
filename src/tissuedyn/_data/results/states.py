"""States from markers. One column holds the states of several types, each split by a call of its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.read import columns
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.results.calls import Called, cells_key, splits_at_a_cutoff
from tissuedyn._data.store.entries import StaleResultError, unchecked
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.lineage import read_stamps, trace
from tissuedyn._data.store.names import text_index
from tissuedyn._data.store.update import Update, is_as_written


class Split(NamedTuple):
    """How one type was split into two states. Every cell is scored, since other types' marker bleeds too."""

    cell_type: str
    negative: str
    positive: str
    called: Called

    @property
    def of_type(self) -> np.ndarray:
        """Which cells had the type when it was split."""
        return self.called.types.coded_by([self.cell_type]) == 0

    def is_as_written(self, states: Labels) -> bool:
        """Tell whether the type's cells have the states that the call gave them."""
        own = self.of_type
        return np.array_equal(states.coded_by([self.negative, self.positive])[own], self.called.positive[own])

    def follows_from(self, values: np.ndarray) -> bool:
        """Tell whether the marker's present values still have the order that made the states."""
        then = self.called.values > self.called.cutoffs[self.cell_type]
        return splits_at_a_cutoff(values, then, np.where(self.of_type, 0, -1))


def stage(update: Update, key: str, split: Split) -> None:
    """Add one type's states to an update; other cells keep theirs."""
    adata = update.adata
    splits = {name: own for name, own in splits_of(adata, key).items() if _still_holds(adata, key, own)}
    splits[split.cell_type] = split
    sources = {str(source): source for own in splits.values() for source in own.called.call.inputs}
    known = {str(source): values for source, values in split.called.inputs}
    inputs = [(source, known[name] if name in known else source.read(adata)) for name, source in sources.items()]
    rules = {name: own.called.call._asdict() | {"names": [own.negative, own.positive]} for name, own in splits.items()}
    lineage, stamps = trace("tl.call_states", settings=rules, inputs=inputs, n_cells=adata.n_obs)
    parts = _stage_cells(update, key, splits, with_splits(adata, key, [split]), stamps)
    update.entry(key, "call_states", parts, lineage)


def restage(update: Update, key: str, placed: list[Split]) -> Labels:
    """Add states that were placed since they were called, and give the whole column."""
    adata = update.adata
    stamps = read_stamps(adata, key)
    assert stamps is not None
    states = with_splits(adata, key, placed)
    splits = splits_of(adata, key) | {split.cell_type: split for split in placed}
    update.extend(key, unchecked(adata, key)[0], _stage_cells(update, key, splits, states, stamps[:, 0]))
    return states


def with_splits(adata: AnnData, key: str, splits: list[Split]) -> Labels:
    """Give the column of states as it is with some types split anew."""
    earlier = columns.labels(adata, key) if key in adata.obs.columns else Labels(np.full(adata.n_obs, -1, np.int32), [])
    names = list(dict.fromkeys([*earlier.names, *(name for own in splits for name in (own.negative, own.positive))]))
    codes = earlier.codes.copy()
    for split in splits:
        own = split.of_type
        codes[own] = np.where(split.called.positive[own], names.index(split.positive), names.index(split.negative))
    return Labels(codes, names).without_unused()


def _stage_cells(
    update: Update, key: str, splits: Mapping[str, Split], states: Labels, stamps: np.ndarray | None
) -> dict[str, Any]:
    """Stage the states with the values behind them, and give the parts for ``uns``. Splits are stored by number."""
    adata = update.adata
    update.cells(key, stamps, {key: states.categorical()})
    cells = {
        f"{name}_{i}": values for i, own in enumerate(splits.values()) for name, values in own.called.cells().items()
    }
    table = pd.DataFrame(cells, adata.obs_names, copy=False)
    update.matrix(cells_key(key), table, replace=read_stamps(adata, key) is not None)
    summary = pd.DataFrame(
        [
            (" + ".join(own.called.call.marker), own.called.cutoffs[name], own.negative, own.positive)
            for name, own in splits.items()
        ],
        text_index(list(splits)),
        ["marker", "cutoff", "negative", "positive"],
    )
    return {"summary": summary, "calls": {str(i): own.called.parts() for i, own in enumerate(splits.values())}}


def splits_of(adata: AnnData, key: str) -> dict[str, Split]:
    """Read the stored splits by type, valid or not; there are none where cohorts were joined."""
    if not holds(adata, key, "call_states") or key not in adata.obs.columns or read_stamps(adata, key) is None:
        return {}
    splits = {}
    try:
        entry, lineage = unchecked(adata, key)
        table = in_memory(adata.obsm[cells_key(key)])
        for i, (name, row) in enumerate(entry["summary"].iterrows()):
            cells = {column.removesuffix(f"_{i}"): table[column] for column in table if column.endswith(f"_{i}")}
            splits[name] = Split(
                name, row["negative"], row["positive"], Called.from_stored(entry["calls"][str(i)], cells)
            )
    except (KeyError, StaleResultError):
        return {}
    return splits if adata.n_obs <= lineage.n_cells else {}


def require_valid_states(adata: AnnData, key: str) -> None:
    """Refuse states that their markers no longer tell apart. States that the user edited are taken as they are."""
    if not holds(adata, key, "call_states") or not is_as_written(adata, key, key):
        return
    for split in splits_of(adata, key).values():
        call = split.called.call
        try:
            values = columns.marker(adata, call.marker, call.layer)
        except (KeyError, ValueError):
            continue  # the marker is gone, and contradicts nothing
        if not split.follows_from(values):
            cause = f"The intensities of {' + '.join(call.marker)} in {split.cell_type!r} have changed"
            error = StaleResultError.of(cause, unchecked(adata, key)[1], key)
            raise StaleResultError(f"{error} To keep the states as they are, delete uns[{key!r}].")


def _still_holds(adata: AnnData, key: str, split: Split) -> bool:
    """Tell whether a type still has the same cells, with the states that its marker gives them."""
    try:
        values, types = split.called.call.read(adata)
    except (KeyError, ValueError):
        return False
    has_same_cells = split.of_type.any() and np.array_equal(split.of_type, types.coded_by([split.cell_type]) == 0)
    return bool(has_same_cells) and split.is_as_written(columns.labels(adata, key)) and split.follows_from(values)
