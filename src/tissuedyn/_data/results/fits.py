"""Store a fit, and rebuild from it the model or the regressions behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import threaded
from tissuedyn._core.fit.all_rates import Fit, Tuning, cell_rates, set_up
from tissuedyn._core.fit.assembly import Extent
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.one_rate import Estimate
from tissuedyn._core.model.basis import term_names
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.rates import Constant, Logistic, Odds
from tissuedyn._data.read import columns
from tissuedyn._data.results import cohorts
from tissuedyn._data.results.neighborhoods import Neighborhoods, layout_entry, read_layout
from tissuedyn._data.store.entries import plain, store, stored, stored_analysis
from tissuedyn._data.store.names import text_index

_EVENTS = {"division": ("n_dividing", "divisions"), "death": ("n_dying", "deaths"), "state": ("n_in_state", "cells")}
_RATE_FIELDS = ("division", "death", "state_weights")
_RATES = {"constant": Constant, "logistic": Logistic, "odds": Odds}


def table_name(kind: str, table: str) -> str:
    """Name the ``"coefficients"`` or ``"summary"`` of the division, death or state regressions."""
    return table if kind == "division" else f"{kind}_{table}"


def coefficient_tables(fitted: Fit) -> dict[str, pd.DataFrame]:
    """Tabulate the coefficients, by kind of regression."""
    layout, tables = fitted.layout, {}
    for kind in dict.fromkeys(kind for kind, _ in fitted.estimates):
        keys = [key for key in fitted.estimates if key[0] == kind]
        terms = term_names(layout.types if kind == "state" else layout.populations, fitted.settings.degree)
        tables[kind] = pd.DataFrame(
            {
                "cell_type": np.repeat([layout.modelled_populations[i] for _, i in keys], len(terms)),
                "term": terms * len(keys),
                "estimate": np.concatenate([fitted.coefficients(key) for key in keys]),
            }
        )
    return tables


def summary_table(fitted: Fit, kind: str = "division") -> pd.DataFrame:
    """Tabulate the assessments of one kind of regression."""
    (n_events, events), keys = _EVENTS[kind], [key for key in fitted.estimates if key[0] == kind]
    names = text_index([fitted.layout.modelled_populations[i] for _, i in keys])
    summary = pd.DataFrame([fitted.assessments[key] for key in keys], names).rename(columns={"n_events": n_events})
    summary["status"] = summary["status"].str.replace("events", events)
    summary.insert(2, "penalty", [float(fitted.estimates[key].penalty) for key in keys])
    return summary


def _tables(fitted: Fit, model: Dynamics, params: cohorts.Params) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    for kind, coefficients in coefficient_tables(fitted).items():
        summary = summary_table(fitted, kind)
        if params.tiles:
            summary["status"] += "; tiles stand in for patients"
        tables |= {table_name(kind, "coefficients"): coefficients, table_name(kind, "summary"): summary}
    by_marker = [params.death_per_step * e.mean for (kind, _), e in fitted.estimates.items() if kind == "death"]
    tables["summary"].insert(2, "death", model.death.values if isinstance(model.death, Constant) else by_marker)
    return tables


def dynamics_entry(model: Dynamics) -> dict:
    """Prepare a fitted model, or a stack of them, for storage."""
    rates = {name: rate for name in _RATE_FIELDS if (rate := getattr(model, name)) is not None}
    parts = {name: {"form": type(rate).__name__.lower(), **vars(rate)} for name, rate in rates.items()}
    return {**parts, "max_counts": model.max_counts, "crowding": model.crowding}


def entry(cohort: Cohort, fitted: Fit, params: cohorts.Params, n_jobs: int | None) -> tuple[dict, np.ndarray]:
    """Prepare a fit for storage, with each cell's division and growth."""
    model = fitted.dynamics()
    regressions = {
        f"{kind}_{subject}": {**fitted.estimates[kind, subject]._asdict(), "center": r.center, "scale": r.scale}
        for (kind, subject), r in fitted.regressions.items()
    }
    result = {
        "params": params._asdict(),
        **_tables(fitted, model, params),
        "model": {
            "layout": layout_entry(fitted.layout),
            "extent": fitted.extent._asdict(),
            "dynamics": dynamics_entry(model),
            "evidence": vars(fitted.evidence(cohort)),
            "regressions": regressions,
            "fingerprint": cohort.fingerprint(),
        },
    }
    return result, cell_rates(cohort, model, n_jobs)


def write(adata: AnnData, key: str, result: dict, rates: np.ndarray) -> None:
    """Store a prepared fit in place of any earlier one and its analyses."""
    adata.obs[f"{key}_division"], adata.obs[f"{key}_growth"] = rates
    if f"{key}_fate" in adata.obs.columns:  # a lazy obs has no del
        adata.obs = adata.obs[[name for name in adata.obs.columns if name != f"{key}_fate"]].copy()
    store(adata, key, "fit", result)


@dataclass(frozen=True, eq=False)
class StoredFit:
    """A stored fit. The model needs no cells; `cohort` and `regressions` need those that were fitted."""

    adata: AnnData
    key: str
    entry: Mapping[str, Any]
    params: cohorts.Params
    layout: Layout

    @classmethod
    def read(cls, adata: AnnData, key: str) -> "StoredFit":
        """Open it."""
        entry = stored(adata, key, "fit")
        return cls(adata, key, entry, cohorts.Params(**plain(entry["params"])), read_layout(entry["model"]["layout"]))

    @cached_property
    def extent(self) -> Extent:
        """How far the data reach."""
        return Extent(*(np.array(self.entry["model"]["extent"][name]) for name in Extent._fields))

    @cached_property
    def dynamics(self) -> Dynamics:
        """The model."""
        return self._read_dynamics(self.entry["model"]["dynamics"])

    @cached_property
    def resamples(self) -> tuple[Dynamics, int]:
        """The models of ``tl.bootstrap`` as a stack, and their number."""
        stack = self._read_dynamics(stored_analysis(self.adata, self.key, "bootstrap")["dynamics"])
        return stack, len(stack.crowding) // len(self.layout.modelled_populations)

    def _read_dynamics(self, entry: Mapping[str, Any]) -> Dynamics:
        def rate(name: str) -> Any:
            if name not in entry:
                return None
            parts = plain(entry[name])
            form = _RATES[parts.pop("form")]
            return form(**{key: np.array(part) if isinstance(part, list) else part for key, part in parts.items()})

        division, death, state_weights = map(rate, _RATE_FIELDS)
        arrays = np.array(entry["max_counts"]), np.array(entry["crowding"])
        return Dynamics(self.layout, division, death, state_weights, *arrays, self.extent.held, self.extent.limits)

    @cached_property
    def evidence(self) -> Evidence:
        """Where the data lie, and which types show an effect."""
        return Evidence(**{name: np.array(values) for name, values in self.entry["model"]["evidence"].items()})

    @cached_property
    def neighborhoods(self) -> Neighborhoods:
        """The neighbourhoods that were fitted."""
        neighborhoods = Neighborhoods.read(self.adata, self.params.neighborhood_key)
        if neighborhoods.params.radius != self.params.radius or set(self.layout.types) - set(
            neighborhoods.layout.types
        ):
            raise self._stale()
        return neighborhoods

    def _stale(self) -> ValueError:
        return ValueError(
            f"The cells, labels or neighbourhoods have changed since {self.key!r} was fitted. Run tl.fit again."
        )

    @cached_property
    def mask(self) -> np.ndarray:
        """Which cells were fitted."""
        if f"{self.key}_division" not in self.adata.obs.columns:
            raise self._stale()
        return columns.column(self.adata, f"{self.key}_division").notna().to_numpy()

    @cached_property
    def cohort(self) -> Cohort:
        """The fitted cells."""
        if set(self.layout.state_names) - set(self.neighborhoods.layout.state_names):
            raise self._stale()
        cohort = cohorts.read(self.neighborhoods, self.layout, self.params, self.mask)
        if not np.allclose(cohort.fingerprint(), self.entry["model"]["fingerprint"], rtol=1e-9, atol=0):
            raise self._stale()
        return cohort

    @cached_property
    def patients(self) -> columns.Labels:
        """Each cell's patient."""
        return cohorts.patients(self.neighborhoods, self.params.patient_key)

    def starts(self, cell_types: tuple[str, ...]) -> tuple[list[str], np.ndarray]:
        """Name the images that were fitted, and give their compositions."""
        neighborhoods = self.neighborhoods
        images = neighborhoods.usable_images(self.mask)
        wanted = [neighborhoods.layout.types.index(name) for name in cell_types]
        return neighborhoods.images.index[images].tolist(), neighborhoods.compositions[images][:, wanted]

    def regressions(self, n_jobs: int | None = None) -> Fit:
        """Set the regressions up again, at their stored estimates."""
        saved, cohort, settings = self.entry["model"]["regressions"], self.cohort, self.params.settings()
        keys = [
            (kind, i)
            for kind in _EVENTS
            for i in range(len(self.layout.modelled_populations))
            if f"{kind}_{i}" in saved
        ]
        parts = {key: plain(saved[f"{key[0]}_{key[1]}"]) for key in keys}
        tuning = {
            key: Tuning(np.array(p.pop("center")), np.array(p.pop("scale")), p["penalty"]) for key, p in parts.items()
        }
        estimates = {key: Estimate(np.array(p.pop("beta")), **p) for key, p in parts.items()}
        regressions = dict(
            zip(keys, threaded(lambda key: set_up(cohort, settings, key, tuning), keys, n_jobs), strict=True)
        )
        return Fit(self.layout, settings, self.extent, regressions, estimates)
