"""A row per patient, for survival analysis."""

from collections.abc import Sequence

from tissuedyn._analyses import patient_table as analysis
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import inputs
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def patient_table(
    data: Data,
    columns: Sequence[str] = (),
    *,
    groupby: str | Sequence[str] | None = None,
    n_steps: int = 1000,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Tabulate each patient's composition, attractor and forecast beside clinical columns, for survival analysis.

    A patient's composition pools their images by area. Patients with a missing value in `columns`, such as no
    follow-up, are left out and counted in a warning.

    Parameters
    ----------
    {fitted}
    columns
        Columns of ``obs`` with one value per row.
    groupby
        Columns of ``obs``, such as the time point, by which a patient gets several rows. With ``[]`` all of a patient's
        images are pooled. By default they are the fit's `time_key` and those of `columns` that differ between the
        images of three or more patients; any other that looks like a time point is added with a warning. A
        patient's rows are not independent: choose one time point for a survival model.
    n_steps
        The length of the forecast.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["patient_table"]``, indexed by patient: ``n_images``; for each modelled type,
    ``"<type>_density"`` in cells per neighbourhood and ``"<type>_change"``, the forecast change in
    ``log2(1 + density)``, with its interval as ``"<type>_change_lower"`` and ``"<type>_change_upper"``; the same
    density for each state; ``attractor``, ``supported`` and ``certain``, as in :func:`fates`;
    ``in_data``, whether the forecast stays in the data for all `n_steps`; and `columns`. With `groupby` the index is
    ``"<patient>, <value>"``, and the ``patient`` and those columns are columns too.
    ``uns[key]["patients_left_out"]`` is the number of rows left out.

    :func:`tissuedyn.get.patient_table` reads the result.

    Examples
    --------
    >>> td.tl.patient_table(adata, ["response"])
    >>> td.get.patient_table(adata).shape
    (60, 15)
    """
    data, adata = writable(data, table_key, copy=copy)
    n_steps = checks.whole_number(n_steps, "n_steps")
    columns = checks.as_list(columns)
    stored = StoredFit.read(adata, key)
    groupby = analysis.default_groupby(stored, columns) if groupby is None else checks.as_list(groupby)
    table, n_left_out = analysis.patient_table(stored, columns, groupby, n_steps)
    clinical = [inputs.Input("values", "labels", name) for name in dict.fromkeys([*groupby, *columns])]
    settings = {"columns": columns, "groupby": groupby, "n_steps": n_steps}
    stored.store("patient_table", table, settings, inputs=clinical, beside={"patients_left_out": n_left_out})
    return data if copy else None
