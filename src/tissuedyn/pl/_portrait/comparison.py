"""Groups' portraits side by side, and their differences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tissuedyn._model.model import model_of
from tissuedyn._model.section import ONE_CELL
from tissuedyn.pl._common import charts, style
from tissuedyn.pl._common.legends import colorbar, legend
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._common.strata import Stratum
from tissuedyn.pl._groups.rules import no_difference_alerts
from tissuedyn.pl._portrait import portrait
from tissuedyn.pl._portrait.plane import Plane

_SMALLEST_SCALE = 0.1  # % per step, so that a negligible difference stays pale


def pooled_plane(stratum: Stratum, x: str | None, y: str | None, hold: Mapping[str, float] | None) -> Plane:
    """Choose the section that all groups share, from the fit of all patients; the target's type is x by default."""
    target = stratum.source.layout.type_name(stratum.params["target"])
    if x is None and target != y and target not in (hold or {}):
        x = target
    return Plane.of(stratum.source, x, y, hold)


def draw(axes: Sequence[Axes], stratum: Stratum, pooled: Plane) -> None:
    """Draw each group's portrait on one scale, and then each later one's difference from the first."""
    x = pooled.names[0]
    y = pooled.names[1] if len(pooled.names) == 2 else None
    fits = [stratum.fit.other_fit(key) for key in stratum["models"]["key"]]
    sources = [Source(model_of(fit), fit, stratum.source.palette) for fit in fits]
    portraits = [portrait.with_fixed_points(Plane.of(source, x, y, pooled.model.held)) for source in sources]
    top = np.max([plane.top for plane, _ in portraits], axis=0)
    planes = []
    entries = []
    for ax, (plane, points), group in zip(axes, portraits, stratum.groups, strict=False):
        planes.append(replace(plane, top=top))
        entries += portrait.draw(ax, planes[-1], points)
        style.label(ax, title=stratum.title(group))
    legend(axes[len(planes) - 1], entries)
    for ax, plane, pair in zip(axes[len(planes) :], planes[1:], stratum.pairs(), strict=False):
        _difference(ax, pair, planes[0], plane, no_difference_alerts(pair))


def _difference(ax: Axes, stratum: Stratum, first: Plane, second: Plane, alerts: list[str]) -> None:
    """Draw the second group's net growth less the first's: that of the target's type, or else of the type on x."""
    target = stratum.source.layout.type_name(stratum.params["target"])
    axis = first.names.index(target) if target in first.names else 0
    grid = first.grid(70)
    in_data = first.covered(grid, axis) & second.covered(grid, axis) & (grid[..., axis] >= ONE_CELL)
    # Without the density correction, whose steep edge would swamp the fitted rates.
    growths = [plane.growth(grid, plane.dynamics.without_crowding())[..., axis] for plane in (first, second)]
    difference = np.ma.masked_where(~in_data, 100 * (growths[1] - growths[0]))
    quantity = f"Difference in net growth of\n{first.names[axis]} (% per step)"
    if len(first.names) == 1:
        ax.plot(grid[:, 0], difference, color=style.INK)
        ax.axhline(0, color=style.DOUBT, linewidth=0.8)
        style.label(ax, y=quantity)
    else:
        ax.set_facecolor(style.NO_DATA)
        norm = charts.symmetric_scale(difference.filled(0), _SMALLEST_SCALE)
        strength = 0.5 if alerts else 1  # noise is not painted in full colour
        colors = ListedColormap(1 - strength * (1 - colormaps[style.DIVERGING](np.arange(256))))
        mesh = ax.pcolormesh(grid[..., 0], grid[..., 1], difference, cmap=colors, norm=norm, rasterized=True)
        colorbar(ax, mesh, quantity)
    first.frame(ax, stratum.title(f"{stratum.groups[1]} minus {stratum.groups[0]}"))
    notes(ax, ["Shown where both groups have cells, before the density correction."], alerts)
