"""What a fit found out about death: how far the images are from rest, or what a time course showed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_CLEARLY_OTHER = 2.0  # the factor between two lengths of a step that is worth a warning


class Timing(NamedTuple):
    """What a time course measured, and left out. Arrays have a value per modelled type."""

    death: np.ndarray  # as measured, so perhaps below zero; NaN without two times of the type
    margin: np.ndarray  # half of its 95% interval, for a known mean division
    growth: np.ndarray  # the observed change in log density per step
    n_absent: np.ndarray  # samples that lack the type
    vanished: np.ndarray  # the share of the type's cells whose series lacks it at the next time
    steps_apart: float  # the median, from one sample to the next
    time_per_step: float  # as used
    step_estimate: np.ndarray  # with its lower and upper bound; NaN where the data give none
    step_is_given: bool
    is_paired: bool
    has_replicates: bool  # else the margin comes from counting alone
    n_samples: int  # a sample is all images of one patient at one time
    n_single: int  # patients who are left out as they have one time only
    n_with_gap: int  # patients who lack a time that most others have, between two of their own
    n_untimed: int  # images

    @property
    def step_is_contradicted(self) -> bool:
        """Whether the changes speak for a step that is clearly shorter or longer than the given one."""
        _, lower, upper = self.step_estimate
        return bool(lower > _CLEARLY_OTHER * self.time_per_step or upper < self.time_per_step / _CLEARLY_OTHER)

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Timing":
        """Read the stored fields."""
        fields: dict[str, Any] = {
            name: np.array(entry[name], float) if kind is np.ndarray else kind(entry[name])
            for name, kind in cls.__annotations__.items()
        }
        return cls(**fields)


class DeathEvidence(NamedTuple):
    """What is known of death beyond its value."""

    spread: np.ndarray  # per modelled population: the SD over images of its log mean division; NaN if unmeasured
    carried_away: np.ndarray  # per modelled type: the share of the images that the flow carries away
    timing: Timing | None = None

    def entry(self) -> dict[str, Any]:
        """Describe it by numbers and arrays, for storage."""
        return self._asdict() | {"timing": self.timing and self.timing._asdict()}

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "DeathEvidence":
        """Invert `entry`."""
        timing = Timing.from_entry(entry["timing"]) if entry.get("timing") else None
        return cls(np.array(entry["spread"], float), np.array(entry["carried_away"], float), timing)
