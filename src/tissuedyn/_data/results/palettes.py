"""A colour for every label: scanpy's where the data have them, else a colour-blind-safe default."""

from collections.abc import Iterable
from colorsys import hsv_to_rgb

from anndata import AnnData

from tissuedyn._data.read import columns
from tissuedyn._data.store.format import holds

# Okabe and Ito's palette, then Tol's. Grey and black are kept for what is in doubt and for marks.
_SAFE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288",
    "#882255", "#999933", "#f0e442", "#117733", "#aa4499", "#663300", "#99ddcc",
)  # fmt: skip
_GOLDEN_RATIO = 0.618034
# Cycles of different lengths, so that neighbouring hues differ in more than hue.
_SATURATIONS = (0.35, 0.9, 0.6)
_VALUES = (0.95, 0.6)


def default_color(position: int) -> str:
    """Give the colour at a position; past the safe ones, hues are spread by the golden ratio."""
    if position < len(_SAFE):
        return _SAFE[position]
    hue = position * _GOLDEN_RATIO % 1
    rgb = hsv_to_rgb(hue, _SATURATIONS[position % len(_SATURATIONS)], _VALUES[position % len(_VALUES)])
    return "#" + "".join(f"{round(255 * part):02x}" for part in rgb)


def default_colors(names: Iterable[str]) -> dict[str, str]:
    """Deal colours in alphabetical order, so that reordering the labels changes none."""
    return {name: default_color(i) for i, name in enumerate(sorted(names))}


def colors(adata: AnnData, key: str | None) -> dict[str, str]:
    """Give each label of a column its colour, or nothing if the column is gone."""
    if key is not None and not columns.has_column(adata, key):
        return {}
    return columns.colors(adata, key) or default_colors(columns.labels(adata, key).names)


def counted_colors(adata: AnnData, neighborhood_key: str) -> dict[str, str]:
    """Give each type that was counted its colour."""
    if not holds(adata, neighborhood_key, "neighborhoods"):  # the model outlives its neighbourhoods
        return {}
    return colors(adata, adata.uns[neighborhood_key]["params"].get("cluster_key"))
