"""Open a stored fit: its model, the cells and regressions behind it, and its analyses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._core.base.layout import RATE_KINDS, Layout
from tissuedyn._core.fit import all_rates
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.one_rate import Estimate
from tissuedyn._core.fit.samples import Form, Settings
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._data.read import columns
from tissuedyn._data.results import cohorts
from tissuedyn._data.results.fits import rate_columns
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store import entries
from tissuedyn._data.store.entries import MissingResultError, StaleResultError
from tissuedyn._data.store.format import plain
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import UNKNOWN, Lineage, trace, with_values
from tissuedyn._data.store.update import Update


@dataclass(frozen=True, eq=False)
class StoredFit:
    """A fit that is still valid. Its model needs no cells; `cohort` and `resume` need all that were fitted."""

    adata: AnnData
    key: str
    entry: Mapping[str, Any]
    lineage: Lineage
    params: cohorts.Params

    @classmethod
    def read(cls, adata: AnnData, key: str, checked: set[str] | None = None) -> "StoredFit":
        """Open it, and refuse it if what it was made from has changed."""
        entry, lineage = entries.stored(adata, key, "fit", checked)
        return cls(adata, key, entry, lineage, cohorts.Params(**plain(entry["params"])))

    @cached_property
    def dynamics(self) -> Dynamics:
        """The model's equations."""
        return Dynamics.from_entry(self.entry["model"]["dynamics"])

    @cached_property
    def evidence(self) -> Evidence:
        """Where the data lie, and which types show an effect."""
        return Evidence.from_entry(self.entry["model"]["evidence"], self.dynamics)

    @property
    def layout(self) -> Layout:
        """The model's types and states."""
        return self.dynamics.layout

    @property
    def settings(self) -> Settings:
        """The model's form, which every refit keeps."""
        return self.params.settings(self.layout)

    def require_rate(self, kind: str) -> None:
        """Refuse to go on if death, or the states, were not fitted to the neighbourhood."""
        if self.dynamics.rate_of(kind) is None:
            remedy = "Fit with death=<column>" if kind == "death" else "Count with state_key and fit again"
            raise ValueError(f"This fit has no {kind} regression. {remedy}.")

    def _stale(self, cause: str) -> StaleResultError:
        return StaleResultError.of(cause, self.lineage, self.key)

    @cached_property
    def neighborhoods(self) -> Neighborhoods:
        """The neighbourhoods that were fitted."""
        neighborhoods = Neighborhoods.read(self.adata, self.params.neighborhood_key, self._checked)
        if self.lineage.id == UNKNOWN:
            self._check_without_lineage(neighborhoods)
        return neighborhoods

    def _check_without_lineage(self, neighborhoods: Neighborhoods) -> None:
        """Hold a fit of format 1 to its fingerprint: each population's cells, and the counts around their events."""
        counted = neighborhoods.layout
        stale = self._stale("The cells, labels or neighbourhoods have changed")
        has_all_names = {*self.layout.types, *self.layout.state_names} <= {*counted.types, *counted.state_names}
        if neighborhoods.params.radius != self.params.radius or not has_all_names:
            raise stale
        cohort = cohorts.read(neighborhoods, self.layout, self.params, self.mask)
        if neighborhoods.lineage.id == UNKNOWN and not self._has_all_cells(cohort):
            return  # a subset, which keeps its counts
        events = [labels for labels in (cohort.dividing, cohort.dying) if labels is not None]
        fingerprint = [
            [len(rows), *(cohort.population_counts(rows[labels[rows]]).sum() for labels in events)]
            for rows in cohort.population_rows
        ]
        if not np.allclose(fingerprint, self.entry["model"]["fingerprint"], rtol=1e-9, atol=0):
            raise stale

    @cached_property
    def mask(self) -> np.ndarray:
        """Which cells were fitted."""
        column = rate_columns(self.key)[0]
        entries.require_in_obs(self.adata, self.lineage, self.key, column)
        return columns.column(self.adata, column).notna().to_numpy()

    @cached_property
    def cohort(self) -> Cohort:
        """The fitted cells, of which none may be missing."""
        params = self.params
        needed = (params.division_key, params.death_key, params.patient_key, params.time_key, *(params.adjust or ()))
        entries.require_in_obs(self.adata, self.lineage, self.key, *needed)
        cohort = cohorts.read(self.neighborhoods, self.layout, params, self.mask) if self.mask.any() else None
        if cohort is None or not self._has_all_cells(cohort):
            raise self._stale("Some of the fitted cells were dropped")
        return cohort

    def _has_all_cells(self, cohort: Cohort) -> bool:
        return np.array_equal(group_sizes(cohort.population, self.layout.n_modelled), self.entry["summary"]["n_cells"])

    @cached_property
    def patients(self) -> columns.Labels:
        """Each cell's patient."""
        entries.require_in_obs(self.adata, self.lineage, self.key, self.params.patient_key)
        return cohorts.patients(self.neighborhoods, self.params.patient_key)

    @cached_property
    def images(self) -> np.ndarray:
        """The images that have fitted cells."""
        return self.neighborhoods.usable_images(self.mask)

    def compositions(self, cell_types: Sequence[str]) -> np.ndarray:
        """Give the densities of some types in each of `images`."""
        return self.neighborhoods.compositions_of(self.images, cell_types)

    def resume(self, n_jobs: int | None = None) -> all_rates.Fit:
        """Set the regressions up again, at their stored estimates."""
        saved = self.entry["model"]["regressions"]
        forms, estimates = {}, {}
        for kind in RATE_KINDS:
            for population in range(self.layout.n_modelled):
                if f"{kind}_{population}" in saved:
                    parts = plain(saved[f"{kind}_{population}"])
                    forms[kind, population] = Form.from_entry(parts)
                    beta, *others = (parts[name] for name in Estimate._fields)
                    estimates[kind, population] = Estimate(np.array(beta), *others)
        return all_rates.resume(self.cohort, self.settings, self.dynamics.extent, forms, estimates, n_jobs)

    def analysis(self, name: str) -> Any:
        """Read the result of ``tl.<name>``, and refuse it if what it was made from has changed."""
        if name not in self.entry:
            raise MissingResultError(
                f"uns[{self.key!r}] holds no {name!r}. Run tl.{name} first, and again after each tl.fit."
            )
        record = self.entry.get("analysis_lineage", {}).get(name)
        if record is not None:
            entries.require_current(self.adata, Lineage.from_entry(record), f"{self.key}_{name}", self._checked)
        return self.entry[name]

    @cached_property
    def _checked(self) -> set[str]:
        return {self.key, *self.lineage.parents}

    def other_fit(self, key: str) -> "StoredFit":
        """Open another fit of the same data, without checking again what has been checked for this one."""
        return self.read(self.adata, key, self._checked)

    def store(
        self,
        name: str,
        result: Any,
        settings: Mapping[str, Any],
        *,
        seed: int | str | None = None,
        inputs: Sequence[Input] = (),
        parents: Mapping[str, Lineage] | None = None,
        cells: Mapping[str, Any] | None = None,
        beside: Mapping[str, Any] | None = None,
        update: Update | None = None,
    ) -> None:
        """Add the result of ``tl.<name>`` to the fit, with its lineage.

        `inputs` and `parents` are what it read beyond the fit. `cells` are its columns for ``obs``, `beside` further
        parts for the fit's entry, and `update` holds other changes that are to be made along with it.
        """
        adata = self.adata
        lineage, stamps = trace(
            f"tl.{name}",
            settings=settings,
            seed=seed,
            parents=parents,
            inputs=with_values(adata, inputs),
            n_cells=adata.n_obs,
        )
        update = update or Update(adata)
        if inputs or cells:
            update.cells(f"{self.key}_{name}", stamps, cells or {}, replace=name in self.entry)
        records = {**self.entry.get("analysis_lineage", {}), name: lineage.entry()}
        update.extend(self.key, self.entry, {name: result, **(beside or {}), "analysis_lineage": records})
        update.apply()
