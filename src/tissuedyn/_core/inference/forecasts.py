"""A cohort's mean forecast under each of several models, by the ODE or in space."""

from dataclasses import dataclass, replace

import numpy as np

from tissuedyn._core.base.parallel import chunks, distributed
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference.bands import with_states
from tissuedyn._core.model import leaving
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import integrate
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.space.neighborhoods import discs_per_tissue

_BATCH = 6_000  # trajectories: enough to pay for the solver's steps in Python
_N_TIMES = 51


def forecast_names(model: Dynamics) -> list[str]:
    """Name what is forecast: the types that change, then the states."""
    return [*model.cell_types, *model.layout.state_names]


def spaced_times(n_steps: int) -> np.ndarray:
    """Pick evenly spaced steps to report, the first and last among them."""
    return np.unique(np.linspace(0, n_steps, _N_TIMES).round().astype(int))


@dataclass(frozen=True, eq=False)
class MeanForecast:
    """Forecasts from the same starts for any model."""

    initial: np.ndarray
    times: np.ndarray
    run: Run | None = None  # a spatial simulation in place of the ODE; all models get the same random streams

    def __call__(self, models: list[Dynamics], n_jobs: int | None = 1, progress: str | None = None) -> np.ndarray:
        """Compute the mean over starts of ``log2(1 + density)``: models by times by `forecast_names`."""
        models_per_task = 1 if self.run else max(1, _BATCH // len(self.initial))
        tasks = [models[part] for part in chunks(len(models), models_per_task)]
        return np.concatenate(distributed(MeanForecast._batch, self, tasks, n_jobs=n_jobs, progress=progress))

    def share_in_data(self, coverage: Coverage) -> np.ndarray:
        """Compute, for each time, the share of the starts whose forecast by a model has not left its data."""
        if self.run is None:
            return leaving.from_starts(coverage, self.initial, self.times).mean(axis=0)
        densities = _densities(replace(self.run, model=coverage.model, times=self.times))
        return leaving.so_far(coverage, densities.swapaxes(0, 1) @ coverage.model.layout.membership).mean(axis=0)

    def _batch(self, models: list[Dynamics]) -> np.ndarray:
        if self.run is not None:
            return np.array([_in_space(replace(self.run, model=model, times=self.times)) for model in models])
        stack = Dynamics.stack(models)
        member = np.arange(len(models)).repeat(len(self.initial))
        counts = integrate(stack, np.tile(self.initial, (len(models), 1)), self.times, member=member).counts
        logs = log_counts(with_states(stack, counts, member))
        return logs.reshape(len(models), len(self.initial), *logs.shape[1:]).mean(axis=1)


def _densities(run: Run) -> np.ndarray:
    """Simulate every tissue: times by tissues by populations, in cells per neighbourhood."""
    tissues, _ = run.start(np.arange(len(run.streams)))
    discs = discs_per_tissue(tissues.outlines, run.radius)
    return np.array([tissues.census() for _ in run.saved(tissues)]) / discs[:, None]


def _in_space(run: Run) -> np.ndarray:
    layout, counts = run.model.layout, _densities(run)
    totals = counts @ layout.membership[:, run.model.free]
    return log_counts(np.concatenate((totals, counts[..., layout.stateful]), axis=2)).mean(axis=1)
