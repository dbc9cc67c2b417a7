"""Images that are unlike the rest."""

from tissuedyn._analyses.outliers import outliers as find_outliers
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.cohorts import division_labels
from tissuedyn._data.results.labels import require_valid_labels
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store import inputs
from tissuedyn._data.store.lineage import trace, with_values
from tissuedyn._data.store.update import Update, check_key
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def outliers(
    data: Data,
    *,
    n_sd: float = 6,
    division_key: str = "dividing",
    neighborhood_key: str = "neighborhood",
    key_added: str = "outlier",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Mark the images that lie far from the mean in both their cell density and their number of divisions.

    Parameters
    ----------
    {data}
    n_sd
        Standard deviations from the mean; the paper takes six.
    division_key
        The true-or-false column of ``obs`` that marks dividing cells.
    neighborhood_key
        The neighbourhoods, which hold the images' areas.
    key_added
        The name of the result.
    {table_key}
    {copy}

    Returns
    -------
    Writes the boolean ``obs[key_added]``, and each image's scores to ``uns[key_added]``, which
    :func:`tissuedyn.get.outliers` reads. A column of your own is never replaced.

    Examples
    --------
    >>> td.tl.outliers(adata)
    >>> td.tl.fit(adata, patient_key="patient", mask_obs=~adata.obs["outlier"])
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "outliers")
    n_sd = checks.number(n_sd, "n_sd", strict=True)
    neighborhoods = Neighborhoods.read(adata, neighborhood_key)
    require_valid_labels(adata, division_key)
    dividing, _ = division_labels(adata, division_key)
    table, in_outlier = find_outliers(neighborhoods, dividing, n_sd)

    lineage, stamps = trace(
        "tl.outliers",
        settings={"n_sd": n_sd},
        parents={neighborhood_key: neighborhoods.lineage},
        inputs=with_values(adata, inputs.in_obs("flags", division_labels=division_key)),
        n_cells=adata.n_obs,
    )
    update = Update(adata, [division_key, neighborhoods.params.cluster_key, neighborhoods.params.library_key])
    update.cells(key_added, stamps, {key_added: in_outlier})
    update.entry(key_added, "outliers", {"n_sd": n_sd, "images": table}, lineage)
    update.apply()
    return data if copy else None
