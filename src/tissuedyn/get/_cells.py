"""Read what is known before a fit: labels, neighbourhoods and outliers."""

from typing import Literal

import numpy as np
import pandas as pd

from tissuedyn._data import checks
from tissuedyn._data.read import containers
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store.entries import stored
from tissuedyn.get._common import pick, reader_docs


@reader_docs
def call_divisions(
    data: Data, table: Literal["summary"] = "summary", *, key: str = "dividing", table_key: str | None = None
) -> pd.DataFrame:
    """Read each type's cutoff for a marker.

    Parameters
    ----------
    {analysed}
    {only_table}
    {result_key}
    {table_key}

    Returns
    -------
    A row per ``cell_type``: the ``cutoff`` in a usual image, ``n_cells``, ``n_positive``, and whether the type merely
    ``encodes_marker``. :func:`quality` has each image's cutoff.

    Examples
    --------
    >>> td.get.call_divisions(adata).columns.tolist()
    ['cutoff', 'n_cells', 'n_positive', 'encodes_marker']
    """
    result, _ = stored(containers.table(data, table_key), key, "call_divisions")
    return pick(result, table).rename_axis("cell_type").copy()


@reader_docs
def call_states(
    data: Data, table: Literal["summary"] = "summary", *, key: str = "state", table_key: str | None = None
) -> pd.DataFrame:
    """Read how each type was split into states.

    Parameters
    ----------
    {analysed}
    {only_table}
    {result_key}
    {table_key}

    Returns
    -------
    A row per ``cell_type`` that was split: the ``marker``, its ``cutoff`` in a usual image, and the ``negative`` and
    ``positive`` state. :func:`quality` has each image's cutoff.

    Examples
    --------
    >>> td.tl.call_states(adata, "SMA", "Fibroblast", cluster_key="cell_type")
    >>> td.get.call_states(adata)["positive"].tolist()
    ['SMA+']
    """
    result, _ = stored(containers.table(data, table_key), key, "call_states")
    return pick(result, table).rename_axis("cell_type").copy()


@reader_docs
def reassign(
    data: Data, table: Literal["summary"] = "summary", *, key: str = "reassigned", table_key: str | None = None
) -> pd.DataFrame:
    """Read how many cells moved from each cluster to each type.

    Parameters
    ----------
    {analysed}
    {only_table}
    {result_key}
    {table_key}

    Returns
    -------
    A row per ``cluster`` and ``cell_type`` that got some of its cells, with ``n_cells``. The type is missing for
    cells that got none.

    Examples
    --------
    >>> td.tl.reassign(adata, "cell_type", "Tumor", exclude=[])
    >>> td.get.reassign(adata).columns.tolist()
    ['cluster', 'cell_type', 'n_cells']
    """
    result, _ = stored(containers.table(data, table_key), key, "reassign")
    return pick(result, table).copy()


@reader_docs
def neighborhoods(
    data: Data,
    table: Literal["counts", "states", "images", "compositions"] = "counts",
    *,
    key: str = "neighborhood",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the cells' neighbourhoods, or the images' areas and compositions.

    Parameters
    ----------
    {analysed}
    table
        Which of the tables below.
    {result_key}
    {table_key}

    Returns
    -------
    ``counts``, ``states``
        A row per cell, and a column per type or state.
    ``images``
        A row per counted ``image``: ``n_cells``, ``area`` in square um, and ``um_per_unit``.
    ``compositions``
        A row per counted ``image``, and each type's cells per neighbourhood.

    Examples
    --------
    >>> td.get.neighborhoods(adata, "compositions").shape
    (120, 3)
    """
    checks.require_option(table, ("counts", "states", "images", "compositions"), "table")
    counted = Neighborhoods.read(containers.table(data, table_key), key)
    layout, images = counted.layout, counted.images.rename_axis("image")
    if table == "images":
        return images.copy()
    if table == "compositions":
        return pd.DataFrame(counted.compositions, images.index, layout.types, copy=True)
    by_type, by_state = np.hsplit(counted.counts(), [len(layout.types)])
    if table == "counts":
        return pd.DataFrame(by_type, counted.adata.obs_names.copy(), layout.types, copy=True)
    if not layout.state_names:
        raise ValueError("No states were counted. Run tl.neighborhoods with state_key.")
    return pd.DataFrame(by_state, counted.adata.obs_names.copy(), layout.state_names, copy=True)


@reader_docs
def outliers(
    data: Data, table: Literal["images"] = "images", *, key: str = "outlier", table_key: str | None = None
) -> pd.DataFrame:
    """Read how far each image lies from the rest.

    Parameters
    ----------
    {analysed}
    {only_table}
    {result_key}
    {table_key}

    Returns
    -------
    A row per ``image``: its ``density`` in cells per neighbourhood, ``n_dividing``, their scores ``density_z`` and
    ``dividing_z``, and ``outlier``.

    Examples
    --------
    >>> td.tl.outliers(adata)
    >>> bool(td.get.outliers(adata)["outlier"].any())
    False
    """
    result, _ = stored(containers.table(data, table_key), key, "outliers")
    return pick(result, table).rename_axis("image").copy()
