"""Count each cell's neighbours."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.space import neighborhoods as core
from tissuedyn._core.space.outlines import enclose
from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.read import columns, geometry, graphs, spatialdata
from tissuedyn._data.read.containers import ANNOTATION, Data, writable
from tissuedyn._data.results import neighborhoods as stored
from tissuedyn._data.store.entries import check_key


@shared_docs()
def neighborhoods(
    data: Data,
    cluster_key: str | None,
    *,
    library_key: str | None,
    um_per_unit: float | str | Mapping[Any, float],
    radius: float = 80,
    spatial_key: str | Sequence[str] = "spatial",
    tissue: Literal["hull", "box"] | Any = "hull",
    edge: Literal["rescale", "exclude", "none"] = "rescale",
    state_key: str | None = None,
    connectivity_key: str | None = None,
    key_added: str = "neighborhood",
    table_key: str | None = None,
    coordinate_system: str | Mapping[str, str] | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    """Count, for every cell, the cells of each type in its image that lie strictly within a radius.

    A cell counts itself. A cell without a type is nobody's neighbour.

    Parameters
    ----------
    {data}
    cluster_key
        The column of ``obs`` with the cell types, or None for one type, named ``"all"``.
    library_key
        The column of ``obs`` with the images, or None for one image.
    um_per_unit
        Micrometres per unit of the coordinates: a number, a mapping by image, or a column of ``obs``. In a
        SpatialData the unit is that of `coordinate_system`, which is often pixels where ``obsm`` is in um.
    radius
        The neighbourhood's radius in um.
    spatial_key
        The entry of ``obsm`` with the positions, or the two columns of ``obs``. With the default, a SpatialData's
        cells lie at the centroids of the shapes, labels or points that its table annotates; to use the table's own
        ``obsm["spatial"]``, pass the table.
    tissue
        Where the tissue is: the ``"hull"`` of each image's cells, their bounding ``"box"``, or a shapely
        polygon or a mapping of images to polygons, in the coordinates' unit. Cells outside it are left out.
        In a SpatialData, the name of a shapes element can stand for a polygon; images that share an element each
        take the shapes that their cells lie in.
    edge
        For a cell whose disc leaves the tissue: ``"rescale"`` its neighbours to a whole disc, ``"exclude"`` it
        from fits (it still counts as a neighbour), or ``"none"``.
    state_key
        The column of ``obs`` with the cells' states, missing for types without states.
    connectivity_key
        A radius graph in ``obsp`` to count on, such as squidpy's. It must join all pairs of cells in one image
        within `radius`, and no others; pairs at exactly `radius` count if it joins them. Weights are ignored.
    key_added
        The name of the result.
    {table_key}
    coordinate_system
        The coordinate system of a SpatialData, or a mapping with one for each annotated element; by default each
        element's only one.
    {n_jobs}
    {copy}

    Returns
    -------
    Writes

    ``obsm[key_added]``
        A column per type. Rows are NaN for excluded cells, and in images with next to no area.
    ``obsm[f"{key_added}_states"]``
        A column per state, named ``"<type>: <state>"``.
    ``obsm[f"{key_added}_centroids"]``
        In a SpatialData, the positions that were read from its elements. Later steps need only the table.
    ``obs[f"{key_added}_label"]``
        The type or state that each cell was counted as.
    ``uns[key_added]``
        The settings, and each image's outline, area and composition.

    Examples
    --------
    >>> td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    >>> adata.obsm["neighborhood"].columns.tolist()
    ['Fibroblast', 'Macrophage', 'Tumor']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "neighborhoods", [cluster_key, library_key, state_key])
    checks.require_option(edge, ("rescale", "exclude", "none"), "edge")
    radius = checks.number(radius, "radius", strict=True)
    spatial_key = spatial_key if isinstance(spatial_key, str) else list(spatial_key)
    counted_before = key_added in adata.uns or f"{key_added}_label" in adata.obs.columns  # ad.concat drops uns
    if key_added == spatial_key or (key_added in adata.obsm and not counted_before):
        raise ValueError(f"key_added={key_added!r} would overwrite obsm[{key_added!r}]. Choose another name.")
    if not adata.n_obs:
        raise ValueError("The data have no cells. Check how they were subset.")
    layout, population = stored.populations(adata, cluster_key, state_key)
    size = adata.n_obs * len(layout.populations)
    checks.within_limit(size, checks.MAX_VALUES, "counts", "Merge rare types, or analyse a subset of the images.")

    images = columns.complete_labels(adata, library_key, "image")
    order, starts = group_rows(images.codes, len(images.names))
    if not (n_cells := np.diff(starts)).all():
        images = images.without_unused()
        starts, n_cells = np.unique(starts), n_cells[n_cells > 0]
    geometry.report_merged_images(adata, images, order, starts)
    units = geometry.units(adata, um_per_unit, images)
    placed = None
    if data is not adata and ANNOTATION in adata.uns and spatial_key == "spatial":
        placed = spatialdata.place(data, adata, images, coordinate_system, tissue)
        spatial_key, tissue = f"{key_added}_centroids", placed.tissue
    elif coordinate_system is not None:
        raise ValueError(
            "coordinate_system applies to the elements that a SpatialData's table annotates, and these positions "
            f"come from the table's own {spatial_key!r}. Leave it out."
        )
    positions = placed.centroids if placed else geometry.coordinates(adata, spatial_key)
    xy = geometry.in_micrometres(positions, units, images.codes)

    drawn = geometry.is_drawn(tissue)
    outlines = enclose(xy, order, starts, hull=not drawn and tissue == "hull", n_jobs=n_jobs)
    geometry.refuse_tiny_images(outlines, n_cells, radius)
    image = images.codes
    if drawn:
        outlines = geometry.polygons(tissue, images.names, units)
        image = stored.inside(image, xy, outlines, radius)
        geometry.report_outside(image < 0)

    snapshot = core.Snapshot(layout, xy, population, image, outlines)
    if connectivity_key is None:
        counts = core.count(snapshot, radius, n_jobs)
    else:
        counts = graphs.count(adata, connectivity_key, snapshot, images.codes, radius, n_jobs)
    geometry.refuse_lonely_cells(counts, radius)
    core.correct_edges(counts, snapshot, radius, edge, n_jobs)
    params = stored.Params(
        radius,
        "polygons" if drawn else tissue,
        edge,
        spatial_key,
        cluster_key,
        library_key,
        state_key,
        connectivity_key,
        sorted(set(placed.systems)) if placed else None,
    )
    stored.write(adata, key_added, params, snapshot, counts, images.names, units)
    if placed:
        adata.obsm[spatial_key] = placed.centroids
    return data if copy else None
