"""Compare forms of the model on held-out patients."""

from collections.abc import Sequence
from typing import Literal

from tissuedyn._analyses import heldout
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def cross_validate(
    data: Data,
    *,
    degrees: Sequence[int] = (1, 2, 3),
    transforms: Sequence[Literal["log"] | None] = ("log", None),
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Compare degrees and transforms, with the default penalty and with none, on held-out patients.

    Parameters
    ----------
    {fitted}
    degrees
        The degrees to try.
    transforms
        The transforms to try.
    {key}
    {table_key}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["cross_validate"]``, a row per ``cell_type``, ``degree``, ``transform`` (``"log"`` or
    ``"none"``) and ``penalized``, with ``heldout_gain``, ``heldout_error`` and ``status``.

    :func:`tissuedyn.get.cross_validate` reads the result.

    Examples
    --------
    >>> td.tl.cross_validate(adata, degrees=[1, 2])
    >>> len(td.get.cross_validate(adata))
    16
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    degrees = checks.as_list(degrees)
    transforms = [None] if transforms is None else checks.as_list(transforms)
    table = heldout.cross_validate(stored, degrees, transforms, n_jobs, "Refitting" if progress else None)
    stored.store("cross_validate", table, {"degrees": degrees, "transforms": transforms})
    return data if copy else None
