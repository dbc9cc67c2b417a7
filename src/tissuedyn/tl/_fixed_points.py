"""Find where the rates balance."""

from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.model import model_of
from tissuedyn._model.parts import stored_fixed_points
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def fixed_points(data: Data, *, key: str = "osdr", table_key: str | None = None, copy: bool = False) -> "Data | None":
    """Find the compositions at which nothing changes, up to twice the largest counts in the data.

    For a section, or another density of a covariate, use :meth:`tissuedyn.Model.hold`.

    Parameters
    ----------
    {fitted}
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes the table of :meth:`tissuedyn.Model.fixed_points` to ``uns[key]["fixed_points"]``, which
    :func:`tissuedyn.get.fixed_points` reads.

    Examples
    --------
    >>> td.tl.fixed_points(adata)
    >>> len(td.get.fixed_points(adata).query("stability == 'stable' and supported"))
    2
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    stored.store("fixed_points", stored_fixed_points(model_of(stored)), {})
    return data if copy else None
