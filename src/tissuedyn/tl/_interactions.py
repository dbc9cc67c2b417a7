"""Which types affect which types' division."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tissuedyn._analyses.interactions import cells, result
from tissuedyn._analyses.interactions.tables import tables
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import cohorts
from tissuedyn._data.store.update import check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def interactions(
    data: Data,
    cell_types: Sequence[str] | None = None,
    *,
    patient_key: str | None = None,
    division_key: str = "dividing",
    mask_obs: str | ArrayLike | None = None,
    adjust: str | Sequence[str] = (),
    radii: Sequence[float] | None = None,
    level: float = 0.95,
    use_states: bool = True,
    neighborhood_key: str = "neighborhood",
    key_added: str = "interactions",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    r"""Test, for each pair of types, whether one divides more or less among more of the other.

    For each type, :math:`\mathrm{logit}\, p = a_\mathrm{image} + \sum_j b_j \log_2(1 + N_j)` over all counted types
    :math:`j`. The effect :math:`b_j` so compares cells of one image that have the same numbers of all other
    neighbours. Its error comes from leaving out one patient at a time, and is read against Student's t. This needs
    no fit and no death rate, and draws no random numbers.

    Parameters
    ----------
    {counted}
    cell_types
        The types or states whose pairs are reported; by default all. The others are still held fixed, so this
        changes the q-values alone.
    patient_key
        The column of ``obs`` with the patients, by default found as :func:`fit` finds it. With one or two patients,
        tiles four radii wide stand in for them, and the result says so.
    division_key
        The true-or-false column of ``obs`` that marks dividing cells.
    mask_obs
        The cells whose division is tested, as a true-or-false array, column, or Series by cell name. The others
        still count as neighbours.
    {adjust}
    radii
        Radii in um to compare, such as ``[20, 40, 80, 160]``; by default only the one that was counted. Each pair is
        reported at the radius that fits best, and its p-value and interval pay for that search.
    {level}
    use_states
        Whether the states that were counted take the place of their types.
    neighborhood_key
        The neighbourhoods.
    key_added
        The name of the result.
    {table_key}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key_added]``, which :func:`tissuedyn.get.interactions` reads and :func:`tissuedyn.pl.interactions`
    draws.

    Examples
    --------
    >>> td.tl.interactions(adata, patient_key="patient")
    >>> td.get.interactions(adata, "types").query("role == 'model'")["cell_type"].tolist()
    ['Fibroblast', 'Macrophage']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "interactions")
    level = checks.confidence_level(level)
    counted, cohort, params = cohorts.for_new_fit(
        adata,
        None,
        patient_key=patient_key,
        division_key=division_key,
        mask_obs=mask_obs,
        adjust=adjust,
        degree=1,
        use_states=use_states,
        neighborhood_key=neighborhood_key,
        n_jobs=n_jobs,
    )
    chosen = cells.choose(
        counted,
        cohort,
        params,
        cell_types=cell_types,
        radii=cells.checked_radii(radii, counted),
        mask=mask_obs,
        n_jobs=n_jobs,
    )
    found = tables(chosen, level, n_jobs, "Testing pairs" if progress else None)
    result.write(counted, key_added, chosen, found, level, mask_obs)
    return data if copy else None
