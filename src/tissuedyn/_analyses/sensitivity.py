"""Refit with one setting changed at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses.recounting import Recounter, checked_radius, has_whole_images
from tissuedyn._core.base.parallel import distributed
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.model.support import DEATH_FACTORS
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import cohorts, labels
from tissuedyn._data.results.fit_tables import summary_table, with_death
from tissuedyn._data.results.fixed_points import bound_names, fixed_point_table
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.caveats import brief, caveats_of
from tissuedyn._model.model import refitted_model

_RADIUS_FACTORS = (0.5, 0.75, 1.5)
_THRESHOLDS = (0, 1)
_MOST_COVARIATES = 5
_MAX_SUBGROUPS = 100


class Sweeps(NamedTuple):
    """The values to try for each setting."""

    radius: list[float]
    threshold: list[float]
    death: list[float]
    covariates: list[Any]
    groupby: str | None = None

    @classmethod
    def usual(cls, stored: StoredFit) -> "Sweeps":
        """Choose values for every setting that these data allow to be changed."""
        counted = stored.neighborhoods
        commonest_first = [counted.layout.types[i] for i in np.argsort(-np.nansum(counted.compositions, axis=0))]
        present = counted.present_types()
        others = [name for name in commonest_first if name in present and name not in stored.layout.types]
        return cls(
            radius=[factor * stored.params.radius for factor in _RADIUS_FACTORS] if has_whole_images(counted) else [],
            threshold=list(_THRESHOLDS) if labels.can_repeat(stored.adata, stored.params.division_key) else [],
            death=list(DEATH_FACTORS),
            covariates=others[:_MOST_COVARIATES],
        )


@dataclass(frozen=True, eq=False)
class _Base:
    """What all variants share, and a cluster is sent once."""

    cohort: Cohort
    settings: Settings
    recounter: Recounter | None


@dataclass(frozen=True, eq=False)
class _Variant:
    setting: str
    value: str
    cohort_changes: dict[str, Any] = field(default_factory=dict)
    radius: float | None = None
    death_factor: float = 1


class _Refit(NamedTuple):
    summary: pd.DataFrame
    fixed_points: pd.DataFrame
    caveats: dict[str, list[str]]  # by table and row


def sensitivity(stored: StoredFit, sweeps: Sweeps, n_jobs: int | None, progress: str | None) -> dict[str, Any]:
    """Compute the tables of ``tl.sensitivity``."""
    recounter = Recounter.of(stored.neighborhoods) if sweeps.radius else None
    base = _Base(stored.cohort, stored.settings, recounter)
    results = distributed(_refit, base, list(_variants(stored, sweeps)), n_jobs=n_jobs, progress=progress)
    return {
        "summary": pd.concat([refit.summary for refit in results], ignore_index=True),
        "fixed_points": pd.concat([refit.fixed_points for refit in results], ignore_index=True),
        "caveats": {name: [text for refit in results for text in refit.caveats[name]] for name in results[0].caveats},
    }


def _variants(stored: StoredFit, sweeps: Sweeps) -> Iterator[_Variant]:
    yield _Variant("fit", "as fitted")
    for value in sweeps.radius:
        radius = checked_radius(value, stored.neighborhoods, "radius")
        yield _Variant("radius", f"{radius:g}", radius=radius)
    if sweeps.threshold:
        if labels.are_edited(stored.adata, stored.params.division_key):
            raise ValueError(
                f"obs[{stored.params.division_key!r}] was edited after tl.call_divisions, and another threshold "
                "would undo that. Leave threshold out, or drop cells with mask_obs in place of the edit."
            )
        called = labels.read_call(stored.adata, stored.params.division_key)
        for value in sweeps.threshold:
            threshold = checks.number(value, "threshold")
            yield _Variant("threshold", f"{threshold:g}", {"dividing": called.above(threshold)})
    for value in sweeps.death:
        factor = checks.number(value, "death", strict=True)
        yield _Variant("death", f"{factor:g}", death_factor=factor)
    for names in sweeps.covariates:
        yield _with_covariates(stored, names)
    if sweeps.groupby is not None:
        yield from _subgroups(stored, sweeps.groupby)


def _with_covariates(stored: StoredFit, names: Any) -> _Variant:
    counted, layout = stored.neighborhoods, stored.layout
    added = checks.known_names(names, counted.layout.types, "cell types")
    covariates = [*layout.covariates, *added]
    wider = cohorts.choose_layout(counted, layout.modelled, covariates, use_states=bool(layout.state_names))
    cohort = cohorts.read(counted, wider, stored.params, stored.mask)
    changes = {"layout": wider, "population_columns": cohort.population_columns, "type_columns": cohort.type_columns}
    return _Variant("covariates", ", ".join(added), changes)


def _subgroups(stored: StoredFit, groupby: str) -> Iterator[_Variant]:
    groups = columns.labels(stored.adata, groupby)
    present = columns.Labels(groups.codes[stored.mask], groups.names).present()
    checks.within_limit(len(present), _MAX_SUBGROUPS, "subgroups", f"Check that {groupby!r} holds groups.")
    for name in present:
        subgroup = stored.cohort.only(groups.codes == groups.names.index(name))
        yield _Variant("subgroup", name, {"population": subgroup.population})


def _refit(base: _Base, variant: _Variant) -> _Refit:
    cohort = replace(base.cohort, **variant.cohort_changes)
    to_fitted_radius = 1.0
    if variant.radius is not None:
        assert base.recounter is not None
        cohort = base.recounter.at(cohort, variant.radius, 1)
        to_fitted_radius = (base.recounter.radius / variant.radius) ** 2
    if not cohort.dividing[cohort.fitted].any():
        raise ValueError(f"With {variant.setting} {variant.value!r} no fitted cell divides. Leave that value out.")
    fit = all_rates.fit(cohort, base.settings, 1)
    model, evidence, _ = fit.finished(cohort, 1)
    if variant.death_factor != 1:
        model = model.with_rates(death=model.death.scaled(variant.death_factor))

    summary = with_death(summary_table(fit), model, evidence).reset_index(names="cell_type")
    points = fixed_point_table(model, evidence)
    points[[*points.columns[: len(model.cell_types)], *bound_names(model.cell_types)]] *= to_fitted_radius
    for table in (summary, points):
        table.insert(0, "value", variant.value)
        table.insert(0, "setting", variant.setting)
    refitted = refitted_model(model, evidence)
    caveats = {
        "summary": [brief(caveats_of(refitted, [name])) for name in summary["cell_type"]],
        "fixed_points": [brief(caveats_of(refitted))] * len(points),
    }
    return _Refit(summary, points, caveats)
