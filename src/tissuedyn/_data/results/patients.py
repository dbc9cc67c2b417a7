"""Read what each patient's tissue is made of."""

import numpy as np

from tissuedyn._data.checks import listing
from tissuedyn._data.results.fits import StoredFit


def compositions(fit: StoredFit, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pool, by area, each patient's images that have some of these cells.

    Returns the densities of all counted types, NaN for a patient with no such image, and the number of images.
    """
    neighborhoods, patients = fit.neighborhoods, fit.patients
    image, owner = neighborhoods.image(), np.zeros(len(neighborhoods.images), int)
    owner[image] = patients.codes
    if len(shared := np.unique(image[owner[image] != patients.codes])):
        raise ValueError(
            f"The images {listing(neighborhoods.images.index[shared])} hold several patients, so a patient's area "
            "is unknown. Make each core an image in tl.neighborhoods."
        )
    images, n_patients = neighborhoods.usable_images(cells), len(patients.names)
    area, totals = (
        neighborhoods.images["area"].to_numpy()[images],
        np.zeros((n_patients, neighborhoods.compositions.shape[1])),
    )
    np.add.at(totals, owner[images], neighborhoods.compositions[images] * area[:, None])
    n_images = np.bincount(owner[images], minlength=n_patients)
    return totals / np.where(n_images > 0, np.bincount(owner[images], area, n_patients), np.nan)[:, None], n_images
