"""What a bootstrap adds to a portrait: bands on nullclines, and intervals and frequencies for fixed points."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.resamples import Resamples
from tissuedyn._data.results.tables import read_points
from tissuedyn.pl._common import style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.tl._bootstrap import find_again

_MAX_MODELS = 400  # behind a band


def describe(source: Source) -> tuple[list[str], list[str]]:
    """Give the remarks and the warnings that go with any interval."""
    if source.resamples is None:
        return [], []
    params = source.resamples.params
    unit = "cells" if params["unit"] == "cells" else source.unit
    failed = f", of which {params['n_failed']} failed" if params["n_failed"] else ""
    remark = f"{100 * params['level']:g}% intervals from {params['n_resamples']:,} resamples of {unit}{failed}."
    return [remark], ["Resampling cells ignores that patients differ: the intervals are too narrow."] * (
        unit == "cells"
    )


def tracked(source: Source, model: Dynamics, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Give each of a model's fixed points its frequency, and bounds by points by types; NaN without a bootstrap."""
    points = read_points(table, model)
    frequency, bounds = np.full(len(table), np.nan), np.full((2, *points.counts.shape), np.nan)
    if (resamples := source.resamples) is None or not len(table):
        return frequency, bounds
    if np.array_equal(model.held, resamples.models.held, equal_nan=True):
        stored = source.optional("bootstrap")["fixed_points"][["frequency", "lower", "upper"]].to_numpy(float)
        own = stored.reshape(-1, len(model.free), 3)[table.index.astype(int)]
        return own[:, 0, 0], np.moveaxis(own[..., 1:], 2, 0)
    found = find_again(resamples.held_as(model), points, np.ones(resamples.n, bool))  # a section has its own points
    for i, draws in enumerate(found.swapaxes(0, 1)):
        draws = draws[~np.isnan(draws[:, 0])]
        frequency[i] = len(draws) / resamples.n
        bounds[:, i] = resamples.interval(draws, points.counts[i]) if len(draws) else np.nan
    return frequency, bounds


def draw(ax: Axes, plane: Plane, resamples: Resamples, table: pd.DataFrame) -> list[Artist]:
    """Add bands for the types that show an effect, and intervals for the supported points."""
    entries = _bands(ax, plane, resamples)
    table = table[table["supported"]]
    frequency, bounds = tracked(plane.source, plane.dynamics, table)
    padding = ((0, 0), (0, 2 - len(plane.names)))  # with one type, points lie at zero growth
    at, low, high = (np.pad(part, padding) for part in (plane.locate(table), *log_counts(bounds[..., plane.order])))
    ax.hlines(at[:, 1], low[:, 0], high[:, 0], color=style.INK, linewidth=1.2, zorder=6, label="_x_intervals")
    ax.vlines(at[:, 0], low[:, 1], high[:, 1], color=style.INK, linewidth=1.2, zorder=6, label="_y_intervals")
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for position, share in zip(at, frequency, strict=True):
        inward = np.where(position > 0.9 * plane.top, -1, 1)
        ax.annotate(
            f"{share:.0%}", position, tuple(8 * inward), textcoords="offset points", fontsize="small", zorder=8,
            bbox=box, ha="left" if inward[0] > 0 else "right", va="bottom" if inward[1] > 0 else "top",
        )  # fmt: skip
    return entries


def _bands(ax: Axes, plane: Plane, resamples: Resamples) -> list[Artist]:
    grid, models = plane.grid(50 if len(plane.names) == 2 else 200), resamples.held_as(plane.dynamics)
    members = range(min(resamples.n, _MAX_MODELS))
    low, high = resamples.interval(
        np.array([plane.growth(grid, models, member) for member in members]), plane.growth(grid)
    )
    entries: list[Artist] = []
    for axis in np.flatnonzero(plane.has_effect):
        name = plane.names[axis]
        color = plane.source.colors[name]
        if len(plane.names) == 1:
            ax.fill_between(grid[:, 0], 100 * low[:, 0], 100 * high[:, 0], color=color, alpha=0.18, linewidth=0)
        else:
            # Between -1 and 1 where the interval of growth holds zero, and smooth even where the band is thin.
            place = ((high + low) / (high - low + 1e-300))[..., axis]
            ax.contourf(grid[..., 0], grid[..., 1], place, [-1, 1], colors=[color], alpha=0.16, zorder=1.5)
        entries.append(Patch(color=color, alpha=0.2, linewidth=0, label=f"{name} interval"))
    return entries
