"""Population dynamics in space."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._core.simulate.tissues import MAX_CELLS
from tissuedyn._core.space.neighborhoods import discs_per_tissue
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import simulations
from tissuedyn._model import Model
from tissuedyn.sim import _starts
from tissuedyn.sim._docs import simulation_docs
from tissuedyn.sim._intervention import Intervention, as_changes


@simulation_docs
def population(
    data: "Data | Model",
    *,
    n_steps: int,
    model: Model | None = None,
    initial: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: Sequence[str] | None = None,
    interventions: Sequence[Intervention] = (),
    size: Any = None,
    n_replicates: int = 1,
    motility: float | Mapping[str, float] = 0,
    border: Literal["conserve", "absorb"] = "conserve",
    save_every: int = 1,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> AnnData:
    """Simulate tissues cell by cell, as :func:`tissue` does, and keep only their compositions.

    Parameters
    ----------
    {start}
    {space}
    save_every
        Steps between saved times; the first and last are always saved.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}

    Returns
    -------
    Mean cells per neighbourhood, laid out as by :func:`ode`, with ``obs["replicate"]``.

    Examples
    --------
    >>> td.sim.population(adata, n_steps=20, images=["image_0"], n_replicates=3, rng=0).shape
    (63, 2)
    """
    start = _starts.resolve(data, model, initial, images, None, key, table_key)
    run = _plan(
        start, size, n_steps, save_every, False, n_replicates, interventions, motility, border, rng, n_jobs, progress
    )
    discs = np.repeat(discs_per_tissue(run.sites.outlines, run.radius), n_replicates)
    counts, layout = np.concatenate(run.in_batches(_censuses)) / discs[:, None, None], run.model.layout
    totals = counts @ layout.membership[:, run.model.free]
    return simulations.compositions(
        run.model, totals, counts[..., layout.stateful], run.times, start.names, start.notes
    )


@simulation_docs
def tissue(
    data: "Data | Model",
    *,
    n_steps: int,
    model: Model | None = None,
    initial: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: Sequence[str] | None = None,
    interventions: Sequence[Intervention] = (),
    size: Any = None,
    n_replicates: int = 1,
    motility: float | Mapping[str, float] = 0,
    border: Literal["conserve", "absorb"] = "conserve",
    save_every: int | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> AnnData:
    """Simulate tissues cell by cell.

    In each step every cell divides, dies or stays, by its own neighbourhood. A daughter lands anywhere within
    one radius of her parent, cells move, and states are drawn again. Covariates and types outside the model
    stay where they are. A population that passes 0.1 cells per square um in some neighbourhood has exploded, and
    stops the run with :class:`PopulationCapError`.

    Parameters
    ----------
    {start}
    {space}
    save_every
        Steps between saved times, by default a tenth of the run; the first and last are always saved.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}

    Returns
    -------
    A row per cell and saved time, with ``obsm["spatial"]`` in um, and in ``obs``: ``time``, ``cell_type``,
    ``state``, ``trajectory``, ``image``, ``replicate``, ``frame`` (one per trajectory and time: squidpy's
    `library_key`), and ``cell_id`` and ``parent_id`` within a trajectory. A cell of the data has its row number
    as its id, and the parent -1.

    Examples
    --------
    >>> cells = td.sim.tissue(adata, n_steps=20, images=["image_0"], save_every=10, rng=0)
    >>> cells.obs["time"].unique().tolist()
    [0, 10, 20]
    """
    start = _starts.resolve(data, model, initial, images, None, key, table_key)
    if save_every is None:
        save_every = max(1, -(-checks.whole_number(n_steps, "n_steps", low=0) // 10))
    run = _plan(
        start, size, n_steps, save_every, True, n_replicates, interventions, motility, border, rng, n_jobs, progress
    )
    batches, times = zip(*run.in_batches(_frames), strict=True)
    sites = run.sites
    return simulations.frames(
        sites.layout, Cells.join(batches), np.concatenate(times), run.times,
        start.names, n_replicates, sites.outlines, run.radius, start.notes,
    )  # fmt: skip


def _plan(
    start: _starts.Start,
    size: Any,
    n_steps: int,
    save_every: int,
    saves_cells: bool,
    n_replicates: int,
    interventions: Sequence[Intervention],
    motility: float | Mapping[str, float],
    border: str,
    rng: checks.Seed,
    n_jobs: int | None,
    progress: bool,
) -> Run:
    checks.require_option(border, ("conserve", "absorb"), "border")
    model, sites = start.model, _starts.sites(start, size)
    checks.within_limit(sites.sizes.max(), MAX_CELLS, "cells in one tissue", "Lower the densities or the size.")
    n_trajectories = len(start.names) * checks.whole_number(n_replicates, "n_replicates")
    rows = max(n_trajectories, saves_cells * sites.sizes.sum() * n_replicates)
    times = simulations.saved_times(n_steps, save_every, rows, 1 if saves_cells else len(model.layout.populations))
    speeds = np.zeros(len(model.layout.types))
    speeds[model.free] = checks.per_name(motility, model.cell_types, "motility", 0)
    return Run(
        model,
        sites,
        start.radius,
        new_streams(n_trajectories, np.random.default_rng(rng)),
        np.ones(n_trajectories),
        speeds[model.layout.type_of],
        times,
        as_changes(interventions, model, n_steps),
        rescales=start.rescales,
        absorbs=border == "absorb",
        n_jobs=n_jobs,
        progress="Simulating" if progress else None,
    )


def _censuses(run: Run, trajectories: np.ndarray) -> np.ndarray:
    tissues, _ = run.start(trajectories)
    return np.stack([tissues.census() for _ in run.saved(tissues)], axis=1)


def _frames(run: Run, trajectories: np.ndarray) -> tuple[Cells, np.ndarray]:
    tissues, bystanders = run.start(trajectories)
    frames, sizes = [], []
    for _ in run.saved(tissues):
        frames.append(Cells.join([tissues.cells, bystanders]))
        sizes.append(len(frames[-1].xy))
        simulations.check_size(sum(sizes) * len(run.streams) / len(trajectories), 1)
    cells = Cells.join(frames)
    order = np.argsort(cells.tissue, kind="stable")
    cells.tissue[:] += trajectories[0]
    return cells.take(order), np.repeat(np.arange(len(sizes)), sizes)[order]
