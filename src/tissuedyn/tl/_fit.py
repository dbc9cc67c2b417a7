"""Fit the rates."""

from collections.abc import Mapping, Sequence
from typing import Literal

from numpy.typing import ArrayLike

from tissuedyn._core.fit import all_rates
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import cohorts, fits, time_courses
from tissuedyn._data.store import inputs
from tissuedyn._data.store.update import Update, check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def fit(
    data: Data,
    cell_types: Sequence[str] | None = None,
    *,
    patient_key: str | None = None,
    division_key: str = "dividing",
    mask_obs: str | ArrayLike | None = None,
    covariates: Sequence[str] = (),
    adjust: str | Sequence[str] = (),
    degree: int = 2,
    transform: Literal["log"] | None = "log",
    penalty: float | Literal["auto"] = "auto",
    random_intercepts: bool | None = None,
    death: float | Sequence[float] | Mapping[str, float] | str | None = None,
    durations: tuple[float, float] | None = None,
    time_key: str | None = None,
    time_per_step: float | None = None,
    max_density: Literal["outside", "boundary", "global"] | None = "outside",
    use_states: bool = True,
    neighborhood_key: str = "neighborhood",
    key_added: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    r"""Learn how each type's division depends on its neighbourhood.

    For each type, :math:`p(N) = \min(\mathrm{sigmoid}(\beta \cdot \phi(N)), p_\mathrm{max})`, where
    :math:`\phi` holds the monomials of the neighbour counts. Where the neighbourhoods have states, each state
    gets its own rates, and its share is learned from the types around it.

    Patients and their images have overall rates of their own, as random intercepts, and the model's rate is an
    average patient's. The paper's estimator pools them: it is ``transform=None, penalty=0``.

    Parameters
    ----------
    {data}
    cell_types
        The types to model, in order; by default all.
    {cells}
    covariates
        Types that enter the regression but stay fixed in the dynamics.
    {adjust}
    degree
        The highest degree of the monomials. The default fit takes as many as a type's divisions can carry, at ten
        for each, starting with those of its own count.
    transform
        ``"log"`` for monomials of ``log2(1 + count)``, None for raw counts.
    penalty
        The ridge penalty on the standardised terms, or ``"auto"`` to choose it on held-out patients. A
        number fits all terms.
    random_intercepts
        Whether patients and images have their own overall rates; by default unless `penalty` is 0. A pooled fit has
        all terms, and is scored against one rate for all images.
    death
        The chance to die in one step: by default each type's mean division, which assumes a steady state and
        gets a range, or with `time_key` measured. Or a number, values for some types or states, or a true-or-false
        column of ``obs`` to fit a second regression to.
    durations
        How long the division marker and the death marker stay on, in any one unit; by default equally long.
    time_key
        A numeric column of ``obs`` with each image's time. Death is then division less the change in density: within
        patients where most have several times, and else between the cohort's means.
    time_per_step
        How long the division marker stays on, in the unit of `time_key`. Left out, it is estimated from how the
        patients' changes follow their division, and the fit is refused if that is too unsure.
    max_density
        The correction that keeps densities finite. By default it acts ``"outside"`` the data alone. The papers' stops
        growth at the 95% quantile of a type's counts: at that ``"boundary"``, or sized by the largest growth anywhere
        (``"global"``, as in the published figures). Or None.
    use_states
        Whether to use the states that were counted.
    neighborhood_key
        The neighbourhoods.
    key_added
        The name of the result.
    {table_key}
    rng
        Has no effect, as the fit and its tests draw no random numbers.
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``obs[f"{key_added}_division"]`` and ``obs[f"{key_added}_growth"]``, NaN for cells that were not
    fitted, and ``uns[key_added]``. Read that with :func:`tissuedyn.get.summary`,
    :func:`tissuedyn.get.coefficients` and :meth:`tissuedyn.Model.from_adata`. An earlier fit under this name is
    removed, with all that was made from it.

    Examples
    --------
    >>> td.tl.fit(adata, ["Fibroblast", "Macrophage"], patient_key="patient")
    >>> td.get.summary(adata)["status"].tolist()
    ['ok', 'ok']
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "fit")
    neighborhoods, cohort, params = cohorts.for_new_fit(
        adata,
        cell_types,
        patient_key=patient_key,
        division_key=division_key,
        mask_obs=mask_obs,
        covariates=covariates,
        adjust=adjust,
        degree=degree,
        transform=transform,
        penalty=penalty,
        random_intercepts=random_intercepts,
        death=death,
        durations=durations,
        time_key=time_key,
        time_per_step=time_per_step,
        max_density=max_density,
        use_states=use_states,
        neighborhood_key=neighborhood_key,
        n_jobs=n_jobs,
    )
    settings = params.settings(cohort.layout)
    fitted = all_rates.fit(cohort, settings, n_jobs, progress="Fitting" if progress else None)
    finished = fitted.finished(cohort, n_jobs)
    if (timing := finished.evidence.death.timing) is not None:
        time_courses.check_timing(timing, cohort.layout, settings.death, str(time_key))
    mask_key = mask_obs if isinstance(mask_obs, str) else None
    origin = fits.Origin("tl.fit", None, inputs.in_obs("flags", chosen_cells=mask_key))
    update = Update(adata)
    fits.stage(update, key_added, neighborhoods, cohort, fitted, finished, params, origin)
    update.apply()
    return data if copy else None
