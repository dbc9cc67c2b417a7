"""The cell types and states that a model knows, and their order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


def state_name(cell_type: str, state: str) -> str:
    """Name a state so that two types may use the same state label."""
    return f"{cell_type}: {state}"


@dataclass(frozen=True)
class Layout:
    """Modelled types, then covariates.

    A *population* is a state, or a type without states. Rates see a count for every population; the *subjects*,
    the populations of the modelled types, come first and have rates of their own.
    """

    modelled: tuple[str, ...]
    covariates: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]  # per type, empty for a type without states

    @classmethod
    def of(
        cls, modelled: Sequence[str], covariates: Sequence[str] = (), states: Mapping[str, Sequence[str]] | None = None
    ) -> "Layout":
        """Build a layout; covariates enter by their totals."""
        own = [tuple(map(str, (states or {}).get(name, ()))) for name in modelled]
        layout = cls(tuple(modelled), tuple(covariates), (*own, *[()] * len(covariates)))
        names = [*layout.types, *layout.state_names]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"{repeated} appear more than once among the types, covariates and states.")
        if not modelled:
            raise ValueError("A model needs at least one cell type.")
        return layout

    @cached_property
    def types(self) -> tuple[str, ...]:
        """All types."""
        return self.modelled + self.covariates

    @cached_property
    def populations(self) -> tuple[str, ...]:
        """All populations' names."""
        return tuple(
            name
            for cell_type, states in zip(self.types, self.states, strict=True)
            for name in [state_name(cell_type, state) for state in states] or [cell_type]
        )

    @cached_property
    def type_of(self) -> np.ndarray:
        """Each population's type."""
        return np.repeat(np.arange(len(self.types)), [len(states) or 1 for states in self.states])

    @cached_property
    def membership(self) -> np.ndarray:
        """Populations by types: the matrix that sums states into totals."""
        return np.eye(len(self.types))[self.type_of]

    @cached_property
    def modelled_populations(self) -> tuple[str, ...]:
        """The populations that divide and die."""
        return self.populations[: len(self.populations) - len(self.covariates)]

    @cached_property
    def stateful(self) -> np.ndarray:
        """Which populations are states."""
        return np.flatnonzero([bool(self.states[cell_type]) for cell_type in self.type_of])

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """The states' names."""
        return tuple(self.populations[i] for i in self.stateful)
