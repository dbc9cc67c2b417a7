"""Read many markers of all cells, a block of rows at a time, so that a sparse or backed matrix is never dense whole."""

from collections.abc import Iterator, Sequence

import numpy as np
from anndata import AnnData
from scipy import sparse

from tissuedyn._core.base import hashing
from tissuedyn._core.base.parallel import chunks
from tissuedyn._data.checks import listing, require_known
from tissuedyn._data.read import columns
from tissuedyn._data.read.lazy import in_memory

_VALUES_PER_BLOCK = 2_000_000  # 16 MB


def blocks(adata: AnnData, markers: Sequence[str], layer: str | None) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of rows with their values of some markers, which must all be finite."""
    matrix = columns.layer_or_x(adata, layer)
    if matrix is None:
        raise ValueError("X is empty. Name the layer that holds the markers.")
    if not adata.var_names.is_unique:
        repeated = adata.var_names[adata.var_names.duplicated()]
        raise ValueError(f"Several variables are named {listing(repeated, 5)}. Call var_names_make_unique first.")
    positions = adata.var_names.get_indexer(markers)
    if (positions < 0).any():
        require_known(markers[int(positions.argmin())], adata.var_names, "markers")
    if getattr(matrix, "format", None) == "csc":  # each run of rows would scan it whole
        matrix = in_memory(matrix).tocsr()
    for rows in chunks(adata.n_obs, max(1, _VALUES_PER_BLOCK // adata.n_vars)):
        block = in_memory(matrix[rows])
        values = np.asarray(block.toarray() if sparse.issparse(block) else block)[:, positions].astype(float)
        is_usable = np.isfinite(values).all(axis=0)
        if not is_usable.all():
            names = listing(np.array(markers)[~is_usable], 5)
            raise ValueError(f"Some cells have no finite value of {names}. Exclude these markers, or drop those cells.")
        yield rows, values


def checksums(adata: AnnData, markers: Sequence[str], layer: str | None) -> np.ndarray:
    """Give each cell one number that changes with any of its values of some markers."""
    sums = np.empty((adata.n_obs, 1))
    for rows, values in blocks(adata, markers, layer):
        sums[rows, 0], _ = hashing.stamp([np.ascontiguousarray(values)], len(values))
    return sums
