"""Images that are unlike the rest."""

import numpy as np
import pandas as pd

from tissuedyn._data import checks
from tissuedyn._data.results.neighborhoods import Neighborhoods


def outliers(neighborhoods: Neighborhoods, dividing: np.ndarray, n_sd: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Compute the table of ``tl.outliers``, and which cells lie in an outlying image."""
    image, usable = neighborhoods.image, neighborhoods.usable_images()
    n_images = len(neighborhoods.images)
    n_dividing = np.bincount(image[dividing], minlength=n_images)
    table = pd.DataFrame(
        {"density": neighborhoods.compositions[usable].sum(axis=1), "n_dividing": n_dividing[usable]},
        neighborhoods.images.index[usable],
    )
    if len(table) - 1 <= n_sd**2:  # among n values, none lies more than sqrt(n - 1) SD from their mean
        checks.warn(
            f"Among {len(table)} images none can lie {n_sd:g} standard deviations from the mean, so this rule finds "
            "nothing. Look at the scores, or lower n_sd."
        )
    scores = ((table - table.mean()) / table.std(ddof=0)).fillna(0)
    is_outlier = np.zeros(n_images, bool)
    is_outlier[usable] = (scores.abs() > n_sd).all(axis=1)
    table = table.assign(density_z=scores["density"], dividing_z=scores["n_dividing"], outlier=is_outlier[usable])
    return table, is_outlier[image]
