"""Refuse positions that no tissue has: cells too dense, too sparse, listed twice, or of several images at once."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.space.sampling import Cells, mixed_bins
from tissuedyn._core.space.spacing import local_density, neighbor_distances
from tissuedyn._core.space.twins import listed_twice
from tissuedyn._data.checks import listing
from tissuedyn._data.read import columns

UM2_PER_MM2 = 1e6
DENSEST = 45_000
"""Cells per square mm over a whole image; lymphoid tissue has up to 30,000."""

_SPARSEST = 5  # cells per square mm around a typical cell; a freshly seeded culture has 20
_SPARSE = 150  # cells per square mm; so few cells have room to lie anywhere, so that some touch
_TOUCHING = 20.0  # um between the centres of cells that touch, at most
_FEWEST_TOUCHING = 0.002  # their share at which none do; at the least density above, chance gives 0.006
_FEWEST_CELLS = 500  # in images that are too dense or sparse; fewer are a toy example, or a crop of a follicle
_FEWEST_IN_IMAGE = 100  # cells; the hull of fewer is much smaller than their tissue
_MOST = 0.5  # of the cells
_MOST_MIXED = 0.35  # of the bins; two images on top of each other mix over half, and seams between fields a tenth
_FEWEST_MIXED = 10  # bins

_IMAGE_COLUMN = re.compile(
    r"(image|img|fov|fieldofview|field|roi|sample|frame|slide|section|core|library|tile|scene|well|acquisition|file)s?"
    r"(id|name|number|num|nb|no|index|idx|key|location)?"
)


def refuse_impossible(
    adata: AnnData,
    cells: Cells,
    areas: np.ndarray,
    names: Sequence[str],
    library_key: str | None,
    label_keys: Collection[str | None],
) -> None:
    """Run all checks on the images `names`, which have these `areas`. `label_keys` hold cell types or states."""
    candidates = [
        key
        for key in adata.obs.columns
        if key != columns.stored_key(adata, library_key)
        and key not in label_keys
        and _IMAGE_COLUMN.fullmatch(re.sub("[^a-z]", "", str(key).lower()))
    ]
    _refuse_crowds(cells, areas, names, _merged_images_cause(library_key, candidates))
    _refuse_voids(cells, areas)
    sample = cells.sample()
    for key in candidates:
        _refuse_stacks(adata, key, sample, names, library_key)
    _refuse_twins(cells, sample, names)


def _where(images: np.ndarray, names: Sequence[str]) -> str:
    return "the image" if len(names) == 1 else f"the images {listing((names[i] for i in images), 10)}"


def _merged_images_cause(library_key: str | None, candidates: Sequence[str]) -> str:
    hint = f" (perhaps one of {listing(candidates, 5)})" if candidates else ""
    if library_key is None:
        return f"library_key is None and there are several images: set it to the column of obs that names them{hint}"
    return f"several images share a name in obs[{library_key!r}]: set library_key to a column that parts them{hint}"


def _refuse_crowds(cells: Cells, areas: np.ndarray, names: Sequence[str], merged_images: str) -> None:
    """Refuse images that hold more cells than fit, before the counting takes forever."""
    sizes = cells.sizes
    crowded = np.flatnonzero((sizes * UM2_PER_MM2 > DENSEST * areas) & (areas > 0) & (sizes >= _FEWEST_IN_IMAGE))
    # A small image can be a crop of the densest spot, but not most of a cohort.
    if sizes[crowded].sum() < max(_FEWEST_CELLS, _MOST * sizes.sum()):
        crowded = crowded[sizes[crowded] >= _FEWEST_CELLS]
    if len(crowded):
        density = UM2_PER_MM2 * sizes[crowded].sum() / areas[crowded].sum()
        raise ValueError(
            f"There are {density:,.0f} cells per square mm in {_where(crowded, names)}, and the densest tissue has "
            f"about 30,000. Either {merged_images}. Or um_per_unit is too small: it is the size in um of one unit of "
            "the coordinates. Or the rows are not cells, each listed once."
        )


def _refuse_voids(cells: Cells, areas: np.ndarray) -> None:
    """Refuse a unit that sets most cells farther apart than a culture's, or keeps all of them from touching."""
    sizes = cells.sizes
    sparse = np.flatnonzero((sizes * UM2_PER_MM2 < _SPARSE * areas) & (sizes >= _FEWEST_IN_IMAGE))
    if sizes[sparse].sum() < max(_FEWEST_CELLS, _MOST * sizes.sum()):
        return
    images = [cells.of_image(image) for image in sparse]
    density = UM2_PER_MM2 * np.median([local_density(xy) for xy in images])
    nearest = np.concatenate([neighbor_distances(xy, 1) for xy in images])
    if density < _SPARSEST or (density < _SPARSE and np.mean(nearest < _TOUCHING) < _FEWEST_TOUCHING):
        raise ValueError(
            f"The cells lie alone, {np.median(nearest):,.0f} um from the nearest and {density:.3g} to the square mm; "
            "in a tissue the nearest lies about 10 um away. um_per_unit is probably too large: for coordinates in "
            "pixels it is the size of a pixel in um. If these are a sample of the cells, or spots, use all cells."
        )


def _refuse_stacks(adata: AnnData, key: str, sample: Cells, names: Sequence[str], library_key: str | None) -> None:
    """Refuse images whose cells a column splits into groups that cover the same area."""
    group, _ = pd.factorize(columns.column(adata, key).take(sample.order))
    image = np.repeat(np.arange(len(names)), sample.sizes)
    if not ((group[1:] != group[:-1]) & (image[1:] == image[:-1]) & (np.maximum(group[1:], group[:-1]) >= 0)).any():
        return
    n_mixed, n_shared = mixed_bins(sample, group)
    stacked = np.flatnonzero(n_mixed >= np.maximum(_FEWEST_MIXED, _MOST_MIXED * n_shared))
    if len(stacked):
        both = "" if library_key is None else f", or to a column that joins it with {library_key!r}"
        raise ValueError(
            f"In {_where(stacked, names)}, cells with different values of obs[{key!r}] cover the same area, so "
            f"several images lie on top of each other. Set library_key to {key!r}{both}. If these cells really are "
            "neighbours in one image, rename that column."
        )


def _refuse_twins(cells: Cells, sample: Cells, names: Sequence[str]) -> None:
    """Refuse images in which many cells are listed twice."""
    doubled = listed_twice(cells, sample)
    if len(doubled):
        raise ValueError(
            f"Many cells of {_where(doubled, names)} are listed twice: they lie within 2 um of another, far more "
            "often than chance explains, which inflates every count. A table may have been joined twice, or hold two "
            "segmentations (nuclei and whole cells) or fields of view that overlap. Keep one row for each cell: one "
            "segmentation, and one field where they overlap; or set library_key to a column that parts them."
        )
