"""Colour cells by type, by state, or by any column of labels."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.layout import state_name
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import palettes
from tissuedyn.pl._common.source import state_colors

_MAX_LABELS = 100  # a column with more is most likely one of measurements
_FLAG_COLORS = {"False": "#b9c4cc", "True": "#a50f15"}


class Coloring(NamedTuple):
    """Each cell's label, and each label's colour."""

    labels: columns.Labels
    colors: dict[str, str]


def read_coloring(adata: AnnData, color: str, cluster_key: str | None, state_key: str | None) -> Coloring:
    """Label and colour the cells by `color`: ``"cell_type"``, ``"state"`` or a column of ``obs``."""
    if color == "state" and state_key is not None:
        return _by_state(adata, cluster_key, state_key)
    if color == "state" and color not in adata.obs.columns:
        raise ValueError("These cells have no states. Count them with tl.neighborhoods(..., state_key=...) first.")
    column = cluster_key if color == "cell_type" else color
    labels = columns.labels(adata, column)
    limit = checks.MAX_TYPES if column == cluster_key else _MAX_LABELS
    remedy = "Colour by a column of labels; squidpy's spatial_scatter draws numbers."
    checks.within_limit(len(labels.names), limit, "colours", remedy)
    if column != cluster_key and set(labels.names) <= set(_FLAG_COLORS):
        return Coloring(labels, columns.colors(adata, column) or _FLAG_COLORS)
    return Coloring(labels, palettes.colors(adata, column))


def _by_state(adata: AnnData, cluster_key: str | None, state_key: str) -> Coloring:
    """Show states in scanpy's colours for them or else in shades of their type's, and other cells by type."""
    types = columns.labels(adata, cluster_key)
    states = columns.labels(adata, state_key)
    type_colors = palettes.colors(adata, cluster_key)
    scanpy_colors = columns.colors(adata, state_key)
    codes = np.full(adata.n_obs, -1)
    colors: dict[str, str] = {}
    for i, cell_type in enumerate(types.names):
        rows = np.flatnonzero(types.codes == i)
        state_codes, position = np.unique(states.codes[rows], return_inverse=True)
        codes[rows] = len(colors) + position
        if (state_codes < 0).any():  # cells without a state, whose code of -1 sorts first
            colors[cell_type] = type_colors[cell_type]
        own_states = {state_name(cell_type, states.names[j]): states.names[j] for j in state_codes if j >= 0}
        shades = state_colors(type_colors[cell_type], list(own_states))
        for population, state in own_states.items():
            colors[population] = scanpy_colors.get(state, shades[population])
    return Coloring(columns.Labels(codes, list(colors)), colors)
