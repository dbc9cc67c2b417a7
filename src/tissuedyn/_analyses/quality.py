"""The quality of labels, image by image."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._core.labels.contacts import Excess, contact_excess
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.plausibility import UM2_PER_MM2
from tissuedyn._data.results import labels
from tissuedyn._data.results.calls import Called
from tissuedyn._data.results.cohorts import division_labels
from tissuedyn._data.results.marked import read_marked
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.placing import geometry_of
from tissuedyn._data.store.format import holds

_LEVELS = ["background", "noise", "gain", "cutoff"]


class Quality(NamedTuple):
    """The tables of ``get.quality``, and what its plot says beside them."""

    images: pd.DataFrame
    summary: pd.DataFrame
    marker: str | None  # None for the user's own labels
    cell_type: str | None
    bleeds: bool  # whether the contact excess that is left is notable


def quality(neighborhoods: Neighborhoods, key: str, cell_type: str | None) -> Quality:
    """Describe the labels or states in ``obs[key]``, among the cells of one type or of all."""
    adata = neighborhoods.adata
    if holds(adata, key, "call_states") or (holds(adata, key, "call_divisions") and not labels.are_edited(adata, key)):
        called, cell_type = read_marked(adata, key, cell_type)
        positive, labelled, types = called.positive, ~np.isnan(called.values), called.types
    else:
        called, types = None, columns.labels(adata, neighborhoods.params.cluster_key)
        positive, labelled = division_labels(adata, key)
        if cell_type is not None:
            (cell_type,) = checks.known_names([cell_type], types.names, "cell types")
    chosen = labelled & ((types.codes if cell_type is None else types.coded_by([cell_type])) >= 0)

    counted = neighborhoods.images
    image = neighborhoods.image[chosen]
    n_cells = np.bincount(image, minlength=len(counted))

    def by_image(values: np.ndarray) -> np.ndarray:
        return np.bincount(image, values[chosen], len(counted)) / np.where(n_cells, n_cells, np.nan)

    places = geometry_of(neighborhoods).places(types)
    excess = Excess(*np.zeros((4, len(counted)))) if places is None else contact_excess(places, positive, labelled)
    table = pd.DataFrame({"n_cells": n_cells}, counted.index.rename("image"))
    for name, values in zip(_LEVELS, _cell_levels(called, neighborhoods), strict=True):
        table[name] = by_image(values)
    table["share_positive"] = by_image(positive)
    table["contact_excess"] = pd.Series(excess.ratio).reindex(range(len(table))).to_numpy()
    table["density"] = UM2_PER_MM2 * counted["n_cells"] / counted["area"].where(counted["area"] > 0)

    total = excess.total()
    placed = None if called is None else called.placed
    summary = {
        "share_positive": positive[chosen].mean() if chosen.any() else np.nan,
        "bleed": 0.0 if placed is None else placed.bleed,
        "contact_excess_before": float(total.ratio) if placed is None else placed.contact_excess_before,
        "contact_excess": float(total.ratio),
        "contact_excess_error": float(total.ratio * total.error),
    }
    marker = None if called is None else " + ".join(called.call.marker)
    bleeds = not np.isnan(total.if_notable())
    return Quality(table[n_cells > 0], pd.DataFrame(summary, pd.Index([key], name="key")), marker, cell_type, bleeds)


def _cell_levels(called: Called | None, neighborhoods: Neighborhoods) -> list[np.ndarray]:
    """Give each cell its `_LEVELS`; NaN where there is no marker."""
    if called is None:
        return [np.full(neighborhoods.adata.n_obs, np.nan)] * len(_LEVELS)
    center, noise, gain = called.cell_levels(columns.Labels(neighborhoods.image, neighborhoods.image_names))
    margins = (called.cutoffs - called.call.noise).to_numpy()
    # A type without any signal has no cutoff of its own, and is given the usual one.
    margins = np.where(np.isfinite(margins), margins, np.median(margins))
    return [center, noise, gain, noise + gain * margins.take(called.types.codes)]
