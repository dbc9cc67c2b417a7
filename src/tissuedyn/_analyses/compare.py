"""Fit two groups of patients, and test the difference between their forecasts."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses import sites
from tissuedyn._analyses.starts import Starts
from tissuedyn._analyses.tables import Tables, by_stratum, every_combination, report_failed_refits
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import comparison, resampling
from tissuedyn._core.inference.classification import wins
from tissuedyn._core.inference.comparison import Stratum
from tissuedyn._core.inference.forecasts import MeanForecast, forecast_names
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.plausible import with_deaths_spread
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._data.results.fit_tables import coefficient_tables
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.leaving import SHARE_IN_DATA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import holds
from tissuedyn._model.caveats import caveats_of, of_group
from tissuedyn._model.model import model_of
from tissuedyn._model.wording import Caveat

_LEVEL = 0.95


class GroupFit(NamedTuple):
    """One group's cells in one stratum, and their fit."""

    cohort: Cohort
    fit: all_rates.Fit
    finished: all_rates.Finished


@dataclass(frozen=True, eq=False)
class Comparison:
    """What ``tl.compare`` was asked."""

    stored: StoredFit
    design: Design
    target: str
    times: np.ndarray
    method: str
    n_permutations: int
    n_resamples: int
    n_jobs: int | None
    progress: bool

    def run(self, rng: np.random.Generator) -> tuple[Tables, list[GroupFit]]:
        """Give the tables of all strata, and each stratum's two fits in turn."""
        parts, fits = [], []
        for stratum in self.design.strata:
            tables, own_fits = self._within(stratum, rng)
            parts.append(tables)
            fits += own_fits
        result = by_stratum(self.design.strata, parts)
        report_failed_refits(result["summary"]["n_failed"].sum())
        result["models"]["key"] = self.design.fit_keys(self.stored.key)
        return result, fits

    def _within(self, stratum: Stratum, rng: np.random.Generator) -> tuple[Tables, list[GroupFit]]:
        from scipy.stats import mannwhitneyu
        from sklearn.metrics import roc_curve

        settings, n_jobs, names = self.stored.settings, self.n_jobs, self.design.names
        both = stratum.with_groups(0, 1)
        pooled = comparison.pooled_fit(both, settings, n_jobs)
        cohorts = [stratum.with_groups(0), stratum.with_groups(1)]
        fits = [all_rates.fit(cohort, settings, n_jobs, like=pooled) for cohort in cohorts]
        finished = [fit.finished(cohort, n_jobs) for fit, cohort in zip(fits, cohorts, strict=True)]
        forecast = self._forecaster(both, rng)
        forecast_of = forecast_names(self.stored.dynamics)
        target = forecast_of.index(self.target)

        groups = stratum.permuted_groups(self.n_permutations, rng)
        contrast = comparison.contrast(pooled, groups, forecast, n_jobs, "Permuting" if self.progress else None)
        observed, permuted = contrast.forecasts[0, target], contrast.forecasts[1:, target]

        label = "Resampling" if self.progress else None
        weights = [resampling.resampled_weights(own, both.n_patients, self.n_resamples, rng) for own in stratum.members]
        refits = resampling.refit(pooled, np.vstack(weights), n_jobs=n_jobs, progress=label)
        finals = replace(forecast, times=self.times[[0, -1]])(refits.models, n_jobs, label)[:, -1, target].reshape(
            2, -1
        )
        bands = []
        for i, (own, patients) in enumerate(zip(finished, stratum.members, strict=True)):
            models = refits.models[i * self.n_resamples : (i + 1) * self.n_resamples]
            paths = forecast(with_deaths_spread(models, own.model, own.evidence), n_jobs, label)
            bands.append(resampling.interval(paths, _LEVEL, len(patients)))
        lower, upper = raw_counts(np.stack(bands, axis=1)).reshape(2, -1)
        estimate = raw_counts(forecast([own.model for own in finished])).ravel()
        shares = [forecast.share_in_data(Coverage.of(own.model, own.evidence)) for own in finished]
        fpr, tpr, _ = roc_curve(np.repeat([0, 1], self.n_resamples), finals.ravel())

        summary = {
            **stratum.n_patients(),
            "difference": observed,
            "pvalue": resampling.permutation_pvalue(observed, permuted),
            "n_failed": contrast.n_failed + refits.n_failed,
            "resampled_fits_auc": wins(*finals).mean(),
            "resampled_fits_mannwhitney": mannwhitneyu(*finals).pvalue,
        }
        rows = every_combination(group=names, time=self.times, cell_type=forecast_of)
        rows = rows.assign(estimate=estimate, lower=lower, upper=upper)
        rows[SHARE_IN_DATA] = np.repeat(shares, len(forecast_of))
        tables = {
            "summary": pd.DataFrame([summary]),
            "forecast": rows,
            "null": pd.DataFrame({"difference": permuted}),
            "resampled": pd.DataFrame({"group": np.repeat(names, self.n_resamples), "value": finals.ravel()}),
            "roc": pd.DataFrame({"fpr": fpr, "tpr": tpr}),
            "coefficients": _coefficient_table(fits, contrast.coefficients),
            "models": pd.DataFrame({"group": names}),
        }
        return tables, list(map(GroupFit, cohorts, fits, finished))

    def _forecaster(self, cohort: Cohort, rng: np.random.Generator) -> MeanForecast:
        """Set up forecasts from the images of a cohort."""
        neighborhoods = self.stored.neighborhoods
        starts = Starts.from_images(model_of(self.stored), neighborhoods, neighborhoods.usable_images(cohort.fitted))
        if self.method == "ode":
            return MeanForecast(starts.densities, self.times)
        n_images = len(starts.names)
        run = Run(
            model=starts.dynamics,
            sites=sites.lay_out(starts, None),
            radius=starts.radius,
            streams=new_streams(n_images, rng),
            turnover=np.ones(n_images),
            motility=np.zeros(len(cohort.layout.populations)),
            times=self.times,
            rescales=starts.rescales,
            n_jobs=1,
        )
        return MeanForecast(starts.densities, self.times, run)


def _coefficient_table(fits: list[all_rates.Fit], differences: np.ndarray) -> pd.DataFrame:
    """Set two fits' coefficients side by side, and test the observed `differences` against the permuted rows."""
    first, second = (pd.concat(coefficient_tables(fit), names=["rate"]).reset_index(level=0) for fit in fits)
    return first.rename(columns={"estimate": "first"}).assign(
        second=second["estimate"].to_numpy(),
        difference=second["estimate"].to_numpy() - first["estimate"].to_numpy(),
        pvalue=resampling.permutation_pvalue(differences[0], differences[1:]),
        pvalue_adjusted=comparison.familywise_pvalues(differences),
    )


def group_caveats(stored: StoredFit, stratum: str | None = None, *, of_all_types: bool = False) -> list[Caveat]:
    """List what a stored comparison rests on: each group's alerts about the target, in one stratum or in all."""
    result = stored.analysis("compare")
    about = None if of_all_types else [str(result["params"]["target"])]
    name_strata = stratum is None and "stratify" in result["params"]
    caveats = []
    for own_stratum, group, key in result["models"][["stratum", "group", "key"]].to_numpy(object):
        if stratum in (None, own_stratum) and holds(stored.adata, key, "fit"):
            own = caveats_of(model_of(stored.other_fit(key)), about)
            caveats += of_group(own, f"{group} in {own_stratum}" if name_strata else group)
    alerts_first = sorted(dict.fromkeys(caveats), key=lambda caveat: not caveat.is_alert)
    return alerts_first or caveats_of(model_of(stored), about)
