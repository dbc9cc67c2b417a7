"""Check the fitted rates, and other forms of the model, against the labels of held-out patients."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from tissuedyn._analyses.tables import Tables
from tissuedyn._core.base.parallel import distributed
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.inference.heldout import binned_means, predictions
from tissuedyn._data import checks
from tissuedyn._data.results.fit_tables import summary_table
from tissuedyn._data.results.stored_fit import StoredFit

_EVENTS_PER_BIN = 25  # which measure a bin's rate to a fifth
_USUAL_BINS = 12
_MAX_BINS = 2_000


def calibration(stored: StoredFit, bin_size: int | None, rng: np.random.Generator, n_jobs: int | None) -> pd.DataFrame:
    """Compute the table of ``tl.calibration``."""
    cohort = stored.cohort
    tables = []
    for part in predictions(cohort, stored.resume(n_jobs), n_jobs):
        n_events = part.labels.sum()
        n_bins = min(n_events // _EVENTS_PER_BIN, _USUAL_BINS) if bin_size is None else len(part.rows) // bin_size
        checks.within_limit(n_bins, _MAX_BINS, "bins", "Raise bin_size.")
        bins = part.bins(max(int(n_bins), 1))
        observed, error = binned_means(part.labels, bins, cohort.patients_of(part.rows), part.exposure)
        exposure = np.where(np.isnan(observed), np.nan, np.bincount(bins, part.exposure))
        columns = {
            "rate": part.kind,
            "cell_type": stored.layout.populations[part.population],
            "n_cells": np.bincount(bins),
            "predicted": np.bincount(bins, part.predicted) / exposure,
            "observed": observed,
            "error": error,
            "shuffled": part.shuffled_events(bins, rng) / exposure,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def extremes(stored: StoredFit, share: float, n_jobs: int | None) -> Tables:
    """Compute the tables of ``tl.extremes``."""
    cohort, populations = stored.cohort, stored.layout.populations
    rates, compositions = [], []
    for part in predictions(cohort, stored.resume(n_jobs), n_jobs):
        if part.kind != "division":
            continue
        name = populations[part.population]
        for end, cells in zip(("least", "most"), part.ends(share), strict=True):
            rows = part.rows[cells]
            patient = cohort.patients_of(rows)
            predicted, _ = _mean_and_error(part.predicted[cells], patient, part.exposure[cells])
            observed = _mean_and_error(part.labels[cells], patient, part.exposure[cells])
            rates.append((name, end, len(rows), predicted, *observed))
            for neighbor, counts in zip(populations, cohort.population_counts(rows).T, strict=True):
                compositions.append((name, end, neighbor, *_mean_and_error(counts, patient)))
    return {
        "rates": pd.DataFrame(rates, columns=["cell_type", "end", "n_cells", "predicted", "observed", "error"]),
        "compositions": pd.DataFrame(compositions, columns=["cell_type", "end", "neighbor", "count", "error"]),
    }


def _mean_and_error(values: np.ndarray, patient: np.ndarray, exposure: np.ndarray | None = None) -> tuple[float, float]:
    (mean,), (error,) = binned_means(values, np.zeros(len(values), int), patient, exposure)
    return mean, error


def cross_validate(
    stored: StoredFit,
    degrees: Sequence[int],
    transforms: Sequence[str | None],
    n_jobs: int | None,
    progress: str | None,
) -> pd.DataFrame:
    """Compute the table of ``tl.cross_validate``."""
    penalties: list[float | str] = ["auto", 0]
    forms = [
        stored.params._replace(degree=degree, transform=transform, penalty=penalty).settings(stored.layout)
        for degree, transform, penalty in product(degrees, transforms, penalties)
    ]
    if not forms:
        raise ValueError("Give at least one degree and one transform.")
    return pd.concat(
        distributed(_score_form, stored.cohort, forms, n_jobs=n_jobs, progress=progress), ignore_index=True
    )


def _score_form(cohort: Cohort, settings: Settings) -> pd.DataFrame:
    fit = all_rates.fit(cohort, settings, 1)
    form = {
        "degree": settings.degree,
        "transform": "log" if settings.log else "none",
        "penalized": settings.penalty is None,
    }
    table = summary_table(fit).reset_index(names="cell_type").assign(**form)
    return table[["cell_type", *form, "heldout_gain", "heldout_error", "status"]]
