"""Find the table of cells in whatever the user passed."""

from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
from anndata import AnnData

from tissuedyn._data.checks import MAX_CELLS, refuse_given, require_known, within_limit

if TYPE_CHECKING:
    from spatialdata import SpatialData

Data: TypeAlias = "AnnData | SpatialData"

ANNOTATION = "spatialdata_attrs"
"""The entry of ``uns`` that ties a table to the elements of a SpatialData."""


def table(data: Data, table_key: str | None = None) -> AnnData:
    """Get the AnnData itself, or a SpatialData's table."""
    if isinstance(data, AnnData):
        refuse_given("an AnnData is a single table", "pass the SpatialData", table_key=table_key is not None)
    else:
        if not hasattr(data, "tables"):
            raise TypeError(f"Expected an AnnData or a SpatialData, not {type(data).__name__}.")
        if not data.tables:
            raise ValueError(
                "The SpatialData has no table. Add one with a row for each cell, and its type and markers."
            )
        if table_key is None and len(data.tables) != 1:
            raise ValueError(f"Choose one of the tables {list(data.tables)} with table_key.")
        table_key = table_key or next(iter(data.tables))
        require_known(table_key, data.tables, "tables")
        data = data.tables[table_key]
    within_limit(data.n_obs, MAX_CELLS, "cells", "Analyse a subset of the images.")
    return data


def writable(data: Data, table_key: str | None, *, copy: bool) -> tuple[Data, AnnData]:
    """Get the object that a tool writes into, and its table."""
    adata = table(data, table_key)
    if not copy:
        if adata.is_view and adata.isbacked:
            raise ValueError("A subset of a backed AnnData cannot hold results. Pass copy=True, or call .to_memory().")
        return data, adata
    data = _copy_table(data) if isinstance(data, AnnData) else _copy_spatialdata(data, _copy_table)
    return data, table(data, table_key)


def scratch(data: Data, table_key: str | None) -> Data:
    """Make a stand-in that tools can write into. It shares the user's matrices, which no tool changes."""
    table(data, table_key)
    return _share_table(data) if isinstance(data, AnnData) else _copy_spatialdata(data, _share_table)


def _share_table(adata: AnnData) -> AnnData:
    if adata.is_view or not isinstance(adata.obs, pd.DataFrame):
        return adata.to_memory(copy=True)
    shared = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm", "obsp", "varp")}
    layers = {name: layer for name, layer in adata.layers.items() if name is not None}
    return AnnData(adata.X, adata.obs.copy(), adata.var.copy(), layers=layers, raw=adata.raw, **shared)


def _copy_table(adata: AnnData) -> AnnData:
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()


def _copy_spatialdata(sdata: "SpatialData", copy_table: Callable[[AnnData], AnnData]) -> "SpatialData":
    """Copy every element; unlike ``spatialdata.deepcopy``, this leaves images, labels and points unloaded."""
    from spatialdata.transformations import get_transformation, set_transformation

    elements = {name: copy_table(adata) for name, adata in sdata.tables.items()}
    for _, name, element in sdata.gen_spatial_elements():
        elements[name] = element.copy()  # which shares its transformations with the original
        set_transformation(elements[name], deepcopy(get_transformation(element, get_all=True)), set_all=True)
    return sdata.init_from_elements(elements, attrs=deepcopy(sdata.attrs))
