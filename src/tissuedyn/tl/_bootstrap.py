"""Uncertainty by resampling."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.forecasts import MeanForecast, forecast_names, spaced_times
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.dynamics import Dynamics, stack
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import fits
from tissuedyn._data.results.tables import find_points
from tissuedyn._data.store.entries import store_analysis
from tissuedyn._data.store.names import frame
from tissuedyn.tl._docs import analysis_docs

SAME_POINT = 2.0
"""Log2 units within which a resample's fixed point can be the same as the fit's."""

MIN_UNITS = 5
_MAX_STARTS = 1_000


@analysis_docs
def bootstrap(
    data: Data,
    n_resamples: int = 200,
    *,
    unit: Literal["patients", "cells"] = "patients",
    level: float = 0.95,
    at: ArrayLike | None = None,
    n_steps: int = 1000,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Refit on resampled patients, for intervals on coefficients, rates, fixed points and forecasts.

    The intervals are for what this estimator would give on a very large cohort. They leave out its bias, above
    all that of taking death as the mean division; see :func:`sensitivity`. Each resample has its own death
    rates and keeps the fit's maximal densities. Its penalty is light, since a strong one would make every
    resample agree that nothing happens. An interval is widened to hold the estimate, if need be.

    Parameters
    ----------
    {fitted}
    n_resamples
        The number of refits.
    unit
        What to resample. ``"cells"`` ignores that patients differ, and gives intervals that are too narrow.
    {level}
    at
        Compositions by types at which to report division; by default each type's median neighbourhood.
    n_steps
        The length of the forecast.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["bootstrap"]``, with ``params`` (among them ``n_failed``), the resampled models, and
    tables that have ``estimate``, ``lower`` and ``upper``:

    ``coefficients``, ``death_coefficients``, ``state_coefficients``
        By ``cell_type`` and ``term``.
    ``rates``
        Division by ``composition``, a row of the table ``compositions``, and ``cell_type``.
    ``fixed_points``
        By ``point``, a row of :func:`fixed_points`' table, and ``cell_type``, with the ``stability`` and the
        ``frequency`` of resamples that have such a point within a factor of four.
    ``forecast``
        By ``time`` and ``cell_type`` (or state): the mean density, on the log scale, of up to 1,000 images.

    Examples
    --------
    >>> td.tl.bootstrap(adata, 50)
    >>> adata.uns["osdr"]["bootstrap"]["fixed_points"].columns.tolist()
    ['point', 'cell_type', 'estimate', 'lower', 'upper', 'stability', 'frequency']
    """
    data, adata = writable(data, table_key, copy=copy)
    checks.require_option(unit, ("patients", "cells"), "unit")
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    level = checks.number(level, "level", high=0.999, strict=True)
    times = spaced_times(checks.whole_number(n_steps, "n_steps"))
    stored, generator = fits.StoredFit.read(adata, key), np.random.default_rng(rng)
    model, cohort = stored.dynamics, stored.cohort
    at = _typical(stored) if at is None else checks.compositions(at, model.cell_types, "at")
    fit, patients = stored.regressions(n_jobs), cohort.fitted_patients
    if unit == "patients" and len(patients) < MIN_UNITS:
        raise ValueError(
            f"{len(patients)} patients or tiles are too few to resample; it takes {MIN_UNITS}. Fit more tissue, or "
            "use unit='cells' for intervals that hold for this tissue alone."
        )
    weights = (
        generator.spawn(n_resamples)
        if unit == "cells"
        else resampling.resampled_weights(patients, cohort.n_patients, n_resamples, generator)
    )
    initial = stored.starts(model.cell_types)[1]
    mean_forecast = MeanForecast(initial[:: -(-len(initial) // _MAX_STARTS)], times)
    label = "Resampling" if progress else None
    refits = resampling.refit(fit.lightly_penalized(), weights, n_jobs=n_jobs, progress=label)
    if n_failed := int((~refits.converged).sum()):
        checks.warn(
            f"{n_failed} of {n_resamples} resamples had too few events for some rate, or diverged. That rate is "
            "constant in them, and they count as lacking the fixed points."
        )
    models, n_units = stack(refits.models), len(patients) if unit == "patients" else int(stored.mask.sum())

    def with_interval(estimates: pd.DataFrame, draws: np.ndarray) -> pd.DataFrame:
        (lower, upper), own = resampling.interval(draws, level, n_units).reshape(2, -1), estimates["estimate"]
        return estimates.assign(lower=np.minimum(lower, own), upper=np.maximum(upper, own))

    def table(rows: dict, estimate: np.ndarray, draws: np.ndarray) -> pd.DataFrame:
        index = pd.MultiIndex.from_product(list(rows.values()), names=list(rows)).to_frame(index=False)
        return with_interval(index.assign(estimate=estimate.ravel()), draws)

    params = {"n_resamples": n_resamples, "n_failed": n_failed, "unit": unit, "n_units": n_units, "level": level}
    result: dict = {"params": params}
    first = 0
    for kind, coefficients in fits.coefficient_tables(fit).items():
        draws = refits.coefficients[:, first : (first := first + len(coefficients))]
        result[fits.table_name(kind, "coefficients")] = with_interval(coefficients, draws)

    member, types = np.repeat(np.arange(n_resamples), len(at)), model.cell_types
    rates = models.mean_rates(np.tile(at, (n_resamples, 1)), member)[0].reshape(n_resamples, -1)
    result["rates"] = table({"composition": range(len(at)), "cell_type": types}, model.mean_rates(at)[0], rates)
    result["compositions"] = frame(at, types)

    points = find_points(model, stored.evidence)
    found = find_again(models, points, refits.converged)
    result["fixed_points"] = table(
        {"point": range(len(points.counts)), "cell_type": types}, points.counts, found
    ).assign(stability=points.stability.repeat(len(types)), frequency=np.mean(~np.isnan(found), axis=0).ravel())
    rows = {"time": times, "cell_type": forecast_names(model)}
    result["forecast"] = table(
        rows, raw_counts(mean_forecast([model])), raw_counts(mean_forecast(refits.models, n_jobs, label))
    )
    store_analysis(adata, key, "bootstrap", {**result, "dynamics": fits.dynamics_entry(models)})
    return data if copy else None


def find_again(models: Dynamics, points: fixed_points.FixedPoints, converged: np.ndarray) -> np.ndarray:
    """Find the fit's fixed points in each resample; NaN where one is missing."""
    found = fixed_points.track(models, points, len(converged), SAME_POINT)
    found[~converged] = np.nan
    return found


def _typical(stored: fits.StoredFit) -> np.ndarray:
    evidence, free = stored.evidence, stored.dynamics.free
    return np.array(
        [np.median(evidence.counts[evidence.cell_type == i][:, free], axis=0) for i in np.unique(evidence.cell_type)]
    )
