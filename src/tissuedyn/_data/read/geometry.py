"""Read positions, units and tissue outlines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.space.outlines import Outlines, polygon_edges
from tissuedyn._data.checks import as_text, listing, number, require_known, warn
from tissuedyn._data.read import columns
from tissuedyn._data.read.lazy import in_memory

_MAX_COORDINATE = 1e12
_FEWEST_TO_JUDGE = 50  # cells; fewer are a toy example, and say nothing about the unit
_DENSEST = 0.1  # cells per square um; ten times a packed tumour
_MOST = 0.9  # the share of cells in tiny images at which the unit must be wrong
_NEARLY_ALL = 0.95  # the share of cells alone, or outside the tissue, at which the input must be wrong
_FEW_STRAYS = 0.001  # the share of cells whose loss changes no result
_SAMPLE = 5_000  # cells that are enough to tell such a share


def coordinates(adata: AnnData, spatial_key: str | Sequence[str]) -> np.ndarray:
    """Read 2D positions from ``obsm``, or from columns of ``obs``."""
    if isinstance(spatial_key, str):
        if spatial_key not in adata.obsm:
            raise KeyError(
                f"obsm has no {spatial_key!r}, only {listing(adata.obsm)}. Set spatial_key to one of these, or to "
                f"the two columns of obs that hold x and y, from {listing(adata.obs.columns)}."
            )
        values = in_memory(adata.obsm[spatial_key])
    else:
        values = pd.DataFrame({i: columns.column(adata, key).array for i, key in enumerate(spatial_key)})
    try:
        xy = np.asarray(values.astype(float) if isinstance(values, pd.DataFrame) else values, float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{spatial_key!r} is not a dense table of numbers. Set spatial_key to x and y.") from error
    return checked(xy, repr(spatial_key))


def checked(xy: np.ndarray, source: str) -> np.ndarray:
    """Return `xy` if it is two or three columns of finite numbers, and refuse it otherwise."""
    if xy.ndim != 2 or xy.shape[1] not in (2, 3):
        raise ValueError(f"The coordinates in {source} have shape {xy.shape}; they need two columns, x and y.")
    if np.einsum("ij,ij", xy, xy) < _MAX_COORDINATE**2:  # one quick pass clears nearly all data
        return xy
    usable = (np.abs(xy) < _MAX_COORDINATE).all(axis=1)  # false of NaN too
    if not usable.all():
        raise ValueError(
            f"{(~usable).sum():,} cells have missing or non-finite coordinates in {source}. Drop those cells."
        )
    return xy


def in_micrometres(xy: np.ndarray, units: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Scale positions by their image's unit, and drop a third column that is constant within each image."""
    if xy.shape[1] == 3:
        depth = np.zeros(len(units))
        depth[image] = xy[:, 2]
        if (xy[:, 2] != depth[image]).any():
            raise ValueError(
                "The coordinates are 3D, and neighbourhoods are discs in a 2D section. Analyse each section as an "
                "image of its own; for one thin section, pass x and y alone."
            )
    xy = xy[:, :2] if (units == 1).all() else xy[:, :2] * units[image, None]
    return np.require(xy, float, ["C_CONTIGUOUS", "WRITEABLE"])


def units(adata: AnnData, um_per_unit: Any, images: columns.Labels) -> np.ndarray:
    """Read each image's unit from a number, a mapping or a column of ``obs``."""
    if isinstance(um_per_unit, str):
        values = pd.to_numeric(columns.column(adata, um_per_unit), errors="coerce").to_numpy(float, na_value=np.nan)
        given = np.ones(len(images.names))
        given[images.codes] = values
        if (given[images.codes] != values).any():
            raise ValueError(f"obs[{um_per_unit!r}] is missing or varies within an image. Give each image one number.")
    elif isinstance(um_per_unit, Mapping | pd.Series):
        given = per_image(um_per_unit, images.names, "um_per_unit")
    else:
        return np.full(len(images.names), number(um_per_unit, "um_per_unit", strict=True))
    return np.array([number(unit, "um_per_unit", strict=True) for unit in given])


def per_name(values: Any, names: Sequence[str], what: str) -> list[Any]:
    """Look names up in a mapping whose keys are labels of any kind."""
    given = {as_text(key): value for key, value in values.items()}
    missing = [name for name in names if name not in given]
    if missing:
        require_known(missing[0], given, what)
    return [given[name] for name in names]


def per_image(values: Any, images: Sequence[str], name: str) -> Any:
    """Read one value for all images, or a mapping with one for each."""
    if hasattr(values, "items"):
        return per_name(values, images, f"images that {name} has a value for")
    return [values] * len(images)


def is_drawn(tissue: Any) -> bool:
    """Tell whether the user gave outlines, and not a rule for making them."""
    return not (isinstance(tissue, str) and tissue in ("hull", "box"))


def polygons(tissue: Any, images: Sequence[str], units: np.ndarray) -> Outlines:
    """Read one polygon for all images, or a mapping with one for each, in the coordinates' own unit."""
    import shapely

    shapes = per_image(tissue, images, "tissue")
    for image, shape in zip(images, shapes, strict=True):
        if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
            raise ValueError(
                "tissue must be 'hull', 'box', a shapely polygon, the name of a shapes element of the SpatialData "
                f"that places the cells, or a mapping of images to either, not {shape!r}."
            )
        if shape.is_empty or not shape.is_valid:
            reason = "it is empty" if shape.is_empty else shapely.is_valid_reason(shape)
            raise ValueError(f"The outline of image {image!r} is invalid: {reason}. See shapely.make_valid.")
    return Outlines.join([polygon_edges(shape) * unit for shape, unit in zip(shapes, units, strict=True)])


def refuse_tiny_images(outlines: Outlines, n_cells: np.ndarray, radius: float) -> None:
    """Refuse a unit that puts whole images in one neighbourhood, before the counting takes forever."""
    left, low, right, high = outlines.boxes.T
    width = np.hypot(right - left, high - low)
    too_dense = n_cells > _DENSEST * outlines.areas
    tiny = (width < radius) | ((width < 2 * radius) & too_dense)
    if n_cells.max() >= _FEWEST_TO_JUDGE and n_cells[tiny].sum() > _MOST * n_cells.sum():
        raise ValueError(
            f"A typical image is {np.median(width):.3g} um across, so all of it lies in one neighbourhood of radius "
            f"{radius:g} um. Check um_per_unit: it is 1000 for coordinates in mm."
        )


def refuse_lonely_cells(counts: np.ndarray, radius: float) -> None:
    """Refuse a unit that leaves nearly every cell without a neighbour."""
    if len(counts) < _FEWEST_TO_JUDGE:
        return
    sample = counts[:: max(1, len(counts) // _SAMPLE)]
    alone = np.mean(sample.sum(axis=1) <= 1)  # a cell counts itself
    if alone > _NEARLY_ALL:
        raise ValueError(
            f"{alone:.0%} of the cells are alone within {radius:g} um. Check um_per_unit, which is the size of a "
            "pixel in um for coordinates in pixels, and that library_key names the images."
        )


def report_merged_images(adata: AnnData, images: columns.Labels, order: np.ndarray, starts: np.ndarray) -> None:
    """Notice images of joined cohorts that share a name, by rows in separate runs with the same cell names."""
    first_row, last_row = order[starts[:-1]], order[starts[1:] - 1]
    in_one_run = last_row - first_row < np.diff(starts)
    if in_one_run.all() or adata.obs_names.is_unique:
        return
    repeated = pd.MultiIndex.from_arrays([images.codes, adata.obs_names]).duplicated()
    merged = [images.names[i] for i in np.unique(images.codes[repeated])]
    if merged:
        warn(
            f"Cells of the images {listing(merged, 5)} share their names. If cohorts were joined, images with the same "
            "name now count as one: give each its own name in the column that library_key names."
        )


def report_strays(is_stray: np.ndarray, images: columns.Labels) -> None:
    """Say how many cells lie in no piece of their image, if they are enough to matter."""
    if is_stray.mean() > _FEW_STRAYS:
        names = listing((images.names[i] for i in np.unique(images.codes[is_stray])), 5)
        warn(
            f"{is_stray.sum():,} stray cells lie apart from the tissue in the images {names}; they are neither counted "
            "nor fitted. pl.tissue shows the outlines. To keep these cells, give tissue as polygons or as 'box'."
        )


def report_outside(outside: np.ndarray) -> None:
    """Say how many cells the user's outlines leave out, and refuse outlines that miss nearly all."""
    if outside.mean() > _NEARLY_ALL:
        raise ValueError(
            f"{outside.mean():.0%} of the cells lie outside the tissue. Give the outlines in the unit and the "
            "coordinate system of the cells."
        )
    if outside.any():
        warn(f"{outside.sum():,} cells lie outside the tissue; they are neither counted nor fitted.")
