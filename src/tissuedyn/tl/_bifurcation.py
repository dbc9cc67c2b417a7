"""How the fixed points move with a held type's density."""

from collections.abc import Sequence

from tissuedyn._analyses.fates import densities_in_data, points_along
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.model import model_of
from tissuedyn.tl._docs import analysis_docs

_MAX_VALUES = 1_000


@analysis_docs
def bifurcation(
    data: Data,
    covariate: str,
    values: Sequence[float] | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Follow the fixed points as one type's density changes.

    Parameters
    ----------
    {fitted}
    covariate
        A covariate, or a modelled type to hold.
    values
        Its densities in cells per neighbourhood; by default 25 that span the data.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["bifurcation"]``: the ``covariate``, and ``fixed_points``, which is the table of
    :func:`fixed_points` for each ``value``.

    :func:`tissuedyn.get.bifurcation` reads the result.

    Examples
    --------
    >>> td.tl.bifurcation(adata, "Fibroblast", [4, 16, 64])
    >>> td.get.bifurcation(adata)["value"].unique().tolist()
    [4.0, 16.0, 64.0]
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    (covariate,) = checks.known_names([covariate], stored.layout.types, "types of the fit")
    values = densities_in_data(stored, covariate) if values is None else checks.as_list(values)
    checks.whole_number(len(values), "The number of values", high=_MAX_VALUES)
    result = {"covariate": covariate, "fixed_points": points_along(model_of(stored), covariate, values)}
    stored.store("bifurcation", result, {"covariate": covariate, "values": values})
    return data if copy else None
