"""Fit the rates, and find where they balance."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tissuedyn._core.fit import all_rates
from tissuedyn._data.checks import Seed
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import cohorts, fits
from tissuedyn._data.store.entries import check_key, store_analysis
from tissuedyn._model import Model


@shared_docs()
def fit(
    data: Data,
    cell_types: Sequence[str] | None = None,
    *,
    patient_key: str | None = None,
    division_key: str = "dividing",
    mask_obs: str | ArrayLike | None = None,
    covariates: Sequence[str] = (),
    degree: int = 2,
    transform: Literal["log"] | None = "log",
    penalty: float | Literal["auto"] = "auto",
    death: float | Sequence[float] | Mapping[str, float] | str | None = None,
    durations: tuple[float, float] = (1, 1),
    max_density: Literal["boundary", "global"] | None = "boundary",
    use_states: bool = True,
    neighborhood_key: str = "neighborhood",
    key_added: str = "osdr",
    table_key: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    r"""Learn how each type's division depends on its neighbourhood.

    For each type, :math:`p(N) = \min(\mathrm{sigmoid}(\beta \cdot \phi(N)), p_\mathrm{max})`, where
    :math:`\phi` holds the monomials of the neighbour counts. Where the neighbourhoods have states, each state
    gets its own rates, and its share is learned from the types around it. The paper's estimator is
    ``transform=None, penalty=0``.

    Parameters
    ----------
    {data}
    cell_types
        The types to model, in order; by default all.
    patient_key
        The column of ``obs`` with the patients; by default each image is one. With fewer than eight, tiles
        four radii wide stand in for them, and ``status`` says so.
    division_key
        The true-or-false column of ``obs`` that marks dividing cells.
    mask_obs
        The cells to fit, as a true-or-false array or column. The others still count as neighbours.
    covariates
        Types that enter the regression but stay fixed in the dynamics.
    degree
        The highest degree of the monomials.
    transform
        ``"log"`` for monomials of ``log2(1 + count)``, None for raw counts.
    penalty
        The ridge penalty on the standardised terms, or ``"auto"`` to choose it on held-out patients.
    death
        The chance to die in one step: by default each type's mean division, which assumes a steady state. Or a
        number, a value per type or state, or a true-or-false column of ``obs`` to fit a second regression to.
    durations
        How long the division marker and the death marker stay on, in any one unit.
    max_density
        The correction that stops growth at the 95% quantile of a type's counts: at that ``"boundary"``, sized
        by the largest growth anywhere (``"global"``, as in the published figures), or None.
    use_states
        Whether to use the states that were counted.
    neighborhood_key
        The neighbourhoods.
    key_added
        The name of the result.
    {table_key}
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes ``obs[f"{key_added}_division"]`` and ``obs[f"{key_added}_growth"]``, NaN for cells that were not
    fitted, and ``uns[key_added]`` with the tables

    ``coefficients``
        A row per type and term.
    ``summary``
        A row per type: ``n_cells``, ``n_dividing``, ``death``, ``penalty``, ``heldout_gain`` (the share of a
        constant rate's log-loss that the model removes in unseen patients) and its standard error
        ``heldout_error``, ``pvalue`` (for an effect within
        images, with the patient as the unit), ``pvalue_cells`` (the paper's, which is far too small where
        patients differ) and ``status``.

    Death from a marker adds ``death_coefficients`` and ``death_summary``. States add ``state_coefficients``
    and ``state_summary``, for each state against its type's commonest.

    Examples
    --------
    >>> td.tl.fit(adata, ["Fibroblast", "Macrophage"], patient_key="patient")
    >>> adata.uns["osdr"]["summary"]["status"].tolist()
    ['ok', 'ok']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "fit")
    cohort, params = cohorts.read_for_new_fit(
        adata,
        cell_types,
        patient_key=patient_key,
        division_key=division_key,
        mask_obs=mask_obs,
        covariates=covariates,
        degree=degree,
        transform=transform,
        penalty=penalty,
        death=death,
        durations=durations,
        max_density=max_density,
        use_states=use_states,
        neighborhood_key=neighborhood_key,
    )
    fitted = all_rates.fit(cohort, params.settings(), np.random.default_rng(rng), n_jobs)
    fits.write(adata, key_added, *fits.entry(cohort, fitted, params, n_jobs))
    return data if copy else None


@shared_docs()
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
    Writes the table of :meth:`tissuedyn.Model.fixed_points` to ``uns[key]["fixed_points"]``.

    Examples
    --------
    >>> td.tl.fixed_points(adata)
    >>> len(adata.uns["osdr"]["fixed_points"].query("stability == 'stable' and supported"))
    2
    """
    data, adata = writable(data, table_key, copy=copy)
    store_analysis(adata, key, "fixed_points", Model.from_adata(adata, key).fixed_points())
    return data if copy else None
