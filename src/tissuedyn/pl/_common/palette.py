"""The user's own colours for labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, is_color_like, to_hex

from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.store.format import holds

Palette: TypeAlias = Mapping[Any, Any] | Sequence[Any] | str | Colormap | None

_FORMS = "a mapping from label to colour, a list of colours, or the name of a matplotlib colormap"


def checked(palette: Palette, labels: Iterable[str]) -> Palette:
    """Refuse a bad palette, and give its colours in hex. One mapping can serve a page, but must name some `labels`."""
    if palette is None or isinstance(palette, Colormap):
        return palette
    if isinstance(palette, str):
        if palette not in colormaps:
            raise ValueError(f"palette={palette!r} is no colormap. Pass {_FORMS}, such as 'tab10'.")
        return colormaps[palette]
    if hasattr(palette, "items"):
        colors = {checks.as_text(label): _as_hex(color) for label, color in palette.items()}
        labels = list(dict.fromkeys(labels))
        if colors and colors.keys().isdisjoint(labels):
            checks.require_known(next(iter(colors)), labels, "labels that palette can colour here")
        return colors
    if not np.iterable(palette) or isinstance(palette, set):
        raise TypeError(f"palette must be {_FORMS}, not {type(palette).__name__}.")
    return [_as_hex(color) for color in palette]


def _as_hex(color: Any) -> str:
    if not is_color_like(color):
        raise ValueError(f"{color!r} in palette is no colour. Use a name such as 'teal', or a code such as '#008080'.")
    return to_hex(color)


def recolor(colors: Mapping[str, str], palette: Palette, order: Sequence[str] = ()) -> dict[str, str]:
    """Replace usual colours by a checked palette's. A list or colormap goes to the names in `order`, then the rest."""
    if palette is None or isinstance(palette, dict):
        return overridden(colors, palette)
    names = list(dict.fromkeys([*order, *colors]))
    chosen: Any = palette
    if isinstance(chosen, Colormap):
        chosen = [to_hex(color) for color in chosen(np.linspace(0, 1, len(names)))][: chosen.N]  # as scanpy does
    if len(chosen) < len(names):
        raise ValueError(
            f"palette has {checks.counted(len(chosen), 'colour')} for {checks.listing(names)}. Pass {len(names)}, or "
            "a mapping from label to colour."
        )
    return dict(zip(names, chosen, strict=False))


def with_palette(colors: Mapping[str, str], palette: Palette, order: Sequence[str] = ()) -> dict[str, str]:
    """Check a palette and apply it, for a plot with one kind of label."""
    return recolor(colors, checked(palette, colors), order)


def overridden(colors: Mapping[str, str], palette: Palette) -> dict[str, str]:
    """Replace those colours alone that a checked mapping names."""
    named = palette if isinstance(palette, dict) else {}
    return {name: named.get(name, color) for name, color in colors.items()}


def as_colormap(palette: Palette, usual: str) -> Colormap:
    """Read a palette for numbers: a colormap, or colours to blend."""
    if hasattr(palette, "items"):
        raise ValueError("These are numbers, so palette must be a colormap's name or a list of colours.")
    chosen: Any = checked(usual if palette is None else palette, ())
    if isinstance(chosen, Colormap):
        return chosen
    if len(chosen) < 2:
        raise ValueError("These are numbers, so palette needs at least two colours to blend.")
    return LinearSegmentedColormap.from_list("palette", chosen)


def counted_types(adata: AnnData, neighborhood_key: str) -> list[str]:
    """List the categories of the column whose types were counted, if it is still there."""
    if not holds(adata, neighborhood_key, "neighborhoods"):
        return []
    key = adata.uns[neighborhood_key]["params"].get("cluster_key")
    return columns.labels(adata, key).names if key in adata.obs.columns else []
