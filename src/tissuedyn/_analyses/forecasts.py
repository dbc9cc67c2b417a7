"""Set up a cohort's mean forecast, and tabulate it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._analyses import sites
from tissuedyn._analyses.starts import Starts
from tissuedyn._analyses.tables import Tables, every_combination
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.inference.branches import branches, shared_sets
from tissuedyn._core.inference.forecasts import Followed, MeanForecast
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._data.results.leaving import SHARE_IN_DATA


def mean_forecast(starts: Starts, times: np.ndarray, method: str, rng: np.random.Generator) -> MeanForecast:
    """Set up forecasts from some images, by the ``"ode"`` or ``"spatial"``."""
    if method == "ode":
        return MeanForecast(starts.densities, times)
    n_images = len(starts.names)
    run = Run(
        model=starts.dynamics,
        sites=sites.lay_out(starts, None),
        radius=starts.radius,
        streams=new_streams(n_images, rng),
        turnover=np.ones(n_images),
        motility=np.zeros(len(starts.dynamics.layout.populations)),
        times=times,
        rescales=starts.rescales,
        n_jobs=1,
        checks_rates=False,
    )
    return MeanForecast(starts.densities, times, run)


def forecast_tables(
    followed: Followed, bounds: np.ndarray, times: np.ndarray, names: Sequence[str], beside: Sequence[Followed] = ()
) -> Tables:
    """Tabulate a mean forecast with its `bounds` in cells per neighbourhood, and the branches that its starts take.

    Forecasts that will be drawn `beside` each other are parted into the same sets of images.
    """
    lower, upper = bounds.reshape(2, -1)
    forecast = every_combination(time=times, cell_type=names)
    forecast = forecast.assign(estimate=raw_counts(followed.mean).ravel(), lower=lower, upper=upper)
    forecast[SHARE_IN_DATA] = followed.in_data.mean(axis=0).repeat(len(names))

    keys, estimates, shares = [], [], []
    for i, name in enumerate(names):
        branch = branches(followed.logs[:, -1, i])
        sets = shared_sets(own.logs[:, -1, i] for own in beside or [followed])
        for number in range(sets.max() + 1):
            images = np.flatnonzero(sets == number)
            keys.append((name, number, branch[images[0]], len(images)))
            estimates.append(raw_counts(followed.logs[images, :, i].mean(axis=0)))
            shares.append(followed.in_data[images].mean(axis=0))
    rows = pd.DataFrame(keys, columns=["cell_type", "image_set", "branch", "n_images"])
    rows = rows.take(np.arange(len(keys)).repeat(len(times)))
    columns = {"time": np.tile(times, len(keys)), "estimate": np.ravel(estimates), SHARE_IN_DATA: np.ravel(shares)}
    return {"forecast": forecast, "branches": rows.assign(**columns).reset_index(drop=True)}
