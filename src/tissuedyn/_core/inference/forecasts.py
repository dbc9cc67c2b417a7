"""A cohort's mean forecast under each of several models, by the ODE or in space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import chunks, distributed
from tissuedyn._core.base.scales import log_counts, spread_points
from tissuedyn._core.inference.bands import with_states
from tissuedyn._core.model import leaving
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import TOLERANCE
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.interventions import Change, run_ode
from tissuedyn._core.space.neighborhoods import discs_per_tissue

Models = Dynamics | list[Dynamics]
"""A stack, or single models of forms that cannot be joined."""

_BATCH = 6_000  # trajectories: enough to pay for the solver's steps in Python
_N_TIMES = 51
# A draw behind an interval runs from so many starts, and is solved so finely: either errs far less than draws differ.
_STARTS_PER_DRAW = 32
_TISSUES_PER_DRAW = 12
_DRAW_TOLERANCE = 1e-3


def forecast_names(model: Dynamics) -> list[str]:
    """Name what is forecast: the types that change, then the states."""
    return [*model.cell_types, *model.layout.state_names]


def spaced_times(n_steps: int) -> np.ndarray:
    """Pick evenly spaced steps to report, the first and last among them."""
    return np.unique(np.linspace(0, n_steps, _N_TIMES).round().astype(int))


class Followed(NamedTuple):
    """One model's forecast from every start."""

    logs: np.ndarray  # starts by times by `forecast_names`, in ``log2(1 + density)``
    in_data: np.ndarray  # starts by times

    @property
    def mean(self) -> np.ndarray:
        """The mean over the starts."""
        return self.logs.mean(axis=0)


@dataclass(frozen=True, eq=False)
class MeanForecast:
    """Forecasts from the same starts for any model."""

    initial: np.ndarray
    times: np.ndarray
    run: Run | None = None  # a spatial simulation in place of the ODE; all models get the same random streams
    changes: Sequence[Change] = ()
    tolerance: float = TOLERANCE

    def __call__(self, models: Dynamics, n_jobs: int | None = 1, progress: str | None = None) -> np.ndarray:
        """Compute the mean over starts of ``log2(1 + density)``: a stack's members by times by `forecast_names`."""
        return self._means(models, np.tile(np.arange(len(self.initial)), (models.n_members, 1)), n_jobs, progress)

    def follow(self, model: Dynamics, coverage: Coverage | None) -> Followed:
        """Forecast by one model, and see where that leaves its data."""
        checked = self.times
        if self.run is None:
            checked = leaving.checked_times(self.times, self.initial.size)
        starts = np.arange(len(self.initial))
        totals, logs = replace(self, times=checked)._run(model, starts, None)
        is_saved = np.isin(checked, self.times)
        return Followed(logs[:, is_saved], leaving.so_far_in_ode(coverage, totals)[:, is_saved])

    def around(
        self, logs: np.ndarray, draws: Models, n_jobs: int | None = 1, progress: str | None = None
    ) -> np.ndarray:
        """Estimate the mean forecasts of some `draws` about a model whose `logs` from every start are known.

        Each draw runs from some of the starts, and its gap to that model on those is added to the model's mean.
        """
        n_starts = len(self.initial)
        n_each = min(n_starts, _STARTS_PER_DRAW if self.run is None else _TISSUES_PER_DRAW)
        mixed = spread_points(n_starts, 1)[:, 0].argsort()  # so that no order of the images matters
        starts = np.sort(
            np.resize(mixed, (draws.n_members if isinstance(draws, Dynamics) else len(draws), n_each)), axis=1
        )
        means = replace(self, tolerance=_DRAW_TOLERANCE)._means(draws, starts, n_jobs, progress)
        return np.maximum(means + logs.mean(axis=0) - np.array([logs[own].mean(axis=0) for own in starts]), 0)

    def _means(self, models: Models, starts: np.ndarray, n_jobs: int | None, progress: str | None) -> np.ndarray:
        """Average each member's forecasts from its row of `starts`."""
        per_task = max(1, _BATCH // starts.shape[1]) if self.run is None and isinstance(models, Dynamics) else 1
        tasks = [(np.arange(len(starts))[part], starts[part]) for part in chunks(len(starts), per_task)]
        return np.concatenate(distributed(_batch, (self, models), tasks, n_jobs=n_jobs, progress=progress))

    def _run(self, model: Dynamics, starts: np.ndarray, member: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Give, by starts and times, the densities of the types and the logs of `forecast_names`."""
        if self.run is None:
            totals, _ = run_ode(model, self.initial[starts], self.times, self.changes, member, self.tolerance)
            return totals, log_counts(with_states(model, totals, 0 if member is None else member))
        run = replace(self.run, model=model, times=self.times, changes=self.changes)
        tissues, _ = run.start(starts)
        counts = np.stack([tissues.census() for _ in run.saved(tissues)], axis=1)
        densities = counts / discs_per_tissue(tissues.outlines, run.radius)[:, None, None]
        totals = densities @ model.layout.membership
        return totals, log_counts(np.concatenate((totals[..., model.free], densities[..., model.layout.stateful]), 2))


def _batch(shared: tuple[MeanForecast, Models], task: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    (forecast, models), (members, starts) = shared, task
    if not isinstance(models, Dynamics):
        _, logs = forecast._run(models[members[0]], starts[0], None)
    elif forecast.run is not None:
        _, logs = forecast._run(models.member(members[0]), starts[0], None)
    else:
        _, logs = forecast._run(models, starts.ravel(), members.repeat(starts.shape[1]))
    return logs.reshape(*starts.shape, *logs.shape[1:]).mean(axis=1)
