"""The equations of a model: division, death, crowding and states put together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.crowding import Rule, death_outside, extra_death, largest_growth
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.edits import Edit
from tissuedyn._core.model.rates import Polynomial, Rate, as_polynomial

ZERO_RATE = 1e-13
"""A rate below this is rounding error."""

_ROUNDING = 1e-9


class Extent(NamedTuple):
    """How far the data reach."""

    max_counts: np.ndarray  # per population: the count that the density correction goes by
    limits: np.ndarray  # per type: how far fixed points are sought
    held: np.ndarray  # per type: a constant density, or NaN for a type that changes
    max_total: float = np.inf  # the same as `max_counts`, for all types together


@dataclass(frozen=True, eq=False)
class Dynamics:
    """One model, or a stack of models of one form that `member` tells apart.

    `division` and `death` read population counts and have an output per member and modelled population.
    `state_weights` reads type counts and has an output per member and state, proportional to its share of its type.
    Make one with `assemble` and change it with `with_rates`, so that the density correction always fits the rates.
    """

    layout: Layout
    division: Rate
    death: Death
    state_weights: Rate | None
    rule: Rule | None  # of the density correction
    max_counts: np.ndarray  # members by populations
    crowding: np.ndarray  # members by modelled populations: the growth that the correction has to stop
    limits: np.ndarray  # as in `Extent`
    held: np.ndarray
    max_total: float
    edits: tuple[Edit, ...] = ()  # that its rates have had

    @classmethod
    def assemble(
        cls, layout: Layout, division: Rate, death: Death, state_weights: Rate | None, extent: Extent, rule: Rule | None
    ) -> "Dynamics":
        """Put rates together, and size the density correction to them."""

        def growth(counts: np.ndarray, which: np.ndarray) -> np.ndarray:
            return division(counts, which) - death(counts, which)

        if rule is None:
            largest = np.zeros(layout.n_modelled)
        elif rule == "outside":
            largest = division.largest - death.least
        else:
            largest = largest_growth(growth, extent.max_counts, layout.n_modelled, rule)
        crowding = np.where(largest > ZERO_RATE, largest, 0)
        max_counts, limits, held, max_total = extent
        return cls(
            layout, division, death, state_weights, rule, max_counts[None], crowding[None], limits, held, max_total
        )

    def edited(self, edit: Edit) -> "Dynamics":
        """Change a single model's rates, and size the density correction to the new ones."""
        return replace(edit.applied(self), edits=(*self.edits, edit)).with_rates()

    def with_rates(self, *, division: Rate | None = None, death: Death | None = None) -> "Dynamics":
        """Swap a single model's division or death for another."""
        rates = (division or self.division, death or self.death, self.state_weights)
        return replace(self.assemble(self.layout, *rates, self.extent, self.rule), edits=self.edits)

    def hold(self, densities: Mapping[str, float]) -> "Dynamics":
        """Keep some types at constant densities."""
        held = self.held.copy()
        held[[self.layout.types.index(name) for name in densities]] = list(densities.values())
        return replace(self, held=held)

    def without_crowding(self) -> "Dynamics":
        """Drop the density correction."""
        return replace(self, rule=None, crowding=np.zeros_like(self.crowding))

    def repeated(self, n_members: int) -> "Dynamics":
        """Stack copies of a single model of any form."""
        return replace(
            self,
            division=self.division.repeated(n_members),
            death=self.death.repeated(n_members),
            state_weights=self.state_weights and self.state_weights.repeated(n_members),
            max_counts=self.max_counts.repeat(n_members, axis=0),
            crowding=self.crowding.repeat(n_members, axis=0),
        )

    def with_death_moved(self, change: np.ndarray) -> "Dynamics":
        """Add to each member's constant deaths, down to zero, and let the density correction make up for any fall."""
        means = np.maximum(self.death.means + change.ravel(), 0)
        fall = np.fmax(self.death.means - means, 0).reshape(self.crowding.shape)
        crowding = self.crowding if self.rule is None else self.crowding + fall
        return replace(self, death=replace(self.death, means=means), crowding=crowding)

    @classmethod
    def stack(cls, models: Sequence["Dynamics"]) -> "Dynamics":
        """Join polynomial models of one form, so that one call evaluates any mix of them."""
        first = models[0]
        if any(model.layout != first.layout for model in models):
            raise ValueError("Only models of the same types and states can be stacked.")
        state_weights = [model.state_weights for model in models]
        return replace(
            first,
            division=Polynomial.stack([model.division for model in models]),
            death=Death.stack([model.death for model in models]),
            state_weights=Polynomial.stack(state_weights) if first.state_weights else None,
            max_counts=np.concatenate([model.max_counts for model in models]),
            crowding=np.concatenate([model.crowding for model in models]),
        )

    def member(self, position: int) -> "Dynamics":
        """Take one model out of a stack of polynomial ones."""
        modelled, states = (self.outputs(n, position)[0] for n in (self.layout.n_modelled, len(self.layout.stateful)))
        return replace(
            self,
            division=as_polynomial(self.division).take(modelled),
            death=self.death.take(modelled),
            state_weights=self.state_weights and as_polynomial(self.state_weights).take(states),
            max_counts=self.max_counts[[position]],
            crowding=self.crowding[[position]],
        )

    @property
    def n_members(self) -> int:
        """The number of models in the stack."""
        return len(self.crowding)

    @property
    def extent(self) -> Extent:
        """How far a single model's data reach."""
        (max_counts,) = self.max_counts
        return Extent(max_counts, self.limits, self.held, self.max_total)

    @cached_property
    def free(self) -> np.ndarray:
        """The types that change."""
        return np.flatnonzero(np.isnan(self.held))

    @property
    def cell_types(self) -> tuple[str, ...]:
        """The names of the types that change."""
        return tuple(self.layout.types[i] for i in self.free)

    def rate_of(self, kind: str) -> Rate | None:
        """Look up how division, death or the states depend on the neighbourhood; None if they do not."""
        return {"division": self.division, "death": self.death.rate, "state": self.state_weights}[kind]

    def outputs(self, n_outputs: int, member: np.ndarray | int = 0) -> np.ndarray:
        """Index every output of each row's member."""
        return np.arange(self.n_members * n_outputs).reshape(self.n_members, n_outputs).take(np.ravel(member), axis=0)

    def rates(self, counts: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the chosen populations' chances to divide and, crowding included, to die in one step."""
        division = self.division(counts, which)
        death = self.death(counts, which)
        if self._correction is None:
            return division, death
        layout, (type_of, max_counts, strength) = self.layout, self._correction
        counts, which = np.ascontiguousarray(counts, float), np.ascontiguousarray(which, np.int64)
        if self.rule != "outside":
            return division, death + extra_death(counts, which, layout.n_modelled, max_counts, strength)
        totals = counts @ layout.membership if layout.state_names else counts
        return division, death + death_outside(totals, which, type_of, max_counts, self.max_total, strength)

    @cached_property
    def _correction(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Each output's type, maximal count and strength of the correction, or None if there is none."""
        if not self.crowding.any():
            return None
        modelled = slice(self.layout.n_modelled)
        type_of = np.tile(self.layout.type_of[modelled], self.n_members)
        return type_of, self.max_counts[:, modelled].ravel(), self.crowding.ravel()

    def shares(self, totals: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
        """Compute each population's share of its type from the counts of all types."""
        layout = self.layout
        shares = np.ones((len(totals), len(layout.populations)))
        if self.state_weights is not None:
            shares[:, layout.stateful] = self.state_weights(totals, self.outputs(len(layout.stateful), member))
            same_type = layout.membership @ layout.membership.T
            shares /= shares @ same_type
        return shares

    def with_held(self, counts: np.ndarray) -> np.ndarray:
        """Add the held types to compositions of the free ones. Those that have all types stay as they are."""
        if counts.shape[1] == len(self.held):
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
        totals = self.with_held(counts)
        n_modelled = self.layout.n_modelled
        which = self.outputs(n_modelled, member)
        if self.state_weights is None:
            return self.rates(totals, which if len(self.free) == n_modelled else which.take(self.free, axis=1))
        shares = self.shares(totals, member)
        division, death = self.rates(shares * totals[:, self.layout.type_of], which)
        into_types = self.layout.membership[:n_modelled, self.free]
        return (shares[:, :n_modelled] * division) @ into_types, (shares[:, :n_modelled] * death) @ into_types

    def growth(self, counts: np.ndarray, member: np.ndarray | int = 0) -> np.ndarray:
        """Compute the free types' net growth per cell and step."""
        division, death = self.mean_rates(counts, member)
        return division - death

    def change_per_step(self, totals: np.ndarray) -> np.ndarray:
        """Compute each type's change in density, from compositions that give the covariates their own densities."""
        n_modelled = self.layout.n_modelled
        counts = self.shares(totals) * totals[:, self.layout.type_of]
        division, death = self.rates(counts, self.outputs(n_modelled))
        return (counts[:, :n_modelled] * (division - death)) @ self.layout.membership[:n_modelled]

    def check_rates(self, counts: np.ndarray, which: np.ndarray) -> None:
        """Refuse division and death that are not the chances of two events that exclude each other."""
        division = self.division(counts, which)
        death = self.death(counts, which)
        invalid = ~((division >= 0) & (death >= 0) & (division + death <= 1 + _ROUNDING))
        if invalid.any():
            row, column = np.argwhere(invalid)[0]
            name = self.layout.populations[np.broadcast_to(which, invalid.shape)[row, column]]
            where = dict(zip(self.layout.populations, counts[row].round(1).tolist(), strict=True))
            raise ValueError(
                f"{name!r} has division {division[row, column]:.3g} and death {death[row, column]:.3g} in the "
                f"neighbourhood {where}. Both are probabilities per step: keep each within [0, 1] and their sum "
                "at most 1, for instance by a shorter step."
            )

    def entry(self) -> dict[str, Any]:
        """Describe a polynomial model, or a stack of them, by text and arrays, for storage."""
        return {
            "layout": self.layout.entry(),
            "division": as_polynomial(self.division).entry(),
            "death": self.death.entry(),
            "state_weights": as_polynomial(self.state_weights).entry() if self.state_weights else None,
            "rule": self.rule,
            "max_counts": self.max_counts,
            "crowding": self.crowding,
            "limits": self.limits,
            "held": self.held,
            "max_total": self.max_total if np.isfinite(self.max_total) else None,
            "edits": [edit._asdict() for edit in self.edits],
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Dynamics":
        """Invert `entry`, sharing no array with it."""
        layout = Layout.from_entry(entry["layout"])
        has_states = len(layout.stateful) > 0
        model = cls(
            layout=layout,
            division=Polynomial.from_entry(entry["division"], len(layout.populations)),
            death=Death.from_entry(entry["death"], len(layout.populations)),
            state_weights=Polynomial.from_entry(entry["state_weights"], len(layout.types)) if has_states else None,
            rule=entry.get("rule"),
            max_counts=np.array(entry["max_counts"], float),
            crowding=np.array(entry["crowding"], float),
            limits=np.array(entry["limits"], float),
            held=np.array(entry["held"], float),
            max_total=float(entry.get("max_total") or np.inf),
            edits=tuple(map(Edit.from_entry, entry.get("edits", ()))),
        )
        model._check_sizes()
        return model

    def _check_sizes(self) -> None:
        """Refuse parts that do not fit the layout: the kernels check no index, and a file can hold anything."""
        layout, n_members = self.layout, self.n_members
        n_outputs = n_members * layout.n_modelled
        expected = [
            (self.division.factor, (n_outputs,)),
            (self.death.means, (n_outputs,)),
            (self.death.assumed, (n_outputs,)),
            (self.max_counts, (n_members, len(layout.populations))),
            (self.crowding, (n_members, layout.n_modelled)),
            (self.limits, (len(layout.types),)),
            (self.held, (len(layout.types),)),
        ]
        if self.death.rate is not None:
            expected.append((self.death.rate.factor, (n_outputs,)))
        if self.state_weights is not None:
            expected.append((self.state_weights.factor, (n_members * len(layout.stateful),)))
        if any(part.shape != shape for part, shape in expected):
            raise ValueError(f"The model's rates do not fit its types and states, {list(layout.populations)}.")
        names = {None, *layout.types, *layout.state_names}
        if any(not {edit.on, edit.neighbor} <= names for edit in self.edits):
            raise ValueError(f"The model's edits do not fit its types and states, {list(layout.populations)}.")
