"""Refit on resamples, and tabulate the intervals."""

from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._analyses.forecasts import forecast_tables
from tissuedyn._analyses.tables import every_combination
from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.forecasts import MeanForecast, forecast_names
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.plausible import death_changes
from tissuedyn._core.model.support import find_points
from tissuedyn._data import checks
from tissuedyn._data.results.fit_tables import coefficient_tables, table_name
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.names import frame

_MAX_STARTS = 1_000
_LIGHT_WITHIN_IMAGES = 3.0  # counts vary far less within images than over a cohort, so a penalty shrinks more


def bootstrap(
    stored: StoredFit,
    n_resamples: int,
    *,
    unit: str,
    level: float,
    at: np.ndarray,
    times: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: str | None,
) -> dict[str, Any]:
    """Compute the result of ``tl.bootstrap``."""
    model, fit = stored.dynamics, stored.resume(n_jobs)
    types = model.cell_types
    weights, n_units = _resamples(stored.cohort, unit, n_resamples, rng)
    if fit.settings.random_intercepts:
        light = fit.lightly_penalized(_LIGHT_WITHIN_IMAGES)
        n_effective = _effective_patients(stored.cohort) if unit == "patients" else n_units
    else:
        light, n_effective = fit.lightly_penalized(), n_units
    refits = resampling.refit(light, weights, n_jobs=n_jobs, progress=progress)
    if refits.n_failed:
        checks.warn(
            f"{refits.n_failed} of {n_resamples} resamples had too few events for some rate, or diverged. That rate "
            "is constant in them, and they count as lacking the fixed points."
        )
    models = Dynamics.stack(refits.models).with_death_moved(death_changes(model, stored.evidence, n_resamples))

    def with_interval(rows: pd.DataFrame, estimate: np.ndarray, draws: np.ndarray) -> pd.DataFrame:
        lower, upper = resampling.interval_around(estimate.ravel(), draws.reshape(n_resamples, -1), level, n_effective)
        return rows.assign(estimate=estimate.ravel(), lower=lower, upper=upper)

    result: dict[str, Any] = {}
    tables = coefficient_tables(fit)
    draws_by_kind = np.split(refits.coefficients, np.cumsum([len(table) for table in tables.values()])[:-1], axis=1)
    for (kind, table), draws in zip(tables.items(), draws_by_kind, strict=True):
        result[table_name(kind, "coefficients")] = with_interval(table, table["estimate"].to_numpy(), draws)

    member = np.repeat(np.arange(n_resamples), len(at))
    divisions, _ = models.mean_rates(np.tile(at, (n_resamples, 1)), member)
    rows = every_combination(composition=range(len(at)), cell_type=types)
    result["rates"] = with_interval(rows, model.mean_rates(at)[0], divisions)
    result["compositions"] = frame(at, types)

    points = find_points(model, stored.evidence)
    found = resampling.find_again(models, points, refits.converged)
    rows = every_combination(point=range(len(points.counts)), cell_type=types)
    result["fixed_points"] = with_interval(rows, points.counts, found).assign(
        stability=points.stability.repeat(len(types)), frequency=np.mean(~np.isnan(found), axis=0).ravel()
    )

    forecast = MeanForecast(at_most(stored.compositions(types), _MAX_STARTS), times)
    followed = forecast.follow(model, Coverage.of(model, stored.evidence))
    draws = raw_counts(forecast(models, n_jobs, progress))
    bounds = resampling.interval_around(raw_counts(followed.mean), draws, level, n_effective)
    result |= forecast_tables(followed, bounds, times, forecast_names(model))

    params = {"n_resamples": n_resamples, "n_failed": refits.n_failed, "unit": unit, "n_units": n_units, "level": level}
    return {"params": {**params, "n_effective": n_effective}, **result, "dynamics": models.entry()}


def _effective_patients(cohort: Cohort) -> int:
    """Count the equal patients who would say as much, by Kish's rule: often a few have most of the divisions."""
    divisions, _ = cohort.divisions_by_patient(np.flatnonzero(cohort.fitted))
    return max(round(divisions.sum() ** 2 / max(np.square(divisions).sum(), 1)), resampling.MIN_PATIENTS)


def _resamples(cohort: Cohort, unit: str, n_resamples: int, rng: np.random.Generator) -> tuple[Any, int]:
    """Draw what `resampling.refit` takes, and count the units that are resampled."""
    if unit == "cells":
        return rng.spawn(n_resamples), int(cohort.fitted.sum())
    patients = cohort.fitted_patients
    if len(patients) < resampling.MIN_PATIENTS:
        raise ValueError(
            f"{len(patients)} patients or tiles are too few to resample; it takes {resampling.MIN_PATIENTS}. Fit "
            "more tissue, or use unit='cells' for intervals that hold for this tissue alone."
        )
    return resampling.resampled_weights(patients, cohort.n_patients, n_resamples, rng), len(patients)
