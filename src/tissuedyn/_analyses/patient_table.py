"""A row for each patient, or for each of their time points."""

import numpy as np
import pandas as pd

from tissuedyn._analyses.fates import follow
from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference.bands import band, holding
from tissuedyn._core.model import leaving
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.integration import integrate
from tissuedyn._data import checks
from tissuedyn._data.read import visits
from tissuedyn._data.read.columns import Labels, labels, per_patient, stored_key
from tissuedyn._data.results.groups import MIN_GROUP, patient_compositions
from tissuedyn._data.results.leaving import IN_DATA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.names import escape, frame
from tissuedyn._model.model import Model, model_of
from tissuedyn._model.parts import dynamics_of, plausible_models

PATIENT = "patient"


def default_groupby(stored: StoredFit, columns: list[str]) -> list[str]:
    """Choose the columns by which patients are split, and say where that was a guess or where images are pooled."""
    adata, time_key = stored.adata, stored.params.time_key
    for name in columns:
        checks.require_known(stored_key(adata, name), adata.obs.columns, "columns of obs")
    # An image's name, and whether it is an outlier or where it is heading, say nothing of the design.
    results = {key for key in adata.obs.columns if holds(adata, key, "outliers") or str(key).endswith("_fate")}
    images = stored_key(adata, stored.neighborhoods.params.library_key)
    as_named = {stored_key(adata, name): name for name in (*columns, time_key) if name}
    keys = [as_named.get(key, key) for key in adata.obs.columns if key not in {images, *results}]
    differing = visits.differing_within_patients(
        adata, keys, stored.neighborhoods.image, _fitted_patients(stored), time_key
    )
    named = [key for key, n in differing.items() if key == time_key or (key in columns and n >= MIN_GROUP)]
    times = [key for key in differing if key not in named and visits.looks_like_time(adata, key)]
    if found := _still_pooled(stored, named, times):
        checks.warn(
            f"Patients have several values of obs[{found[0]!r}], which looks like a time point, so each gets a row for "
            f"each. Pass groupby={[*named, found[0]]} to confirm it, or groupby={named} to pool them."
        )
        named.append(found[0])
    elif found := _still_pooled(stored, named, list(differing)):
        checks.warn(
            f"A patient's images are pooled although they differ in {checks.listing(found, 5)}. To keep them apart, "
            f"name the column as groupby. Pass groupby={named} to confirm it."
        )
    return named


def _fitted_patients(stored: StoredFit) -> Labels:
    """Give the cells of the fitted images their patients."""
    in_fitted_image = np.isin(stored.neighborhoods.image, stored.images)
    return stored.patients._replace(codes=np.where(in_fitted_image, stored.patients.codes, -1))


def _still_pooled(stored: StoredFit, groupby: list[str], keys: list[str]) -> list[str]:
    """Pick the columns that differ within the rows that `groupby` makes."""
    if not keys:
        return []
    samples, _ = _samples(stored, groupby)
    return list(visits.differing_within_patients(stored.adata, keys, stored.neighborhoods.image, samples))


def _samples(stored: StoredFit, groupby: list[str]) -> tuple[Labels, np.ndarray]:
    """Split the patients of the fitted images by some columns, and name each part's patient."""
    samples = _fitted_patients(stored)
    patients = np.array(samples.names, object)
    for key in groupby:
        own = labels(stored.adata, key)
        values = [*own.names, "missing"]
        rows = np.flatnonzero(samples.codes >= 0)
        pairs = samples.codes[rows].astype(np.int64) * len(values) + own.codes[rows] % len(values)
        codes = np.full(len(own.codes), -1)
        codes[rows], distinct = pd.factorize(pairs, sort=True)
        sample, value = np.divmod(distinct, len(values))
        samples = Labels(codes, [f"{samples.names[i]}, {values[j]}" for i, j in zip(sample, value, strict=True)])
        patients = patients[sample]
    return samples, patients


def patient_table(stored: StoredFit, columns: list[str], groupby: list[str], n_steps: int) -> tuple[pd.DataFrame, int]:
    """Compute the table of ``tl.patient_table``, and the number of rows that it leaves out."""
    samples, patients = _samples(stored, groupby)
    densities, n_images = patient_compositions(stored, stored.mask, samples)
    columns = list(dict.fromkeys([*groupby, *columns]))
    clinical = [per_patient(stored.adata, name, samples) for name in columns]
    is_fitted = n_images > 0
    kept = np.logical_and.reduce([is_fitted, *(values.notna().to_numpy() for values in clinical)])
    if not kept.any():
        raise ValueError(f"No patient has a value in all of {columns}. Ask for fewer columns.")

    model = model_of(stored)
    counted = stored.neighborhoods.layout.types
    initial = densities[np.ix_(kept, [counted.index(name) for name in model.cell_types])]
    table = _forecast_table(model, initial, np.array(samples.names, object)[kept].tolist(), n_steps)
    coverage = Coverage.of(stored.dynamics, stored.evidence)
    table[IN_DATA] = leaving.from_starts(coverage, initial, np.array([0, n_steps]))[:, -1]
    table.insert(0, "n_images", n_images[kept])
    if groupby and not (PATIENT in columns and stored.params.patient_key == PATIENT):
        table.insert(0, PATIENT, patients[kept])
    for values in clinical:
        name = escape(values.name)
        if name in table.columns:
            raise ValueError(f"The table has a column {name!r} of its own. Rename obs[{name!r}].")
        own = values[kept].infer_objects()
        table[name] = (own.cat.remove_unused_categories() if isinstance(own.dtype, pd.CategoricalDtype) else own).array

    n_left_out = int(is_fitted.sum() - kept.sum())
    if n_left_out:
        checks.warn(f"{n_left_out} {'samples' if groupby else 'patients'} lack a value in {columns} and are left out.")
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
