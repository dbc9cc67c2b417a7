"""Simulated trajectories over time: one by one, or as medians in bands."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._core.base.layout import state_name
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference.branches import shared_sets
from tissuedyn._data.results.simulated import Paths
from tissuedyn.pl._common import forecasts, style, thinning
from tissuedyn.pl._common.legends import legend_entry
from tissuedyn.pl._common.palette import Palette, overridden
from tissuedyn.pl._common.source import state_colors

_FEWEST_FOR_BAND = 5  # the quantiles of fewer trajectories say less than the trajectories themselves
_HATCHES = ("////", "\\\\\\\\")
_MAX_TIMES = 1_000  # more than a panel has pixels across
_OUTSIDE = {"linestyle": ":", "alpha": 0.7}  # a thin line that is only paler would pass for one inside the data


class Drawn(NamedTuple):
    """What goes beside and under the lines."""

    entries: list[Artist]
    remarks: list[str]
    alerts: list[str]


def draw(
    ax: Axes,
    paths: Paths,
    names: list[str],
    band: float | None,
    hours_per_step: float | None,
    marks: dict[str, Any],
    beside: Paths | None,
    palette: Palette,
) -> Drawn:
    """Draw some types and states of a simulation with their intervals; `marks` add to the look of every line.

    `beside` is another run from the same starts, which shares the axes.
    """
    steps = thinning.evenly(len(paths.times), _MAX_TIMES)
    times = forecasts.shown_times(paths.times[steps], hours_per_step)
    looks = [look | marks for look in _looks(paths, names, palette)]
    if not paths.is_trusted:
        looks = [look | {"linestyle": ":", "label": f"{look['label']} (unsupported)"} for look in looks]
    densities, in_data = paths.of(names)[:, steps], paths.in_data[:, steps]
    if band is None or len(densities) < _FEWEST_FOR_BAND:
        drawn = _draw_lines(ax, times, densities, in_data, looks)
    else:
        others = None if beside is None else beside.of(names)
        drawn = _draw_medians(ax, times, densities, in_data, dict(zip(names, looks, strict=True)), band, others)
    if paths.bounds is not None:
        bounds = paths.bounds[:, :, steps][..., paths.positions(names)]
        drawn.entries.append(_draw_intervals(ax, times, densities, bounds, looks, is_alone=beside is None))
    return drawn


def _branches(*runs: np.ndarray) -> list[np.ndarray]:
    """Split one type's trajectories by where they end in each of some runs: a mask for each set."""
    sets = shared_sets(log_counts(densities[:, -1]) for densities in runs)
    return [sets == number for number in range(sets.max() + 1)]


def _looks(paths: Paths, names: list[str], palette: Palette) -> list[dict[str, Any]]:
    """Choose each name's line: solid for a type, and for a state dashed in a shade of its type's colour."""
    types = list(paths.colors)
    states = paths.names[len(types) :]
    colors = dict(paths.colors)
    for cell_type in types:
        own_states = [state for state in states if state.startswith(state_name(cell_type, ""))]
        colors |= state_colors(paths.colors[cell_type], own_states)
    colors = overridden(colors, palette)
    return [{"color": colors[name], "linestyle": "-" if name in types else "--", "label": name} for name in names]


def _draw_lines(
    ax: Axes, times: np.ndarray, densities: np.ndarray, in_data: np.ndarray, looks: list[dict[str, Any]]
) -> Drawn:
    """Draw each line of trajectories by times by names."""
    rows = thinning.at_random(len(densities), thinning.MAX_TRAJECTORIES)
    shown, in_data = densities[rows], in_data[rows]
    linewidth = 1.8 if len(shown) < _FEWEST_FOR_BAND else 0.6
    entries: list[Artist] = []
    for i, look in enumerate(looks):
        entries += forecasts.lines(ax, times, shown[..., i].T, in_data.T, _OUTSIDE, **{"linewidth": linewidth} | look)
    if not in_data.all():
        entries.append(legend_entry("After leaving the data", color=style.INK, linewidth=linewidth, **_OUTSIDE))
    remarks = [f"{len(shown)} of {len(densities):,} trajectories."] if len(shown) < len(densities) else []
    return Drawn(entries, remarks, [])


def _draw_medians(
    ax: Axes,
    times: np.ndarray,
    densities: np.ndarray,
    in_data: np.ndarray,
    looks: dict[str, Any],
    share: float,
    beside: np.ndarray | None,
) -> Drawn:
    """Draw the median of each type's branches, in a band that holds a `share` of its trajectories.

    Two runs on one axes are parted alike, and have no bands, which would hide each other.
    """
    levels = [0.5, 0.5 - share / 2, 0.5 + share / 2] if beside is None else [0.5]
    entries, ends = [], {}
    for i, (name, look) in enumerate(looks.items()):
        own = densities[..., i]
        for rows in _branches(own) if beside is None else _branches(own, beside[..., i]):
            quantiles = np.quantile(own[rows], levels, axis=0)
            sized = look | {"linewidth": forecasts.width_for(rows.mean())}
            entries += forecasts.line_in_band(ax, times, quantiles, in_data[rows].mean(axis=0), **sized)
        ends[name] = [(rows.sum(), np.median(own[rows, -1])) for rows in _branches(own)]
    alerts = forecasts.split_alerts(ends, "trajectories")
    if beside is not None:
        return Drawn(entries, ["Medians of the starts that end alike in both runs, thicker if they are more."], alerts)
    whose = "each branch's" if alerts else f"{len(densities):,}"
    return Drawn(entries, [f"Median, and shaded the central {share:.0%} of {whose} trajectories."], alerts)


def _draw_intervals(
    ax: Axes,
    times: np.ndarray,
    densities: np.ndarray,
    bounds: np.ndarray,
    looks: list[dict[str, Any]],
    *,
    is_alone: bool,
) -> Artist:
    """Outline the interval of each of a few trajectories, or of each branch's median, and return the legend's entry."""
    is_median = len(densities) >= _FEWEST_FOR_BAND
    is_hatched = is_alone and len(looks) <= len(_HATCHES)  # more would hide the lines
    hatches = _HATCHES if is_hatched else [None] * len(looks)
    for i, look in enumerate(looks):
        own = bounds[..., i].swapaxes(0, 1)
        hatch: dict[str, Any] = {"facecolor": "none", "edgecolor": (look["color"], 0.45), "hatch": hatches[i]}
        for lower, upper in (
            [np.median(own[rows], axis=0) for rows in _branches(densities[..., i])] if is_median else own
        ):
            ax.fill_between(times, lower, upper, linewidth=0.5, zorder=1.5, label="_interval", **hatch)
    label = "95% interval of\nthe median" if is_median else "95% interval"
    return Patch(facecolor="none", edgecolor=style.DOUBT, hatch=hatches[0], linewidth=0.5, label=label)
