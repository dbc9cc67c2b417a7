"""The flux that a fit leaves unexplained."""

from tissuedyn._analyses import maps
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def fokker_planck(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    bandwidth: float | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    r"""Ask how much of the fitted flow plain noise can balance, and map what is left, such as migration.

    If the images' compositions have a steady density :math:`\rho`, and :math:`v` is the fitted flow, then

    .. math:: \nabla \cdot (\rho v) = \sigma^2 \sum_i \partial_i^2 (x_i^2 \rho) - \nabla \cdot (\rho u),

    where :math:`u` is the flow that the model leaves out. Least squares gives :math:`\sigma^2`; for
    :math:`dX = v\,dt + s X\,dW` it is :math:`s^2 / 2`.

    Parameters
    ----------
    {fitted}
    {axes}
    bandwidth
        The kernel's standard deviation in units of ``log2(1 + density)``; by default 1.5 times Scott's rule.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["fokker_planck"]``: ``sigma``; the share of the left-hand side that it has ``explained``;
    the share that ``sampling_noise`` alone would leave unexplained; the ``cell_types``; the ``grid`` (axes by
    points, in ``log2(1 + density)``); and, by x by y and over the largest :math:`\rho`, the ``density``, the
    ``drift`` :math:`\nabla \cdot (\rho v)` and the ``residual`` :math:`\nabla \cdot (\rho u)`, which is positive
    at sources of :math:`u`. A model of one type has one axis.

    :func:`tissuedyn.get.fokker_planck` reads the result.

    Examples
    --------
    >>> td.tl.fokker_planck(adata)
    >>> adata.uns["osdr"]["fokker_planck"]["residual"].shape
    (40, 40)
    """
    data, adata = writable(data, table_key, copy=copy)
    bandwidth = None if bandwidth is None else checks.number(bandwidth, "bandwidth", strict=True)
    stored = StoredFit.read(adata, key)
    result = maps.fokker_planck(stored, x, y, bandwidth)
    stored.store("fokker_planck", result, {"cell_types": result["cell_types"], "bandwidth": bandwidth})
    return data if copy else None
