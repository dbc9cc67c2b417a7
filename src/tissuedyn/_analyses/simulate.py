"""Run a model from its starts, well mixed or cell by cell, and wrap the result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._analyses.sites import lay_out
from tissuedyn._analyses.starts import Starts
from tissuedyn._core.inference.bands import band, holding, with_states
from tissuedyn._core.model import leaving
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.integration import MAX_DENSITY
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.simulate.interventions import Change, run_ode
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._core.simulate.tissues import MAX_CELLS
from tissuedyn._core.space.neighborhoods import discs_per_tissue
from tissuedyn._data import checks
from tissuedyn._data.results import simulations
from tissuedyn._data.results.simulations import Provenance
from tissuedyn._data.store.lineage import seeded
from tissuedyn._model.parts import coverage_of, is_fitted, plausible_models

_CHECKED_TIMES = 20  # along each trajectory, at which a written model's rates are checked


def well_mixed(
    starts: Starts, n_steps: int, save_every: int, changes: list[Change], *, intervals: bool, n_jobs: int | None
) -> AnnData:
    """Compute the result of ``sim.ode``."""
    model = starts.dynamics
    layout = model.layout
    times = simulations.saved_times(n_steps, save_every, len(starts.names), len(layout.populations))

    def check_rates(counts: np.ndarray) -> None:
        if not is_fitted(starts.model):  # a fit's rates are valid in an ODE even where their sum passes one
            rows = counts.reshape(-1, counts.shape[-1])
            model.check_rates(model.populations(rows), model.outputs(layout.n_modelled))

    check_rates(starts.densities)
    checked = _checked_times(starts, times, changes, len(starts.names))
    totals, stopped = run_ode(model, starts.densities, checked, changes)
    in_data = leaving.so_far_in_ode(coverage_of(starts.model), totals)
    if len(checked) > len(times):
        is_saved = np.isin(checked, times)
        totals, in_data = totals[:, is_saved], in_data[:, is_saved]
    check_rates(totals[np.isinf(stopped), :: max(1, len(times) // _CHECKED_TIMES)])

    densities = with_states(model, totals)
    if np.isfinite(stopped).any():
        _report_runaways(model, densities[..., : len(model.free)], stopped)
        densities[times >= stopped[:, None]] = np.nan
    bounds = _bounds(starts, densities, times, changes, n_jobs) if intervals else None
    provenance = starts.provenance("sim.ode", n_steps=n_steps, interventions=_described(changes))
    return simulations.compositions(model, densities, bounds, in_data, times, starts.names, provenance)


def _bounds(
    starts: Starts, densities: np.ndarray, times: np.ndarray, changes: list[Change], n_jobs: int | None
) -> np.ndarray | None:
    """Bound a fitted model's well-mixed forecast from each start, and widen that to hold each of its replicates."""
    models = plausible_models(starts.model)
    if models is None:
        return None
    bounds = band(models, starts.densities, times, changes, n_jobs)
    n_replicates = len(densities) // len(starts.names)
    return holding(bounds if n_replicates == 1 else bounds.repeat(n_replicates, axis=1), densities)


def _checked_times(starts: Starts, times: np.ndarray, changes: list[Change], n_trajectories: int) -> np.ndarray:
    """List the times at which trajectories are compared with the data: the saved ones, and some between."""
    if not is_fitted(starts.model):
        return times
    # A change moves a trajectory furthest just as it ends.
    with_changes = np.union1d(times, np.array([change.stop for change in changes], int))
    return leaving.checked_times(with_changes, n_trajectories * len(starts.dynamics.layout.populations))


def _report_runaways(model: Dynamics, totals: np.ndarray, stopped: np.ndarray) -> None:
    first = stopped.argmin()
    checks.warn(
        f"{np.isfinite(stopped).sum()} trajectories pass the cap of {MAX_DENSITY:,.0f} cells per neighbourhood "
        f"and are NaN from then on, first {model.cell_types[totals[first, -1].argmax()]!r} at step "
        f"{np.ceil(stopped[first]):.0f}. Give the model a maximal density."
    )


def _described(changes: list[Change]) -> list[dict[str, Any]]:
    return [change._asdict() for change in changes]


class Plan(NamedTuple):
    """A simulation in space, as it was asked for."""

    starts: Starts
    n_steps: int
    save_every: int
    changes: list[Change]
    size: Any
    n_replicates: int
    motility: float | Mapping[str, float]
    border: str

    def compositions(self, rng: checks.Seed, n_jobs: int | None, progress: str | None) -> AnnData:
        """Compute the result of ``sim.population``."""
        run, provenance = self._set_up("sim.population", rng, n_jobs, progress)
        layout = run.model.layout
        checking, is_saved = self._checking(run)
        densities = _densities(run, np.concatenate(checking.in_batches(_censuses)))
        in_data = leaving.so_far(coverage_of(self.starts.model), densities @ layout.membership)[:, is_saved]
        densities = densities[:, is_saved]
        totals = densities @ layout.membership[:, run.model.free]
        densities = np.concatenate((totals, densities[..., layout.stateful]), axis=2)
        bounds = _bounds(self.starts, densities, run.times, self.changes, n_jobs)
        return simulations.compositions(run.model, densities, bounds, in_data, run.times, self.starts.names, provenance)

    def cells(self, rng: checks.Seed, n_jobs: int | None, progress: str | None) -> AnnData:
        """Compute the result of ``sim.tissue``."""
        run, provenance = self._set_up("sim.tissue", rng, n_jobs, progress)
        checking, is_saved = self._checking(run)
        batches, times, censuses = zip(*checking.in_batches(partial(_frames, is_saved=is_saved)), strict=True)
        totals = _densities(run, np.concatenate(censuses)) @ run.model.layout.membership
        in_data = leaving.so_far(coverage_of(self.starts.model), totals)[:, is_saved]
        cells, time = Cells.join(batches), np.concatenate(times)
        return simulations.frames(run, cells, time, in_data, self.starts.names, provenance)

    def _checking(self, run: Run) -> tuple[Run, np.ndarray]:
        """Make a run stop at the checked times, and tell which of those are saved."""
        checked = _checked_times(self.starts, run.times, self.changes, len(run.streams))
        return replace(run, times=checked), np.isin(checked, run.times)

    def _set_up(self, step: str, rng: checks.Seed, n_jobs: int | None, progress: str | None) -> tuple[Run, Provenance]:
        checks.require_option(self.border, ("conserve", "absorb"), "border")
        model, sites = self.starts.dynamics, lay_out(self.starts, self.size)
        checks.within_limit(sites.sizes.max(), MAX_CELLS, "cells in one tissue", "Lower the densities or the size.")
        n_replicates = checks.whole_number(self.n_replicates, "n_replicates")
        n_trajectories = len(self.starts.names) * n_replicates
        if step == "sim.tissue":
            n_rows, n_columns = max(n_trajectories, sites.sizes.sum() * n_replicates), 1
        else:
            n_rows, n_columns = n_trajectories, len(model.layout.populations)
        times = simulations.saved_times(self.n_steps, self.save_every, n_rows, n_columns)
        motility = np.zeros(len(model.layout.types))
        motility[model.free] = checks.per_name(self.motility, model.cell_types, "motility", 0)

        generator, seed = seeded(rng)
        run = Run(
            model=model,
            sites=sites,
            radius=self.starts.radius,
            streams=new_streams(n_trajectories, generator),
            turnover=np.ones(n_trajectories),
            motility=motility[model.layout.type_of],
            times=times,
            changes=self.changes,
            rescales=self.starts.rescales,
            absorbs=self.border == "absorb",
            n_jobs=n_jobs,
            progress=progress,
        )
        settings = {
            "n_steps": self.n_steps,
            "interventions": _described(self.changes),
            "size": getattr(self.size, "wkt", self.size),
            "n_replicates": n_replicates,
            "motility": dict(zip(model.layout.types, motility, strict=True)),
            "border": self.border,
        }
        return run, self.starts.provenance(step, seed, **settings)


def _densities(run: Run, censuses: np.ndarray) -> np.ndarray:
    """Turn the censuses of all trajectories into cells per neighbourhood."""
    discs = np.repeat(discs_per_tissue(run.sites.outlines, run.radius), run.n_replicates)
    return censuses / discs[:, None, None]


def _censuses(run: Run, trajectories: np.ndarray) -> np.ndarray:
    """Count some trajectories' cells: trajectories by saved times by populations."""
    tissues, _ = run.start(trajectories)
    return np.stack([tissues.census() for _ in run.saved(tissues)], axis=1)


def _frames(run: Run, trajectories: np.ndarray, is_saved: np.ndarray) -> tuple[Cells, np.ndarray, np.ndarray]:
    """Gather some trajectories' cells at the saved times, each cell's position among those, and all censuses."""
    tissues, bystanders = run.start(trajectories)
    frames, sizes, censuses = [], [], []
    for position in run.saved(tissues):
        censuses.append(tissues.census())
        if not is_saved[position]:
            continue
        frames.append(Cells.join([tissues.cells, bystanders]))
        sizes.append(len(frames[-1].xy))
        simulations.check_size(sum(sizes) * len(run.streams) / len(trajectories), 1)  # scaled up to the whole run
    cells = Cells.join(frames)
    order = np.argsort(cells.tissue, kind="stable")
    cells.tissue[:] += trajectories[0]
    return cells.take(order), np.repeat(np.arange(len(sizes)), sizes)[order], np.stack(censuses, axis=1)
