"""Colour cells by type, by state, by any column, or by a marker."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array

from tissuedyn._core.base.layout import state_name
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import palettes
from tissuedyn._data.results.fits import rate_columns
from tissuedyn._data.store.entries import StaleResultError
from tissuedyn._data.store.format import holds
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import charts
from tissuedyn.pl._common.palette import Palette, as_colormap, checked, overridden, recolor, with_palette
from tissuedyn.pl._common.source import Source, state_colors

MISSING = "#cccccc"

_MAX_LABELS = 100  # more cannot be told apart
_FLAG_COLORS = {"False": "#b9c4cc", "True": "#a50f15"}
_DIVERGING = "RdYlBu_r"  # a white middle would pass for no cell, or for a missing value
_TAIL = 0.01  # share of the values at either end that do not stretch the colour scale
_SMALLEST_RATE_SCALE = 0.001  # per step, so that a negligible rate stays pale


class ByLabel(NamedTuple):
    """Each cell's label, and each label's colour."""

    labels: columns.Labels
    colors: dict[str, str]

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Give some cells' colours."""
        codes, position = np.unique(self.labels.codes[rows], return_inverse=True)
        return to_rgba_array([self.colors[self.labels.names[i]] if i >= 0 else MISSING for i in codes])[position]


class ByNumber(NamedTuple):
    """Each cell's value, and their colour scale. A fit's rates come with its caveats."""

    values: np.ndarray
    scale: ScalarMappable
    caveats: list[Caveat]
    label: str

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Give some cells' colours."""
        return self.scale.to_rgba(self.values[rows])


Coloring = ByLabel | ByNumber


def read_coloring(
    adata: AnnData, color: str, rows: np.ndarray, *, cluster_key: str | None, state_key: str | None, palette: Palette
) -> Coloring:
    """Colour the cells by ``"cell_type"``, ``"state"``, a column of ``obs`` or a marker, to suit the `rows` shown."""
    if color == "state" and state_key is not None:
        return _by_state(adata, cluster_key, state_key, palette)
    if color == "state" and color not in adata.obs.columns:
        raise ValueError("These cells have no states. Count them with tl.neighborhoods(..., state_key=...) first.")
    if color in ("cell_type", cluster_key):
        types = columns.labels(adata, cluster_key)
        checks.within_limit(len(types.names), checks.MAX_TYPES, "colours", "Merge rare types.")
        return ByLabel(types, with_palette(palettes.colors(adata, cluster_key), palette, types.names))
    if color not in adata.obs.columns:
        checks.require_known(color, [*adata.obs.columns, *adata.var_names], "columns of obs and the markers")
        return _by_number(adata, color, columns.marker(adata, [color], None), rows, palette)
    values = columns.column(adata, color)
    has_label_colors = hasattr(palette, "items") or f"{color}_colors" in adata.uns
    if pd.api.types.is_float_dtype(values) or (pd.api.types.is_integer_dtype(values) and not has_label_colors):
        return _by_number(adata, color, values.to_numpy(float, na_value=np.nan), rows, palette)
    remedy = "Colour by a column with fewer labels, or turn this one into numbers."
    checks.within_limit(values.iloc[rows].nunique(), _MAX_LABELS, "colours", remedy)
    labels = columns.labels(adata, color)
    if set(labels.names) <= set(_FLAG_COLORS):
        return ByLabel(labels, with_palette(_FLAG_COLORS | columns.colors(adata, color), palette))
    return ByLabel(labels, with_palette(palettes.colors(adata, color), palette, labels.names))


def _by_number(adata: AnnData, name: str, values: np.ndarray, rows: np.ndarray, palette: Palette) -> ByNumber:
    """Span all but the extreme values of the `rows`, and evenly about zero if they have both signs."""
    shown = values[rows][np.isfinite(values[rows])]
    low, high = np.quantile(shown, [_TAIL, 1 - _TAIL]) if len(shown) else (0, 0)
    if low == high and len(shown):  # a few cells differ from all the rest, or none
        low, high = min(shown.min(), 0), max(shown.max(), 0)
    key = name.rpartition("_")[0]
    is_rate = name in rate_columns(key) and holds(adata, key, "fit")
    is_growth = is_rate and name == rate_columns(key)[1]
    norm: Any
    if low < 0 < high or is_growth:
        usual, norm = _DIVERGING, charts.symmetric_scale([low, high], _SMALLEST_RATE_SCALE if is_rate else 0)
    elif is_rate:  # from zero, so that a rate which hardly varies looks it
        usual, norm = "viridis", Normalize(0, max(high, _SMALLEST_RATE_SCALE))
    else:
        usual, norm = "viridis", Normalize(low, high if high > low else low + 1)
    scale = ScalarMappable(norm, as_colormap(palette, usual).with_extremes(bad=MISSING))
    if not is_rate:
        return ByNumber(values, scale, [], name)
    return ByNumber(values, scale, _fit_caveats(adata, key, uses_death=is_growth), f"{name} (per cell and step)")


def _fit_caveats(adata: AnnData, key: str, *, uses_death: bool) -> list[Caveat]:
    try:
        return Source.read(adata, key, None).caveats(uses_death=uses_death)
    except StaleResultError:
        return [Caveat("These rates are out of date. Run tl.fit again.", "the rates are out of date", is_alert=True)]


def _by_state(adata: AnnData, cluster_key: str | None, state_key: str, palette: Palette) -> ByLabel:
    """Show states in the user's or scanpy's colours for them or else in shades of their type's, and others by type."""
    types = columns.labels(adata, cluster_key)
    states = columns.labels(adata, state_key)
    populations = [state_name(cell_type, state) for cell_type in types.names for state in states.names]
    palette = checked(palette, [*types.names, *populations, *states.names])
    type_colors = recolor(palettes.colors(adata, cluster_key), palette, types.names)
    by_state = columns.colors(adata, state_key) if palette is None else {}
    if isinstance(palette, dict):
        by_state = palette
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
            colors[population] = by_state.get(state, shades[population])
    return ByLabel(columns.Labels(codes, list(colors)), overridden(colors, palette))
