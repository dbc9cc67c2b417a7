"""The bands on a portrait's nullclines, and the share of a bootstrap's resamples that have each fixed point."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._core.inference.resampling import find_again
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.fixed_points import read_points
from tissuedyn._model.parts import plausible_models
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.pl._portrait.points import as_xy

_MAX_RESAMPLES = 400  # behind a band; more take time and hardly move it


def resampled_shares(source: Source, dynamics: Dynamics, points: pd.DataFrame) -> np.ndarray:
    """Give the share of resamples that have each fixed point; all NaN without a bootstrap."""
    resamples = source.resamples
    if resamples is None or not len(points):
        return np.full(len(points), np.nan)
    if np.array_equal(dynamics.held, resamples.models.held, equal_nan=True):
        return resamples.fixed_points["frequency"].to_numpy(float)[:: len(dynamics.free)][points.index.astype(int)]
    # Another section has points of its own, which the bootstrap did not store.
    fitted = read_points(points, dynamics.cell_types)
    found = find_again(resamples.held_as(dynamics), fitted, np.ones(resamples.n, bool))
    return np.mean(~np.isnan(found[..., 0]), axis=0)


def write_shares(ax: Axes, plane: Plane, points: pd.DataFrame) -> None:
    """Write by each fixed point the share of resamples that have it."""
    frequency = resampled_shares(plane.source, plane.dynamics, points)
    positions = as_xy(plane.locate(points))
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for position, share in zip(positions, frequency, strict=True):
        # Near the right or top edge, the label goes on the inner side.
        at_right, at_top = position > 0.9 * plane.top
        offset = (-8 if at_right else 8, -8 if at_top else 8)
        ax.annotate(
            f"{share:.0%}", position, offset, textcoords="offset points", fontsize="small", zorder=8,
            bbox=box, ha="right" if at_right else "left", va="top" if at_top else "bottom",
        )  # fmt: skip


def bands(ax: Axes, plane: Plane) -> list[Artist]:
    """Draw a band on the nullcline or growth curve of each type that is trusted, and return the entries.

    It comes from the bootstrap if there is one, and else from the fit's plausible models. A nullcline's ends with
    the type's cells.
    """
    one_type = len(plane.names) == 1
    grid = plane.grid(200 if one_type else 50)
    resamples = plane.source.resamples
    models = plausible_models(plane.model) if resamples is None else resamples.held_as(plane.dynamics)
    assert models is not None
    draws = np.array([plane.growth(grid, models, i) for i in range(min(models.n_members, _MAX_RESAMPLES))])
    lower, upper = (
        (draws.min(axis=0), draws.max(axis=0)) if resamples is None else resamples.interval(draws, plane.growth(grid))
    )
    entries: list[Artist] = []
    for axis in np.flatnonzero(plane.trusted).tolist():
        name = plane.names[axis]
        color = plane.source.colors[name]
        if one_type:
            ax.fill_between(grid[:, 0], 100 * lower[:, 0], 100 * upper[:, 0], color=color, alpha=0.18, linewidth=0)
        else:
            # Between -1 and 1 where the interval of growth holds zero, and smooth even where the band is thin.
            from_zero = ((upper + lower) / (upper - lower + 1e-300))[..., axis]
            from_zero = np.ma.masked_where(~plane.covered(grid, axis), from_zero)  # else it floods the portrait
            ax.contourf(grid[..., 0], grid[..., 1], from_zero, [-1, 1], colors=[color], alpha=0.16, zorder=1.5)
        entries.append(
            Patch(
                color=color,
                alpha=0.2,
                linewidth=0,
                label="Its interval" if one_type else f"{name} nullcline's interval",
            )
        )
    return entries
