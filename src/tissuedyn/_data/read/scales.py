"""Check ``um_per_unit`` against the other units that a SpatialData holds its cells in."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.space.spacing import local_density
from tissuedyn._data.read import columns, geometry
from tissuedyn._data.read.plausibility import DENSEST, UM2_PER_MM2

_FEWEST_CELLS = 50  # in an image; fewer say nothing about the unit
_SAME_SCALE = 0.05  # the relative difference between two scales that are one
_MISFIT = 0.1  # of the cells' spread; positions that differ more after an affine map are not the same cells
_COARSEST_PIXEL = 1.5  # um; coarser pixels do not resolve cells
_SPARSEST_TISSUE = 300  # cells per square mm around a typical cell
_ORDINARY_TISSUE = 1_500  # nearly every tissue has more


class _Witness(NamedTuple):
    """Other coordinates of an image's cells, which may be in um."""

    source: str
    scale: float  # units of the coordinate system in one of these
    densest_refused: float  # cells per square mm by um_per_unit, above which the user may well be right


def refuse_wrong_unit(
    adata: AnnData, centroids: np.ndarray, own_scales: np.ndarray, images: columns.Labels, units: np.ndarray
) -> None:
    """Refuse units that other coordinates of the same cells contradict, where those make sense as um.

    These are the table's ``obsm["spatial"]``, and the elements' own, of which `own_scales` gives each image's scale.
    """
    try:
        in_table = geometry.coordinates(adata, "spatial")[:, :2]
    except (KeyError, TypeError, ValueError):
        in_table = None  # what is missing or unusable contradicts nothing
    order, starts = group_rows(images.codes, len(images.names))
    for image in np.flatnonzero(np.diff(starts) >= _FEWEST_CELLS):
        rows = order[starts[image] : starts[image + 1]]
        xy = centroids[rows, :2]
        # Elements are often drawn on a downscaled image, so their own unit says less than the table's.
        witnesses = [_Witness("the elements' own coordinates", own_scales[image], _ORDINARY_TISSUE)]
        if in_table is not None:
            witnesses.insert(0, _Witness("the table's obsm['spatial']", _scale(in_table[rows], xy), np.inf))
        for witness in witnesses:
            if abs(units[image] * witness.scale - 1) < _SAME_SCALE and abs(witness.scale - 1) > _SAME_SCALE:
                break  # the user's unit makes this one a micrometre, which is no accident
            _refuse_contradiction(witness, xy, units[image], images.names[image])


def _scale(source: np.ndarray, target: np.ndarray) -> float:
    """Find by how much an affine map enlarges `source` to `target`; NaN if none fits."""
    source, target = source - source.mean(axis=0), target - target.mean(axis=0)
    matrix = np.linalg.lstsq(source, target)[0]
    fits = np.linalg.norm(source @ matrix - target) < _MISFIT * np.linalg.norm(target)
    return float(np.sqrt(abs(np.linalg.det(matrix)))) if fits else np.nan


def _refuse_contradiction(witness: _Witness, xy: np.ndarray, unit: float, image: str) -> None:
    """Refuse a unit that makes the witness's implausibly coarse, or the cells too dense, if as um it fits them."""
    if not abs(witness.scale - 1) > _SAME_SCALE:  # the same coordinates again, or unrelated ones
        return
    witness_unit = unit * witness.scale  # in um, if the user is right
    is_too_small = UM2_PER_MM2 * len(xy) > DENSEST * np.ptp(xy, axis=0).prod() * unit**2
    if witness_unit <= _COARSEST_PIXEL and not is_too_small:
        return
    claimed = UM2_PER_MM2 * local_density(xy) / unit**2
    if_um = claimed * witness_unit**2
    if (is_too_small or claimed < witness.densest_refused) and _SPARSEST_TISSUE < if_um < DENSEST:
        right = 1 / witness.scale
        raise ValueError(
            f"um_per_unit={unit:g} does not fit the coordinate system that places the cells of image {image!r}: it "
            f"gives {claimed:,.0f} cells per square mm. One unit of that system is {right:.4g} units of "
            f"{witness.source}, which as um give {if_um:,.0f}. Pass um_per_unit={right:.4g}. If your unit is right, "
            "put the positions in the table's obsm, and pass the table itself or name them with spatial_key."
        )
