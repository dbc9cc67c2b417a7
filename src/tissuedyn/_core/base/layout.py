"""The cell types and states that a model knows, and their order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

RATE_KINDS = ("division", "death", "state")

RateKey = tuple[str, int]
"""One fitted rate: its kind, and the position of the population that it is for."""


def state_name(cell_type: str, state: str) -> str:
    """Name a state so that two types may use the same state label."""
    return f"{cell_type}: {state}"


@dataclass(frozen=True)
class Layout:
    """Modelled types, then covariates.

    A *population* is a state, or a type without states. Rates see a count for every population. Those of the
    modelled types come first, and only they have rates of their own.
    """

    modelled: tuple[str, ...]
    covariates: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]  # per type, empty for a type without states

    @classmethod
    def of(
        cls, modelled: Sequence[str], covariates: Sequence[str] = (), states: Mapping[str, Sequence[str]] | None = None
    ) -> "Layout":
        """Build a layout; covariates enter by their totals."""
        if not modelled:
            raise ValueError("A model needs at least one cell type.")
        modelled_states = [tuple(map(str, (states or {}).get(name, ()))) for name in modelled]
        no_states = [() for _ in covariates]
        layout = cls(tuple(modelled), tuple(covariates), (*modelled_states, *no_states))
        names = [*layout.types, *layout.state_names]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"{repeated} appear more than once among the types, covariates and states.")
        return layout

    @cached_property
    def types(self) -> tuple[str, ...]:
        """All types."""
        return self.modelled + self.covariates

    @cached_property
    def populations(self) -> tuple[str, ...]:
        """All populations' names."""
        names: list[str] = []
        for cell_type, states in zip(self.types, self.states, strict=True):
            names += [state_name(cell_type, state) for state in states] if states else [cell_type]
        return tuple(names)

    @cached_property
    def modelled_populations(self) -> tuple[str, ...]:
        """The populations that divide and die."""
        return self.populations[: self.n_modelled]

    @cached_property
    def n_modelled(self) -> int:
        """The number of populations that divide and die."""
        return len(self.populations) - len(self.covariates)

    @cached_property
    def type_of(self) -> np.ndarray:
        """Each population's type."""
        return np.repeat(np.arange(len(self.types)), [len(states) or 1 for states in self.states])

    @cached_property
    def membership(self) -> np.ndarray:
        """Populations by types: the matrix that sums states into totals."""
        return np.eye(len(self.types))[self.type_of]

    @cached_property
    def stateful(self) -> np.ndarray:
        """Which populations are states."""
        return np.flatnonzero([bool(self.states[cell_type]) for cell_type in self.type_of])

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """The states' names."""
        return tuple(self.populations[i] for i in self.stateful)

    def populations_of(self, cell_type: int) -> np.ndarray:
        """List the populations of one type: its states, or else the type itself."""
        return np.flatnonzero(self.type_of == cell_type)

    def populations_named(self, name: str) -> np.ndarray:
        """List the populations that the name of a type or of a state stands for."""
        if name in self.types:
            return self.populations_of(self.types.index(name))
        return np.array([self.populations.index(name)])

    def type_name(self, name: str) -> str:
        """Name a state's type; a type is its own."""
        return name if name in self.types else self.types[self.type_of[self.populations.index(name)]]

    def inputs(self, kind: str) -> tuple[str, ...]:
        """Name the counts that a kind of rate reads: a state's share reads types, division and death populations."""
        return self.types if kind == "state" else self.populations

    def entry(self) -> dict[str, Any]:
        """Describe the layout by flat lists, for storage."""
        return {
            "cell_types": self.modelled,
            "covariates": self.covariates,
            "states": [state for states in self.states for state in states],
            "n_states": [len(states) for states in self.states],
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Layout":
        """Invert `entry`; storage drops empty lists."""
        all_states = map(str, entry.get("states", ()))
        states = tuple(tuple(islice(all_states, int(n))) for n in entry["n_states"])
        return cls(tuple(map(str, entry["cell_types"])), tuple(map(str, entry.get("covariates", ()))), states)
