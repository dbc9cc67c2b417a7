"""Observed division over two types' densities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm

from tissuedyn._analyses import maps
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import colorbar
from tissuedyn.pl._common.notes import held_remarks, notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import layers
from tissuedyn.pl._portrait.plane import Plane

_FEWEST_DIVISIONS = 5  # that the kernel would hold at the type's mean rate; below, a map is mostly noise
_QUANTITY = "Observed division (%)"


@plot_docs
def division_map(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw two types' observed, smoothed division with the fitted nullclines over it: a panel per type.

    Red is above the type's mean and blue below, so where death is the mean division a good nullcline runs between
    them. The map is grey where cells are too few to expect five divisions. If :func:`tissuedyn.tl.division_map`
    has not run for these types, the map is computed and not stored.

    Parameters
    ----------
    {fitted}
    x, y
        The types on the axes, by default those of the stored map, or else the model's first two.
    {palette}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> [ax.get_title() for ax in td.pl.division_map(adata)]
    ['Fibroblast', 'Macrophage']
    """
    source, fit = Source.fitted(data, key, table_key)
    source = source.colored(palette)
    result = _read_or_compute(source, fit, x, y)
    names = list(result["cell_types"])
    grid = np.asarray(result["grid"])
    plane = Plane.of(source, names[0], names[1] if len(names) > 1 else None, None)
    with figure.panels(ax, len(names), (3.0, 3.0)) as axes:
        for axis, (panel, name) in enumerate(zip(axes, names, strict=True)):
            mean = _percent_dividing(fit, plane.types[axis])
            too_few = np.asarray(result["n_cells"][axis]) * mean / 100 < _FEWEST_DIVISIONS
            percent = np.ma.masked_where(too_few, 100 * np.asarray(result["rate"][axis]))
            remarks = [f"Mean {mean:.2g}%; kernel SD {result['bandwidth']:.2g} doublings."]
            if len(names) == 1:
                panel.plot(grid[0], percent, color=source.colors[name], linewidth=2)
                panel.axhline(mean, color=style.DOUBT, linestyle="--", linewidth=0.8)
                panel.set_ylim(bottom=0)
                style.label(panel, y=_QUANTITY)
            else:
                remarks += _draw_map(panel, plane, axis, grid, percent, mean)
            plane.frame(panel, name)
            alerts = ["Too few divisions for a map."] if too_few.all() else []
            notes(panel, remarks, alerts, source.caveats([name], with_remarks=panel is axes[0]))
    return axes


def _read_or_compute(source: Source, fit: StoredFit, x: str | None, y: str | None) -> Any:
    """Give the stored map if it has the wanted axes, or else a new one, with the stored bandwidth if there is one."""
    stored = source.optional("division_map")
    if stored is None:
        return maps.division_map(fit, x, y)
    names = list(stored["cell_types"])
    if x in (None, names[0]) and y in (None, *names[1:]):
        return stored
    return maps.division_map(fit, x, y, float(stored["bandwidth"]))


def _percent_dividing(fit: StoredFit, cell_type: int) -> float:
    """Give the percentage of a type's cells that divide, over all its states."""
    by_population = fit.entry["summary"][["n_dividing", "n_cells"]].to_numpy(float)
    of_type = fit.layout.type_of[: len(by_population)] == cell_type
    n_dividing, n_cells = by_population[of_type].sum(axis=0)
    return 100 * n_dividing / max(n_cells, 1)


def _draw_map(ax: Axes, plane: Plane, axis: int, grid: np.ndarray, percent: Any, mean: float) -> list[str]:
    """Colour one type's division about its mean, draw its nullcline, and return the remarks that explain them."""
    centre = max(mean, 1e-6)
    norm = TwoSlopeNorm(centre, 0, max(2 * centre, percent.filled(0).max()))
    ax.set_facecolor(style.NO_DATA)
    mesh = ax.pcolormesh(*grid, percent.T, cmap=style.DIVERGING, norm=norm, rasterized=True)
    colorbar(ax, mesh, _QUANTITY).ax.set_yscale("linear")
    drawn = layers.nullcline(ax, plane, axis, style.INK)
    line = "Line: the fitted nullcline, dotted where unsupported." if drawn else "The fit has no nullcline here."
    remarks = [f"Grey: too few cells. {line}"]
    if plane.model.held:
        remarks.append("The map pools over the other types, and the line holds them.")
    return remarks + held_remarks(plane.model.held)
