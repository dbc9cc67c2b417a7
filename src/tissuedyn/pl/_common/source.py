"""What a plot of a model draws on: the model, its colours and, for fitted data, the stored fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import palettes
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.results.resamples import Resamples
from tissuedyn._data.store.entries import stored_analysis
from tissuedyn._model import Model
from tissuedyn.pl._common import style


@dataclass(frozen=True, eq=False)
class Source:
    """A model with a colour for each type and state."""

    model: Model
    colors: dict[str, str]
    fit: StoredFit | None

    @classmethod
    def read(cls, data: "Data | Model", key: str, table_key: str | None) -> "Source":
        """Open fitted data, or take a model."""
        if isinstance(data, Model):
            return cls(data, _with_states(data._colors, data._dynamics.layout), None)
        return cls.fitted(data, key, table_key)[0]

    @classmethod
    def fitted(cls, data: Data, key: str, table_key: str | None) -> tuple["Source", StoredFit]:
        """Open fitted data, for a plot that needs more than the model."""
        fit = StoredFit.read(table(data, table_key), key)
        model = Model.from_adata(fit.adata, key)
        return cls(model, _with_states(model._colors, fit.layout), fit), fit

    @classmethod
    def with_analysis(cls, data: Data, name: str, key: str, table_key: str | None) -> tuple["Source", Any]:
        """Open fitted data together with the result of ``tl.<name>``."""
        source, fit = cls.fitted(data, key, table_key)
        return source, stored_analysis(fit.adata, key, name)

    def optional(self, name: str) -> Any:
        """Read a table or an analysis of the fit, or None."""
        return None if self.fit is None else self.fit.entry.get(name)

    @cached_property
    def resamples(self) -> Resamples | None:
        """The models of ``tl.bootstrap``, if it has run."""
        return None if self.fit is None or self.optional("bootstrap") is None else Resamples.read(self.fit)

    def fixed_points(self) -> pd.DataFrame:
        """Read the fixed points, or find them."""
        points = self.optional("fixed_points")
        return self.model.fixed_points() if points is None else points

    @property
    def unit(self) -> str:
        """What the fit's tests took as independent."""
        return "tiles" if self.fit is not None and self.fit.params.tiles else "patients"

    def type_of(self, name: str) -> str:
        """Name a state's type; a type is its own."""
        layout = self.model._dynamics.layout
        return name if name in layout.types else layout.types[layout.type_of[layout.populations.index(name)]]

    def choose(self, subjects: Iterable[str], wanted: Any) -> list[str]:
        """Pick among types and states, by default all; a type's name stands for its states."""
        subjects = list(dict.fromkeys(subjects))
        if wanted is None:
            return subjects
        valid = list(dict.fromkeys([*map(self.type_of, subjects), *subjects]))
        if not (chosen := checks.known_names(wanted, valid, "types and states that this plot can show")):
            raise ValueError("cell_types is empty. Name at least one type.")
        return list(dict.fromkeys(own for name in chosen for own in subjects if name in (own, self.type_of(own))))

    def by_subject(self, rows: pd.DataFrame, wanted: Any) -> dict[str, pd.DataFrame]:
        """Split a table by its column ``cell_type``."""
        return {name: rows[rows["cell_type"] == name] for name in self.choose(rows["cell_type"], wanted)}

    def doubts(self, names: Iterable[str] | None = None) -> list[str]:
        """Warn of the types, by default among all that change, whose rates may be noise."""
        evidence, modelled = self.model._evidence, self.model._dynamics.layout.modelled
        if evidence is None:
            return []
        wanted = set(self.model.cell_types if names is None else map(self.type_of, names))
        weak = {
            name: p
            for name, p, effect in zip(modelled, evidence.pvalue, evidence.has_effect, strict=True)
            if name in wanted and not effect
        }
        faults = {
            f"No neighbourhood effect shown across {self.unit}": [
                f"{name} ({style.pvalue(p)})" for name, p in weak.items() if not p < ALPHA
            ],
            # The test needs no fitted rate, so a type can pass it while its fit is worthless.
            f"No better than a constant rate in held-out {self.unit}": [name for name, p in weak.items() if p < ALPHA],
        }
        return [
            f"{fault}: {', '.join(types) if len(types) <= 6 else f'{len(types)} of {len(wanted)} types'}."
            for fault, types in faults.items()
            if types
        ]


def _with_states(type_colors: Mapping[str, str], layout: Layout) -> dict[str, str]:
    """Complete the types' colours, and give each state a shade of its type's."""
    colors = palettes.default_colors(layout.types) | dict(type_colors)
    for i, name in enumerate(layout.types):
        colors |= state_colors(colors[name], [layout.populations[j] for j in layout.stateful if layout.type_of[j] == i])
    return colors


def state_colors(color: str, states: list[str]) -> dict[str, str]:
    """Shade a type's colour for its states, in alphabetical order so that every plot agrees."""
    return {state: style.shade(color, i, len(states)) for i, state in enumerate(sorted(states))}
