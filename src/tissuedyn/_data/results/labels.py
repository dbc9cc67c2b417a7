"""Labels from markers: the rule, its stored result, and whether the labels still follow from the marker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._core.base.hashing import Coded
from tissuedyn._core.labels import cutoffs
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.store.entries import StaleResultError, stored, unchecked
from tissuedyn._data.store.format import holds, plain
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import read_stamps, trace
from tissuedyn._data.store.names import text_index
from tissuedyn._data.store.update import Update, is_as_written


class Call(NamedTuple):
    """A marker with the rule that makes it a label."""

    marker: list[str]
    noise: float
    threshold: float
    cluster_key: str | None = None
    layer: str | None = None

    @property
    def marker_input(self) -> Input:
        """Where the intensities lie."""
        return Input("intensities", "marker", self.marker, self.layer)

    def read(self, adata: AnnData) -> tuple[np.ndarray, columns.Labels]:
        """Read the intensities and the cell types."""
        return columns.marker(adata, self.marker, self.layer), columns.labels(adata, self.cluster_key)

    def apply(self, values: np.ndarray, types: columns.Labels) -> tuple[np.ndarray, np.ndarray]:
        """Find each type's cutoff, and the cells above theirs; a cell without a type is above none."""
        by_type = cutoffs.cutoffs(values, types.codes, len(types.names), self.noise, self.threshold)
        return by_type, values > np.append(by_type, np.inf)[types.codes]


def marker_names(marker: str | Sequence[str]) -> list[str]:
    """Read one marker or several."""
    names = list(dict.fromkeys(checks.as_list(marker)))
    if not names:
        raise ValueError("marker is empty. Name a variable, or a numeric column of obs.")
    return names


def noise_level(adata: AnnData, values: np.ndarray, names: list[str], layer: str | None, noise: float | str) -> float:
    """Check a marker's values, and take the noise level as given or from them."""
    name = " + ".join(names)
    measured = values[~np.isnan(values)] if np.isnan(values.min(initial=0)) else values
    lowest, highest = (measured.min(), measured.max()) if len(measured) else (0, 0)
    if np.isinf([lowest, highest]).any():
        raise ValueError(f"{name!r} has infinite values. Use intensities from before any log transform.")
    if lowest == highest:
        raise ValueError(f"{name!r} is constant, so it cannot tell cells apart. Check the marker and the layer.")
    if noise != "auto":
        return checks.number(noise, "noise, unless 'auto',", low=-np.inf)

    level = cutoffs.noise_level(measured)
    lower = cutoffs.lower_background(measured)
    in_x = layer is None and names[0] in adata.var_names
    # scanpy leaves the same note when it logs a layer, so whole numbers in X are taken to be counts still.
    is_logged = in_x and "log1p" in adata.uns and (measured != measured.round()).any()
    if is_logged or (lower is None and cutoffs.looks_transformed(measured, level)):
        cause = "scanpy's log1p was run on X" if is_logged else "it is centred, or has no tail of bright cells"
        raise ValueError(
            f"{name!r} looks transformed: {cause}. Pass raw intensities or counts with layer=, or give the value "
            "up to which it is background as noise=."
        )
    if lower is not None:
        raise ValueError(
            f"{name!r} has a separate dim population below its median. If most cells are positive, pass "
            f"noise={lower:.3g}. If some images are just dimmer, bring them to one scale, or pass noise={level:.3g}."
        )
    return level


def write_call(adata: AnnData, key: str, call: Call, values: np.ndarray, types: columns.Labels) -> None:
    """Store the labels, missing where the marker is, and each type's cutoff."""
    by_type, positive = call.apply(values, types)
    summary = {
        "cutoff": by_type,
        "n_cells": types.sizes(),
        "n_positive": group_sizes(types.codes[positive], len(types.names)),
    }
    inputs: list = [(call.marker_input, values[:, None])]
    if call.cluster_key is not None:
        inputs.append((Input("cell types", "labels", call.cluster_key), Coded(*types)))
    lineage, stamps = trace("tl.call_divisions", settings=call._asdict(), inputs=inputs, n_cells=adata.n_obs)
    missing = np.isnan(values)
    parts = {"params": call._asdict(), "summary": pd.DataFrame(summary, text_index(types.names))}

    update = Update(adata, [*call.marker, call.cluster_key])
    update.cells(key, stamps, {key: pd.arrays.BooleanArray(positive, missing) if missing.any() else positive})
    update.entry(key, "call_divisions", parts, lineage)
    update.apply()


def read_call(adata: AnnData, key: str) -> tuple[Call, pd.DataFrame]:
    """Read a stored rule and its summary."""
    entry, _ = stored(adata, key, "call_divisions")
    return Call(**plain(entry["params"])), entry["summary"]


def are_edited(adata: AnnData, key: str) -> bool:
    """Tell whether the user is known to have changed labels since they were called."""
    return read_stamps(adata, key) is not None and not is_as_written(adata, key, key)


def can_repeat(adata: AnnData, key: str) -> bool:
    """Tell whether labels come from a stored rule whose marker is still as it was, and from nothing else."""
    try:
        read_call(adata, key)[0].read(adata)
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
    positive, _ = columns.flags(adata, key, f"obs[{key!r}]")
    try:
        values, types = call.read(adata)
    except (KeyError, ValueError):
        return  # the marker is gone, and contradicts nothing
    # Only the first phrase can name the marker; on a subset it names the types too, as either may have changed.
    may_be_marker_alone = len(changed) == 1 and changed[0].startswith(str(call.marker_input))
    if may_be_marker_alone and splits_at_a_cutoff(values, positive, types):
        return
    if not np.array_equal(call.apply(values, types)[1], positive):
        error = StaleResultError.of(f"The {' and '.join(changed)} have changed", lineage, key)
        raise StaleResultError(f"{error} To keep the labels as they are, delete uns[{key!r}].")


def splits_at_a_cutoff(values: np.ndarray, positive: np.ndarray, types: columns.Labels) -> bool:
    """Tell whether, within each type, every positive cell is brighter than every negative one."""
    typed = types.codes >= 0
    brightest_negative = pd.Series(values[typed & ~positive]).groupby(types.codes[typed & ~positive]).max()
    dimmest_positive = pd.Series(values[typed & positive]).groupby(types.codes[typed & positive]).min()
    return not ((dimmest_positive - brightest_negative) <= 0).any()
