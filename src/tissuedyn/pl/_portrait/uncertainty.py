"""The bands on a portrait's nullclines, and the share of a bootstrap's resamples that have each fixed point."""

from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from tissuedyn._core.inference.resampling import find_again
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data.results.fixed_points import read_points
from tissuedyn._model.parts import plausible_models
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.pl._portrait.points import as_xy

_MAX_RESAMPLES = 400  # behind a band; more take time and hardly move it
_WIDE = 0.2  # share of the view from which a shaded band would read as a background, and hide what lies under it
_HATCHES = ("//", "\\\\")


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
        offset = (-7 if at_right else 7, -3 if at_top else 3)
        ax.annotate(
            f"{share:.0%}", position, offset, textcoords="offset points", fontsize="small", zorder=8,
            bbox=box, ha="right" if at_right else "left", va="top" if at_top else "bottom",
        )  # fmt: skip


def bands(ax: Axes, plane: Plane) -> tuple[list[Artist], list[str]]:
    """Draw a band on the nullcline or growth curve of each type that is trusted, and return entries and remarks.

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
    remarks = []
    for axis in np.flatnonzero(plane.trusted).tolist():
        name = plane.names[axis]
        color = plane.source.colors[name]
        if one_type:
            ax.fill_between(grid[:, 0], 100 * lower[:, 0], 100 * upper[:, 0], color=color, alpha=0.18, linewidth=0)
            entries.append(Patch(color=color, alpha=0.2, linewidth=0, label="Its interval"))
            continue
        # Between -1 and 1 where the interval of growth holds zero, and smooth even where the band is thin.
        from_zero = ((upper + lower) / (upper - lower + 1e-300))[..., axis]
        has_cells = plane.covered(grid, axis)
        in_band = has_cells & (np.abs(from_zero) <= 1)
        look: dict[str, Any] = {"facecolor": (color, 0.16), "linewidth": 0}
        if in_band.mean() > _WIDE:
            look = {"facecolor": "none", "edgecolor": (color, 0.35), "linewidth": 1.2, "hatch": _HATCHES[axis]}
            share = in_band.sum() / has_cells.sum()
            remarks.append(f"Hatched: {name} may either grow or shrink in {share:.0%} of the area with its cells.")
        outline = _outline(grid, np.ma.masked_where(~has_cells, from_zero))
        entries.append(ax.add_patch(PathPatch(outline, zorder=1.5, label=f"{name} nullcline's interval", **look)))
    return entries, remarks


def _outline(grid: np.ndarray, values: np.ndarray) -> Path:
    """Trace where values on a grid lie between -1 and 1."""
    pieces: Any = contour_generator(grid[..., 0], grid[..., 1], values, fill_type="OuterCode").filled(-1, 1)
    return Path.make_compound_path(*map(Path, *pieces))
