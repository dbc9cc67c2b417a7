"""Fit each group, and put the tables of ``tl.compare`` together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses.compare.outcomes import outcome_tables
from tissuedyn._analyses.compare.rules import rule_tables
from tissuedyn._analyses.forecasts import mean_forecast
from tissuedyn._analyses.starts import Starts
from tissuedyn._analyses.tables import Tables, by_stratum, report_failed_refits
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference.comparison import pooled_fit
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.model import model_of

_LIGHT_WITHIN_IMAGES = 10.0  # a stronger penalty shrinks the groups' effects, and a weaker one widens their forecasts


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
    progress: str | None

    def run(self, rng: np.random.Generator) -> tuple[Tables, list[GroupFit]]:
        """Give the tables of all strata, and each stratum's fits in turn."""
        parts, fits = [], []
        for stratum in self.design.strata:
            tables, own_fits = self._within(stratum, *rng.spawn(2))
            parts.append(tables)
            fits += own_fits
        result = by_stratum(self.design.strata, parts)
        report_failed_refits(result["summary"]["n_failed"].sum())
        result["models"]["key"] = self.design.fit_keys(self.stored.key)
        return result, fits

    def _within(
        self, stratum: Stratum, for_tests: np.random.Generator, for_forecasts: np.random.Generator
    ) -> tuple[Tables, list[GroupFit]]:
        settings, n_jobs, neighborhoods = self.stored.settings, self.n_jobs, self.stored.neighborhoods
        labelled = stratum.with_groups(*stratum.labels)
        strongest = _LIGHT_WITHIN_IMAGES if settings.random_intercepts else all_rates.LIGHT_PENALTY
        pooled = pooled_fit(labelled, settings, n_jobs, strongest)
        groups = []
        for label in stratum.labels:
            cohort = stratum.with_groups(label)
            fit = all_rates.fit(cohort, settings, n_jobs, like=pooled)
            groups.append(GroupFit(cohort, fit, fit.finished(cohort, n_jobs)))

        starts = Starts.from_images(model_of(self.stored), neighborhoods, neighborhoods.usable_images(labelled.fitted))
        forecast = mean_forecast(starts, self.times, self.method, for_forecasts)
        overall, rules = rule_tables(self, stratum, pooled, [group.fit for group in groups], for_tests)
        n_failed, outcomes = outcome_tables(self, stratum, groups, forecast, for_forecasts)

        differences = outcomes.pop("contrasts")
        contrasts = differences.merge(rules.pop("contrasts"))
        of_only_pair = differences.iloc[:, 2:].to_dict("records")[0] if len(differences) == 1 else {}
        summary = stratum.n_patients() | of_only_pair | overall | {"n_failed": n_failed}
        models = pd.DataFrame({"group": self.design.names, "n_patients": list(map(len, stratum.members))})
        return {"summary": pd.DataFrame([summary]), "contrasts": contrasts, "models": models} | rules | outcomes, groups
