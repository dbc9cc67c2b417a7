"""The plane of one or two types on which portraits and maps are drawn, in ``log2(1 + n)``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import NEAR, Evidence
from tissuedyn._data import checks
from tissuedyn._data.store.names import escape
from tissuedyn._model import Model
from tissuedyn.pl._common import style
from tissuedyn.pl._common.source import Source

MARGIN = 0.15  # log2 units below zero, so that what lies on an axis is seen whole


@dataclass(frozen=True, eq=False)
class Plane:
    """A model with all but the shown types held. Arrays of points have a column per axis, in log2 units."""

    source: Source
    model: Model
    names: tuple[str, ...]
    top: np.ndarray

    @classmethod
    def of(cls, source: Source, x: str | None, y: str | None, hold: Mapping[str, float] | None) -> "Plane":
        """Choose the axes and hold the other types; the view reaches as far as the data."""
        model = source.model.hold(hold)
        evidence, types = model._evidence, model._dynamics.layout.types
        names = checks.chosen_axes(model.cell_types, x, y)
        shown = [types.index(name) for name in names]
        cells = np.zeros((0, len(types))) if evidence is None else evidence.counts[np.isin(evidence.cell_type, shown)]
        typical = np.median(cells, axis=0) if len(cells) else np.zeros(len(types))
        model = model.hold({name: typical[types.index(name)] for name in model.cell_types if name not in names})
        return cls(source, model, names, np.maximum(log_counts(cells[:, shown]).max(axis=0, initial=0), 2) + 0.2)

    def reaching(self, points: np.ndarray, margin: float = 0.3) -> "Plane":
        """Widen the view to some points."""
        finite = np.where(np.isfinite(points), points, 0).reshape(-1, len(self.names))
        return replace(self, top=np.maximum(self.top, finite.max(axis=0, initial=0) + margin))

    @property
    def dynamics(self) -> Dynamics:
        """The model of the shown types."""
        return self.model._dynamics

    @cached_property
    def order(self) -> list[int]:
        """Each axis's place among the model's types. With at most two, it is its own inverse."""
        return [self.model.cell_types.index(name) for name in self.names]

    @cached_property
    def has_effect(self) -> np.ndarray:
        """Per axis, whether the type responds to its neighbourhood; a written model is taken at its word."""
        evidence = self.model._evidence
        return np.ones(len(self.names), bool) if evidence is None else evidence.has_effect[self.types]

    @property
    def types(self) -> np.ndarray:
        """Each axis's place among all types."""
        return self.dynamics.free[self.order]

    def counts(self, points: np.ndarray) -> np.ndarray:
        """Turn points into the model's compositions."""
        return raw_counts(points.reshape(-1, len(self.names))[:, self.order])

    def locate(self, table: pd.DataFrame) -> np.ndarray:
        """Turn a table with a column per type into points."""
        return log_counts(table[[escape(name) for name in self.names]].to_numpy(float))

    def grid(self, n: int) -> np.ndarray:
        """Cover the view with points, by y and then x."""
        return np.stack(np.meshgrid(*(np.linspace(0, top, n) for top in self.top)), axis=-1)

    def growth(self, points: np.ndarray, dynamics: Dynamics | None = None, member: int = 0) -> np.ndarray:
        """Compute each axis's net growth, by this model or by another with the same types held."""
        return (dynamics or self.dynamics).growth(self.counts(points), member)[:, self.order].reshape(points.shape)

    @cached_property
    def _sample(self) -> Evidence | None:
        """The sampled cells by the axes, and by a last count that is zero near the section and far from it elsewhere.

        Searching for near cells in every held type anew is slow when there are many.
        """
        if (evidence := self.model._evidence) is None:
            return None
        gaps = np.abs(log_counts(evidence.counts) - log_counts(self.dynamics.held))  # NaN for the shown types
        far = (gaps > NEAR).any(axis=1)
        return replace(evidence, counts=np.column_stack((evidence.counts[:, self.types], raw_counts(2 * NEAR * far))))

    def covered(self, points: np.ndarray, axis: int) -> np.ndarray:
        """Tell where an axis's type has cells nearby. Each counts itself, so the nearest have at least one."""
        if self._sample is None:
            return np.ones(points.shape[:-1], bool)
        counts = np.pad(raw_counts(points.reshape(-1, len(self.names))), ((0, 0), (0, 1)))
        counts[:, axis] = np.maximum(counts[:, axis], 1)
        return (self._sample.coverage(counts, self.types[axis]) >= 1).reshape(points.shape[:-1])

    def backed(self, points: np.ndarray) -> np.ndarray:
        """Tell where every type that is present has cells nearby."""
        covered = np.stack([self.covered(points, axis) for axis in range(len(self.names))], axis=-1)
        return (covered | (points < 1)).all(axis=-1) & covered.any(axis=-1)

    def cells(self) -> np.ndarray:
        """Place the sampled cells of the shown types that lie near the section."""
        if (sample := self._sample) is None:
            return np.zeros((0, len(self.names)))
        return log_counts(sample.counts[np.isin(sample.cell_type, self.types) & (sample.counts[:, -1] == 0), :-1])

    def frame(self, ax: Axes, title: str | None = None) -> None:
        """Set the limits, ticks and labels."""
        density_axes(ax, self.names, self.top)
        style.label(ax, title=title)


def density_axes(ax: Axes, names: Sequence[str], top: np.ndarray, low: Any = 0) -> None:
    """Make the first axes show ``log2(1 + n)`` of some types, labelled in cells."""
    for letter, name, start, limit in zip("xyz", names, np.maximum(low, np.zeros(len(names))), top, strict=False):
        axis = getattr(ax, f"{letter}axis")
        style.density_ticks(axis, limit)
        getattr(ax, f"set_{letter}lim")(start - MARGIN, limit)
        inches = (ax.bbox.width if letter == "x" else ax.bbox.height) / ax.figure.dpi
        gap = "\n" if ax.name == "3d" or len(name) + len(style.UNIT) > 12.5 * inches else " "
        axis.set_label_text(f"{name}{gap}({style.UNIT})", **style.PLAIN)
