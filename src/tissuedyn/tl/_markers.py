"""Labels from markers."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import markers
from tissuedyn._data.store.entries import check_key

_RULE = """\
marker
    A variable or a numeric column of ``obs``, untransformed. Several, such as genes, are summed."""
_CUTOFF = """\
layer
    The layer that holds the marker, by default ``X``.
noise
    The value up to which the marker is background. ``"auto"`` takes the median plus five robust standard
    deviations over all cells, and refuses values that look transformed. Give a number for a score.
threshold
    Standard deviations of the signal between the noise level and the cutoff."""


@shared_docs(marker=_RULE, cutoff=_CUTOFF)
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
    ``uns[key_added]["summary"]``.

    Examples
    --------
    >>> td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    >>> adata.obs["dividing"].dtype
    dtype('bool')
    """
    data, adata = writable(data, table_key, copy=copy)
    names = markers.marker_names(marker)
    check_key(adata, key_added, "call_divisions", [*names, cluster_key])
    types, values = columns.few_labels(adata, cluster_key, "cell types"), columns.marker(adata, names, layer)
    level = markers.noise_level(adata, values, names, layer, noise)
    call = markers.Call(names, level, checks.number(threshold, "threshold"), cluster_key, layer)
    markers.write_call(adata, key_added, call, values, types)
    return data if copy else None


@shared_docs(marker=_RULE, cutoff=_CUTOFF)
def call_states(
    data: Data,
    marker: str | Sequence[str],
    cell_type: str,
    *,
    cluster_key: str,
    cutoff: float | None = None,
    names: tuple[str, str] | None = None,
    layer: str | None = None,
    noise: float | Literal["auto"] = "auto",
    threshold: float = 0.5,
    key_added: str = "state",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Split one cell type into two states by a marker, with the rule of :func:`call_divisions` or a cutoff.

    Parameters
    ----------
    {data}
    {marker}
    cell_type
        The type to split. Other types keep any states that they have in ``obs[key_added]``.
    cluster_key
        The column of ``obs`` with the cell types.
    cutoff
        The value above which a cell is positive, in place of the rule.
    names
        The negative and the positive state, by default ``"<marker>-"`` and ``"<marker>+"``.
    {cutoff}
    key_added
        The name of the result.
    {table_key}
    {copy}

    Returns
    -------
    Writes the categorical ``obs[key_added]``, which is missing for types without states.

    Examples
    --------
    >>> td.tl.call_states(adata, "SMA", "Fibroblast", cluster_key="cell_type", names=("resting", "active"))
    >>> adata.obs["state"].cat.categories.tolist()
    ['resting', 'active']
    """
    data, adata = writable(data, table_key, copy=copy)
    genes = markers.marker_names(marker)
    check_key(adata, key_added, "call_states", [*genes, cluster_key])
    types, values = columns.few_labels(adata, cluster_key, "cell types"), columns.marker(adata, genes, layer)
    (cell_type,) = checks.known_names([cell_type], types.names, "cell types")
    own = types.codes == types.names.index(cell_type)
    if cutoff is None:
        level = markers.noise_level(adata, values, genes, layer, noise)
        positive = markers.Call(genes, level, checks.number(threshold, "threshold")).apply(values, types)[1]
    else:
        positive = values > checks.number(cutoff, "cutoff", low=-np.inf)
    if np.isnan(values[own]).any():
        raise ValueError(f"Some cells of {cell_type!r} have no value of {marker!r}. Drop them, or use another marker.")
    if positive[own].all() or not positive[own].any():
        raise ValueError(f"Every cell of {cell_type!r} lies on one side of the cutoff. Choose another with cutoff=.")
    if names is not None and (isinstance(names, str) or len(names) != 2 or str(names[0]) == str(names[1])):
        raise ValueError(f"names must be two different names, for the negative and the positive state, not {names!r}.")
    negative_name, positive_name = (
        map(str, names) if names is not None else ("+".join(genes) + "-", "+".join(genes) + "+")
    )
    earlier = (
        columns.labels(adata, key_added)
        if key_added in adata.obs.columns
        else columns.Labels(np.full(len(own), -1), [])
    )
    categories = list(dict.fromkeys([*earlier.names, negative_name, positive_name]))
    chosen = np.where(positive, categories.index(positive_name), categories.index(negative_name))
    states: pd.Categorical = columns.Labels(np.where(own, chosen, earlier.codes), categories).categorical()
    adata.obs[key_added] = states.remove_unused_categories()
    return data if copy else None
