"""States from markers. One column holds the states of several types, each split by a rule of its own."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.read import columns
from tissuedyn._data.results.labels import splits_at_a_cutoff
from tissuedyn._data.store.entries import StaleResultError, unchecked
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import trace
from tissuedyn._data.store.names import text_index
from tissuedyn._data.store.update import Update, is_as_written


class Split(NamedTuple):
    """How one type was split into two states."""

    marker: list[str]
    layer: str | None
    cluster_key: str
    cutoff: float
    negative: str
    positive: str

    @property
    def inputs(self) -> list[Input]:
        """The marker and the types."""
        return [
            Input("intensities", "marker", self.marker, self.layer),
            Input("cell types", "labels", self.cluster_key),
        ]


def write(adata: AnnData, key: str, cell_type: str, split: Split, of_type: np.ndarray, values: np.ndarray) -> None:
    """Store the states that their marker's `values` give the cells `of_type`; other cells keep theirs."""
    earlier = columns.Labels(np.full(adata.n_obs, -1, np.int32), [])
    if key in adata.obs.columns:
        earlier = columns.labels(adata, key)
    names = list(dict.fromkeys([*earlier.names, split.negative, split.positive]))
    codes = earlier.codes.copy()
    codes[of_type] = np.where(values[of_type] > split.cutoff, names.index(split.positive), names.index(split.negative))
    states = columns.Labels(codes, names).without_unused().categorical()

    earlier_splits = _splits(adata, key) if key in adata.obs.columns else {}
    splits = {name: own for name, own in earlier_splits.items() if _still_holds(adata, key, name, own)}
    splits[cell_type] = split
    sources = {str(source): source for own in splits.values() for source in own.inputs}
    rules = {name: own._asdict() for name, own in splits.items()}
    marker, _ = split.inputs
    inputs = [(source, values[:, None] if source == marker else source.read(adata)) for source in sources.values()]
    lineage, stamps = trace("tl.call_states", settings=rules, inputs=inputs, n_cells=adata.n_obs)
    summary = pd.DataFrame(
        [(" + ".join(own.marker), own.cutoff, own.negative, own.positive) for own in splits.values()],
        text_index(list(splits)),
        ["marker", "cutoff", "negative", "positive"],
    )
    update = Update(adata, [*split.marker, split.cluster_key])
    update.cells(key, stamps, {key: states})
    update.entry(key, "call_states", {"summary": summary}, lineage)
    update.apply()


def require_valid_states(adata: AnnData, key: str) -> None:
    """Refuse states that their markers no longer tell apart. States that the user edited are taken as they are."""
    if not holds(adata, key, "call_states") or not is_as_written(adata, key, key):
        return
    states = columns.labels(adata, key)
    for cell_type, split in _splits(adata, key).items():
        try:
            values = columns.marker(adata, split.marker, split.layer)
            of_type = columns.labels(adata, split.cluster_key).coded_by([cell_type])
        except (KeyError, ValueError):
            continue  # the marker or the types are gone, and contradict nothing
        state = states.coded_by([split.negative, split.positive])
        judged = columns.Labels(np.where(state >= 0, of_type, -1), [cell_type])
        if not splits_at_a_cutoff(values, state == 1, judged):
            cause = f"The intensities of {' + '.join(split.marker)} in {cell_type!r} have changed"
            error = StaleResultError.of(cause, unchecked(adata, key)[1], key)
            raise StaleResultError(f"{error} To keep the states as they are, delete uns[{key!r}].")


def _still_holds(adata: AnnData, key: str, cell_type: str, split: Split) -> bool:
    """Tell whether a type is still there, with a marker whose cutoff gives the states that it has."""
    try:
        values = columns.marker(adata, split.marker, split.layer)
        of_type = columns.labels(adata, split.cluster_key).coded_by([cell_type]) == 0
    except (KeyError, ValueError):
        return False
    state = columns.labels(adata, key).coded_by([split.negative, split.positive])
    return bool(of_type.any()) and np.array_equal(state[of_type], values[of_type] > split.cutoff)


def _splits(adata: AnnData, key: str) -> dict[str, Split]:
    """Read the stored rules by type; there are none where cohorts with different rules were joined."""
    if not holds(adata, key, "call_states"):
        return {}
    rules = json.loads(adata.uns[key].get("lineage", {}).get("settings", "{}"))
    return {cell_type: Split(**rule) for cell_type, rule in rules.items()}
