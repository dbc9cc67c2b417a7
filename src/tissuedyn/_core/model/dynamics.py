"""The model: division, death, crowding and states put together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.model.rates import Rate, Scaled

MAX_CROWDING = 0.5
ZERO_RATE = 1e-13
"""A rate below this is rounding error."""

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Dynamics:
    """One model, or a stack of models of one form that `member` tells apart.

    `division` and `death` read population counts and have an output per member and subject. `state_weights`
    reads type counts and has an output per member and state, proportional to its share within the type.
    """

    layout: Layout
    division: Rate
    death: Rate
    state_weights: Rate | None
    max_counts: np.ndarray  # per member and subject
    crowding: np.ndarray  # per member and subject: the extra death rate at `max_counts`
    held: np.ndarray  # per type: a constant density, or NaN for a type that changes
    limits: np.ndarray  # per type: how far fixed points are sought

    @cached_property
    def free(self) -> np.ndarray:
        """The types that change."""
        return np.flatnonzero(np.isnan(self.held))

    @property
    def cell_types(self) -> tuple[str, ...]:
        """The names of the types that change."""
        return tuple(self.layout.types[i] for i in self.free)

    def outputs(self, n_outputs: int, member: np.ndarray | int = 0) -> np.ndarray:
        """Index every output of each row's member."""
        return np.asarray(member).reshape(-1, 1) * n_outputs + np.arange(n_outputs)

    def rates(self, counts: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the chosen subjects' chances to divide and, crowding included, to die in one step."""
        division, death = self.division(counts, which), self.death(counts, which)
        if self._is_crowded:
            counts, which = np.ascontiguousarray(counts, float), np.ascontiguousarray(which, np.int64)
            death = death + _crowding(
                counts, which, len(self.layout.modelled_populations), self.max_counts, self.crowding
            )
        return division, death

    @cached_property
    def _is_crowded(self) -> bool:
        return bool(self.crowding.any())

    def shares(self, totals: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
        """Compute each population's share of its type from the counts of all types."""
        layout = self.layout
        shares = np.ones((len(totals), len(layout.populations)))
        if self.state_weights is not None:
            shares[:, layout.stateful] = self.state_weights(totals, self.outputs(len(layout.stateful), member))
            shares /= shares @ (layout.membership @ layout.membership.T)
        return shares

    def with_held(self, counts: np.ndarray) -> np.ndarray:
        """Add the held types to compositions of the free ones."""
        if len(self.free) == len(self.held):
            return counts
        totals = np.tile(self.held, (len(counts), 1))
        totals[:, self.free] = counts
        return totals

    def populations(self, counts: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
        """Split compositions of the free types into all populations."""
        totals = self.with_held(counts)
        return self.shares(totals, member) * totals[:, self.layout.type_of]

    def mean_rates(self, counts: np.ndarray, member: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Compute the free types' division and death, averaged over their states at quasi-steady state."""
        totals, n_subjects = self.with_held(counts), len(self.layout.modelled_populations)
        which = self.outputs(n_subjects, member)
        if self.state_weights is None:
            return self.rates(totals, which if len(self.free) == n_subjects else which.take(self.free, axis=1))
        shares = self.shares(totals, member)
        division, death = self.rates(shares * totals[:, self.layout.type_of], which)
        into_types = self.layout.membership[:n_subjects, self.free]
        return (shares[:, :n_subjects] * division) @ into_types, (shares[:, :n_subjects] * death) @ into_types

    def growth(self, counts: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
        """Compute the free types' net growth per cell and step."""
        division, death = self.mean_rates(counts, member)
        return division - death

    def check_rates(self, counts: np.ndarray, which: np.ndarray) -> None:
        """Refuse division and death that are not the chances of two events that exclude each other."""
        division, death = self.division(counts, which), self.death(counts, which)
        invalid = ~((division >= 0) & (death >= 0) & (division + death <= 1 + _ROUNDING))
        if invalid.any():
            row, column = np.argwhere(invalid)[0]
            subject = self.layout.modelled_populations[np.broadcast_to(which, invalid.shape)[row, column]]
            where = dict(zip(self.layout.populations, counts[row].round(1).tolist(), strict=True))
            raise ValueError(
                f"{subject!r} has division {division[row, column]:.3g} and death {death[row, column]:.3g} in the "
                f"neighbourhood {where}. Both are probabilities per step: keep each within [0, 1] and their sum "
                "at most 1, for instance by a shorter step."
            )

    def hold(self, densities: Mapping[str, float]) -> "Dynamics":
        """Keep some types at constant densities."""
        held = self.held.copy()
        held[[self.layout.types.index(name) for name in densities]] = list(densities.values())
        return replace(self, held=held)

    def without_crowding(self) -> "Dynamics":
        """Drop the density correction."""
        return replace(self, crowding=np.zeros_like(self.crowding))

    def scale_death(self, factor: float) -> "Dynamics":
        """Multiply the death rates."""
        return replace(self, death=Scaled(self.death, factor))


@kernel
def _crowding(
    counts: np.ndarray, which: np.ndarray, n_subjects: int, max_counts: np.ndarray, strength: np.ndarray
) -> np.ndarray:
    extra = np.empty((len(counts), which.shape[1]))
    for i in range(len(counts)):
        for column in range(which.shape[1]):
            output = np.uint32(which[min(i, len(which) - 1), column])
            load = counts[i, output % np.uint32(n_subjects)] / max_counts[output]
            extra[i, column] = min(strength[output] * load**8, MAX_CROWDING)
    return extra


def stack(models: Sequence[Dynamics]) -> Dynamics:
    """Join fitted models of one form, so that one call evaluates any mix of them."""

    def join(parts: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
        return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}

    def join_rates(name: str) -> Any:
        rates = [getattr(model, name) for model in models]
        if rates[0] is None:
            return None
        arrays = [field.name for field in fields(rates[0]) if isinstance(getattr(rates[0], field.name), np.ndarray)]
        return replace(rates[0], **join(rates, arrays))

    joined = {name: join_rates(name) for name in ("division", "death", "state_weights")}
    return replace(models[0], **joined, **join(models, ("max_counts", "crowding")))
