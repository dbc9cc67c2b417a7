"""The table of fixed points."""

import numpy as np
import pandas as pd

from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._core.model import fixed_points
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence, made_by_crowding, rests_on
from tissuedyn._data.store.names import escape, frame


def find_points(model: Dynamics, evidence: Evidence | None) -> fixed_points.FixedPoints:
    """Search for fixed points, helped by the data where there are any."""
    return fixed_points.find(model, None if evidence is None else evidence.counts[:, model.free])


def fixed_point_table(model: Dynamics, evidence: Evidence | None) -> pd.DataFrame:
    """List the fixed points, each with the first reason to doubt it."""
    points = find_points(model, evidence)
    doubts = {"not isolated": points.stability == "not isolated"}
    if evidence is not None:
        doubts["no neighbourhood effect"] = rests_on(model, points.counts, ~(evidence.pvalue < ALPHA))
        doubts["no gain in held-out patients"] = rests_on(model, points.counts, ~evidence.has_effect)
        doubts["outside the data"] = ~evidence.data_near(model, points.counts)
    doubts["made by the density correction"] = made_by_crowding(model, points)
    reason = np.select(list(doubts.values()), list(doubts), "")
    return frame(points.counts, model.cell_types).assign(
        stability=points.stability.astype(object),
        eigenvalue=points.eigenvalue.real,
        eigenvalue_imag=np.abs(points.eigenvalue.imag),
        supported=reason == "",
        reason=reason.astype(object),
    )


def read_points(table: pd.DataFrame, model: Dynamics) -> fixed_points.FixedPoints:
    """Invert `fixed_point_table`."""
    counts = table[[escape(name) for name in model.cell_types]].to_numpy(float)
    return fixed_points.FixedPoints(counts, table["stability"].to_numpy(str), table["eigenvalue"].to_numpy())


def point_names(model: Dynamics, counts: np.ndarray) -> list[str]:
    """Name fixed points by their compositions."""
    return [
        ", ".join(
            f"{name} {float(f'{count:.3g}'):g}" for name, count in zip(model.cell_types, point, strict=True) if count
        )
        or "empty"
        for point in counts
    ]
