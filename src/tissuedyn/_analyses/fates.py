"""Where images and patients are heading, and how the fixed points move with a held type."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.inference.bands import band
from tissuedyn._core.model import basins, fixed_points, leaving
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._data.results.fixed_points import UNSETTLED, point_names, read_points
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.names import text_index
from tissuedyn._model.model import Model
from tissuedyn._model.parts import dynamics_of, plausible_models, stored_fixed_points

_LONG_RUN = 2_000  # steps
_N_DENSITIES = 25
_TAIL = 0.005  # the share of cells beyond each end of those densities


def follow(model: Model, initial: np.ndarray, names: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the fixed points, and the one at which each start settles."""
    table = stored_fixed_points(model)
    points = read_points(table, model.cell_types)
    point = basins.fates(dynamics_of(model), points, initial)
    # A start that does not settle has the point -1, and so takes the last entry.
    attractors = np.array([*point_names(model.cell_types, points.counts), UNSETTLED], object)
    supported = np.append(table["supported"], False)
    fates = {"point": point, "attractor": pd.Categorical(attractors[point]), "supported": supported[point]}
    fates["certain"] = supported[point]
    rows = np.flatnonzero(fates["certain"])
    if len(rows):
        fates["certain"][rows] = _always_end_at(model, initial[rows], points, point[rows])
    return table, pd.DataFrame(fates, text_index(names))


def _always_end_at(model: Model, initial: np.ndarray, points: FixedPoints, point: np.ndarray) -> np.ndarray:
    """Tell which starts end nearer to their `point` than to any other stable one, in every plausible model."""
    rivals = (points.stability == "stable") & (np.arange(len(points.counts)) != point[:, None])
    if not rivals.any():
        return np.ones(len(initial), bool)
    models = plausible_models(model)
    assert models is not None
    times = np.array([0, _LONG_RUN * fixed_points.time_unit(dynamics_of(model))])
    ends = log_counts(band(models, initial, times)[:, :, -1, : initial.shape[1]])
    distance = np.linalg.norm(ends[:, :, None] - log_counts(points.counts), axis=3)  # bounds by starts by points
    return (distance[:, np.arange(len(point)), point] < np.where(rivals, distance, np.inf).min(axis=2)).all(axis=0)


def stay_in_data(coverage: Coverage, initial: np.ndarray, points: pd.DataFrame, point: np.ndarray) -> np.ndarray:
    """Tell which starts stay in the data on the way to their `point`, a row of `points` or -1."""
    ends = read_points(points, coverage.model.cell_types).counts
    return leaving.until_settled(coverage, initial, np.vstack((ends, np.full(initial.shape[1], np.nan)))[point])


def densities_in_data(stored: StoredFit, cell_type: str) -> list[float]:
    """Pick densities of a type that span the fitted cells' counts, evenly on the log scale."""
    seen = log_counts(stored.evidence.counts[:, stored.layout.types.index(cell_type)])
    low, high = np.quantile(seen, [_TAIL, 1 - _TAIL])
    return np.unique(raw_counts(np.linspace(low, high, _N_DENSITIES))).tolist()


def points_along(model: Model, cell_type: str, densities: Sequence[float]) -> pd.DataFrame:
    """Tabulate the fixed points with a type held at each of some densities."""
    tables = [stored_fixed_points(model.hold({cell_type: value})).assign(value=float(value)) for value in densities]
    return pd.concat(tables, ignore_index=True)
