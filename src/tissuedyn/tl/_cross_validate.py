"""Compare forms of the model on held-out patients."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from tissuedyn._core.base.parallel import distributed
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.basis import n_terms
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import fits
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._docs import analysis_docs


def _score(cohort: Cohort, settings: all_rates.Settings) -> pd.DataFrame:
    summary = fits.summary_table(all_rates.fit(cohort, settings, np.random.default_rng(0), 1))
    form = {
        "degree": settings.degree,
        "transform": "log" if settings.log else "none",
        "penalized": settings.penalty is None,
    }
    return summary.reset_index(names="cell_type").assign(**form)[
        ["cell_type", *form, "heldout_gain", "heldout_error", "status"]
    ]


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

    Examples
    --------
    >>> td.tl.cross_validate(adata, degrees=[1, 2])
    >>> len(adata.uns["osdr"]["cross_validate"])
    16
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = fits.StoredFit.read(adata, key)
    penalties: list[float | str] = ["auto", 0]
    forms = [
        stored.params._replace(degree=degree, transform=transform, penalty=penalty).settings()
        for degree, transform, penalty in product(degrees, transforms, penalties)
    ]
    if not forms:
        raise ValueError("Give at least one degree and one transform.")
    for settings in forms:
        n_terms(len(stored.layout.populations), settings.degree)
    tables = distributed(_score, stored.cohort, forms, n_jobs=n_jobs, progress="Refitting" if progress else None)
    store_analysis(adata, key, "cross_validate", pd.concat(tables, ignore_index=True))
    return data if copy else None
