"""Neighbourhood dynamics."""

from collections.abc import Mapping, Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._core.model.integration import MAX_DENSITY
from tissuedyn._core.simulate.interventions import run_ode
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import simulations
from tissuedyn._model import Model
from tissuedyn.sim import _starts
from tissuedyn.sim._docs import simulation_docs
from tissuedyn.sim._intervention import Intervention, as_changes


@simulation_docs
def ode(
    data: "Data | Model",
    *,
    n_steps: int,
    model: Model | None = None,
    initial: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: Sequence[str] | None = None,
    interventions: Sequence[Intervention] = (),
    hold: Mapping[str, float] | None = None,
    save_every: int = 1,
    key: str = "osdr",
    table_key: str | None = None,
) -> AnnData:
    """Forecast well-mixed compositions by the model's differential equation, from many starts at once.

    A covariate is held at its median among the fitted cells in every trajectory, unless `hold` moves it.

    Parameters
    ----------
    {start}
    {hold}
    save_every
        Steps between saved times; the first and last are always saved.
    {key}
    {table_key}

    Returns
    -------
    A row per trajectory and time (``obs["trajectory"]``, ``obs["time"]``, ``obs["image"]``) and a variable per
    type, in cells per neighbourhood. States are in ``obsm["states"]``. A trajectory that passes a million cells
    per neighbourhood is NaN from then on, with a warning.

    Examples
    --------
    >>> forecast = td.sim.ode(adata, n_steps=1000)
    >>> forecast.var_names.tolist()
    ['Fibroblast', 'Macrophage']
    """
    start = _starts.resolve(data, model, initial, images, hold, key, table_key)
    dynamics, layout = start.model, start.model.layout
    times = simulations.saved_times(n_steps, save_every, len(start.names), len(layout.populations))
    changes = as_changes(interventions, dynamics, n_steps)
    source = model or data
    is_written = isinstance(source, Model) and source._evidence is None

    def check_rates(counts: np.ndarray) -> None:
        if is_written:  # a fit's rates are valid in an ODE even where their sum passes one
            dynamics.check_rates(dynamics.populations(counts), dynamics.outputs(len(layout.modelled_populations)))

    check_rates(start.densities)
    totals, stopped = run_ode(dynamics, start.densities, times, changes)
    check_rates(totals[np.isinf(stopped), :: max(1, len(times) // 20)].reshape(-1, totals.shape[2]))
    states = np.empty((*totals.shape[:2], 0))
    if len(layout.stateful):
        states = dynamics.populations(totals.reshape(-1, totals.shape[2]))[:, layout.stateful].reshape(
            *totals.shape[:2], -1
        )
    if np.isfinite(stopped).any():
        first = stopped.argmin()
        checks.warn(
            f"{np.isfinite(stopped).sum()} trajectories pass the cap of {MAX_DENSITY:,.0f} cells per neighbourhood "
            f"and are NaN from then on, first {dynamics.cell_types[totals[first, -1].argmax()]!r} at step "
            f"{np.ceil(stopped[first]):.0f}. Give the model a maximal density."
        )
        totals[times >= stopped[:, None]] = states[times >= stopped[:, None]] = np.nan
    return simulations.compositions(dynamics, totals, states, times, start.names, start.notes)
