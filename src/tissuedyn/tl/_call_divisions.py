"""Label the cells that divide."""

from collections.abc import Sequence
from typing import Literal

from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import labels
from tissuedyn._data.store.update import check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def call_divisions(
    data: Data,
    marker: str | Sequence[str],
    *,
    cluster_key: str | None,
    layer: str | None = None,
    noise: float | Literal["auto"] = "auto",
    threshold: float = 0.5,
    key_added: str = "dividing",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Label the cells that divide, from a marker such as Ki67.

    A cell divides if its value exceeds ``noise + threshold * sd``, where `sd` is the standard deviation of its
    type's values above the noise. With another `key_added`, the same rule labels death.

    Parameters
    ----------
    {data}
    {marker}
    cluster_key
        The column of ``obs`` with the cell types, or None for one type.
    {cutoff}
    key_added
        The name of the result.
    {table_key}
    {copy}

    Returns
    -------
    Writes the boolean ``obs[key_added]``, missing where the marker is, and each type's cutoff to
    ``uns[key_added]``, which :func:`tissuedyn.get.call_divisions` reads. A column of your own is never replaced.

    Examples
    --------
    >>> td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    >>> adata.obs["dividing"].dtype
    dtype('bool')
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "call_divisions")
    names = labels.marker_names(marker)
    types = columns.few_labels(adata, cluster_key, "cell types")
    values = columns.marker(adata, names, layer)
    level = labels.noise_level(adata, values, names, layer, noise)
    call = labels.Call(names, level, checks.number(threshold, "threshold"), cluster_key, layer)
    labels.write_call(adata, key_added, call, values, types)
    return data if copy else None
