"""Rates as functions of a neighbourhood.

A rate has many outputs, say one per cell type, and `which` picks those to evaluate: an integer array with one
row for all neighbourhoods, or a row for each. So the same call gives every type's rate (the ODE), each cell's own
(the fit and the simulation), or the rates of many refitted models at once (resampling).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.model.basis import Basis


@dataclass(frozen=True, eq=False)
class Rate(ABC):
    """Maps neighbourhoods by inputs to neighbourhoods by chosen outputs."""

    factor: np.ndarray  # per output, applied last

    @abstractmethod
    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the outputs `which` at each row of `counts`."""

    def scaled(self, factor: np.ndarray | float) -> Self:
        """Multiply all outputs by one number, or each by its own."""
        return replace(self, factor=self.factor * factor)

    @property
    def largest(self) -> np.ndarray:
        """The chance that no output passes."""
        return self.factor

    def repeated(self, n_members: int) -> "Rate":
        """Give the rate of a stack whose members are all alike."""
        return _Repeated(np.ones(n_members * len(self.factor)), self)

    def with_count_fixed(self, outputs: np.ndarray, position: int, count: float) -> "Rate":
        """Make some outputs read one input as `count`, whatever it is."""
        return _WithCountFixed(np.ones(len(self.factor)), self, outputs, position, count)


@dataclass(frozen=True, eq=False)
class _WithCountFixed(Rate):
    """A rate of any form, some of whose outputs read one input as a constant."""

    rate: Rate
    outputs: np.ndarray
    position: int
    count: float

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        fixed = np.array(counts, float)
        fixed[:, self.position] = self.count
        values = np.where(np.isin(which, self.outputs), self.rate(fixed, which), self.rate(counts, which))
        return values * self.factor.take(which)

    @property
    def largest(self) -> np.ndarray:
        return self.factor * self.rate.largest


@dataclass(frozen=True, eq=False)
class _Repeated(Rate):
    """One rate of any form, for every member of a stack."""

    rate: Rate

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        return self.rate(counts, which % len(self.rate.factor)) * self.factor.take(which)


@dataclass(frozen=True, eq=False)
class Polynomial(Rate):
    """A rate whose log-odds are linear in a basis. It is plain numbers, so it alone can be joined and stored.

    With a `cap` it is a chance, ``min(sigmoid(logit), cap)``. Without one it is the odds, ``exp(logit)``.
    """

    basis: Basis
    coefficients: np.ndarray  # outputs by terms
    cap: np.ndarray | None  # per output

    def __post_init__(self) -> None:
        # The kernels check no index, and a file can hold anything.
        outputs = self.factor.shape
        if self.coefficients.shape != (*outputs, self.basis.n_terms) or not (
            self.cap is None or self.cap.shape == outputs
        ):
            raise ValueError(f"The coefficients, of shape {self.coefficients.shape}, do not fit their terms and caps.")

    @classmethod
    def of(cls, basis: Basis, coefficients: np.ndarray, cap: np.ndarray | None) -> "Polynomial":
        """Make an unscaled rate."""
        return cls(np.ones(len(coefficients)), basis, coefficients, cap)

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the outputs `which` at each row of `counts`."""
        logits = self.basis.logits(self.basis.inputs(counts), self.coefficients, which)
        values = np.exp(logits, out=logits)
        if self.cap is None:
            values *= self.factor.take(which)
        else:
            _odds_to_chances(values, self.cap, self.factor, np.ascontiguousarray(which, np.int64))
        return values

    @property
    def largest(self) -> np.ndarray:
        """The chance that no output passes."""
        return self.factor if self.cap is None else self.factor * self.cap

    def repeated(self, n_members: int) -> "Polynomial":
        """Give the rate of a stack whose members are all alike."""
        cap = None if self.cap is None else np.tile(self.cap, n_members)
        return Polynomial(np.tile(self.factor, n_members), self.basis, np.tile(self.coefficients, (n_members, 1)), cap)

    def with_count_fixed(self, outputs: np.ndarray, position: int, count: float) -> "Polynomial":
        """Make some outputs read one input as `count`, whatever it is."""
        coefficients = self.coefficients.copy()
        coefficients[outputs] = self.basis.with_count_fixed(coefficients[outputs], position, count)
        return replace(self, coefficients=coefficients)

    def take(self, outputs: np.ndarray) -> "Polynomial":
        """Keep some outputs."""
        cap = None if self.cap is None else self.cap[outputs]
        return Polynomial(self.factor[outputs], self.basis, self.coefficients[outputs], cap)

    @classmethod
    def stack(cls, rates: Sequence[Rate | None]) -> "Polynomial":
        """Join rates of one form into one, whose outputs are theirs end to end."""
        parts = [as_polynomial(rate) for rate in rates]
        caps = [part.cap for part in parts if part.cap is not None]
        if any(part.basis != parts[0].basis for part in parts) or len(caps) not in (0, len(parts)):
            raise ValueError("Only rates of one form, degree and transform can be stacked.")
        return cls(
            factor=np.concatenate([part.factor for part in parts]),
            basis=parts[0].basis,
            coefficients=np.concatenate([part.coefficients for part in parts]),
            cap=np.concatenate(caps) if caps else None,
        )

    def entry(self) -> dict[str, Any]:
        """Describe the rate by numbers and arrays, for storage."""
        return {
            "degree": self.basis.degree,
            "log": self.basis.log,
            "coefficients": self.coefficients,
            "cap": self.cap,
            "factor": self.factor,
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], n_inputs: int) -> "Polynomial":
        """Invert `entry`, sharing no array with it."""
        return cls(
            factor=np.array(entry["factor"], float),
            basis=Basis(n_inputs, int(entry["degree"]), bool(entry["log"])),
            coefficients=np.array(entry["coefficients"], float),
            cap=None if entry.get("cap") is None else np.array(entry["cap"], float),
        )


def as_polynomial(rate: Rate | None) -> Polynomial:
    """Pass a polynomial rate through, and refuse any other."""
    if not isinstance(rate, Polynomial):
        raise TypeError(
            "This model's rates are Python functions or classifiers, not coefficients, so they cannot be saved or "
            "joined. Keep the code that makes the model, or use tl.fit or Model.polynomial."
        )
    return rate


@kernel
def _odds_to_chances(odds: np.ndarray, cap: np.ndarray, factor: np.ndarray, which: np.ndarray) -> None:
    for i in range(len(odds)):
        for column in range(odds.shape[1]):
            output = np.uint64(which[min(i, len(which) - 1), column])
            odds[i, column] = factor[output] * min(odds[i, column] / (1 + odds[i, column]), cap[output])


@dataclass(frozen=True, eq=False)
class Function(Rate):
    """A user's function, which returns all its outputs."""

    function: Callable[[np.ndarray], Any]
    name: str

    @classmethod
    def of(cls, function: Callable[[np.ndarray], Any], n_outputs: int, name: str) -> "Function":
        """Make an unscaled rate; `name` is the function's in messages."""
        return cls(np.ones(n_outputs), function, name)

    def __call__(self, counts: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Evaluate the outputs `which` at each row of `counts`."""
        values = np.asarray(self.function(counts.copy()), float)
        shape = (len(counts), len(self.factor))
        if values.ndim and values.shape != shape:
            raise ValueError(
                f"The {self.name} function returned shape {values.shape} for {len(counts)} neighbourhoods. "
                f"Return a row per neighbourhood and a column per type or state, here {shape}."
            )
        chosen = np.take_along_axis(np.broadcast_to(values, shape), which, axis=1)
        chosen *= self.factor.take(which)
        return chosen
