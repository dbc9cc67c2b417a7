"""Simulate cell by cell, and keep the cells."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._analyses import simulate
from tissuedyn._analyses.interventions import Intervention, as_changes
from tissuedyn._analyses.starts import Starts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._model import Model
from tissuedyn.sim._docs import simulation_docs

_N_FRAMES = 10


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
    as its id, and the parent -1. ``in_data`` is the same for all cells of a frame, as in :func:`population`.

    Examples
    --------
    >>> cells = td.sim.tissue(adata, n_steps=20, images=["image_0"], save_every=10, rng=0)
    >>> cells.obs["time"].unique().tolist()
    [0, 10, 20]
    """
    if save_every is None:
        save_every = max(1, math.ceil(checks.whole_number(n_steps, "n_steps", low=0) / _N_FRAMES))
    starts = Starts.resolve(data, model, initial, images, None, key, table_key)
    changes = as_changes(interventions, starts.dynamics, n_steps)
    plan = simulate.Plan(starts, n_steps, save_every, changes, size, n_replicates, motility, border)
    return plan.cells(rng, n_jobs, "Simulating" if progress else None)
