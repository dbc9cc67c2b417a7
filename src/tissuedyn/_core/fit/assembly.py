"""Make rates into a model that knows how far its data reach."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import threaded
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.crowding import QUANTILE, Rule, limit_density
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.rates import Constant, Rate


class Extent(NamedTuple):
    """How far the data reach."""

    max_counts: np.ndarray  # per population
    limits: np.ndarray  # per type
    held: np.ndarray  # per type: a covariate's typical count, else NaN


def constant_death(mean_division: np.ndarray, given: np.ndarray | None) -> Constant:
    """Take each subject's death as given, or else as its mean division."""
    return Constant(mean_division if given is None else np.where(np.isnan(given), mean_division, given))


def assemble(
    layout: Layout, division: Rate, death: Rate, state_weights: Rate | None, extent: Extent, rule: Rule | None
) -> Dynamics:
    """Put rates together and add the density correction."""
    unset = np.empty(0)
    model = Dynamics(layout, division, death, state_weights, unset, unset, extent.held, extent.limits)
    return limit_density(model, extent.max_counts, rule)


def measure_extent(cohort: Cohort, rule: Rule | None, n_jobs: int | None) -> Extent:
    """Find the maximal counts of the density correction, the search limits and the covariates' densities."""
    layout = cohort.layout
    everyone = np.concatenate(cohort.subject_rows)

    def quantile(population: int, level: float) -> float:
        own = rule != "global" and population < len(layout.modelled_populations)
        values = cohort.counts[
            cohort.subject_rows[population] if own else everyone, cohort.population_columns[population]
        ]
        return float(np.quantile(values, level, overwrite_input=True)) if len(values) else 0.0

    populations = range(len(layout.populations))
    max_counts = threaded(lambda population: quantile(population, QUANTILE), populations, n_jobs)
    held = [np.nan] * len(layout.modelled) + [quantile(i, 0.5) for i in populations[len(layout.modelled_populations) :]]
    return Extent(np.maximum(max_counts, 1), 2 * np.maximum(cohort.largest_counts(), 1), np.array(held))
