"""Refit with other settings."""

from collections.abc import Sequence

from tissuedyn._analyses.sensitivity import Sweeps
from tissuedyn._analyses.sensitivity import sensitivity as refit
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import entries, inputs
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def sensitivity(
    data: Data,
    *,
    radius: Sequence[float] = (),
    threshold: Sequence[float] = (),
    death: Sequence[float] = (),
    covariates: Sequence[str | Sequence[str]] = (),
    groupby: str | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Refit with one setting changed at a time, and see what becomes of the fixed points and the held-out gain.

    With no setting named, this tries half to one and a half times the radius, the thresholds 0 and 1, death
    times 0.8 and 1.25, and each of the five commonest other types as a covariate, as far as the data allow.

    Parameters
    ----------
    {fitted}
    radius
        Radii in um. The one with the largest held-out gain is the scale on which neighbours matter.
    threshold
        Thresholds of :func:`call_divisions`.
    death
        Factors on all death rates.
    covariates
        Types, or lists of types, to add as covariates.
    groupby
        A column of ``obs`` whose subgroups are fitted separately.
    {key}
    {table_key}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["sensitivity"]`` with two tables that start with the ``setting`` and its ``value`` as
    text; the setting ``"fit"`` is the fit itself. ``summary`` has the columns of
    :func:`tissuedyn.get.summary` by ``cell_type``, and ``fixed_points`` has those of :func:`fixed_points`, in cells
    per neighbourhood of the fit's own radius.

    :func:`tissuedyn.get.sensitivity` reads the result.

    Examples
    --------
    >>> td.tl.sensitivity(adata, radius=[40, 120], groupby="response")
    >>> td.get.sensitivity(adata)["value"].unique().tolist()
    ['as fitted', '40', '120', 'Non-responder', 'Responder']
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    sweeps = Sweeps(
        checks.as_list(radius), checks.as_list(threshold), checks.as_list(death), checks.as_list(covariates), groupby
    )
    if not any(sweeps):
        sweeps = Sweeps.usual(stored)
    result = refit(stored, sweeps, n_jobs, "Refitting" if progress else None)

    parents = {}
    if sweeps.threshold:
        division_key = stored.params.division_key
        _, parents[division_key] = entries.stored(adata, division_key, "call_divisions")
    subgroups = inputs.in_obs("labels", subgroups=groupby)
    stored.store("sensitivity", result, sweeps._asdict(), inputs=subgroups, parents=parents)
    return data if copy else None
