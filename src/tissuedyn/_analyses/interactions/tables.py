"""Test every pair, and write the tables of ``tl.interactions``."""

from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._analyses.interactions.cells import Chosen
from tissuedyn._analyses.interactions.suggestion import types_table
from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.fit.all_rates import for_each_rate
from tissuedyn._core.inference.interactions.curves import responds_to_own_count
from tissuedyn._core.inference.interactions.pairs import Subjects
from tissuedyn._core.inference.interactions.ranges import Search
from tissuedyn._core.inference.interactions.search import search
from tissuedyn._core.model.verdict import ALPHA, qvalues

_TEST = ["cell_type", "neighbor", "effect", "lower", "upper", "pvalue"]
_BASIS = ["n_dividing", "n_patients", "df", "reason"]


def tables(chosen: Chosen, level: float, n_jobs: int | None, progress: str | None) -> dict[str, pd.DataFrame]:
    """Give the tables by their names."""
    cohort = chosen.cohorts[0]
    names = cohort.layout.populations

    def rows_of(key: RateKey) -> list[dict[str, Any]]:
        subjects = Subjects.of(chosen.cohorts, key[1])
        about = {"cell_type": names[key[1]], "n_dividing": np.count_nonzero(subjects.labels)}
        return [
            {**about, "neighbor": names[neighbor], **row}
            for neighbor, found in zip(chosen.neighbors, search(subjects, chosen.neighbors), strict=True)
            for row in _rows(found, chosen.radii, level)
        ]

    def responds(cell_type: str) -> bool:
        populations = cohort.layout.populations_of(cohort.layout.types.index(cell_type))
        return any(responds_to_own_count(Subjects.of(chosen.cohorts, own)) for own in populations.tolist())

    keys = [("division", population) for population in chosen.subjects]
    rows = pd.DataFrame([row for own in for_each_rate(rows_of, keys, cohort, n_jobs, progress) for row in own])
    if chosen.params.tiles:
        rows["reason"] = rows["reason"].str.replace("patient", "tile")

    pairs = rows[rows["best"]].reset_index(drop=True)
    pairs["qvalue"] = qvalues(pairs["pvalue"].to_numpy())
    pairs["significant"] = pairs["qvalue"] < ALPHA
    about_radius = ["radius"]
    if len(chosen.radii) > 1:
        plausible = rows["plausible"].to_numpy().reshape(len(pairs), -1)
        pairs["range"] = [
            _range(chosen.radii, own) if is_shown else "no effect shown"
            for own, is_shown in zip(plausible, pairs["significant"], strict=True)
        ]
        about_radius.append("range")
    return {
        "pairs": pairs[[*_TEST, "qvalue", "significant", *about_radius, *_BASIS, "fades"]],
        "radii": rows[[*_TEST, "radius", "best", "plausible", *_BASIS]],
        "types": types_table(pairs, cohort.layout, responds),
    }


def _rows(found: Search, radii: list[float], level: float) -> list[dict[str, Any]]:
    """Describe one pair at each radius."""
    alpha = found.alpha_of_each(1 - level)
    rows = []
    for i, (n_patients, slope, reason) in enumerate(found.pairs):
        row: dict[str, Any] = dict.fromkeys(["effect", "lower", "upper", "pvalue", "df"], np.nan)
        if slope is not None:
            effect, margin = slope.effect, slope.margin(alpha)
            row.update(effect=effect, lower=effect - margin, upper=effect + margin)
            row.update(pvalue=found.paid_for(slope.pvalue()), df=slope.freedom)
        row.update(radius=radii[i], best=i == found.best, plausible=found.is_plausible(i))
        rows.append({**row, "n_patients": n_patients, "reason": reason, "fades": found.fades})
    return rows


def _range(radii: list[float], is_plausible: np.ndarray) -> str:
    """Say in words which radii an effect may have. Nothing is known of those beyond the ones that were tried."""
    first, last = np.flatnonzero(is_plausible)[[0, -1]]
    is_open_below, is_open_above = first == 0, last == len(radii) - 1
    if is_open_below and is_open_above:
        return "not determined"
    if is_open_below:
        return f"{radii[last]:g} um or less"
    if is_open_above:
        return f"{radii[first]:g} um or more"
    return f"{radii[first]:g} um" if first == last else f"{radii[first]:g} to {radii[last]:g} um"
