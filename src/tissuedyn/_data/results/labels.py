"""Division and death labels: store a call, read it back, and tell whether it still follows from the marker."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._data.read import columns
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.results.calls import DEFAULT_THRESHOLD, Call, Called, cells_key, splits_at_a_cutoff
from tissuedyn._data.results.marker_types import marker_types
from tissuedyn._data.store.entries import StaleResultError, stored, unchecked
from tissuedyn._data.store.format import holds, plain
from tissuedyn._data.store.lineage import read_stamps, trace
from tissuedyn._data.store.update import Update, is_as_written


def stage(update: Update, key: str, called: Called) -> pd.DataFrame:
    """Add new labels to an update, and give their summary by type."""
    settings = called.call._asdict()
    lineage, stamps = trace("tl.call_divisions", settings=settings, inputs=called.inputs, n_cells=update.adata.n_obs)
    parts = _stage_cells(update, key, called, stamps)
    update.entry(key, "call_divisions", parts, lineage)
    return parts["summary"]


def restage(update: Update, key: str, called: Called) -> None:
    """Add labels that were placed since they were called. What they were made from stays as it is."""
    stamps = read_stamps(update.adata, key)
    assert stamps is not None
    update.extend(key, unchecked(update.adata, key)[0], _stage_cells(update, key, called, stamps[:, 0]))


def _stage_cells(update: Update, key: str, called: Called, stamps: np.ndarray | None) -> dict[str, Any]:
    """Stage the labels, missing where the marker is, with the values behind them, and give the parts for ``uns``."""
    adata, types, positive = update.adata, called.types, called.positive
    missing = np.isnan(called.values)
    update.cells(key, stamps, {key: pd.arrays.BooleanArray(positive, missing) if missing.any() else positive})
    cells = pd.DataFrame(called.cells(), adata.obs_names, copy=False)
    update.matrix(cells_key(key), cells, replace=read_stamps(adata, key) is not None)
    summary = {
        "cutoff": called.cutoffs,
        "n_cells": types.sizes(),
        "n_positive": group_sizes(types.codes[positive], len(types.names)),
        "encodes_marker": marker_types(types, called.above(0), ~missing, called.call.marker),
    }
    return called.parts() | {"summary": pd.DataFrame(summary)}


def kept_call(adata: AnnData, key: str) -> Called | None:
    """Read a call with the values that it kept, valid or not; None if there are none, or not for every cell."""
    if not holds(adata, key, "call_divisions"):
        return None
    try:
        entry, lineage = unchecked(adata, key)
        called = Called.from_stored(entry, in_memory(adata.obsm[cells_key(key)]))
    except (KeyError, StaleResultError):
        return None
    return called if adata.n_obs <= lineage.n_cells else None


def unfinished_call(adata: AnnData, key: str) -> Called | None:
    """Read the values of a call that was never placed, under the default rule: its own may have gone with ``uns``."""
    cells = in_memory(adata.obsm.get(cells_key(key)))
    if not isinstance(cells, pd.DataFrame) or "place" not in cells or (cells["place"] != 0).any():
        return None
    call = Call([key], 0.0, DEFAULT_THRESHOLD, estimated=True, per_image=True, bleed=True)
    types = columns.as_labels(pd.Categorical(cells["cell_type"]))
    return Called.from_stored(
        {"params": call._asdict(), "spreads": pd.DataFrame({"spread": np.nan}, types.names)}, cells
    )


def read_call(adata: AnnData, key: str) -> Called:
    """Read a call that is still valid, under the types' present names."""
    called = kept_call(adata, key)
    if called is None:  # as in format 1: the marker is read again
        call = Call(**plain(stored(adata, key, "call_divisions")[0]["params"]))
        return call.at_one_level(*call.read(adata))
    cluster_key = called.call.cluster_key
    if columns.has_column(adata, cluster_key):
        now = columns.labels(adata, cluster_key).coded_by(called.types.names)
        if not np.array_equal(now, called.types.codes):
            stored(adata, key, "call_divisions")  # which says so
    require_valid_labels(adata, key)
    return called


def are_edited(adata: AnnData, key: str) -> bool:
    """Tell whether the user is known to have changed labels since they were called."""
    return read_stamps(adata, key) is not None and not is_as_written(adata, key, key)


def unedited_call(adata: AnnData, key: str) -> Called | None:
    """Read the call behind labels that are just as it wrote them."""
    called = kept_call(adata, key)
    return called if called is not None and is_as_written(adata, key, key) else None


def can_repeat(adata: AnnData, key: str) -> bool:
    """Tell whether labels come from a stored rule whose marker is still as it was, and from nothing else."""
    try:
        stored(adata, key, "call_divisions")
        read_call(adata, key)
    except (KeyError, StaleResultError):
        return False
    return not are_edited(adata, key)


def require_valid_labels(adata: AnnData, key: str) -> None:
    """Refuse labels that were called from a marker or from cell types that have since changed so as to matter.

    Renaming the types does not matter, nor does a transform that keeps the order of the intensities, such as a
    logarithm. Labels that the user brought or edited are the user's own, and are taken as they are.
    """
    if not holds(adata, key, "call_divisions"):
        return
    entry, lineage = unchecked(adata, key)
    changed = lineage.changed_inputs(adata, key)
    if not changed or not is_as_written(adata, key, key):
        return
    call = Call(**plain(entry["params"]))
    try:
        values, types = call.read(adata)
    except (KeyError, ValueError):
        return  # the marker is gone, and contradicts nothing
    # Images and bleed are left out of the comparison: they would change the labels then and now alike.
    kept = kept_call(adata, key)
    then = columns.flags(adata, key, key)[0] if kept is None else call.at_one_level(kept.values, kept.types).positive
    # Only the first phrase can name the marker; on a subset it names the types too, as either may have changed.
    may_be_marker_alone = len(changed) == 1 and changed[0].startswith(str(call.inputs[0]))
    if may_be_marker_alone and splits_at_a_cutoff(values, then, types.codes):
        return
    if not np.array_equal(call.at_one_level(values, types).positive, then):
        error = StaleResultError.of(f"The {' and '.join(changed)} have changed", lineage, key)
        raise StaleResultError(f"{error} To keep the labels as they are, delete uns[{key!r}].")
