"""Refit with other settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._core.base.parallel import distributed
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.crowding import limit_density
from tissuedyn._core.space import neighborhoods
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import cohorts, fits, markers
from tissuedyn._data.results.tables import fixed_point_table
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._docs import analysis_docs

DEATH_FACTORS = (0.8, 1.25)
_RADIUS_FACTORS = (0.5, 0.75, 1.5)
_THRESHOLDS = (0, 1)
_MOST_COVARIATES = 5


@dataclass(frozen=True, eq=False)
class _Base:
    cohort: Cohort
    settings: all_rates.Settings
    snapshot: neighborhoods.Snapshot | None = None
    edge: neighborhoods.Edge = "rescale"


@dataclass(frozen=True, eq=False)
class _Variant:
    setting: str
    value: str
    changes: dict[str, Any]  # to the cohort
    radius: float | None = None
    density_scale: float = 1
    death_factor: float = 1


def _run(base: _Base, variant: _Variant) -> tuple[pd.DataFrame, pd.DataFrame]:
    cohort = replace(base.cohort, **variant.changes)
    if variant.radius is not None and base.snapshot is not None:
        counts = neighborhoods.count(base.snapshot, variant.radius, 1)
        neighborhoods.correct_edges(counts, base.snapshot, variant.radius, base.edge, 1)
        counts = np.hstack(neighborhoods.by_type_and_state(counts, base.snapshot.layout))
        cohort = replace(cohort, counts=counts).only(~np.isnan(counts[:, 0]))
    if not cohort.dividing[cohort.subject >= 0].any():
        raise ValueError(f"With {variant.setting} {variant.value!r} no fitted cell divides. Leave that value out.")
    fit = all_rates.fit(cohort, base.settings, np.random.default_rng(0), 1)
    model = fit.dynamics()
    if variant.death_factor != 1:
        model = limit_density(model.scale_death(variant.death_factor), fit.extent.max_counts, base.settings.max_density)
    points = fixed_point_table(model, fit.evidence(cohort))
    points.iloc[:, : len(model.cell_types)] *= variant.density_scale
    summary = fits.summary_table(fit).reset_index(names="cell_type")
    for table in (summary, points):
        table.insert(0, "value", variant.value)
        table.insert(0, "setting", variant.setting)
    return summary, points


def _is_whole(stored: fits.StoredFit) -> bool:
    """Tell whether the images still have all the cells that were counted."""
    hoods = stored.neighborhoods
    sizes = np.bincount(hoods.image()[hoods.population() >= 0], minlength=len(hoods.images))
    return bool(((sizes == 0) | (sizes >= hoods.images["n_cells"].to_numpy())).all())


def _variants(
    stored: fits.StoredFit, radius: Any, threshold: Any, death: Any, covariates: Any, groupby: str | None
) -> Iterator[_Variant]:
    adata, params, layout = stored.adata, stored.params, stored.layout
    yield _Variant("fit", "as fitted", {})
    for value in radius:
        value = checks.number(value, "radius", high=10 * params.radius, strict=True)
        yield _Variant("radius", f"{value:g}", {}, radius=value, density_scale=(params.radius / value) ** 2)
    if len(threshold):
        call, _ = markers.read_call(adata, params.division_key)
        values, types = call.read(adata)
        for value in threshold:
            dividing = call._replace(threshold=checks.number(value, "threshold")).apply(values, types)[1]
            yield _Variant("threshold", f"{value:g}", {"dividing": dividing})
    for value in death:
        yield _Variant("death", f"{value:g}", {}, death_factor=checks.number(value, "death", strict=True))
    for name in covariates:
        added = [*layout.covariates, *checks.known_names(name, stored.neighborhoods.layout.types, "cell types")]
        wider = cohorts.choose_layout(stored.neighborhoods, layout.modelled, added, use_states=bool(layout.state_names))
        cohort = cohorts.read(stored.neighborhoods, wider, params, stored.mask)
        changes = {
            "layout": wider,
            "population_columns": cohort.population_columns,
            "type_columns": cohort.type_columns,
        }
        yield _Variant("covariates", ", ".join(added[len(layout.covariates) :]), changes)
    if groupby is not None:
        groups = columns.labels(adata, groupby)
        present = columns.Labels(groups.codes[stored.mask], groups.names).present()
        checks.within_limit(len(present), 100, "subgroups", f"Check that {groupby!r} holds groups.")
        for name in present:
            yield _Variant(
                "subgroup", name, {"subject": stored.cohort.only(groups.codes == groups.names.index(name)).subject}
            )


@analysis_docs
def sensitivity(
    data: Data,
    *,
    radius: Sequence[float] = (),
    threshold: Sequence[float] = (),
    death: Sequence[float] = (),
    covariates: Sequence[str | Sequence[str]] = (),
    groupby: str | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Refit with one setting changed at a time, and see what becomes of the fixed points and the held-out gain.

    With no setting named, this tries half to one and a half times the radius, the thresholds 0 and 1, death
    times 0.8 and 1.25, and each of the five commonest other types as a covariate, as far as the data allow.

    Parameters
    ----------
    {fitted}
    radius
        Radii in um. The one with the largest held-out gain is the scale on which neighbours matter.
    threshold
        Thresholds of :func:`call_divisions`.
    death
        Factors on all death rates.
    covariates
        Types, or lists of types, to add as covariates.
    groupby
        A column of ``obs`` whose subgroups are fitted separately.
    {key}
    {table_key}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["sensitivity"]`` with two tables that start with the ``setting`` and its ``value`` as
    text; the setting ``"fit"`` is the fit itself. ``summary`` has :func:`fit`'s columns by ``cell_type``, and
    ``fixed_points`` has those of :func:`fixed_points`, in cells per neighbourhood of the fit's own radius.

    Examples
    --------
    >>> td.tl.sensitivity(adata, radius=[40, 120], groupby="response")
    >>> adata.uns["osdr"]["sensitivity"]["summary"]["value"].unique().tolist()
    ['as fitted', '40', '120', 'Non-responder', 'Responder']
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = fits.StoredFit.read(adata, key)
    hoods = stored.neighborhoods
    sweeps: list[Any] = [
        [values] if np.isscalar(values) else values for values in (radius, threshold, death, covariates)
    ]
    if groupby is None and not any(len(values) for values in sweeps):
        commonest = [hoods.layout.types[i] for i in np.argsort(-np.nansum(hoods.compositions, axis=0))]
        present = columns.labels(adata, hoods.params.cluster_key).present()
        sweeps = [
            [factor * stored.params.radius for factor in _RADIUS_FACTORS if _is_whole(stored)],
            _THRESHOLDS if markers.can_repeat(adata, stored.params.division_key) else (),
            DEATH_FACTORS,
            [name for name in commonest if name in present and name not in stored.layout.types][:_MOST_COVARIATES],
        ]
    if len(sweeps[0]) and not _is_whole(stored):
        raise ValueError(
            "Some counted cells were dropped since, so another radius would miss neighbours. Fit the whole images, "
            "and choose the cells with mask_obs."
        )
    base = _Base(
        stored.cohort, stored.params.settings(), hoods.snapshot() if len(sweeps[0]) else None, hoods.params.edge
    )
    variants = list(_variants(stored, sweeps[0], sweeps[1], sweeps[2], sweeps[3], groupby))
    results = distributed(_run, base, variants, n_jobs=n_jobs, progress="Refitting" if progress else None)
    summary, points = (pd.concat(tables, ignore_index=True) for tables in zip(*results, strict=True))
    store_analysis(adata, key, "sensitivity", {"summary": summary, "fixed_points": points})
    return data if copy else None
