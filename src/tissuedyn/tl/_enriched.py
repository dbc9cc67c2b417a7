"""Division in the neighbourhoods richest in one type, by group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.inference import comparison, resampling
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import groups as grouping
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._compare import by_stratum
from tissuedyn.tl._docs import analysis_docs

_N_DRAWS = 1_999


@analysis_docs
def enriched_rates(
    data: Data,
    groupby: str,
    *,
    target: str,
    neighbor: str,
    groups: Sequence[str] | None = None,
    stratify: str | None = None,
    share: float = 0.1,
    level: float = 0.95,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    copy: bool = False,
) -> "Data | None":
    """Measure, per group, how often a type divides in the neighbourhoods richest in another type or state.

    The rates are observed, not fitted. Both groups share one cutoff for "richest". Intervals come from
    resampling patients, if three or more have a division, and the p-value from permuting them.

    Parameters
    ----------
    {fitted}
    {groups}
    target
        The modelled type or state whose division is measured.
    neighbor
        Any counted type or state.
    share
        The share of the target's cells whose neighbourhoods count as the richest.
    {level}
    {key}
    {table_key}
    {rng}
    {copy}

    Returns
    -------
    Writes ``uns[key]["enriched_rates"]`` with ``params`` and two tables by ``stratum`` and ``neighborhoods``
    (``"richest"`` or ``"all"``). ``rates`` has, per ``group``, ``n_patients``, ``n_cells``, ``estimate``,
    ``lower`` and ``upper``. ``summary`` has the ``cutoff``, the ``difference`` and its ``pvalue``.

    Examples
    --------
    >>> td.tl.fit(adata, patient_key="patient")
    >>> td.tl.enriched_rates(adata, "response", target="Tumor", neighbor="Macrophage")
    >>> adata.uns["osdr"]["enriched_rates"]["rates"]["neighborhoods"].tolist()
    ['richest', 'richest', 'all', 'all']
    """
    data, adata = writable(data, table_key, copy=copy)
    share, level = (
        checks.number(share, "share", high=1, strict=True),
        checks.number(level, "level", high=0.999, strict=True),
    )
    stored, generator = StoredFit.read(adata, key), np.random.default_rng(rng)
    layout, counted = stored.layout, stored.neighborhoods.layout
    (target,) = checks.known_names([target], layout.modelled + layout.state_names, "modelled types and states")
    (neighbor,) = checks.known_names([neighbor], counted.types + counted.state_names, "counted types and states")
    subjects = [
        i for i, name in enumerate(layout.modelled_populations) if target in (name, layout.types[layout.type_of[i]])
    ]
    names, strata = grouping.read(stored, groupby, groups, stratify)
    parts = []
    for stratum in strata:
        cohort = stratum.with_groups(0, 1)
        rows = cohort.rows_of(np.array(subjects))
        counts = cohort.counts[rows, (counted.types + counted.state_names).index(neighbor)]
        if not counts.any():
            raise ValueError(f"No cell of {target!r} has a neighbour of {neighbor!r}. Choose others.")
        cutoff = max(np.quantile(counts, 1 - share), counts[counts > 0].min())
        permuted = comparison.permuted_groups(stratum.group, _N_DRAWS, generator)
        rates, summary = [], []
        for which, least in (("richest", cutoff), ("all", 0)):
            own = rows[counts >= least]
            sums = np.array(
                [np.bincount(cohort.patients_of(own), w, cohort.n_patients) for w in (cohort.dividing[own], None)]
            ).T
            for group, (name, members) in enumerate(zip(names, stratum.members, strict=True)):
                seen, bounds = members[sums[members, 1] > 0], (np.nan, np.nan)
                if (sums[seen, 0] > 0).sum() > 2:
                    draws = _rate(resampling.resampled_weights(seen, len(sums), _N_DRAWS, generator), sums)
                    bounds = tuple(resampling.interval(draws, level, len(seen)))
                rates.append(
                    (which, name, len(seen), int(sums[seen, 1].sum()), _rate(permuted[:1] == group, sums)[0], *bounds)
                )
            differences = _rate(permuted == 1, sums) - _rate(permuted == 0, sums)
            pvalue = resampling.permutation_pvalue(differences[0], differences[1:][~np.isnan(differences[1:])])
            summary.append((which, least, differences[0], np.nan if np.isnan(differences[0]) else pvalue))
        parts.append(
            {
                "rates": pd.DataFrame(
                    rates, columns=["neighborhoods", "group", "n_patients", "n_cells", "estimate", "lower", "upper"]
                ),
                "summary": pd.DataFrame(summary, columns=["neighborhoods", "cutoff", "difference", "pvalue"]).assign(
                    **stratum.counts()
                ),
            }
        )
    params = {
        "groupby": groupby,
        "groups": names,
        "stratify": stratify,
        "target": target,
        "neighbor": neighbor,
        "share": share,
        "level": level,
    }
    store_analysis(adata, key, "enriched_rates", {"params": params, **by_stratum(strata, parts)})
    return data if copy else None


def _rate(weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    dividing, cells = (weights @ sums).T
    return np.divide(dividing, cells, out=np.full(len(cells), np.nan), where=cells > 0)
