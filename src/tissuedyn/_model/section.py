"""A model seen through one or two of its types, with the others held: where its growth is a finding, and where not."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.coverage import NEAR, Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.support import SAME_POINT, at_other_death, is_trusted
from tissuedyn._core.model.tracking import track
from tissuedyn._data import checks
from tissuedyn._data.results.fixed_points import fixed_point_table, read_points
from tissuedyn._model.model import Model
from tissuedyn._model.parts import coverage_of

ONE_CELL = 1
"""One cell in log2 units. Each cell counts itself, so no data lie below."""

_SMALLEST_VIEW = 2  # log2 units
_PAST_THE_DATA = 0.2
_SAME_ROOT = 0.01  # log2 units within which two searches have found one point


@dataclass(frozen=True, eq=False)
class Section:
    """A model with all but the types `names` held. Arrays of points have a column per axis, in ``log2(1 + n)``."""

    model: Model
    names: tuple[str, ...]
    top: np.ndarray  # per axis: how far the view reaches
    variant: Dynamics | None = field(default=None, kw_only=True)  # shown in the model's place, under its verdict

    @classmethod
    def through(cls, model: Model, x: str | None, y: str | None, hold: Mapping[str, float] | None, **more: Any) -> Self:
        """Choose the axes, and hold the other types at their median; the view reaches as far as the data."""
        model = model.hold(hold)
        types, evidence = model._dynamics.layout.types, model._evidence
        names = checks.chosen_axes(model.cell_types, x, y)
        shown = [types.index(name) for name in names]
        cells = np.zeros((0, len(types))) if evidence is None else evidence.counts[np.isin(evidence.cell_type, shown)]
        typical = np.median(cells, axis=0) if len(cells) else np.zeros(len(types))
        model = model.hold({name: typical[types.index(name)] for name in model.cell_types if name not in names})
        top = log_counts(cells[:, shown]).max(axis=0, initial=_SMALLEST_VIEW) + _PAST_THE_DATA
        return cls(model, names, top, **more)

    def reaching(self, points: np.ndarray, margin: float = 0.3) -> Self:
        """Widen the view to some points."""
        finite = np.where(np.isfinite(points), points, 0).reshape(-1, len(self.names))
        return replace(self, top=np.maximum(self.top, finite.max(axis=0, initial=0) + margin))

    def with_death_at(self, place: float) -> Self:
        """Show a fitted model at another of its plausible deaths, from the lowest at -1 to the highest at 1."""
        assert self.model._evidence is not None
        return replace(self, variant=at_other_death(self.model._dynamics, self.model._evidence, place))

    def variant_points(self, fitted: pd.DataFrame) -> pd.DataFrame:
        """Find the variant's fixed points. One is supported if it continues a supported point of the `fitted` table."""
        points = fixed_point_table(self.dynamics, None)
        types = self.model.cell_types
        continued = track(self.dynamics, read_points(fitted, types), SAME_POINT, fitted["supported"].to_numpy())[0]
        gaps = np.abs(log_counts(read_points(points, types).counts)[:, None] - log_counts(continued)).max(axis=2)
        supported = (gaps < _SAME_ROOT).any(axis=1)
        return points.assign(supported=supported, reason=np.where(supported, "", "not supported in the fit"))

    @property
    def dynamics(self) -> Dynamics:
        """The equations of the shown types."""
        return self.variant or self.model._dynamics

    @property
    def has_data(self) -> bool:
        """Whether the model was fitted. A written one is taken at its word everywhere."""
        return self.model._evidence is not None

    @cached_property
    def order(self) -> list[int]:
        """Each axis's place among the model's types. With at most two, it is its own inverse."""
        return [self.model.cell_types.index(name) for name in self.names]

    @property
    def types(self) -> np.ndarray:
        """Each axis's place among all types."""
        return self.dynamics.free[self.order]

    @cached_property
    def trusted(self) -> np.ndarray:
        """Per axis, whether the type's growth passes the checks."""
        evidence = self.model._evidence
        return np.array([evidence is None or is_trusted(self.model._dynamics, evidence, i) for i in self.types])

    def counts(self, points: np.ndarray) -> np.ndarray:
        """Turn points into the model's compositions."""
        return raw_counts(points.reshape(-1, len(self.names))[:, self.order])

    def locate(self, table: pd.DataFrame) -> np.ndarray:
        """Turn a stored table of fixed points into points."""
        return log_counts(read_points(table, self.names).counts)

    def grid(self, n: int) -> np.ndarray:
        """Cover the view with points, by y and then x."""
        return np.stack(np.meshgrid(*(np.linspace(0, top, n) for top in self.top)), axis=-1)

    def growth(self, points: np.ndarray, dynamics: Dynamics | None = None, member: int = 0) -> np.ndarray:
        """Compute each axis's net growth, by this model or by another with the same types held."""
        return (dynamics or self.dynamics).growth(self.counts(points), member)[:, self.order].reshape(points.shape)

    def cells(self) -> np.ndarray:
        """Place the sampled cells of the shown types that lie near the section."""
        evidence = self.model._evidence
        if evidence is None:
            return np.zeros((0, len(self.names)))
        positions = log_counts(evidence.counts)
        gaps = np.abs(positions - log_counts(self.dynamics.held))  # NaN for the shown types
        is_shown = np.isin(evidence.cell_type, self.types) & ~(gaps > NEAR).any(axis=1)
        return positions[is_shown][:, self.types]

    @cached_property
    def _coverage(self) -> Coverage | None:
        return coverage_of(self.model)

    def covered(self, points: np.ndarray, axis: int) -> np.ndarray:
        """Tell where an axis's type has cells nearby. Each counts itself, so the nearest have at least one."""
        if self._coverage is None:
            return np.ones(points.shape[:-1], bool)
        seen = self._coverage.by_type(self.dynamics.with_held(self.counts(points)))
        return seen[:, self.order[axis]].reshape(points.shape[:-1])

    def backed(self, points: np.ndarray) -> np.ndarray:
        """Tell which points lie in the data, as a forecast that passes them does."""
        if self._coverage is None:
            return np.ones(points.shape[:-1], bool)
        return self._coverage.in_data(self.dynamics.with_held(self.counts(points))).reshape(points.shape[:-1])

    def observed(self, points: np.ndarray, axis: int) -> np.ndarray:
        """Tell at which points the data show an axis's growth."""
        observed = self.trusted[axis] & self.covered(points, axis)
        return observed & (points[:, axis] >= ONE_CELL) if self.has_data else observed

    def supports_nullcline(self, line: np.ndarray, axis: int) -> np.ndarray:
        """Tell which points of a nullcline lie among the data, and are not made by the density correction."""
        points = np.nan_to_num(line)
        supported = self.observed(points, axis)
        if self.dynamics.crowding.any():
            # Without the correction, growth must still stop close by.
            steps = NEAR / 2 * np.vstack((np.eye(2), -np.eye(2)))
            close_by = np.maximum(points[:, None] + steps, 0)
            growth = self.growth(close_by, self.dynamics.without_crowding())[..., axis]
            supported &= (growth <= 0).any(axis=1)
        return supported
