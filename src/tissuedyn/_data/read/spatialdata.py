"""Place the cells of a SpatialData's table, and their tissues, by its elements."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._data.checks import listing, require_known
from tissuedyn._data.read import columns, elements, geometry, scales
from tissuedyn._data.read.containers import ANNOTATION

if TYPE_CHECKING:
    from spatialdata import SpatialData

_ROUNDING = 1e-9  # a relative difference between areas that is no overlap


class Placed(NamedTuple):
    """Cells and tissues in the unit of their coordinate systems."""

    centroids: np.ndarray
    systems: list[str]  # per image
    tissue: Any


def place(
    sdata: "SpatialData",
    adata: AnnData,
    images: columns.Labels,
    units: np.ndarray,
    system: str | Mapping[str, str] | None,
    tissue: Any,
) -> Placed:
    """Give each row of the table the centroid of its own instance, and turn names of shapes into polygons."""
    annotation = adata.uns[ANNOTATION]
    regions = columns.complete_labels(adata, annotation["region_key"], "region").without_unused()
    instances = columns.column(adata, annotation["instance_key"]).to_numpy()
    if isinstance(system, Mapping):
        chosen = geometry.per_name(system, regions.names, "elements that coordinate_system has a value for")
    else:
        chosen = [system] * len(regions.names)
    xyz = np.empty((adata.n_obs, 3))
    systems: dict[int, str] = {}  # per image
    own_scales = np.empty(len(images.names))
    order, starts = group_rows(regions.codes, len(regions.names))
    for name, wanted, rows in zip(regions.names, chosen, np.split(order, starts[1:-1]), strict=True):
        if name not in sdata.shapes and name not in sdata.labels and name not in sdata.points:
            require_known(name, [*sdata.shapes, *sdata.labels, *sdata.points], "elements that a table can annotate")
        own = elements.coordinate_system(sdata, name, wanted)
        xyz[rows] = _centroids_of(sdata, name, own, instances[rows])
        own_images = np.unique(images.codes[rows])
        own_scales[own_images] = elements.own_scale(sdata, name, own)
        for image in own_images:
            if systems.setdefault(image, own) != own:
                raise ValueError(
                    f"Image {images.names[image]!r} has cells in the coordinate systems {systems[image]!r} and "
                    f"{own!r}. If each element is an image, pass library_key={annotation['region_key']!r}."
                )
    centroids = geometry.checked(xyz if xyz[:, 2].any() else xyz[:, :2].copy(), "the elements")
    scales.refuse_wrong_unit(adata, centroids, own_scales, images, units)
    placed = Placed(centroids, [systems[image] for image in range(len(images.names))], tissue)
    return placed._replace(tissue=_outlines(sdata, placed, images)) if geometry.is_drawn(tissue) else placed


def _centroids_of(sdata: "SpatialData", name: str, system: str, instances: np.ndarray) -> np.ndarray:
    """Look up the centroids of some of an element's instances by their ids."""
    ids, points = elements.centroids(sdata, name, system)
    if not ids.is_unique:
        raise ValueError(f"{name!r} repeats the ids {listing(ids[ids.duplicated()], 5)}. Give each instance its own.")
    found = ids.get_indexer(instances)
    if (found < 0).any():
        raise ValueError(
            f"{(found < 0).sum():,} rows of the table have no instance in {name!r}, such as "
            f"{listing(instances[found < 0][:5])}. Drop them with spatialdata.match_table_to_element."
        )
    if np.bincount(found).max() > 1:
        raise ValueError(f"Several rows of the table annotate one instance of {name!r}. Keep one row for each cell.")
    return points[found]


def _outlines(sdata: "SpatialData", placed: Placed, images: columns.Labels) -> dict[str, Any]:
    """Map each image to its outline, with the name of a shapes element replaced by a polygon."""
    import shapely

    given = geometry.per_image(placed.tissue, images.names, "tissue")
    sharing: dict[tuple[str, str], list[int]] = {}  # the images that use an element in a coordinate system
    for image, (name, system) in enumerate(zip(given, placed.systems, strict=True)):
        if isinstance(name, str):
            sharing.setdefault((name, system), []).append(image)
    order, starts = group_rows(images.codes, len(images.names))
    for (name, system), own_images in sharing.items():
        shapes = elements.polygons(sdata, name, system)
        whole = shapely.union_all(shapes)
        if len(own_images) == 1:
            given[own_images[0]] = whole
            continue
        if shapely.area(shapes).sum() > whole.area * (1 + _ROUNDING):
            raise ValueError(
                f"The shapes of {name!r} overlap, so they cannot be shared out among several images. Give tissue as a "
                "mapping of each image to its own shapes element."
            )
        # As with the cores of a microarray, an image's tissue is the pieces that its cells lie in.
        pieces = shapely.STRtree(shapely.get_parts(shapes))
        for image in own_images:
            cells = shapely.points(placed.centroids[order[starts[image] : starts[image + 1]], :2])
            _, piece_of_cell = pieces.query(cells, "within")
            occupied = pieces.geometries[np.unique(piece_of_cell)]
            given[image] = shapely.union_all(occupied) if len(occupied) else whole
    return dict(zip(images.names, given, strict=True))
