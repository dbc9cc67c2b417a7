"""Images that are unlike the rest."""

import numpy as np
import pandas as pd

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import cohorts
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store.entries import check_key, store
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
    Writes the boolean ``obs[key_added]``, and ``uns[key_added]["images"]`` with each image's ``density`` in
    cells per neighbourhood, ``n_dividing``, their scores ``density_z`` and ``dividing_z``, and ``outlier``.

    Examples
    --------
    >>> td.tl.outliers(adata)
    >>> td.tl.fit(adata, patient_key="patient", mask_obs=~adata.obs["outlier"])
    """
    data, adata = writable(data, table_key, copy=copy)
    check_key(adata, key_added, "outliers")
    n_sd = checks.number(n_sd, "n_sd", strict=True)
    neighborhoods = Neighborhoods.read(adata, neighborhood_key)
    image, usable = neighborhoods.image(), neighborhoods.usable_images()
    n_dividing = np.bincount(
        image[cohorts.division_labels(adata, division_key)[0]], minlength=len(neighborhoods.images)
    )
    table = pd.DataFrame(
        {"density": neighborhoods.compositions[usable].sum(axis=1), "n_dividing": n_dividing[usable]},
        neighborhoods.images.index[usable],
    )
    if len(table) - 1 <= n_sd**2:
        checks.warn(
            f"Among {len(table)} images none can lie {n_sd:g} standard deviations from the mean, so this rule finds "
            "nothing. Look at the scores, or lower n_sd."
        )
    scores = ((table - table.mean()) / table.std(ddof=0)).fillna(0)
    table = table.assign(
        density_z=scores["density"], dividing_z=scores["n_dividing"], outlier=(scores.abs() > n_sd).all(axis=1)
    )
    adata.obs[key_added] = np.isin(image, usable[table["outlier"]])
    store(adata, key_added, "outliers", {"n_sd": n_sd, "images": table})
    return data if copy else None
