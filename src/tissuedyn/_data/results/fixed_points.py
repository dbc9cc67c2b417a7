"""The table of fixed points, as it is stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.support import find_points, point_bounds, reasons_to_doubt
from tissuedyn._data.store.names import escape, frame, text_index

UNSETTLED = "none"
"""The attractor of a start that cycles or runs away."""


def fixed_point_table(model: Dynamics, evidence: Evidence | None) -> pd.DataFrame:
    """List the fixed points, each with the first reason to doubt it, and its interval."""
    points = find_points(model, evidence)
    reason = reasons_to_doubt(model, evidence, points)
    table = frame(points.counts, model.cell_types).assign(
        stability=points.stability.astype(object),
        eigenvalue=points.eigenvalue.real,
        eigenvalue_imag=np.abs(points.eigenvalue.imag),
        supported=reason == "",
        reason=reason.astype(object),
    )
    lower, upper = point_bounds(model, evidence, points)
    bounds = np.stack((lower, upper), axis=2).reshape(len(table), -1)
    return table.join(pd.DataFrame(bounds, columns=text_index(bound_names(model.cell_types))))


def bound_names(cell_types: Sequence[str]) -> list[str]:
    """Name the stored columns of each type's lower and upper bound."""
    names = [escape(f"{name}_{end}") for name in cell_types for end in ("lower", "upper")]
    # A type may itself be called "T_lower", and %00 stands for nothing.
    return [name + "%00" * (name in map(escape, cell_types)) for name in names]


def read_bounds(table: pd.DataFrame, cell_types: Sequence[str], shown: Sequence[str] | None = None) -> np.ndarray:
    """Read lower and upper, by points, by the `shown` types or all. Tables of format 1 have NaN."""
    bounds = table.reindex(columns=bound_names(cell_types)).to_numpy(float).reshape(len(table), len(cell_types), 2)
    return np.moveaxis(bounds[:, [cell_types.index(name) for name in shown or cell_types]], 2, 0)


def read_points(table: pd.DataFrame, cell_types: Sequence[str]) -> FixedPoints:
    """Invert `fixed_point_table`."""
    counts = table[[escape(name) for name in cell_types]].to_numpy(float)
    return FixedPoints(counts, table["stability"].to_numpy(str), table["eigenvalue"].to_numpy())


def held_densities(fates: Mapping[str, Any]) -> dict[str, float]:
    """Read which types a result of ``tl.fates`` held, and at which densities."""
    held = fates["held"]
    return dict(zip(map(str, held.get("types", ())), map(float, held.get("densities", ())), strict=True))


def point_names(cell_types: Sequence[str], counts: np.ndarray) -> list[str]:
    """Name fixed points by the types that they have, with their densities to three digits."""
    names = []
    for point in counts:
        rounded = [float(f"{count:.3g}") for count in point]
        parts = [f"{name} {count:g}" for name, count in zip(cell_types, rounded, strict=True) if count]
        names.append(", ".join(parts) or "empty")
    return names
