"""What backs a fitted model: where its cells lie, and which types respond to their neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RATE_KINDS, Layout, RateKey
from tissuedyn._core.model.death import Death

ALPHA = 0.05


class RateTest(NamedTuple):
    """How one fitted rate fared; a figure that could not be had is NaN."""

    pvalue: float  # for an effect within images, with the patient as the unit
    heldout_gain: float

    def shows_effect(self, n_tests: int = 1) -> bool:
        """Tell whether the test finds an effect, after Bonferroni's correction, and the fitted rate has caught it.

        The test needs no fitted rate, so it can pass while the rate predicts new patients no better than a constant.
        """
        return n_tests * self.pvalue < ALPHA and not self.heldout_gain <= 0


class LabelFaults(NamedTuple):
    """What is known to be wrong with the labels that were fitted."""

    contact_excess: Sequence[float] = (np.nan,) * len(RATE_KINDS)  # by kind of rate; NaN unless it is notable
    marker_types: Sequence[str] = ()  # the cell types that merely encode a marker
    unfinished_labels: Sequence[str] = ()  # the columns that missed their images' levels, though those matter

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "LabelFaults":
        """Read them from stored fields of the same names, which may be missing."""
        excess, *names = (
            default if entry.get(name) is None else entry[name] for name, default in cls()._asdict().items()
        )
        return cls(np.array(excess, float).tolist(), *([*map(str, own)] for own in names))


@dataclass(frozen=True, eq=False)
class Evidence:
    """An even sample of the fitted cells, each rate's test, and a verdict per modelled type."""

    counts: np.ndarray  # sampled cells by all types
    cell_type: np.ndarray  # per sampled cell
    tests: Mapping[RateKey, RateTest]
    pvalue: np.ndarray  # per modelled type
    has_effect: np.ndarray
    tiles: bool = False  # whether tiles of tissue stood in for patients
    label_faults: LabelFaults = field(default_factory=LabelFaults)

    @property
    def unit(self) -> str:
        """What the tests took as independent."""
        return "tiles" if self.tiles else "patients"

    def cells_of(self, cell_type: int) -> np.ndarray:
        """Give the neighbourhoods of one type's sampled cells, by all types."""
        return self.counts[self.cell_type == cell_type]

    def entry(self) -> dict[str, Any]:
        """Describe the evidence by text and arrays, for storage."""
        tests = {
            "kind": [kind for kind, _ in self.tests],
            "population": [population for _, population in self.tests],
            "pvalue": [test.pvalue for test in self.tests.values()],
            "heldout_gain": [test.heldout_gain for test in self.tests.values()],
        }
        return {
            "counts": self.counts,
            "cell_type": self.cell_type,
            "tests": tests,
            "pvalue": self.pvalue,
            "has_effect": self.has_effect,
            "tiles": self.tiles,
            **self.label_faults._asdict(),
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], layout: Layout) -> "Evidence":
        """Invert `entry`, sharing no array with it."""
        tests = entry["tests"]
        keys = zip(map(str, tests["kind"]), map(int, tests["population"]), strict=True)
        results = map(RateTest, *np.array([tests["pvalue"], tests["heldout_gain"]], float).tolist())
        return cls(
            counts=np.array(entry["counts"], float).reshape(len(entry["cell_type"]), len(layout.types)),
            cell_type=np.array(entry["cell_type"], int),
            tests=dict(zip(keys, results, strict=True)),
            pvalue=np.array(entry["pvalue"], float).reshape(len(layout.modelled)),
            has_effect=np.array(entry["has_effect"], bool).reshape(len(layout.modelled)),
            tiles=bool(entry["tiles"]),
            label_faults=LabelFaults.from_entry(entry),
        )


def judge_types(layout: Layout, death: Death, tests: Mapping[RateKey, RateTest]) -> tuple[np.ndarray, np.ndarray]:
    """Join the tests of each modelled type's rates by Bonferroni's rule: its p-value, and whether it has an effect."""
    # Where each state's death is its mean division, the states' shares cannot move growth.
    kinds = ("division",) if death.assumed.all() else ("division", "death", "state")
    by_type: list[list[RateTest]] = [[] for _ in layout.modelled]
    for (kind, population), test in tests.items():
        if kind in kinds and not np.isnan(test.pvalue):
            by_type[layout.type_of[population]].append(test)
    pvalue = [min(1.0, len(own) * min(test.pvalue for test in own)) if own else np.nan for own in by_type]
    has_effect = [any(test.shows_effect(len(own)) for test in own) for own in by_type]
    return np.array(pvalue), np.array(has_effect)
