"""Find a marker's raw values, and refuse those that cannot be split into negative and positive cells."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from tissuedyn._core.labels.background import Background, background
from tissuedyn._data import checks
from tissuedyn._data.read import columns

_CENTRED = 0.25  # a share of negative values that only centring explains
_RAW_SKEWNESS = 2  # raw intensities are at least as skewed as an exponential distribution
_LESS_TRANSFORMED = 0.1  # the skewness by which raw must exceed X; scaling leaves it as it is
_MOST = 0.8  # of the non-zero values; a population that holds so many has no other beside it
_NO_GAP = 0.25  # the dimmest tenth of the non-zero values lies within this share of their median
_NONE_STAND_CLEAR = "no cells stand clear of the rest, unless none or all are positive"


def names_of(marker: str | Sequence[str]) -> list[str]:
    """Read one marker or several."""
    names = list(dict.fromkeys(checks.as_list(marker)))
    if not names:
        raise ValueError("marker is empty. Name a variable, or a numeric column of obs.")
    return names


def choose_layer(
    adata: AnnData, names: Sequence[str], layer: str | None, use_raw: bool | None, *, noise_given: bool
) -> str | None:
    """Resolve `use_raw`. By default ``.raw`` is read where it has the marker, and ``X`` has not or has flattened it."""
    checks.require_option(use_raw, (None, True, False), "use_raw")
    if use_raw:
        checks.refuse_given("use_raw reads .raw", "leave out use_raw", layer=layer is not None)
        return columns.RAW
    if use_raw is not None or layer is not None or adata.raw is None:
        return layer
    if not set(names) <= set(adata.raw.var_names) or any(columns.has_column(adata, name) for name in names):
        return None
    if adata.X is None or not set(names) <= set(adata.var_names):
        return columns.RAW
    if noise_given:  # on the scale of X
        return None
    in_raw, in_x = (_skewness(columns.marker(adata, names, place)) for place in (columns.RAW, None))
    return columns.RAW if in_raw > in_x + _LESS_TRANSFORMED else None


def ordered_values(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Sort the values that were measured, and refuse them if they are infinite or constant."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    name = " + ".join(names)
    if len(ordered) and np.isinf(ordered[[0, -1]]).any():
        raise ValueError(f"{name!r} has infinite values. Use intensities from before any log transform.")
    if not len(ordered) or ordered[0] == ordered[-1]:
        raise ValueError(f"{name!r} is constant, so it cannot tell cells apart. Check the marker and the layer.")
    return ordered


def check_background(
    adata: AnnData, names: Sequence[str], layer: str | None, ordered: np.ndarray, found: Background
) -> None:
    """Refuse values on which no background can be told from the signal, and warn where that is in doubt."""
    name = " + ".join(names)
    # scanpy leaves the same note when it logs a layer, so whole numbers are taken to be counts still.
    is_logged = not found.step and _was_logged(adata, names, layer)
    if is_logged or not _stands_clear(ordered, found):
        cause = "scanpy's log1p was run on it" if is_logged else _NONE_STAND_CLEAR
        raise ValueError(
            f"{name!r} looks transformed: {cause}. Pass raw intensities or counts with layer=, or give the value "
            "up to which it is background as noise=, with bleed=True."
        )
    rest = ordered[ordered.searchsorted(0, "right") :]
    are_most_signal = found.lift < 1 and ordered[0] == 0 and 2 * len(rest) > len(ordered)
    if are_most_signal and not found.step and _could_be_background(rest):
        checks.warn(
            f"{len(rest) / len(ordered):.0%} of the cells have some {name}, and no brighter population stands apart "
            "among them, so only the zeros count as background. If most cells are in fact negative, pass noise=."
        )


def _stands_clear(ordered: np.ndarray, found: Background) -> bool:
    """Tell whether some cells are plainly brighter than the background."""
    if ordered[int(_CENTRED * len(ordered))] >= 0:
        return bool(found.brightest > found.noise) or _skewness(ordered) >= _RAW_SKEWNESS
    # Optical densities lie around zero too, but unlike a score's, their positive cells lie far from the background.
    has_width = found.width > 0 or found.lift < 1
    return bool(has_width and found.brightest > found.bright)


def _could_be_background(ordered: np.ndarray) -> bool:
    """Tell whether values above zero reach down to it, and are mostly one population."""
    has_no_gap = ordered[len(ordered) // 10] < _NO_GAP * ordered[len(ordered) // 2]
    return bool(has_no_gap and background(ordered, 0).n_cells > _MOST * len(ordered))


def _was_logged(adata: AnnData, names: Sequence[str], layer: str | None) -> bool:
    if "log1p" not in adata.uns:
        return False
    if layer != columns.RAW:
        return layer is None and names[0] in adata.var_names
    # .raw is often set after the logarithm. If it was set before, X follows its logarithm, however it was scaled since.
    if adata.X is None or not set(names) <= set(adata.var_names):
        return True
    in_raw, in_x = (columns.marker(adata, names[:1], place) for place in (columns.RAW, None))
    unclipped = (in_x < np.nanmax(in_x)) & (in_raw >= 0)
    if not unclipped.any() or not np.ptp(in_raw[unclipped]) or not np.ptp(in_x[unclipped]):
        return True
    _, with_raw, with_log = np.corrcoef([in_x[unclipped], in_raw[unclipped], np.log1p(in_raw[unclipped])])[0]
    return bool(with_raw >= with_log)


def _skewness(values: np.ndarray) -> float:
    centered = values[np.isfinite(values)]
    if not len(centered) or not np.ptp(centered):
        return 0.0
    centered -= centered.mean()
    return float(np.mean(centered * centered * centered) / centered.std() ** 3)
