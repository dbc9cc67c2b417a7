"""Forecast by each group's model, and estimate the differences with their intervals."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses.forecasts import forecast_tables
from tissuedyn._analyses.tables import Tables, by_pair, joined
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.classification import roc_curve, wins
from tissuedyn._core.inference.forecasts import Followed, MeanForecast, forecast_names
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.plausible import death_changes

if TYPE_CHECKING:
    from tissuedyn._analyses.compare.result import Comparison, GroupFit

_LEVEL = 0.95
_SAME = 1e-9  # doublings


class _Outcome(NamedTuple):
    """One group's forecast, and the mean forecasts of its resamples."""

    followed: Followed
    draws: np.ndarray  # each with another death from within its range
    plain_ends: np.ndarray  # with death as it was fitted, for the papers' statistic

    @property
    def ceiling(self) -> np.ndarray:
        """The most that each type reaches, from any start or in any draw. No interval is stretched beyond it.

        It is NaN for a type whose draws all agree, as they do without divisions: that shows no certainty.
        """
        highest = np.maximum(self.followed.logs.max(axis=(0, 1)), self.draws.max(axis=(0, 1)))
        return np.where(np.ptp(self.draws, axis=0).max(axis=0) > _SAME, highest, np.nan)


def outcome_tables(
    asked: "Comparison", stratum: Stratum, groups: list["GroupFit"], forecast: MeanForecast, rng: np.random.Generator
) -> tuple[int, Tables]:
    """Count the refits that failed, and tabulate the forecasts by group and their differences by pair."""
    names = forecast_names(asked.stored.dynamics)
    target = names.index(asked.target)
    weights = stratum.resampled(asked.n_resamples, rng)[:, stratum.unit_sample]
    n_failed, outcomes, by_group = 0, [], []
    for _, fit, (model, evidence, _) in groups:
        refits = resampling.refit(fit, weights, n_jobs=asked.n_jobs, progress=asked.progress)
        n_failed += refits.n_failed
        # One group may be at rest while another is not, so each draws its deaths by itself.
        changes = rng.permutation(death_changes(model, evidence, asked.n_resamples))
        stack = Dynamics.stack(refits.models * (2 if changes.any() else 1))
        stack = stack.with_death_moved(np.vstack((changes, 0 * changes))[: stack.n_members])
        followed = forecast.follow(model, Coverage.of(model, evidence))
        draws = forecast.around(followed.logs, stack, asked.n_jobs, asked.progress)
        outcomes.append(_Outcome(followed, draws[: asked.n_resamples], draws[-asked.n_resamples :, -1, target]))

    # More groups would part the images into too many sets to draw, so each of them gets its own panel.
    beside = [outcome.followed for outcome in outcomes] if len(outcomes) == 2 else []
    for outcome, samples in zip(outcomes, stratum.members, strict=True):
        bounds = resampling.interval_around(outcome.followed.mean, outcome.draws, _LEVEL, len(samples))
        bounds = raw_counts(np.clip(bounds, 0, outcome.ceiling))
        tables = forecast_tables(outcome.followed, bounds, forecast.times, names, beside)
        by_group.append(tables | {"resampled": pd.DataFrame({"value": outcome.plain_ends})})

    pairs = list(stratum.pairs())
    contrasts = [_contrast(pair, outcomes, target) for pair in pairs]
    return n_failed, joined(by_group, group=asked.design.names) | by_pair(pairs, asked.design.names, contrasts)


def _contrast(pair: Stratum, outcomes: list[_Outcome], target: int) -> Tables:
    """Tabulate the second group's last forecast minus the first's."""
    from scipy.stats import mannwhitneyu

    first, second = (outcomes[label] for label in pair.labels)
    difference = (second.followed.mean - first.followed.mean)[-1, target]
    draws = (second.draws - first.draws)[:, -1, target]
    bounds = resampling.interval_around(difference, draws, _LEVEL, min(map(len, pair.members)))
    lower, upper = np.clip(bounds, -first.ceiling[target], second.ceiling[target])
    row = {
        **pair.sizes(),
        "difference": difference,
        "lower": lower,
        "upper": upper,
        "resampled_fits_auc": wins(first.plain_ends, second.plain_ends).mean(),
        "resampled_fits_mannwhitney": mannwhitneyu(first.plain_ends, second.plain_ends).pvalue,
    }
    fpr, tpr = roc_curve(first.plain_ends, second.plain_ends)
    return {"contrasts": pd.DataFrame([row]), "roc": pd.DataFrame({"fpr": fpr, "tpr": tpr})}
