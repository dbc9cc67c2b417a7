"""Simulate cell by cell, and keep the compositions."""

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
    Mean cells per neighbourhood, laid out as by :func:`ode`, with ``obs["replicate"]``. ``obs["in_data"]``
    judges each tissue's mean composition, not the neighbourhoods of its cells. The interval is that of
    :func:`ode` from the same start, widened to hold the simulated density.

    Examples
    --------
    >>> td.sim.population(adata, n_steps=20, images=["image_0"], n_replicates=3, rng=0).shape
    (63, 2)
    """
    starts = Starts.resolve(data, model, initial, images, None, key, table_key)
    changes = as_changes(interventions, starts.dynamics, n_steps)
    plan = simulate.Plan(starts, n_steps, save_every, changes, size, n_replicates, motility, border)
    return plan.compositions(rng, n_jobs, "Simulating" if progress else None)
