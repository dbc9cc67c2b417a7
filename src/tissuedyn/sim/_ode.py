"""Neighbourhood dynamics."""

from collections.abc import Mapping, Sequence

from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._analyses import simulate
from tissuedyn._analyses.interventions import Intervention, as_changes
from tissuedyn._analyses.starts import Starts
from tissuedyn._data.read.containers import Data
from tissuedyn._model import Model
from tissuedyn.sim._docs import simulation_docs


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
    intervals: bool = True,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
) -> AnnData:
    """Forecast well-mixed compositions by the model's differential equation, from many starts at once.

    A covariate is held at its median among the fitted cells in every trajectory, unless `hold` moves it.

    Parameters
    ----------
    {start}
    {hold}
    save_every
        Steps between saved times; the first and last are always saved.
    intervals
        Whether to bound a fitted model's forecasts. That solves the equation 64 more times.
    {key}
    {table_key}
    {n_jobs}

    Returns
    -------
    A row per trajectory and time (``obs["trajectory"]``, ``obs["time"]``, ``obs["image"]``) and a variable per
    type, in cells per neighbourhood. States are in ``obsm["states"]``. A trajectory that passes a million cells
    per neighbourhood is NaN from then on, with a warning. :func:`tissuedyn.get.trajectories` gives it as a table.

    ``obs["in_data"]`` is true until a trajectory first reaches a composition near which too few cells were fitted.
    All that follows is extrapolation, so it then stays false. For a written model it is always true.

    A fitted model's forecast has a 95% interval for sampling error and death together, in ``layers["lower"]`` and
    ``layers["upper"]``, and for states in ``obsm["states_lower"]`` and ``obsm["states_upper"]``. ``obs["supported"]``
    says whether a row is a finding: it is in the data, every type shows an effect, and nothing refutes their death.

    Examples
    --------
    >>> forecast = td.sim.ode(adata, n_steps=1000)
    >>> forecast.var_names.tolist()
    ['Fibroblast', 'Macrophage']
    """
    starts = Starts.resolve(data, model, initial, images, hold, key, table_key)
    changes = as_changes(interventions, starts.dynamics, n_steps)
    return simulate.well_mixed(starts, n_steps, save_every, changes, intervals=intervals, n_jobs=n_jobs)
