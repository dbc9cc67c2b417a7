"""Division in the neighbourhoods richest in one type, by group."""

import numpy as np
import pandas as pd

from tissuedyn._analyses.tables import Tables, by_stratum
from tissuedyn._core.inference.comparison import Stratum
from tissuedyn._core.inference.observed import N_DRAWS, PatientDivisions
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit

_RATE_COLUMNS = ["neighborhoods", "group", "n_patients", "n_cells", "estimate", "lower", "upper"]
_SUMMARY_COLUMNS = ["neighborhoods", "cutoff", "difference", "pvalue"]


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
    layout, counted = stored.layout, stored.neighborhoods.layout
    targets = np.flatnonzero([target in (name, layout.type_name(name)) for name in layout.modelled_populations])
    column = (counted.types + counted.state_names).index(neighbor)
    parts = []
    for stratum in design.strata:
        cohort = stratum.with_groups(0, 1)
        rows = cohort.rows_of(targets)
        counts = cohort.counts[rows, column]
        if not counts.any():
            raise ValueError(f"No cell of {target!r} has a neighbour of {neighbor!r}. Choose others.")
        richest = max(np.quantile(counts, 1 - share), counts[counts > 0].min())
        groups = stratum.permuted_groups(N_DRAWS, rng)
        rates, summary = [], []
        for which, cutoff in (("richest", richest), ("all", 0)):
            divisions = PatientDivisions(*cohort.divisions_by_patient(rows[counts >= cutoff]))
            for group, name in enumerate(design.names):
                rates.append((which, name, *_group_rate(divisions, stratum, group, level, rng)))
            summary.append((which, cutoff, *divisions.difference(groups)))
        parts.append(
            {
                "rates": pd.DataFrame(rates, columns=_RATE_COLUMNS),
                "summary": pd.DataFrame(summary, columns=_SUMMARY_COLUMNS).assign(**stratum.n_patients()),
            }
        )
    return by_stratum(design.strata, parts)


def _group_rate(
    divisions: PatientDivisions, stratum: Stratum, group: int, level: float, rng: np.random.Generator
) -> tuple[int, int, float, float, float]:
    """Give a group's number of patients with cells, its cells, and its dividing share with both bounds."""
    is_member = stratum.group == group
    with_cells = np.flatnonzero(is_member & (divisions.n_cells > 0))
    (estimate,) = divisions.shares(is_member[None])
    n_cells = int(divisions.n_cells[with_cells].sum())
    return len(with_cells), n_cells, estimate, *divisions.interval(with_cells, level, rng)
