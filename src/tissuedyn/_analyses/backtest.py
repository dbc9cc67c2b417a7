"""Tabulate forecasts beside what later samples showed, and score them against two baselines."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.fit.cohort import FEWEST_TO_COMPARE, Cohort
from tissuedyn._core.inference import backtest as core
from tissuedyn._core.model.verdict import ALPHA
from tissuedyn._data.results import time_courses
from tissuedyn._data.results.stored_fit import StoredFit

BASELINES = ("no_change", "trend")

# Where too few patients allow no test, two errors differ clearly if there are this many samples and this factor.
_FEWEST_SAMPLES = 5
_CLEARLY = 1.5
_NEGLIGIBLE = 0.05  # doublings


def timed_cohort(stored: StoredFit, time_key: str, time_per_step: float) -> Cohort:
    """Give a fit's cells times, and a step of known length."""
    times = time_courses.read(stored.neighborhoods, stored.layout, stored.patients, time_key, time_per_step)
    return replace(stored.cohort, times=times)


def backtest(
    stored: StoredFit, cohort: Cohort, plan: core.Plan, n_jobs: int | None, progress: str | None
) -> dict[str, Any]:
    """Compute the tables of ``tl.backtest``."""
    found = core.backtest(cohort, stored.settings, plan, n_jobs, progress)
    types = stored.layout.modelled
    names = stored.patients.names
    if not plan.schedule.is_paired:
        names = ["all"] if len(plan.splits) == 1 else [f"fold {i + 1}" for i in range(len(plan.splits))]
    patients = np.array(names, object)[found.series]
    rows = pd.DataFrame({"patient": patients, "start_time": found.start_time, "time": found.time})
    forecasts = rows.loc[rows.index.repeat(len(types))].reset_index(drop=True)
    forecasts["cell_type"] = types * len(rows)
    for name in ("observed", "forecast", "lower", "upper", *BASELINES):
        forecasts[name] = getattr(found, name).ravel()
    held_out = ["patients"] * plan.holds_out_patients + ["times"] * plan.holds_out_times
    summary = _scores(found).assign(held_out=" and ".join(held_out))
    summary.insert(0, "cell_type", types)
    return {"forecasts": forecasts, "summary": summary}


def _scores(found: core.Forecasts) -> pd.DataFrame:
    """Give each type its mean errors in doublings, and test each baseline's against the forecast's by patient."""
    from scipy.special import stdtr

    def errors(name: str) -> np.ndarray:
        by_sample = np.abs(log_counts(getattr(found, name)) - log_counts(found.observed))
        return pd.DataFrame(by_sample).groupby(found.series).mean().to_numpy()

    own = errors("forecast")
    n_series = len(own)
    scores = {"n_samples": len(found.time), "error": own.mean(axis=0)}
    for name in BASELINES:
        baseline = errors(name)
        gain = baseline - own
        scores[f"{name}_error"] = baseline.mean(axis=0)
        scores[f"{name}_pvalue"] = np.nan
        if n_series >= FEWEST_TO_COMPARE:
            t = gain.mean(axis=0) / (gain.std(axis=0, ddof=1) / np.sqrt(n_series) + 1e-300)
            scores[f"{name}_pvalue"] = 2 * stdtr(n_series - 1, -np.abs(t))
    table = pd.DataFrame(scores)
    return table.assign(predicts=[_verdict(row) for _, row in table.iterrows()])


def _verdict(scores: pd.Series) -> str:
    """Say no if a baseline is clearly better, and yes if no change is clearly worse and the trend hardly better."""
    error, no_change, trend = scores[["error", "no_change_error", "trend_error"]]

    def is_clear(name: str) -> bool:
        if not np.isnan(scores[f"{name}_pvalue"]):
            return scores[f"{name}_pvalue"] < ALPHA
        low, high = sorted((error, scores[f"{name}_error"]))
        return scores["n_samples"] >= _FEWEST_SAMPLES and high > max(_CLEARLY * low, low + _NEGLIGIBLE)

    if any(error > scores[f"{name}_error"] and is_clear(name) for name in BASELINES):
        return "no"
    return "yes" if error < no_change and is_clear("no_change") and error < trend + _NEGLIGIBLE else "cannot tell"
