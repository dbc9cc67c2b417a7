"""Run a model from its starts, well mixed or cell by cell, and wrap the result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._analyses.sites import lay_out
from tissuedyn._analyses.starts import Starts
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
from tissuedyn._model.parts import is_fitted

_CHECKED_TIMES = 20  # along each trajectory, at which a written model's rates are checked


def well_mixed(starts: Starts, n_steps: int, save_every: int, changes: list[Change]) -> AnnData:
    """Compute the result of ``sim.ode``."""
    model = starts.dynamics
    layout, n_types = model.layout, len(model.cell_types)
    times = simulations.saved_times(n_steps, save_every, len(starts.names), len(layout.populations))

    def check_rates(counts: np.ndarray) -> None:
        if not is_fitted(starts.model):  # a fit's rates are valid in an ODE even where their sum passes one
            model.check_rates(model.populations(counts.reshape(-1, n_types)), model.outputs(layout.n_modelled))

    check_rates(starts.densities)
    totals, stopped = run_ode(model, starts.densities, times, changes)
    check_rates(totals[np.isinf(stopped), :: max(1, len(times) // _CHECKED_TIMES)])

    states = np.empty((*totals.shape[:2], 0))
    if layout.state_names:
        states = model.populations(totals.reshape(-1, n_types))[:, layout.stateful].reshape(*totals.shape[:2], -1)
    if np.isfinite(stopped).any():
        _report_runaways(model, totals, stopped)
        has_ended = times >= stopped[:, None]
        totals[has_ended] = states[has_ended] = np.nan
    provenance = starts.provenance("sim.ode", n_steps=n_steps, interventions=_described(changes, model))
    return simulations.compositions(model, totals, states, times, starts.names, provenance)


def _report_runaways(model: Dynamics, totals: np.ndarray, stopped: np.ndarray) -> None:
    first = stopped.argmin()
    checks.warn(
        f"{np.isfinite(stopped).sum()} trajectories pass the cap of {MAX_DENSITY:,.0f} cells per neighbourhood "
        f"and are NaN from then on, first {model.cell_types[totals[first, -1].argmax()]!r} at step "
        f"{np.ceil(stopped[first]):.0f}. Give the model a maximal density."
    )


def _described(changes: list[Change], model: Dynamics) -> list[dict[str, Any]]:
    return [change._asdict() | {"cell_type": model.layout.types[change.cell_type]} for change in changes]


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
        discs = np.repeat(discs_per_tissue(run.sites.outlines, run.radius), run.n_replicates)
        densities = np.concatenate(run.in_batches(_censuses)) / discs[:, None, None]
        totals = densities @ layout.membership[:, run.model.free]
        states = densities[..., layout.stateful]
        return simulations.compositions(run.model, totals, states, run.times, self.starts.names, provenance)

    def cells(self, rng: checks.Seed, n_jobs: int | None, progress: str | None) -> AnnData:
        """Compute the result of ``sim.tissue``."""
        run, provenance = self._set_up("sim.tissue", rng, n_jobs, progress)
        batches, times = zip(*run.in_batches(_frames), strict=True)
        return simulations.frames(run, Cells.join(batches), np.concatenate(times), self.starts.names, provenance)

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
            "interventions": _described(self.changes, model),
            "size": getattr(self.size, "wkt", self.size),
            "n_replicates": n_replicates,
            "motility": dict(zip(model.layout.types, motility, strict=True)),
            "border": self.border,
        }
        return run, self.starts.provenance(step, seed, **settings)


def _censuses(run: Run, trajectories: np.ndarray) -> np.ndarray:
    """Count some trajectories' cells: trajectories by saved times by populations."""
    tissues, _ = run.start(trajectories)
    return np.stack([tissues.census() for _ in run.saved(tissues)], axis=1)


def _frames(run: Run, trajectories: np.ndarray) -> tuple[Cells, np.ndarray]:
    """Gather some trajectories' cells at every saved time, and give each cell its time's position."""
    tissues, bystanders = run.start(trajectories)
    frames, sizes = [], []
    for _ in run.saved(tissues):
        frames.append(Cells.join([tissues.cells, bystanders]))
        sizes.append(len(frames[-1].xy))
        simulations.check_size(sum(sizes) * len(run.streams) / len(trajectories), 1)  # scaled up to the whole run
    cells = Cells.join(frames)
    order = np.argsort(cells.tissue, kind="stable")
    cells.tissue[:] += trajectories[0]
    return cells.take(order), np.repeat(np.arange(len(sizes)), sizes)[order]
