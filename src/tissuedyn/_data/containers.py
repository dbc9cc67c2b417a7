"""Find the table of cells in whatever the user passed."""

from typing import TYPE_CHECKING, TypeAlias

from anndata import AnnData

from tissuedyn._data.checks import MAX_CELLS, require_known, within_limit

if TYPE_CHECKING:
    from spatialdata import SpatialData

Data: TypeAlias = "AnnData | SpatialData"


def table(data: Data, table_key: str | None = None) -> AnnData:
    """Get the AnnData itself, or a SpatialData's table."""
    if not isinstance(data, AnnData):
        if not hasattr(data, "tables"):
            raise TypeError(f"Expected an AnnData or a SpatialData, not {type(data).__name__}.")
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
        return data, adata
    adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    return adata, adata
