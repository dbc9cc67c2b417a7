"""Compare the dynamics of two groups of patients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.fit import all_rates
from tissuedyn._core.inference import comparison, resampling
from tissuedyn._core.inference.classification import wins
from tissuedyn._core.inference.forecasts import MeanForecast, forecast_names, spaced_times
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import fits
from tissuedyn._data.results import groups as grouping
from tissuedyn._data.store.entries import check_key, store_analysis
from tissuedyn.sim import _starts
from tissuedyn.tl._docs import analysis_docs

_LEVEL = 0.95


@analysis_docs
def compare(
    data: Data,
    groupby: str,
    *,
    target: str,
    groups: Sequence[str] | None = None,
    stratify: str | None = None,
    n_steps: int = 1000,
    method: Literal["ode", "spatial"] = "ode",
    n_permutations: int = 999,
    n_resamples: int = 100,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Fit a model per group, forecast from the same starts, and test the difference across patients.

    Both models have the form of the fit under `key`, and their own death rates. Both start from the images of
    all patients. The statistic is the difference in the mean ``log2(1 + target)`` at the last step, and its
    p-value comes from permuting patients between the groups and repeating the fit and the forecast. Penalties
    and maximal densities are shared, and set without the groups.

    The papers instead compare forecasts over resampled fits. That statistic measures how precise the two
    fits are, not whether the groups differ, and often separates random halves of one cohort.

    Parameters
    ----------
    {fitted}
    {groups}
    target
        The type or state whose forecast is compared.
    n_steps
        The length of the forecast.
    method
        Forecast by the ``"ode"``, or by a ``"spatial"`` simulation of every image, which is far slower.
    n_permutations
        Permutations of the patients.
    n_resamples
        Resamples of each group's patients, for the bands and the papers' statistic.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes each group's fit under a key of its own, and ``uns[key]["compare"]`` with ``params``, ``pvalue`` (a
    number, or with `stratify` one per stratum) and tables that start with the ``stratum``:

    ``summary``
        The numbers of patients, the ``difference``, its ``pvalue``, ``n_failed`` refits, and the papers'
        ``resampled_fits_auc`` (the chance that the second group's forecast is the higher) and
        ``resampled_fits_mannwhitney``.
    ``models``
        Each ``group``'s ``key``.
    ``forecast``
        By ``group``, ``time`` and ``cell_type`` (or state): the images' mean density, averaged on the log scale,
        as ``estimate`` with a 95% band ``lower`` to ``upper``.
    ``null``
        The ``difference`` in each permutation.
    ``resampled``, ``roc``
        Each resampled fit's mean ``log2(1 + target)`` by ``group`` as ``value``, and the ``fpr`` and ``tpr`` of
        telling the second group by a higher one.
    ``coefficients``
        By ``rate``, ``cell_type`` and ``term``: the ``first`` and ``second`` estimate, their ``difference``, its
        permutation ``pvalue``, and ``pvalue_adjusted`` for all coefficients together.

    Examples
    --------
    >>> td.tl.fit(adata, ["Tumor", "Macrophage"], patient_key="patient")
    >>> td.tl.compare(adata, "response", target="Tumor", n_permutations=49, n_resamples=20)
    >>> adata.uns["osdr"]["compare"]["models"]["key"].tolist()
    ['osdr_response_Non-responder', 'osdr_response_Responder']
    """
    data, adata = writable(data, table_key, copy=copy)
    checks.require_option(method, ("ode", "spatial"), "method")
    n_permutations = checks.whole_number(n_permutations, "n_permutations", high=checks.MAX_REFITS)
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    times = spaced_times(checks.whole_number(n_steps, "n_steps"))
    stored, generator = fits.StoredFit.read(adata, key), np.random.default_rng(rng)
    (target,) = checks.known_names([target], forecast_names(stored.dynamics), "modelled types and states")
    names, strata = grouping.read(stored, groupby, groups, stratify)
    keys = grouping.model_keys(key, groupby, [[s.name, name] if stratify else [name] for s in strata for name in names])
    for own in keys:
        check_key(adata, own, "fit")

    settings, entries, parts = stored.params.settings(), [], []
    for stratum in strata:
        both = stratum.with_groups(0, 1)
        pooled = comparison.pooled_fit(both, settings, n_jobs)
        models = []
        for cohort in (stratum.with_groups(0), stratum.with_groups(1)):
            fit = all_rates.fit(cohort, settings, generator, n_jobs, tuning=pooled.tuning, extent=pooled.extent)
            entries.append(fits.entry(cohort, fit, stored.params, n_jobs))
            models.append(fit)
        forecast = _forecaster(stored, both.subject >= 0, times, method, generator)
        groups_in_turn = comparison.permuted_groups(stratum.group, n_permutations, generator)
        contrast = comparison.contrast(pooled, groups_in_turn, forecast, n_jobs, "Permuting" if progress else None)
        weights = [
            resampling.resampled_weights(own, both.n_patients, n_resamples, generator) for own in stratum.members
        ]
        label = "Resampling" if progress else None
        resampled = resampling.refit(pooled, np.vstack(weights), n_jobs=n_jobs, progress=label)
        tables = _tables(stratum, names, target, models, forecast, contrast, forecast(resampled.models, n_jobs, label))
        tables["summary"]["n_failed"] += (~resampled.converged).sum()
        tables["models"] = pd.DataFrame({"group": names, "key": keys[len(entries) - 2 : len(entries)]})
        parts.append(tables)

    result = by_stratum(strata, parts)
    report_failed_refits(result["summary"]["n_failed"].sum())
    for own, entry in zip(keys, entries, strict=True):
        fits.write(adata, own, *entry)
    params = {
        "groupby": groupby,
        "groups": names,
        "stratify": stratify,
        "target": target,
        "n_steps": n_steps,
        "method": method,
    }
    pvalue = result["summary"]["pvalue"].to_numpy()
    store_analysis(
        adata, key, "compare", {"params": params, "pvalue": pvalue if stratify else float(pvalue[0]), **result}
    )
    return data if copy else None


def report_failed_refits(n_failed: int) -> None:
    """Warn of refits in which a rate fell back to a constant."""
    if n_failed:
        checks.warn(f"{n_failed} refits had too few events for some rate, or diverged. That rate is constant in them.")


def by_stratum(strata: Sequence[grouping.Stratum], parts: Sequence[dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """Join each stratum's tables, with the stratum as their first column."""
    names = [stratum.name for stratum in strata]
    joined = {name: pd.concat([part[name] for part in parts], keys=names, names=["stratum"]) for name in parts[0]}
    return {name: table.reset_index(level=0).reset_index(drop=True) for name, table in joined.items()}


def _forecaster(
    stored: fits.StoredFit, cells: np.ndarray, times: np.ndarray, method: str, rng: np.random.Generator
) -> MeanForecast:
    neighborhoods = stored.neighborhoods
    start = _starts.resolve(
        stored.adata, None, None, neighborhoods.images.index[neighborhoods.usable_images(cells)], None, stored.key, None
    )
    if method == "ode":
        return MeanForecast(start.densities, times)
    n_images, still = len(start.names), np.zeros(len(stored.layout.populations))
    sites, streams = _starts.sites(start, None), new_streams(n_images, rng)
    run = Run(
        start.model, sites, start.radius, streams, np.ones(n_images), still, times, rescales=start.rescales, n_jobs=1
    )
    return MeanForecast(start.densities, times, run)


def _tables(
    stratum: grouping.Stratum,
    names: list[str],
    target: str,
    models: list[all_rates.Fit],
    forecast: MeanForecast,
    contrast: comparison.Contrast,
    resampled: np.ndarray,
) -> dict[str, pd.DataFrame]:
    from scipy.stats import mannwhitneyu
    from sklearn.metrics import roc_curve

    dynamics = [fit.dynamics() for fit in models]
    forecast_of = forecast_names(dynamics[0])
    differences = contrast.forecasts[:, forecast_of.index(target)]
    draws = resampled.reshape(2, -1, *resampled.shape[1:])
    finals = draws[:, :, -1, forecast_of.index(target)]
    bands = np.array(
        [resampling.interval(own, _LEVEL, len(members)) for own, members in zip(draws, stratum.members, strict=True)]
    )
    summary = {
        **stratum.counts(),
        "difference": differences[0],
        "pvalue": resampling.permutation_pvalue(differences[0], differences[1:]),
        "n_failed": contrast.n_failed,
        "resampled_fits_auc": wins(*finals).mean(),
        "resampled_fits_mannwhitney": mannwhitneyu(*finals).pvalue,
    }
    rows = pd.MultiIndex.from_product([names, forecast.times, forecast_of], names=["group", "time", "cell_type"])
    curves = {"estimate": forecast(dynamics), "lower": bands[:, 0], "upper": bands[:, 1]}
    fpr, tpr, _ = roc_curve(np.repeat([0, 1], finals.shape[1]), finals.ravel())
    first, second = (pd.concat(fits.coefficient_tables(fit), names=["rate"]).reset_index(level=0) for fit in models)
    return {
        "summary": pd.DataFrame([summary]),
        "forecast": rows.to_frame(index=False).assign(
            **{name: raw_counts(logs).ravel() for name, logs in curves.items()}
        ),
        "null": pd.DataFrame({"difference": differences[1:]}),
        "resampled": pd.DataFrame({"group": np.repeat(names, finals.shape[1]), "value": finals.ravel()}),
        "roc": pd.DataFrame({"fpr": fpr, "tpr": tpr}),
        "coefficients": first.rename(columns={"estimate": "first"}).assign(
            second=second["estimate"].to_numpy(),
            difference=second["estimate"].to_numpy() - first["estimate"].to_numpy(),
            pvalue=resampling.permutation_pvalue(contrast.coefficients[0], contrast.coefficients[1:]),
            pvalue_adjusted=comparison.familywise_pvalues(contrast.coefficients),
        ),
    }
