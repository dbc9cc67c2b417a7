"""Dissolve clusters that only encode a state, such as division, into the cell types."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tissuedyn._core.base.profiles import reassign as move
from tissuedyn._data import checks
from tissuedyn._data.read import columns, profiles
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import reassigned
from tissuedyn._data.store.update import check_key
from tissuedyn.tl._docs import analysis_docs

_FEWEST_MARKERS = 3  # any two profiles of two markers correlate perfectly


@analysis_docs
def reassign(
    data: Data,
    cluster_key: str,
    clusters: str | Sequence[str],
    *,
    exclude: str | Sequence[str],
    layer: str | None = None,
    key_added: str = "reassigned",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Give each cell of some clusters the other type whose mean marker profile correlates best with its own.

    A cluster such as ``"Ki67+"`` holds the dividing cells of several types, which then seem not to divide. As in
    the paper, its cells go back to their types by Pearson's correlation over all markers but some. Where the name
    gives the type, as ``"Tumor: Positive"`` does, renaming the cluster is surer.

    Parameters
    ----------
    {data}
    cluster_key
        The column of ``obs`` with the cell types.
    clusters
        The clusters to dissolve. They are taken in order, and cells that have moved count towards the later means.
    exclude
        The markers to leave out: the division marker, DNA stains, and others that say nothing of a cell's type.
    layer
        The layer with the intensities, by default ``X``. They are used as they are, so bright markers weigh most.
    key_added
        The name of the result.
    {table_key}
    {copy}

    Returns
    -------
    Writes all cells' types to the categorical ``obs[key_added]``, to be used as `cluster_key` from here on, and the
    numbers of cells that moved to ``uns[key_added]``, which :func:`tissuedyn.get.reassign` reads. A cell with the same
    value of every marker gets no type, and a warning says how many did.

    Examples
    --------
    >>> import anndata, pandas
    >>> markers = pandas.DataFrame({"CD3": [9, 0, 7], "CD20": [1, 8, 0], "CD68": [0, 1, 1], "Ki67": [0, 0, 9]})
    >>> cells = anndata.AnnData(markers.rename(index=str))
    >>> cells.obs["cluster"] = ["T", "B", "Ki67+"]
    >>> td.tl.reassign(cells, "cluster", "Ki67+", exclude="Ki67")
    >>> cells.obs["reassigned"].tolist()
    ['T', 'B', 'T']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "reassign")
    before = columns.few_labels(adata, cluster_key, "cell types").without_unused()
    sources = list(dict.fromkeys(checks.known_names(clusters, before.names, f"cell types in obs[{cluster_key!r}]")))
    if not sources:
        raise ValueError("clusters is empty. Name the clusters whose cells are to be reassigned.")
    if len(sources) == len(before.names):
        raise ValueError(
            f"obs[{cluster_key!r}] has no other type to give these cells. Leave the real types out of clusters."
        )
    excluded = checks.known_names(exclude, adata.var_names.tolist(), "markers in var_names")
    markers = adata.var_names[~adata.var_names.isin(excluded)].tolist()
    if len(markers) < _FEWEST_MARKERS:
        raise ValueError(
            f"Only the markers {checks.listing(markers)} are left, and a correlation needs at least {_FEWEST_MARKERS}. "
            "Exclude fewer, or give these cells their types by other means."
        )

    source_codes = [before.names.index(name) for name in sources]
    codes = move(before.codes, len(before.names), source_codes, partial(profiles.blocks, adata, markers, layer))
    _report_untyped(codes[np.isin(before.codes, source_codes)] < 0)
    how = reassigned.Reassignment(cluster_key, sources, excluded, layer)
    reassigned.write(adata, key_added, how, markers, before, columns.Labels(codes, before.names))
    return data if copy else None


def _report_untyped(is_untyped: np.ndarray) -> None:
    """Say how many of the cells that were to move got no type, and refuse markers that give none any."""
    if is_untyped.all():
        raise ValueError(
            "No cell could be reassigned: these cells, or all other types, have the same value of every marker. "
            "Name the layer that holds the intensities, or exclude fewer markers."
        )
    if is_untyped.any():
        checks.warn(
            f"{is_untyped.sum():,} of the {len(is_untyped):,} cells to reassign have the same value of every marker, "
            "so they resemble no type and get none. Cells without a type are neither counted nor fitted."
        )
