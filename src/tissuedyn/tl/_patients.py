"""A row per patient, for survival analysis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.model.integration import integrate
from tissuedyn._data import checks
from tissuedyn._data.read.columns import per_patient
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import patients
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import store_analysis
from tissuedyn._data.store.names import escape, frame
from tissuedyn._model import Model
from tissuedyn.tl._docs import analysis_docs
from tissuedyn.tl._landscape import fate_table


@analysis_docs
def patient_table(
    data: Data,
    columns: Sequence[str] = (),
    *,
    n_steps: int = 1000,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Tabulate each patient's composition, attractor and forecast beside clinical columns, ready for lifelines.

    A patient's composition pools their images by area. Patients with a missing value in `columns`, such as no
    follow-up, are left out and counted in a warning.

    Parameters
    ----------
    {fitted}
    columns
        Columns of ``obs`` with one value per patient.
    n_steps
        The length of the forecast.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["patient_table"]``, indexed by patient: ``n_images``; for each modelled type,
    ``"<type>_density"`` in cells per neighbourhood and ``"<type>_change"``, the forecast change in
    ``log2(1 + density)``; the same density for each state; ``attractor`` and ``supported``, as in :func:`fates`;
    and `columns`. ``uns[key]["patients_left_out"]`` is the number of patients left out.

    Examples
    --------
    >>> td.tl.patient_table(adata, ["response"])
    >>> adata.uns["osdr"]["patient_table"].shape
    (60, 8)
    """
    data, adata = writable(data, table_key, copy=copy)
    n_steps = checks.whole_number(n_steps, "n_steps")
    stored, model = StoredFit.read(adata, key), Model.from_adata(adata, key)
    densities, n_images = patients.compositions(stored, stored.mask)
    clinical = [
        per_patient(adata, name, stored.patients) for name in ([columns] if isinstance(columns, str) else columns)
    ]
    complete = np.logical_and.reduce([n_images > 0, *(values.notna().to_numpy() for values in clinical)])
    if not complete.any():
        raise ValueError(f"No patient has a value in all of {list(columns)}. Ask for fewer columns.")
    counted, types, dynamics = stored.neighborhoods.layout.types, model.cell_types, model._dynamics
    initial = densities[np.ix_(complete, [counted.index(name) for name in types])]
    _, fates = fate_table(model, initial, np.array(stored.patients.names, object)[complete])
    final = integrate(dynamics, initial, np.array([0, n_steps])).counts[:, -1]
    numbers = (
        initial,
        dynamics.populations(initial)[:, dynamics.layout.stateful],
        log_counts(final) - log_counts(initial),
    )
    names = [*(f"{name}_density" for name in (*types, *model.states)), *(f"{name}_change" for name in types)]
    table = frame(np.hstack(numbers), names, fates.index).join(fates[["attractor", "supported"]])
    table.insert(0, "n_images", n_images[complete])
    for values in clinical:
        name, kept = escape(values.name), values[complete].infer_objects()
        if name in table.columns:
            raise ValueError(f"The table has a column {name!r} of its own. Rename obs[{name!r}].")
        table[name] = (
            kept.cat.remove_unused_categories() if isinstance(kept.dtype, pd.CategoricalDtype) else kept
        ).array
    if n_left_out := int((n_images > 0).sum() - complete.sum()):
        checks.warn(f"{n_left_out} patients lack a value in {list(columns)} and are left out.")
    store_analysis(adata, key, "patient_table", table)
    store_analysis(adata, key, "patients_left_out", n_left_out)
    return data if copy else None
