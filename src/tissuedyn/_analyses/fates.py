"""Where images and patients are heading, and how the fixed points move with a held type."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.inference.bands import band, holding
from tissuedyn._core.model import basins, fixed_points, leaving
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.fixed_points import FixedPoints
from tissuedyn._core.model.integration import integrate
from tissuedyn._data import checks
from tissuedyn._data.read.columns import per_patient
from tissuedyn._data.results.fixed_points import UNSETTLED, point_names, read_points
from tissuedyn._data.results.groups import patient_compositions
from tissuedyn._data.results.leaving import IN_DATA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.names import escape, frame, text_index
from tissuedyn._model.model import Model, model_of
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


def patient_table(stored: StoredFit, columns: list[str], n_steps: int) -> tuple[pd.DataFrame, int]:
    """Compute the table of ``tl.patient_table``, and the number of patients that it leaves out."""
    densities, n_images = patient_compositions(stored, stored.mask)
    in_fitted_image = np.isin(stored.neighborhoods.image, stored.images)
    patients = stored.patients._replace(codes=np.where(in_fitted_image, stored.patients.codes, -1))
    clinical = [per_patient(stored.adata, name, patients) for name in columns]
    is_fitted = n_images > 0
    kept = np.logical_and.reduce([is_fitted, *(values.notna().to_numpy() for values in clinical)])
    if not kept.any():
        raise ValueError(f"No patient has a value in all of {columns}. Ask for fewer columns.")

    model = model_of(stored)
    counted = stored.neighborhoods.layout.types
    initial = densities[np.ix_(kept, [counted.index(name) for name in model.cell_types])]
    table = _forecast_table(model, initial, np.array(stored.patients.names, object)[kept].tolist(), n_steps)
    coverage = Coverage.of(stored.dynamics, stored.evidence)
    table[IN_DATA] = leaving.from_starts(coverage, initial, np.array([0, n_steps]))[:, -1]
    table.insert(0, "n_images", n_images[kept])
    for values in clinical:
        name = escape(values.name)
        if name in table.columns:
            raise ValueError(f"The table has a column {name!r} of its own. Rename obs[{name!r}].")
        own = values[kept].infer_objects()
        table[name] = (own.cat.remove_unused_categories() if isinstance(own.dtype, pd.CategoricalDtype) else own).array

    n_left_out = int(is_fitted.sum() - kept.sum())
    if n_left_out:
        checks.warn(f"{n_left_out} patients lack a value in {columns} and are left out.")
    return table, n_left_out


def _forecast_table(model: Model, initial: np.ndarray, patients: list[str], n_steps: int) -> pd.DataFrame:
    """Tabulate each start's densities, their forecast change, and its attractor."""
    dynamics = dynamics_of(model)
    _, fates = follow(model, initial, patients)
    times = np.array([0, n_steps])
    final = integrate(dynamics, initial, times).counts[:, -1]
    states = dynamics.populations(initial)[:, dynamics.layout.stateful]
    models = plausible_models(model)
    assert models is not None
    bounds = holding(band(models, initial, times)[:, :, -1, : initial.shape[1]], final)
    numbers = np.hstack((initial, states, *(log_counts(end) - log_counts(initial) for end in (final, *bounds))))
    names = [f"{name}_density" for name in (*model.cell_types, *model.states)]
    names += [f"{name}_change{end}" for end in ("", "_lower", "_upper") for name in model.cell_types]
    return frame(numbers, names, fates.index).join(fates[["attractor", "supported", "certain"]])
