"""What backs a fitted model: where its cells lie, and which types respond to their neighbours."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RATE_KINDS, Layout, RateKey
from tissuedyn._core.model.death_evidence import DeathEvidence
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.resamples import N_FOLDS, Deviations
from tissuedyn._core.model.verdict import DOUBTS, RateTest, Slopes, Verdict, judge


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
    """An even sample of the fitted cells, the images' compositions, and how well each rate is known."""

    layout: Layout
    counts: np.ndarray  # sampled cells by all types
    cell_type: np.ndarray  # per sampled cell
    images: np.ndarray  # by all types
    tests: Mapping[RateKey, RateTest]
    deviations: Mapping[RateKey, Deviations]  # of the rates that were fitted without each fold
    death_is_assumed: bool  # for all populations
    death: DeathEvidence
    pooled: bool = False  # whether the rates were also learned from differences between patients
    tiles: bool = False  # whether tiles of tissue stood in for patients
    label_faults: LabelFaults = field(default_factory=LabelFaults)
    unedited: Dynamics | None = None  # the fitted model, where this is passed on to an edited one

    def fitted(self, model: Dynamics) -> Dynamics:
        """Give a model as it was before any edit: the data speak of that one."""
        return model if self.unedited is None else replace(self.unedited, held=model.held)

    def varied(self, model: Dynamics, vary: Callable[[Dynamics], Dynamics]) -> Dynamics:
        """Stack variants of the fitted model, and give each of them the model's edits."""
        fitted = self.fitted(model)
        stack = vary(fitted)
        for edit in model.edits:
            stack = edit.applied(stack)
        return replace(stack, crowding=np.maximum(stack.crowding + (model.crowding - fitted.crowding), 0))

    @property
    def unit(self) -> str:
        """What the tests took as independent."""
        return "tiles" if self.tiles else "patients"

    @cached_property
    def verdicts(self) -> dict[RateKey, Verdict]:
        """Each rate's verdict."""
        return judge(self.tests)

    @cached_property
    def deciding_rates(self) -> list[RateKey]:
        """For each modelled type, the rate that comes closest to showing that its growth depends on its neighbours."""
        # Where each state's death is its mean division, the states' shares cannot move growth.
        kinds = ("division",) if self.death_is_assumed else RATE_KINDS

        def strength(key: RateKey) -> tuple[int, bool, int]:
            test = self.tests[key]
            return (*DOUBTS, "").index(self.verdicts[key].doubt), not test.slopes.disagree, test.n_events

        by_type: list[list[RateKey]] = [[] for _ in self.layout.modelled]
        for kind, population in self.tests:
            if kind in kinds:
                by_type[self.layout.type_of[population]].append((kind, population))
        return [max(keys, key=strength) for keys in by_type]

    @cached_property
    def doubts(self) -> np.ndarray:
        """Each modelled type's reason not to take its growth as a finding, or ``""``."""
        return np.array([self.verdicts[key].doubt for key in self.deciding_rates])

    @property
    def has_effect(self) -> np.ndarray:
        """Which modelled types show an effect."""
        return self.doubts == ""

    @property
    def differs_between_images(self) -> np.ndarray:
        """Which modelled types have unlike effects within and between images. A pooled fit blends the two."""
        return np.array([self.tests[key].slopes.disagree for key in self.deciding_rates])

    def cells_of(self, cell_type: int) -> np.ndarray:
        """Give the neighbourhoods of one type's sampled cells, by all types."""
        return self.counts[self.cell_type == cell_type]

    def entry(self) -> dict[str, Any]:
        """Describe the evidence by text and arrays, for storage."""
        return {
            "counts": self.counts,
            "cell_type": self.cell_type,
            "images": self.images if len(self.images) else None,
            "tests": tests_entry(self.tests),
            "deviations": {f"{kind}_{i}": own._asdict() for (kind, i), own in self.deviations.items()},
            "death": self.death.entry(),
            "pooled": self.pooled,
            "tiles": self.tiles,
            **self.label_faults._asdict(),
            "unedited": self.unedited and self.unedited.entry(),
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], model: Dynamics) -> "Evidence":
        """Invert `entry`, sharing no array with it."""
        layout, stored = model.layout, entry["tests"]
        keys = list(zip(map(str, stored["kind"]), map(int, stored["population"]), strict=True))
        tests = [
            RateTest(int(n_events), int(n_terms), pvalue, gain, error, Slopes(*slopes))
            for n_events, n_terms, pvalue, gain, error, *slopes in np.array(stored["figures"], float).tolist()
        ]
        deviations = {}
        for kind, population in keys:
            if own := entry.get("deviations", {}).get(f"{kind}_{population}"):
                coefficients = np.array(own["coefficients"], np.float32).reshape(N_FOLDS, -1)
                deviations[kind, population] = Deviations(coefficients, np.array(own["log_mean"], np.float32))
        images = entry.get("images")
        return cls(
            layout=layout,
            counts=np.array(entry["counts"], float).reshape(len(entry["cell_type"]), len(layout.types)),
            cell_type=np.array(entry["cell_type"], int),
            images=np.array(() if images is None else images, float).reshape(-1, len(layout.types)),
            tests=dict(zip(keys, tests, strict=True)),
            deviations=deviations,
            death_is_assumed=bool(model.death.assumed.all()),
            death=DeathEvidence.from_entry(entry["death"]),
            pooled=bool(entry["pooled"]),
            tiles=bool(entry["tiles"]),
            label_faults=LabelFaults.from_entry(entry),
            unedited=Dynamics.from_entry(entry["unedited"]) if model.edits else None,
        )


def tests_entry(tests: Mapping[RateKey, RateTest]) -> dict[str, Any]:
    """Describe the rates' tests for storage: a row of figures for each, in the order of its fields."""
    return {
        "kind": [kind for kind, _ in tests],
        "population": [population for _, population in tests],
        "figures": np.array([(*test[:-1], *test.slopes) for test in tests.values()], float),
    }
