"""Observed division over two types' densities."""

from tissuedyn._analyses import maps
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def division_map(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    bandwidth: float = maps.DEFAULT_BANDWIDTH,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Smooth the division labels over two types' counts, with no model.

    Parameters
    ----------
    {fitted}
    {axes}
    bandwidth
        The Gaussian kernel's standard deviation, in units of ``log2(1 + count)``.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["division_map"]``: the two ``cell_types``, the ``grid`` (axes by points, in
    ``log2(1 + count)``), and for each of the two types, by x by y, the ``rate`` and the kernel-weighted
    ``n_cells`` behind it. A model of one type has one axis.

    :func:`tissuedyn.get.division_map` reads the result.

    Examples
    --------
    >>> td.tl.division_map(adata)
    >>> adata.uns["osdr"]["division_map"]["rate"].shape
    (2, 64, 64)
    """
    data, adata = writable(data, table_key, copy=copy)
    bandwidth = checks.number(bandwidth, "bandwidth", high=10, strict=True)
    stored = StoredFit.read(adata, key)
    result = maps.division_map(stored, x, y, bandwidth)
    stored.store("division_map", result, {"cell_types": result["cell_types"], "bandwidth": bandwidth})
    return data if copy else None
