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
    table = {"density": neighborhoods.compositions[usable].sum(axis=1), "n_dividing": n_dividing[usable]}
    if len(usable) - 1 <= n_sd**2:  # among n values, none lies more than sqrt(n - 1) SD from their mean
        checks.warn(
            f"Among {len(usable)} images none can lie {n_sd:g} standard deviations from the mean, so this rule finds "
            "nothing. Look at the scores, or lower n_sd."
        )
    scores = {"density_z": _z_scores(table["density"]), "dividing_z": _z_scores(table["n_dividing"])}
    is_outlier = np.zeros(n_images, bool)
    is_outlier[usable] = (np.abs(list(scores.values())) > n_sd).all(axis=0)
    columns = {**table, **scores, "outlier": is_outlier[usable]}
    return pd.DataFrame(columns, neighborhoods.images.index[usable]), is_outlier.take(image)


def _z_scores(values: np.ndarray) -> np.ndarray:
    if len(np.unique(values)) < 2:
        return np.zeros(len(values))
    return (values - values.mean()) / values.std()
