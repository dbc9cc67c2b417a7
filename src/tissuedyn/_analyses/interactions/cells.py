"""Choose the cells, the pairs and the radii of ``tl.interactions``."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._analyses.recounting import Recounter, checked_radius
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._data import checks
from tissuedyn._data.results import cohorts
from tissuedyn._data.results.neighborhoods import Neighborhoods

_MAX_RADII = 12  # each costs a regression for every pair, and close ones cannot be told apart


class Chosen(NamedTuple):
    """What is to be tested."""

    cohorts: list[Cohort]  # one per radius, with the same cells
    radii: list[float]
    params: cohorts.Params
    subjects: list[int]  # the populations whose division is reported
    neighbors: list[int]  # and those whose effect is


def checked_radii(radii: Any, counted: Neighborhoods) -> list[float]:
    """Read the radii to compare, in rising order; by default the one that was counted."""
    if radii is None:
        return [counted.params.radius]
    found = sorted({checked_radius(value, counted, "Each of radii") for value in checks.as_list(radii)})
    if not found:
        raise ValueError("radii is empty. Give radii in um, such as [20, 40, 80, 160], or leave it out.")
    checks.within_limit(len(found), _MAX_RADII, "radii", "Give fewer: each about twice the last is enough.")
    n_counts = len(found) * counted.adata.n_obs * len(counted.layout.populations)
    checks.within_limit(n_counts, checks.MAX_VALUES, "counts", "Give fewer radii.")
    if found[-1] > counted.params.radius:
        _refuse_whole_images(found[-1], counted)
    return found


def _refuse_whole_images(radius: float, counted: Neighborhoods) -> None:
    """Refuse a radius at which counts differ within an image mainly by the distance from its edge."""
    left, low, right, high = counted.outlines.boxes.T
    widths, n_cells = np.hypot(right - left, high - low), counted.images["n_cells"].to_numpy()
    if 2 * n_cells[widths < 2 * radius].sum() > n_cells.sum():
        raise ValueError(
            f"A neighbourhood of {radius:g} um can hold a whole image, so the counts within one would mostly tell "
            "the distance from its edge. Give smaller radii."
        )


def choose(
    counted: Neighborhoods,
    cohort: Cohort,
    params: cohorts.Params,
    *,
    cell_types: Any,
    radii: list[float],
    mask: Any,
    n_jobs: int | None,
) -> Chosen:
    """Adapt the cells of a fit of all types: every counted type is a neighbour, and tiles are a last resort."""
    use_states = bool(cohort.layout.state_names)
    is_counted = np.nansum(counted.compositions, axis=0) > 0
    types = [name for name, has_cells in zip(counted.layout.types, is_counted, strict=True) if has_cells]
    types += [name for name in cohort.layout.types if name not in types]
    layout = cohorts.choose_layout(counted, types, (), use_states=use_states)
    if cell_types is None:
        subjects = [layout.populations.index(name) for name in cohort.layout.populations]
        neighbors = list(range(len(layout.populations)))
    else:
        names = checks.known_names(cell_types, [*layout.types, *layout.state_names], "cell types and states")
        if not names:
            raise ValueError("cell_types is empty. Name at least one type, or leave it out.")
        named = (
            i for name in names for i, own in enumerate(layout.populations) if name in (own, layout.type_name(own))
        )
        subjects = neighbors = list(dict.fromkeys(named))

    if cohort.tiles or layout != cohort.layout:
        params = params._replace(tiles=cohort.tiles and cohort.by_real_patients is None)
        tiled_by_widest = replace(counted, params=counted.params._replace(radius=radii[-1]))
        cohort = cohorts.read(tiled_by_widest, layout, params, mask)
    return Chosen(_at_each_radius(counted, cohort, radii, n_jobs), radii, params, subjects, neighbors)


def _at_each_radius(counted: Neighborhoods, cohort: Cohort, radii: list[float], n_jobs: int | None) -> list[Cohort]:
    """Count at each radius, and keep the cells that have counts at all of them, so that the fits can be compared."""
    if radii == [counted.params.radius]:
        return [cohort]
    recounter = Recounter.of(counted)
    recounted = [recounter.at(cohort, radius, n_jobs) for radius in radii]
    in_all = np.logical_and.reduce([own.fitted for own in recounted])
    if not in_all.any():
        raise ValueError(f"At {radii[-1]:g} um no cell has a neighbourhood within its image. Give smaller radii.")
    return [own.only(in_all) for own in recounted]
