"""What a bootstrap adds to a portrait: bands on nullclines, and intervals and frequencies for fixed points."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference.resampling import find_again
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.fixed_points import read_points
from tissuedyn._data.results.resamples import Resamples
from tissuedyn.pl._common import style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.pl._portrait.points import as_xy

_MAX_RESAMPLES = 400  # behind a band; more take time and hardly move it


def resampled_points(source: Source, dynamics: Dynamics, points: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Give the share of resamples that have each fixed point, and its bounds; all NaN without a bootstrap.

    The bounds are lower and upper, by points, by types.
    """
    fitted = read_points(points, dynamics.cell_types)
    frequency = np.full(len(points), np.nan)
    bounds = np.full((2, *fitted.counts.shape), np.nan)
    resamples = source.resamples
    if resamples is None or not len(points):
        return frequency, bounds
    if np.array_equal(dynamics.held, resamples.models.held, equal_nan=True):
        stored = resamples.fixed_points[["frequency", "lower", "upper"]].to_numpy(float)
        by_point = stored.reshape(-1, len(dynamics.free), 3)[points.index.astype(int)]
        frequencies, lower, upper = np.moveaxis(by_point, 2, 0)
        return frequencies[:, 0], np.array([lower, upper])
    # Another section has points of its own, which the bootstrap did not store.
    found = find_again(resamples.held_as(dynamics), fitted, np.ones(resamples.n, bool))
    for i, draws in enumerate(found.swapaxes(0, 1)):
        draws = draws[~np.isnan(draws[:, 0])]
        frequency[i] = len(draws) / resamples.n
        if len(draws):
            bounds[:, i] = resamples.interval(draws, fitted.counts[i])
    return frequency, bounds


def point_intervals(ax: Axes, plane: Plane, points: pd.DataFrame) -> None:
    """Draw each fixed point's intervals, and write by it the share of resamples that have it."""
    frequency, bounds = resampled_points(plane.source, plane.dynamics, points)
    positions = as_xy(plane.locate(points))
    lower, upper = map(as_xy, log_counts(bounds[..., plane.order]))
    x, y = positions.T
    ax.hlines(y, lower[:, 0], upper[:, 0], color=style.INK, linewidth=1.2, zorder=6, label="_x_intervals")
    ax.vlines(x, lower[:, 1], upper[:, 1], color=style.INK, linewidth=1.2, zorder=6, label="_y_intervals")
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for position, share in zip(positions, frequency, strict=True):
        # Near the right or top edge, the label goes on the inner side.
        at_right, at_top = position > 0.9 * plane.top
        offset = (-8 if at_right else 8, -8 if at_top else 8)
        ax.annotate(
            f"{share:.0%}", position, offset, textcoords="offset points", fontsize="small", zorder=8,
            bbox=box, ha="right" if at_right else "left", va="top" if at_top else "bottom",
        )  # fmt: skip


def bands(ax: Axes, plane: Plane, resamples: Resamples) -> list[Artist]:
    """Draw a band on the nullcline or growth curve of each type that is trusted, and return the entries."""
    one_type = len(plane.names) == 1
    grid = plane.grid(200 if one_type else 50)
    models = resamples.held_as(plane.dynamics)
    draws = np.array([plane.growth(grid, models, i) for i in range(min(resamples.n, _MAX_RESAMPLES))])
    lower, upper = resamples.interval(draws, plane.growth(grid))
    entries: list[Artist] = []
    for axis in np.flatnonzero(plane.trusted):
        name = plane.names[axis]
        color = plane.source.colors[name]
        if one_type:
            ax.fill_between(grid[:, 0], 100 * lower[:, 0], 100 * upper[:, 0], color=color, alpha=0.18, linewidth=0)
        else:
            # Between -1 and 1 where the interval of growth holds zero, and smooth even where the band is thin.
            from_zero = ((upper + lower) / (upper - lower + 1e-300))[..., axis]
            ax.contourf(grid[..., 0], grid[..., 1], from_zero, [-1, 1], colors=[color], alpha=0.16, zorder=1.5)
        entries.append(Patch(color=color, alpha=0.2, linewidth=0, label=f"{name} interval"))
    return entries
