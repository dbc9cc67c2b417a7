"""Make fitted rates into a model, and gather the evidence that it rests on."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tissuedyn._core.base.layout import Layout, RateKey
from tissuedyn._core.base.parallel import chunks, threaded
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.rest import share_carried_away, spread_of_division
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.fit.time_course import TimeCourse
from tissuedyn._core.model.crowding import Rule
from tissuedyn._core.model.death_evidence import DeathEvidence
from tissuedyn._core.model.dynamics import Dynamics, Extent
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.rates import Rate
from tissuedyn._core.model.resamples import Deviations
from tissuedyn._core.model.verdict import RateTest

_USUAL_DENSITY = 0.95  # the quantile of a population's counts at which the papers' density correction stops growth
_EDGE_OF_DATA = 0.999  # that at which the default one sets in; the very largest counts are those of rescaled corners
_SEARCH_REACH = 2  # times the largest counts, up to which fixed points are sought
_SAMPLE_SIZE = 2_000  # cells of each type that a model keeps


def assemble_fitted(
    layout: Layout,
    settings: Settings,
    extent: Extent,
    rate_of: Callable[[str, Sequence[int]], Rate],
    mean_labels: Mapping[RateKey, float],
    course: TimeCourse | None = None,
) -> Dynamics:
    """Put a model together, however its rates were estimated.

    ``rate_of(kind, populations)`` gives a rate with an output for each population: chances, or for states odds.
    `mean_labels` holds each rate's share of labelled cells.
    """
    modelled = range(layout.n_modelled)

    def means(kind: str) -> np.ndarray:
        return np.array([mean_labels[kind, population] for population in modelled])

    death = settings.death
    if course is not None:
        death = death.with_time_course(course.death()[layout.type_of[modelled]])
    if death.has_marker:
        death = death.with_marker(rate_of("death", modelled), means("death"))
    else:
        death = death.with_mean_division(means("division"))
    state_weights = rate_of("state", layout.stateful.tolist()) if layout.state_names else None
    return Dynamics.assemble(layout, rate_of("division", modelled), death, state_weights, extent, settings.max_density)


def measure_extent(cohort: Cohort, rule: Rule | None, n_jobs: int | None) -> Extent:
    """Find the maximal counts of the density correction, the search limits, and the covariates' median counts."""
    layout = cohort.layout
    all_rows = np.concatenate(cohort.population_rows)

    def quantile(values: np.ndarray, level: float) -> float:
        return float(np.quantile(values, level, overwrite_input=True)) if len(values) else 0.0

    def usual_count(population: int) -> float:
        among_own_cells = rule != "global" and population < layout.n_modelled
        rows = cohort.population_rows[population] if among_own_cells else all_rows
        return quantile(cohort.counts[rows, cohort.population_columns[population]], _USUAL_DENSITY)

    def edges(cell_type: int) -> tuple[float, float]:
        """Find how many cells of their own type, and of all, a type's cells have around them at most."""
        counts = cohort.type_counts(cohort.type_rows(cell_type))
        total = np.einsum("ij->i", counts)
        return quantile(counts[:, cell_type], _EDGE_OF_DATA), quantile(total, _EDGE_OF_DATA)

    if rule == "outside":
        own, totals = np.transpose(threaded(edges, range(len(layout.modelled)), n_jobs))
        max_counts = np.append(own, np.ones(len(layout.covariates)))[layout.type_of]
        max_total = max(totals.max(), 1)
    else:
        max_counts, max_total = np.array(threaded(usual_count, range(len(layout.populations)), n_jobs)), np.inf
    held = np.full(len(layout.types), np.nan)
    covariates = cohort.population_columns[layout.n_modelled :]
    held[len(layout.modelled) :] = [quantile(cohort.counts[all_rows, column], 0.5) for column in covariates]
    limits = _SEARCH_REACH * np.maximum(cohort.largest_counts(), 1)
    return Extent(np.maximum(max_counts, 1), limits, held, max_total)


def gather_evidence(
    cohort: Cohort,
    model: Dynamics,
    cell_division: np.ndarray,
    tests: Mapping[RateKey, RateTest],
    deviations: Mapping[RateKey, Deviations],
    *,
    pooled: bool,
    course: TimeCourse | None = None,
) -> Evidence:
    """Sample each modelled type's cells evenly, and keep that with what is known of the rates and of death."""
    images = cohort.compositions_of(cohort.fitted_images)
    timing = None if course is None else course.timing()
    samples = []
    for cell_type in range(len(cohort.layout.modelled)):
        rows = cohort.type_rows(cell_type)
        samples.append(rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE_SIZE)).astype(int)])
    return Evidence(
        layout=cohort.layout,
        counts=cohort.type_counts(np.concatenate(samples)),
        cell_type=np.repeat(np.arange(len(samples)), [len(rows) for rows in samples]),
        images=images,
        tests=tests,
        deviations=deviations,
        death_is_assumed=bool(model.death.assumed.all()),
        death=DeathEvidence(spread_of_division(cohort, cell_division), share_carried_away(model, images), timing),
        pooled=pooled,
        tiles=cohort.tiles,
        label_faults=cohort.label_faults,
    )


def cell_rates(cohort: Cohort, model: Dynamics, n_jobs: int | None) -> np.ndarray:
    """Compute two rows: each cell's division and its net growth, NaN where it was not fitted."""
    rates = np.full((2, len(cohort.population)), np.nan)

    def evaluate(part: slice) -> None:
        rows = np.flatnonzero(cohort.population[part] >= 0) + part.start
        if len(rows):
            division, death = model.rates(cohort.population_counts(rows), cohort.population[rows, None])
            rates[0, rows] = division[:, 0]
            rates[1, rows] = (division - death)[:, 0]

    threaded(evaluate, chunks(len(cohort.population)), n_jobs)
    return rates
