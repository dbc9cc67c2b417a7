"""Division in the neighbourhoods richest in one type, by group."""

from collections.abc import Sequence

from tissuedyn._analyses.enriched_rates import enriched_rates as measure
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn.tl._docs import analysis_docs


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

    The rates are observed, not fitted. All groups share one cutoff for "richest". Intervals come from
    resampling patients, if three or more have a division, and the p-value from permuting them.

    Parameters
    ----------
    {fitted}
    {groups}
    {stratify}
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
    Writes ``uns[key]["enriched_rates"]`` with ``params`` and three tables by ``stratum`` and ``neighborhoods``
    (``"richest"`` or ``"all"``). ``rates`` has, per ``group``, ``n_patients``, ``n_cells``, ``estimate``,
    ``lower`` and ``upper``. ``summary`` has the ``cutoff``, the ``pvalue`` of all groups together, the
    ``smallest_pvalue`` that their design allows and, with two groups, their ``difference``. ``contrasts`` has the same
    for each ``first_group`` and ``second_group``, and ``pvalue_adjusted`` for all pairs.

    :func:`tissuedyn.get.enriched_rates` reads the result.

    Examples
    --------
    >>> td.tl.fit(adata, patient_key="patient")
    >>> td.tl.enriched_rates(adata, "response", target="Tumor", neighbor="Macrophage")
    >>> td.get.enriched_rates(adata)["neighborhoods"].tolist()
    ['richest', 'richest', 'all', 'all']
    """
    data, adata = writable(data, table_key, copy=copy)
    share = checks.number(share, "share", high=1, strict=True)
    level = checks.confidence_level(level)
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    layout, counted = stored.layout, stored.neighborhoods.layout
    (target,) = checks.known_names([target], layout.modelled + layout.state_names, "modelled types and states")
    (neighbor,) = checks.known_names([neighbor], counted.types + counted.state_names, "counted types and states")
    design = Design.read(stored, groupby, groups, stratify)
    tables = measure(stored, design, target=target, neighbor=neighbor, share=share, level=level, rng=generator)
    params = design.params | {"target": target, "neighbor": neighbor, "share": share, "level": level}
    stored.store("enriched_rates", {"params": params, **tables}, params, seed=seed, inputs=design.inputs)
    return data if copy else None
