"""Division in the neighbourhoods richest in one type, by group."""

import numpy as np
import pandas as pd

from tissuedyn._analyses.tables import Tables, by_pair, by_stratum, joined
from tissuedyn._core.inference.observed import N_DRAWS, SampleDivisions
from tissuedyn._core.inference.strata import Relabelings, Stratum
from tissuedyn._core.model.verdict import hochberg
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit

_RATE_COLUMNS = ["group", "n_patients", "n_cells", "estimate", "lower", "upper"]


def enriched_rates(
    stored: StoredFit,
    design: Design,
    *,
    target: str,
    neighbor: str,
    share: float,
    level: float,
    rng: np.random.Generator,
) -> Tables:
    """Compute the tables of ``tl.enriched_rates``."""
    counted = stored.neighborhoods.layout
    column = (counted.types + counted.state_names).index(neighbor)
    parts = []
    for stratum in design.strata:
        cohort = stratum.with_groups(*stratum.labels)
        rows = cohort.rows_of(stored.layout.populations_named(target))
        counts = cohort.counts[rows, column]
        if not counts.any():
            raise ValueError(f"No cell of {target!r} has a neighbour of {neighbor!r}. Choose others.")
        cutoffs = {"richest": max(np.quantile(counts, 1 - share), counts[counts > 0].min()), "all": 0}
        relabelings = stratum.relabeled(N_DRAWS, rng)
        by_cutoff = []
        for cutoff in cutoffs.values():
            divisions = SampleDivisions.of(stratum, rows[counts >= cutoff])
            rates = [
                (name, *_group_rate(divisions, samples, level, rng))
                for name, samples in zip(design.names, stratum.members, strict=True)
            ]
            overall = _test(divisions, stratum, relabelings)
            summary = {"cutoff": cutoff} | overall | stratum.n_patients()
            tables = {"rates": pd.DataFrame(rates, columns=_RATE_COLUMNS), "summary": pd.DataFrame([summary])}
            by_cutoff.append(tables | _contrasts(divisions, stratum, design.names, overall, rng))
        parts.append(joined(by_cutoff, neighborhoods=list(cutoffs)))
    return by_stratum(design.strata, parts)


def _group_rate(
    divisions: SampleDivisions, samples: np.ndarray, level: float, rng: np.random.Generator
) -> tuple[int, int, float, float, float]:
    """Give a group's number of patients with cells, its cells, and its dividing share with both bounds."""
    with_cells = samples[divisions.n_cells[samples] > 0]
    n_cells = int(divisions.n_cells[with_cells].sum())
    return len(with_cells), n_cells, divisions.share(samples), *divisions.interval(with_cells, level, rng)


def _test(divisions: SampleDivisions, stratum: Stratum, relabelings: Relabelings) -> dict[str, float]:
    """Test whether the groups' shares differ; of two groups, give the difference too."""
    figures = {"pvalue": divisions.pvalue(relabelings), "smallest_pvalue": relabelings.smallest_pvalue}
    if len(stratum.labels) > 2:
        return figures
    first, second = map(divisions.share, stratum.members)
    return {"difference": second - first} | figures


def _contrasts(
    divisions: SampleDivisions, stratum: Stratum, names: list[str], overall: dict[str, float], rng: np.random.Generator
) -> Tables:
    """Tabulate the test of each two groups."""
    pairs = list(stratum.pairs())
    rows = [overall]
    if len(pairs) > 1:
        rows = [_test(divisions, pair, pair.relabeled(N_DRAWS, rng)) for pair in pairs]
    parts = [{"contrasts": pd.DataFrame([row | pair.sizes()])} for row, pair in zip(rows, pairs, strict=True)]
    table = by_pair(pairs, names, parts)["contrasts"]
    adjusted = np.fmax(hochberg(table["pvalue"].fillna(1).to_numpy()), overall["pvalue"])
    return {"contrasts": table.assign(pvalue_adjusted=np.where(table["pvalue"].isna(), np.nan, adjusted))}
