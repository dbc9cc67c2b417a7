"""Check the fitted rates against the labels of held-out patients."""

import numpy as np
import pandas as pd

from tissuedyn._core.inference import heldout
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._docs import analysis_docs


def calibration_table(
    stored: StoredFit, bin_size: int | None = None, rng: checks.Seed = 0, n_jobs: int | None = None
) -> pd.DataFrame:
    """Compute the table of :func:`calibration`."""
    cohort, generator, tables = stored.cohort, np.random.default_rng(rng), []
    for part in heldout.predictions(cohort, stored.regressions(n_jobs), n_jobs):
        n_cells = len(part.rows)
        n_bins = int(np.clip(part.labels.sum() // 25, 1, 12)) if bin_size is None else max(1, n_cells // bin_size)
        checks.within_limit(n_bins, 2_000, "bins", "Raise bin_size.")
        bins = np.empty(n_cells, int)
        bins[np.argsort(part.predicted)] = np.arange(n_cells) * n_bins // n_cells
        observed, error = heldout.binned_means(part.labels, bins, cohort.patients_of(part.rows))
        sizes = np.bincount(bins)
        columns = {
            "rate": part.kind,
            "cell_type": stored.layout.modelled_populations[part.subject],
            "n_cells": sizes,
            "predicted": np.bincount(bins, part.predicted) / sizes,
            "observed": observed,
            "error": error,
            "shuffled": generator.multivariate_hypergeometric(sizes, part.labels.sum()) / sizes,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


@analysis_docs
def calibration(
    data: Data,
    *,
    bin_size: int | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    """Set predicted against observed division, death and state shares, in bins, on held-out patients.

    Each cell is predicted by a model that was refitted, with the fit's penalty, without a tenth of the patients.
    The ten models are scaled to one overall rate, so that the bins sort cells by their neighbourhoods alone.

    Parameters
    ----------
    {fitted}
    bin_size
        Cells per bin; by default there are up to twelve bins with 25 events or more.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes ``uns[key]["calibration"]``, a row per bin: ``rate`` (``"division"``, ``"death"`` or ``"state"``),
    ``cell_type`` (or state), ``n_cells``, ``predicted``, ``observed``, its standard ``error`` across patients,
    and what ``shuffled`` labels give.

    Examples
    --------
    >>> td.tl.calibration(adata)
    >>> bins = adata.uns["osdr"]["calibration"]
    >>> bool(bins["predicted"].corr(bins["observed"]) > 0.8)
    True
    """
    data, adata = writable(data, table_key, copy=copy)
    bin_size = None if bin_size is None else checks.whole_number(bin_size, "bin_size")
    store_analysis(adata, key, "calibration", calibration_table(StoredFit.read(adata, key), bin_size, rng, n_jobs))
    return data if copy else None


@analysis_docs
def extremes(
    data: Data,
    *,
    share: float = 0.1,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    """Describe the neighbourhoods in which each type is predicted to divide most and least.

    Cells are ranked by models that did not see their patient, so the observed rates are a fair check.

    Parameters
    ----------
    {fitted}
    share
        The share of a type's cells at each end.
    {key}
    {table_key}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes ``uns[key]["extremes"]`` with two tables by ``cell_type`` (or state) and ``end`` (``"least"`` or
    ``"most"``): ``rates``, with ``n_cells``, ``predicted``, ``observed`` and its standard ``error`` across
    patients; and ``compositions``, with each ``neighbor``'s mean ``count`` and its ``error``.

    Examples
    --------
    >>> td.tl.extremes(adata)
    >>> adata.uns["osdr"]["extremes"]["rates"]["end"].tolist()
    ['least', 'most', 'least', 'most']
    """
    data, adata = writable(data, table_key, copy=copy)
    share = checks.number(share, "share", high=0.5, strict=True)
    stored = StoredFit.read(adata, key)
    cohort, layout, rates, compositions = stored.cohort, stored.layout, [], []
    for part in heldout.predictions(cohort, stored.regressions(n_jobs), n_jobs):
        if part.kind != "division":
            continue
        size = max(1, int(share * len(part.rows)))
        order = np.argpartition(part.predicted, [size - 1, -size])
        for end, cells in (("least", order[:size]), ("most", order[-size:])):
            rows, name = part.rows[cells], layout.modelled_populations[part.subject]
            (observed, error), *counts = (
                np.ravel(heldout.binned_means(values, np.zeros(size, int), cohort.patients_of(rows)))
                for values in (part.labels[cells], *cohort.population_counts(rows).T)
            )
            rates.append((name, end, size, part.predicted[cells].mean(), observed, error))
            compositions += [
                (name, end, other, *count) for other, count in zip(layout.populations, counts, strict=True)
            ]
    result = {
        "share": share,
        "rates": pd.DataFrame(rates, columns=["cell_type", "end", "n_cells", "predicted", "observed", "error"]),
        "compositions": pd.DataFrame(compositions, columns=["cell_type", "end", "neighbor", "count", "error"]),
    }
    store_analysis(adata, key, "extremes", result)
    return data if copy else None
