"""The neighbourhoods in which cells are predicted to divide most and least."""

from tissuedyn._analyses import heldout
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def extremes(
    data: Data,
    *,
    share: float = 0.1,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    """Describe the neighbourhoods in which each type is predicted to divide most and least.

    Cells are ranked by models that did not see their patient, so the observed rates are a fair check.

    Parameters
    ----------
    {fitted}
    share
        The share of a type's cells at each end.
    {key}
    {table_key}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes ``uns[key]["extremes"]`` with two tables by ``cell_type`` (or state) and ``end`` (``"least"`` or
    ``"most"``): ``rates``, with ``n_cells``, ``predicted``, ``observed`` and its standard ``error`` across
    patients; and ``compositions``, with each ``neighbor``'s mean ``count`` and its ``error``.

    :func:`tissuedyn.get.extremes` reads the result.

    Examples
    --------
    >>> td.tl.extremes(adata)
    >>> td.get.extremes(adata)["end"].tolist()
    ['least', 'most', 'least', 'most']
    """
    data, adata = writable(data, table_key, copy=copy)
    settings = {"share": checks.number(share, "share", high=0.5, strict=True)}
    stored = StoredFit.read(adata, key)
    stored.store("extremes", {**settings, **heldout.extremes(stored, settings["share"], n_jobs)}, settings)
    return data if copy else None
