"""Label the cells that divide."""

from collections.abc import Sequence
from typing import Literal

from tissuedyn._analyses.calls import new_call
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import labels, marker_types
from tissuedyn._data.results.calls import DEFAULT_THRESHOLD
from tissuedyn._data.results.placing import known_geometry
from tissuedyn._data.store.update import Update, check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def call_divisions(
    data: Data,
    marker: str | Sequence[str],
    *,
    cluster_key: str | None,
    layer: str | None = None,
    use_raw: bool | None = None,
    noise: float | Literal["auto"] = "auto",
    threshold: float = DEFAULT_THRESHOLD,
    per_image: bool | None = None,
    bleed: bool | None = None,
    key_added: str = "dividing",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Label the cells that divide, from a marker such as Ki67.

    A cell divides if its value exceeds ``noise + threshold * sd``, where `sd` is the standard deviation of its
    type's values above the noise. With another `key_added`, the same rule labels death.

    Each image's own levels, and the bleed between touching cells, need the images and positions. If
    :func:`neighborhoods` has not run yet, it finishes the labels when it does.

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
    Writes the boolean ``obs[key_added]``, missing where the marker is; the values behind it to
    ``obsm[f"{key_added}_marker"]``; and the cutoffs to ``uns[key_added]``. Read those with
    :func:`tissuedyn.get.call_divisions` and :func:`tissuedyn.get.quality`. A column of your own is never replaced.

    Examples
    --------
    >>> td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    >>> adata.obs["dividing"].dtype
    dtype('bool')
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "call_divisions")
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
    ).place(known_geometry(adata))
    update = Update(adata, [*called.call.marker, cluster_key])
    summary = labels.stage(update, key_added, called)
    marker_types.report(summary.index[summary["encodes_marker"]], called.call.marker)
    update.apply()
    return data if copy else None
