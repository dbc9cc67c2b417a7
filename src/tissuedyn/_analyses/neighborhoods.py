"""Count every cell's neighbours: from the user's columns and outlines to the counts that are stored."""

from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.space.neighborhoods import Snapshot, correct_edges, count
from tissuedyn._core.space.outlines import enclose
from tissuedyn._core.space.pieces import find_pieces
from tissuedyn._core.space.sampling import Cells
from tissuedyn._data import checks
from tissuedyn._data.read import columns, geometry, graphs, plausibility, populations, spatialdata
from tissuedyn._data.read.containers import ANNOTATION, Data
from tissuedyn._data.results.calls import Geometry
from tissuedyn._data.results.neighborhoods import Counted, Params, inside
from tissuedyn._data.results.placing import place_calls
from tissuedyn._data.store.update import Update


def neighborhoods(
    data: Data,
    adata: AnnData,
    key: str,
    params: Params,
    *,
    um_per_unit: Any,
    tissue: Any,
    coordinate_system: Any,
    n_jobs: int | None,
) -> Counted:
    """Compute the result of ``tl.neighborhoods`` for the table `adata` of `data`."""
    if not adata.n_obs:
        raise ValueError("The data have no cells. Check how they were subset.")
    types = populations.cell_types(adata, params.cluster_key)
    _require_room(adata, len(types.names))

    images = columns.complete_labels(adata, params.library_key, "image")
    order, starts = group_rows(images.codes, len(images.names))
    if not np.diff(starts).all():
        images, starts = images.without_unused(), np.unique(starts)
    geometry.report_merged_images(adata, images, order, starts)
    units = geometry.units(adata, um_per_unit, images)

    centroids = None
    if data is not adata and ANNOTATION in adata.uns and params.spatial_key == "spatial":
        placed = spatialdata.place(data, adata, images, units, coordinate_system, tissue)
        centroids, tissue = placed.centroids, placed.tissue
        params = params._replace(spatial_key=f"{key}_centroids", coordinate_systems=sorted(set(placed.systems)))
    elif coordinate_system is not None:
        raise ValueError(
            "coordinate_system applies to the elements that a SpatialData's table annotates, and these positions "
            f"come from the table's own {params.spatial_key!r}. Leave it out."
        )
    positions = geometry.coordinates(adata, params.spatial_key) if centroids is None else centroids
    xy = geometry.in_micrometres(positions, units, images.codes)

    is_drawn = geometry.is_drawn(tissue)
    outlines = enclose(xy, order, starts, hull=not is_drawn and tissue == "hull", n_jobs=n_jobs)
    geometry.refuse_tiny_images(outlines, np.diff(starts), params.radius)
    cells, image = Cells(xy, order, starts), images.codes
    pieces = find_pieces(cells, outlines, n_jobs) if not is_drawn and tissue == "hull" else None
    if pieces is not None:
        tissue, outlines, image = "pieces", pieces.image_outlines, np.where(pieces.of_cell < 0, np.int32(-1), image)
    keys = (params.cluster_key, params.state_key)
    plausibility.refuse_impossible(adata, cells, outlines.areas, images.names, params.library_key, keys)
    if is_drawn:
        outlines = geometry.polygons(tissue, images.names, units)
        image = inside(image, xy, outlines, params.radius)
        geometry.report_outside(image < 0)
    elif pieces is not None:
        geometry.report_strays(image < 0, images)
    params = params._replace(tissue="polygons" if is_drawn else tissue)

    calls = Update(adata)
    new_states = place_calls(calls, Geometry(key, images, xy, types.codes, n_jobs))
    states = None if params.state_key is None else new_states.get(params.state_key)
    layout, population = populations.read(adata, types, params.state_key, states)
    _require_room(adata, len(layout.populations))

    snapshot = Snapshot(layout, xy, population, image, outlines)
    apart = snapshot if pieces is None else pieces.apart(snapshot)
    if params.connectivity_key is None:
        counts = count(apart, params.radius, n_jobs)
    else:
        counts = graphs.count(adata, params.connectivity_key, apart, images.codes, params.radius, n_jobs)
    geometry.refuse_lonely_cells(counts, params.radius)
    correct_edges(counts, apart, params.radius, params.edge, n_jobs)
    return Counted(params, snapshot, counts, images.names, units, centroids, calls, states)


def _require_room(adata: AnnData, n_columns: int) -> None:
    remedy = "Merge rare types, or analyse a subset of the images."
    checks.within_limit(adata.n_obs * n_columns, checks.MAX_VALUES, "counts", remedy)
