"""Changes to a model's rates: a neighbour that a type no longer sees, or a factor on its division and death."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tissuedyn._core.model.rates import Rate

if TYPE_CHECKING:
    from tissuedyn._core.model.dynamics import Dynamics


class Edit(NamedTuple):
    """One change to the rates of a type or state."""

    on: str
    neighbor: str | None = None  # the type or state that is blocked
    division: float = 1.0
    death: float = 1.0

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Edit":
        """Read the stored fields."""
        return cls(str(entry["on"]), entry["neighbor"], float(entry["division"]), float(entry["death"]))

    def __str__(self) -> str:
        if self.neighbor is not None:
            return f"{self.neighbor} → {self.on} blocked"
        factors = [f"{kind} × {value:g}" for kind, value in zip(self._fields[2:], self[2:], strict=True) if value != 1]
        return f"{self.on} {' and '.join(factors) or 'unchanged'}"

    def applied(self, model: "Dynamics") -> "Dynamics":
        """Change the rates of a model, or of every member of a stack. The density correction stays as it is."""
        layout = model.layout
        subjects = layout.populations_named(self.on)
        if self.neighbor is None:
            is_subject = np.tile(np.isin(range(layout.n_modelled), subjects), model.n_members)
            division = model.division.scaled(np.where(is_subject, self.division, 1))
            return replace(model, division=division, death=model.death.scaled(np.where(is_subject, self.death, 1)))

        neighbors = layout.populations_named(self.neighbor)

        def blocked(rate: Rate) -> Rate:
            for subject in subjects:
                outputs = model.outputs(layout.n_modelled, np.arange(model.n_members))[:, subject]
                for neighbor in neighbors:
                    rate = rate.with_count_fixed(outputs, neighbor, float(neighbor == subject))  # a cell counts itself
            return rate

        death = replace(model.death, rate=model.death.rate and blocked(model.death.rate))
        return replace(model, division=blocked(model.division), death=death, state_weights=self._states(model))

    def _states(self, model: "Dynamics") -> Rate | None:
        """Block the neighbour in a type's choice of state, which reads whole types alone."""
        layout, weights = model.layout, model.state_weights
        if weights is None or self.on not in layout.types or self.neighbor not in layout.types:
            return weights
        is_own = np.isin(layout.stateful, layout.populations_named(self.on))
        outputs = np.flatnonzero(np.tile(is_own, model.n_members))
        return weights.with_count_fixed(outputs, layout.types.index(self.neighbor), float(self.neighbor == self.on))
