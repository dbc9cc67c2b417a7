"""Turn a marker into a label per cell, and store how."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.labels import cutoffs
from tissuedyn._data.checks import number
from tissuedyn._data.read import columns
from tissuedyn._data.store.entries import plain, store, stored
from tissuedyn._data.store.names import text_index


class Call(NamedTuple):
    """A marker with the rule that makes it a label."""

    marker: list[str]
    noise: float
    threshold: float
    cluster_key: str | None = None
    layer: str | None = None

    def read(self, adata: AnnData) -> tuple[np.ndarray, columns.Labels]:
        """Read the intensities and the cell types."""
        return columns.marker(adata, self.marker, self.layer), columns.labels(adata, self.cluster_key)

    def apply(self, values: np.ndarray, types: columns.Labels) -> tuple[np.ndarray, np.ndarray]:
        """Find each type's cutoff, and the cells above theirs."""
        limits = cutoffs.cutoffs(values, types.codes, len(types.names), self.noise, self.threshold)
        return limits, values > np.append(limits, np.inf)[types.codes]


def marker_names(marker: str | Sequence[str]) -> list[str]:
    """Read one marker or several."""
    names = [marker] if isinstance(marker, str) else list(dict.fromkeys(marker))
    if not names:
        raise ValueError("marker is empty. Name a variable, or a numeric column of obs.")
    return names


def noise_level(adata: AnnData, values: np.ndarray, names: list[str], layer: str | None, noise: float | str) -> float:
    """Check a marker's values, and take the noise level as given or from them."""
    name = " + ".join(names)
    measured = values[~np.isnan(values)]
    if np.isinf(measured).any():
        raise ValueError(f"{name!r} has infinite values. Use intensities from before any log transform.")
    if not len(measured) or measured.min() == measured.max():
        raise ValueError(f"{name!r} is constant, so it cannot tell cells apart. Check the marker and the layer.")
    if noise != "auto":
        return number(noise, "noise, unless 'auto',", low=-np.inf)
    level, lower = cutoffs.noise_level(measured), cutoffs.lower_background(measured)
    logged = layer is None and "log1p" in adata.uns and names[0] in adata.var_names
    logged = logged and (measured != measured.round()).any()  # scanpy leaves the same note for a layer
    if logged or (lower is None and cutoffs.looks_transformed(measured, level)):
        cause = "scanpy's log1p was run on X" if logged else "it is centred, or has no tail of bright cells"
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
    cutoffs, positive = call.apply(values, types)
    missing, size = np.isnan(values), len(types.names) + 1
    summary = {
        "cutoff": cutoffs,
        "n_cells": np.bincount(types.codes + 1, minlength=size)[1:],
        "n_positive": np.bincount(types.codes[positive], minlength=size - 1),
    }
    adata.obs[key] = pd.arrays.BooleanArray(positive, missing) if missing.any() else positive
    entry = {"params": call._asdict(), "summary": pd.DataFrame(summary, text_index(types.names))}
    store(adata, key, "call_divisions", entry)


def read_call(adata: AnnData, key: str) -> tuple[Call, pd.DataFrame]:
    """Read a stored rule and its summary."""
    entry = stored(adata, key, "call_divisions")
    return Call(**plain(entry["params"])), entry["summary"]


def can_repeat(adata: AnnData, key: str) -> bool:
    """Tell whether labels come from a stored rule whose marker is still there."""
    try:
        read_call(adata, key)[0].read(adata)
    except KeyError:
        return False
    return True
