"""Split a type into two states."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import labels, states
from tissuedyn._data.store.update import check_key
from tissuedyn.tl._docs import analysis_docs

_DEFAULT_THRESHOLD = 0.5


@analysis_docs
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
    threshold: float = _DEFAULT_THRESHOLD,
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
    Writes the categorical ``obs[key_added]``, which is missing for types without states, and each type's cutoff to
    ``uns[key_added]``, which :func:`tissuedyn.get.call_states` reads. States of your own are never replaced.

    Examples
    --------
    >>> td.tl.call_states(adata, "SMA", "Fibroblast", cluster_key="cell_type", names=("resting", "active"))
    >>> adata.obs["state"].cat.categories.tolist()
    ['resting', 'active']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "call_states")
    markers = labels.marker_names(marker)
    negative_name, positive_name = _state_names(names, markers)
    types = columns.few_labels(adata, cluster_key, "cell types")
    values = columns.marker(adata, markers, layer)
    (cell_type,) = checks.known_names([cell_type], types.names, "cell types")
    code = types.names.index(cell_type)
    of_type = types.codes == code
    if cutoff is None:
        level = labels.noise_level(adata, values, markers, layer, noise)
        by_type, _ = labels.Call(markers, level, checks.number(threshold, "threshold")).apply(values, types)
        cutoff = float(by_type[code])
    else:
        given = {"noise": noise != "auto", "threshold": threshold != _DEFAULT_THRESHOLD}
        checks.refuse_given("cutoff takes the place of the rule", "leave out cutoff", **given)
        cutoff = checks.number(cutoff, "cutoff", low=-np.inf)

    positive = values[of_type] > cutoff
    if np.isnan(values[of_type]).any():
        raise ValueError(f"Some cells of {cell_type!r} have no value of {marker!r}. Drop them, or use another marker.")
    if positive.all() or not positive.any():
        raise ValueError(f"Every cell of {cell_type!r} lies on one side of the cutoff. Choose another with cutoff=.")
    split = states.Split(markers, layer, cluster_key, cutoff, negative_name, positive_name)
    states.write(adata, key_added, cell_type, split, of_type, values)
    return data if copy else None


def _state_names(names: tuple[str, str] | None, markers: list[str]) -> tuple[str, str]:
    """Name the negative and the positive state."""
    if names is None:
        return "+".join(markers) + "-", "+".join(markers) + "+"
    if isinstance(names, str) or len(names) != 2 or str(names[0]) == str(names[1]):
        raise ValueError(f"names must be two different names, for the negative and the positive state, not {names!r}.")
    return str(names[0]), str(names[1])
