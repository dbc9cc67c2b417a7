"""Count each cell's neighbours."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tissuedyn._analyses.neighborhoods import neighborhoods as count
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.neighborhoods import Params, write
from tissuedyn._data.store.update import check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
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

    A cell counts itself. A cell without a type is nobody's neighbour. Labels and states that were called before
    are finished here, with each image's own levels and without the bleed between touching cells.

    Positions that no tissue has are refused: cells listed twice, images on top of each other, impossible densities,
    and a unit that a SpatialData's other coordinates contradict.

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
        Where the tissue is: the ``"hull"`` of each separate piece of an image, the image's bounding ``"box"``, or a
        shapely polygon or a mapping of images to polygons, in the coordinates' unit. Cells outside it, and strays
        between pieces, are left out. In a SpatialData, the name of a shapes element can stand for a polygon;
        images that share an element each take the shapes that their cells lie in.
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
    The results of :func:`call_divisions` and :func:`call_states`
        Finished, unless you have edited them.

    :func:`tissuedyn.get.neighborhoods` reads the result.

    Examples
    --------
    >>> td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    >>> td.get.neighborhoods(adata).columns.tolist()
    ['Fibroblast', 'Macrophage', 'Tumor']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "neighborhoods")
    checks.require_option(edge, ("rescale", "exclude", "none"), "edge")
    if key_added == spatial_key:
        raise ValueError(f"key_added={key_added!r} would overwrite the coordinates. Choose another name.")
    params = Params(
        radius=checks.number(radius, "radius", strict=True),
        edge=edge,
        spatial_key=spatial_key if isinstance(spatial_key, str) else list(spatial_key),
        cluster_key=cluster_key,
        library_key=library_key,
        state_key=state_key,
        connectivity_key=connectivity_key,
        unit_key=um_per_unit if isinstance(um_per_unit, str) else None,
    )
    geometry = {"um_per_unit": um_per_unit, "tissue": tissue, "coordinate_system": coordinate_system}
    write(adata, key_added, count(data, adata, key_added, params, **geometry, n_jobs=n_jobs))
    return data if copy else None
