"""Split a type into two states."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tissuedyn._analyses.calls import new_call
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import states
from tissuedyn._data.results.calls import DEFAULT_THRESHOLD
from tissuedyn._data.results.placing import known_geometry
from tissuedyn._data.store.update import Update, check_key
from tissuedyn.tl._docs import analysis_docs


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
    use_raw: bool | None = None,
    noise: float | Literal["auto"] = "auto",
    threshold: float = DEFAULT_THRESHOLD,
    per_image: bool | None = None,
    bleed: bool | None = None,
    key_added: str = "state",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Split one cell type into two states by a marker, with the rule of :func:`call_divisions` or a cutoff.

    As there, :func:`neighborhoods` finishes the states with each image's levels and the bleed, before it counts them.

    Parameters
    ----------
    {data}
    {marker}
    cell_type
        The type to split. Other types keep any states that they have in ``obs[key_added]``.
    cluster_key
        The column of ``obs`` with the cell types.
    cutoff
        The value above which a cell is positive, in place of the rule. Like a number as `noise`, it is one level for
        all images, with no bleed taken out, unless `per_image` or `bleed` says otherwise.
    names
        The negative and the positive state, by default ``"<marker>-"`` and ``"<marker>+"``.
    {cutoff}
    key_added
        The name of the result.
    {table_key}
    {copy}

    Returns
    -------
    Writes the categorical ``obs[key_added]``, which is missing for types without states; the values behind it to
    ``obsm[f"{key_added}_marker"]``; and the cutoffs to ``uns[key_added]``. Read those with
    :func:`tissuedyn.get.call_states` and :func:`tissuedyn.get.quality`. States of your own are never replaced.

    Examples
    --------
    >>> td.tl.call_states(adata, "SMA", "Fibroblast", cluster_key="cell_type", names=("resting", "active"))
    >>> adata.obs["state"].cat.categories.tolist()
    ['resting', 'active']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "call_states")
    if cutoff is not None:
        given = {"noise": noise != "auto", "threshold": threshold != DEFAULT_THRESHOLD}
        checks.refuse_given("cutoff takes the place of the rule", "leave out cutoff", **given)
        noise, threshold = checks.number(cutoff, "cutoff", low=-np.inf), 0
    called = new_call(
        adata,
        marker,
        cluster_key,
        layer=layer,
        use_raw=use_raw,
        noise=noise,
        threshold=threshold,
        per_image=per_image,
        bleed=bleed,
    )
    (cell_type,) = checks.known_names([cell_type], called.types.names, "cell types")
    split = states.Split(cell_type, *_state_names(names, called.call.marker), called.place(known_geometry(adata)))
    positive = split.called.positive[split.of_type]
    if np.isnan(called.values[split.of_type]).any():
        raise ValueError(f"Some cells of {cell_type!r} have no value of {marker!r}. Drop them, or use another marker.")
    if positive.all() or not positive.any():
        raise ValueError(f"Every cell of {cell_type!r} lies on one side of the cutoff. Choose another with cutoff=.")
    update = Update(adata, [*called.call.marker, cluster_key])
    states.stage(update, key_added, split)
    update.apply()
    return data if copy else None


def _state_names(names: tuple[str, str] | None, markers: list[str]) -> tuple[str, str]:
    """Name the negative and the positive state."""
    if names is None:
        return "+".join(markers) + "-", "+".join(markers) + "+"
    if isinstance(names, str) or len(names) != 2 or str(names[0]) == str(names[1]):
        raise ValueError(f"names must be two different names, for the negative and the positive state, not {names!r}.")
    return str(names[0]), str(names[1])
