"""The portraits of a report, each at several death rates."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from tissuedyn import pl
from tissuedyn._core.model import plausible, support
from tissuedyn._data.results.fixed_points import read_points
from tissuedyn._report import pictures, wording
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Figure, Frame, Picture
from tissuedyn.pl._common.collected import Collected
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import portrait
from tissuedyn.pl._portrait.plane import Plane

_PLACES = np.linspace(-1, 1, 7)  # within death's range; the middle one is the estimate
_MOST_PORTRAITS = 3
_SIZE = (4.6, 4.4)  # inches
_DATA_AREA = (0.17, 0.14, 0.8, 0.83)  # the same in every frame, so that nothing but the model moves
_LEGEND_MARGIN = 0.1  # inches


def shown_pairs(analysis: Analysis) -> list[tuple[str, ...]]:
    """Pick the pairs of types that both show an effect, the most surely linked first; or else the best there is."""
    fit = analysis.fit
    types = analysis.model.cell_types
    with_effect = [name for name, shows in zip(types, fit.evidence.has_effect[fit.dynamics.free], strict=True) if shows]
    if len(with_effect) < 2:
        commonest = fit.entry["summary"]["n_cells"].sort_values(ascending=False, kind="stable").index
        return [tuple(dict.fromkeys([*with_effect, *map(fit.layout.type_name, commonest)]))[:2]]
    pairs = analysis.passing_pairs
    type_name = analysis.interactions.layout.type_name
    links = [{type_name(pair.cell_type), type_name(pair.neighbor)} for pair in pairs.itertuples()]
    candidates: list[tuple[str, ...]] = list(combinations(with_effect, 2))
    linked = sorted((pair for pair in candidates if set(pair) in links), key=lambda pair: links.index(set(pair)))
    return linked[:_MOST_PORTRAITS] or candidates[:1]


def with_slider(analysis: Analysis, names: tuple[str, ...], name: str) -> Figure:
    """Draw the portrait of one or two types at each stop of the slider."""
    x, y = (*names, None)[:2]
    plane, points = portrait.with_fixed_points(Plane.of(Source(analysis.model, analysis.fit), x, y, None))
    planes = [plane.with_death_at(place) if place else plane for place in _PLACES]
    variants = [(own, points if own is plane else own.variant_points(points)) for own in planes]
    canvases = [Canvas(figsize=_SIZE) for _ in variants]
    axes = [canvas.add_axes(_DATA_AREA) for canvas in canvases]
    middle = len(variants) // 2
    with pl.collect() as own:
        entries = portrait.draw(axes[middle], plane, points)
    with pl.collect() as others:
        for i in np.flatnonzero(_PLACES):
            entries += portrait.draw(axes[i], *variants[i])
        legend(axes[middle], entries)
    alerts = own.alerts
    others.caption()  # the same alerts, which the page shows once
    frames = [
        Frame(pictures.picture(canvas, pictures.SCREEN_DPI), _setting(varied, plane), _outcome(varied, found))
        for canvas, (varied, found) in zip(canvases, variants, strict=True)
    ]
    download = pictures.whole(partial(pl.phase_portrait, analysis.adata, x, y, key=analysis.key)).svg
    title = wording.joined(names) if len(names) == 2 else f"Net growth of {wording.cells_of(names)}"
    return Figure(name, title, frames[middle].picture, download, alerts, own.remarks, frames, _legend(others))


def _legend(collected: Collected) -> Picture:
    canvas = Canvas()
    box = collected.legend(canvas, loc="center")
    canvas.set_size_inches(*np.divide(box.get_window_extent().size, canvas.dpi) + _LEGEND_MARGIN)
    return pictures.picture(canvas)


def _setting(varied: Plane, fitted: Plane) -> str:
    """Say at which death rates a frame is drawn."""
    layout = fitted.dynamics.layout
    rates = [
        f"{layout.populations[population]} {wording.percent(varied.dynamics.death.means[population])}"
        for cell_type in fitted.types
        for population in layout.populations_of(cell_type)
    ]
    return f"Deaths per step{' (as in the model)' if varied is fitted else ''}: {wording.joined(rates)}."


def _outcome(plane: Plane, points: pd.DataFrame) -> str:
    """Say where a frame's stable points lie."""
    stable = points[points["stability"] == "stable"]
    found = [
        wording.composition(plane.names, counts) + ("" if supported else " (unsupported)")
        for counts, supported in zip(read_points(stable, plane.names).counts, stable["supported"], strict=True)
    ]
    return f"Stable at: {'; '.join(found)}." if found else "No point is stable."


def slider_text(analysis: Analysis) -> str:
    """Say what the slider spans."""
    model = analysis.fit.dynamics
    span = "the range that the data allow"
    if not support.has_death_range(model):
        span = "{:g} to {:g} times its value".format(*support.DEATH_FACTORS)
    elif plausible.is_unbounded(model, analysis.fit.evidence).any():
        span = f"a range that these data do not bound, up to {plausible.UNBOUNDED:g}-fold either way"
    return (
        f"One snapshot shows division, but not death. The slider moves the death rate through {span}, for the shown "
        "types together. Whatever changes as you move it rests on that rate."
    )
