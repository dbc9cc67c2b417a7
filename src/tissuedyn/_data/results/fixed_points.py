"""The table of fixed points, as it is stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.support import find_points, reasons_to_doubt
from tissuedyn._data.store.names import escape, frame

UNSETTLED = "none"
"""The attractor of a start that cycles or runs away."""


def fixed_point_table(model: Dynamics, evidence: Evidence | None) -> pd.DataFrame:
    """List the fixed points, each with the first reason to doubt it."""
    points = find_points(model, evidence)
    reason = reasons_to_doubt(model, evidence, points)
    return frame(points.counts, model.cell_types).assign(
        stability=points.stability.astype(object),
        eigenvalue=points.eigenvalue.real,
        eigenvalue_imag=np.abs(points.eigenvalue.imag),
        supported=reason == "",
        reason=reason.astype(object),
    )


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
