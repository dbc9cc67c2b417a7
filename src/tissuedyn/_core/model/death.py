"""Death: where each population's comes from, and how large it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tissuedyn._core.model.rates import Polynomial, Rate, as_polynomial

ASSUMED = "assumed"
"""Taken to equal the population's mean division, which is right only at a steady state."""

GIVEN = "given"
MARKER = "marker"
TIME_COURSE = "time course"


@dataclass(frozen=True, eq=False)
class Death:
    """The chance to die in one step, with an output per modelled population (and per member, in a stack).

    As a fit's setting it says what is to be estimated. The `with_` methods then fill that in,
    and it can be called as a rate is.
    """

    sources: tuple[str, ...]
    means: np.ndarray  # over the fitted cells; NaN until estimated, and for a user's function
    per_step: np.ndarray  # the length of a step over the time that a death marker stays on
    rate: Rate | None = None  # where death depends on the neighbourhood; else it is `means` everywhere

    @classmethod
    def constant(cls, given: np.ndarray, otherwise: str = ASSUMED) -> "Death":
        """Take death as given, and from another source where a value is NaN."""
        sources = tuple(otherwise if np.isnan(value) else GIVEN for value in given)
        return cls(sources, given, np.ones(len(given)))

    @classmethod
    def from_params(cls, params: Mapping[str, Any], n_populations: int) -> "Death":
        """Read what a fit asks for: a marker (``death_key``, ``death_per_step``), values (``death``), or times."""
        unknown = np.full(n_populations, np.nan)
        if params.get("death_key") is not None:
            return cls((MARKER,) * n_populations, unknown, np.full(n_populations, params["death_per_step"]))
        given = unknown if params.get("death") is None else np.array(params["death"], float)
        return cls.constant(given, ASSUMED if params.get("time_key") is None else TIME_COURSE)

    @classmethod
    def from_rate(cls, rate: Rate) -> "Death":
        """Take death as a given function of the neighbourhood."""
        n_populations = len(rate.factor)
        return cls((GIVEN,) * n_populations, np.full(n_populations, np.nan), np.ones(n_populations), rate)

    @property
    def has_marker(self) -> bool:
        """Whether death is fitted to a marker."""
        return MARKER in self.sources

    @property
    def assumed(self) -> np.ndarray:
        """Which populations' death is their mean division."""
        return np.array(self.sources) == ASSUMED

    @property
    def given(self) -> np.ndarray:
        """Which populations' death the user gave."""
        return np.array(self.sources) == GIVEN

    @property
    def timed(self) -> np.ndarray:
        """Which populations' death is measured from a time course."""
        return np.array(self.sources) == TIME_COURSE

    @property
    def least(self) -> np.ndarray:
        """The chance that no output falls below."""
        return self.means if self.rate is None else np.zeros(len(self.means))

    def with_time_course(self, measured: np.ndarray) -> "Death":
        """Fill in the measured rates, none below zero. One that is NaN is left to be assumed."""
        sources = np.where(self.timed & np.isnan(measured), ASSUMED, self.sources)
        means = np.where(self.timed, np.maximum(measured, 0), self.means)
        return replace(self, sources=tuple(sources.tolist()), means=means)

    def with_mean_division(self, mean_division: np.ndarray) -> "Death":
        """Fill in the assumed rates."""
        return replace(self, means=np.where(self.assumed, mean_division, self.means))

    def with_marker(self, chance: Rate, mean_label: np.ndarray) -> "Death":
        """Fill in the rates from the fitted chance that the marker is on, and the share of cells in which it is."""
        return replace(self, means=self.per_step * mean_label, rate=chance.scaled(self.per_step))

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the outputs `which` at each row of `counts`."""
        if self.rate is not None:
            return self.rate(counts, which)
        values = self.means.take(which)
        return values if len(which) == len(counts) else values.repeat(len(counts), axis=0)

    def scaled(self, factor: np.ndarray | float) -> "Death":
        """Multiply all populations' death by one number, or each by its own."""
        return replace(self, means=self.means * factor, rate=None if self.rate is None else self.rate.scaled(factor))

    def repeated(self, n_members: int) -> "Death":
        """Give the death of a stack whose members are all alike."""
        means, per_step = np.tile(self.means, n_members), np.tile(self.per_step, n_members)
        return Death(self.sources * n_members, means, per_step, self.rate and self.rate.repeated(n_members))

    def take(self, outputs: np.ndarray) -> "Death":
        """Keep some outputs of a death that is constant or polynomial."""
        rate = self.rate and as_polynomial(self.rate).take(outputs)
        return Death(tuple(self.sources[i] for i in outputs), self.means[outputs], self.per_step[outputs], rate)

    @classmethod
    def stack(cls, deaths: Sequence["Death"]) -> "Death":
        """Join the deaths of several models, which are all constant or all polynomial, end to end."""
        rates = [death.rate for death in deaths]
        return cls(
            sources=tuple(source for death in deaths for source in death.sources),
            means=np.concatenate([death.means for death in deaths]),
            per_step=np.concatenate([death.per_step for death in deaths]),
            rate=Polynomial.stack(rates) if any(rates) else None,
        )

    def entry(self) -> dict[str, Any]:
        """Describe death by text and arrays, for storage."""
        rate = None if self.rate is None else as_polynomial(self.rate).entry()
        return {"sources": self.sources, "means": self.means, "per_step": self.per_step, "rate": rate}

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], n_inputs: int) -> "Death":
        """Invert `entry`, sharing no array with it."""
        return cls(
            sources=tuple(map(str, entry["sources"])),
            means=np.array(entry["means"], float),
            per_step=np.array(entry["per_step"], float),
            rate=Polynomial.from_entry(entry["rate"], n_inputs) if entry.get("rate") else None,
        )
