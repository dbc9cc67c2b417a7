"""Two groups' portraits side by side, and their difference."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tissuedyn._core.fit.significance import ALPHA
from tissuedyn.pl import _phase_portrait
from tissuedyn.pl._common import charts, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._groups import Stratum
from tissuedyn.pl._portrait.plane import Plane


def verdict(stratum: Stratum) -> list[str]:
    """Warn where the test across patients found nothing."""
    p = stratum["summary"]["pvalue"].iloc[0]
    return [] if p < ALPHA else [f"The groups' forecasts are not shown to differ ({style.pvalue(p)})."]


def draw(
    axes: Sequence[Axes], stratum: Stratum, x: str | None, y: str | None, hold: Mapping[str, float] | None
) -> None:
    """Draw both portraits in one section and on one scale, then the second's net growth less the first's."""
    source = stratum.source
    assert source.fit is not None
    target = source.type_of(stratum.params["target"])
    if x is None and target != y and target not in (hold or {}):
        x = target
    pooled = Plane.of(source, x, y, hold)
    x, y = (*pooled.names, None)[:2]
    sources = [Source.read(source.fit.adata, key, None) for key in stratum["models"]["key"]]
    planes, tables = zip(
        *(_phase_portrait.with_fixed_points(Plane.of(s, x, y, pooled.model.held)) for s in sources), strict=True
    )
    first, second = (replace(plane, top=np.maximum(planes[0].top, planes[1].top)) for plane in planes)
    entries = []
    for ax, plane, table, group in zip(axes, (first, second), tables, stratum.groups, strict=False):
        entries += _phase_portrait.draw(ax, plane, table)
        style.label(ax, title=stratum.title(group))
    style.legend(axes[1], entries)

    axis = first.names.index(target) if target in first.names else 0
    ax, grid, name = axes[2], first.grid(70), first.names[axis]
    seen = first.covered(grid, axis) & second.covered(grid, axis) & (grid[..., axis] >= 1)
    # Without the density correction, whose steep edge would swamp the fitted rates.
    growths = [plane.growth(grid, plane.dynamics.without_crowding())[..., axis] for plane in (first, second)]
    difference = np.ma.masked_where(~seen, 100 * (growths[1] - growths[0]))
    quantity = f"Difference in net growth of\n{name} (% per step)"
    if len(first.names) == 1:
        ax.plot(grid[:, 0], difference, color=style.INK)
        ax.axhline(0, color=style.DOUBT, linewidth=0.8)
        style.label(ax, y=quantity)
    else:
        ax.set_facecolor(style.NO_DATA)
        norm = charts.centred(difference.filled(0), 0.1)
        strength = 0.5 if verdict(stratum) else 1  # noise is not painted in full colour
        colors = ListedColormap(1 - strength * (1 - colormaps[style.DIVERGING](np.arange(256))))
        mesh = ax.pcolormesh(grid[..., 0], grid[..., 1], difference, cmap=colors, norm=norm, rasterized=True)
        style.colorbar(ax, mesh, quantity)
    first.frame(ax, stratum.title("{1} less {0}".format(*stratum.groups)))
    style.notes(ax, ["Shown where both groups have cells, before the density correction."], verdict(stratum))
