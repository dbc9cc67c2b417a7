"""Synthetic cohorts with a known model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._analyses.cohort import grow
from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._model import Model

_MAX_IMAGES = 1_000_000


@shared_docs()
def cohort(
    model: Model,
    *,
    n_images: int,
    rng: checks.Seed = None,
    n_steps: int = 35,
    size: Any = 500,
    initial: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images_per_patient: int = 1,
    patient_sd: float = 0,
    n_jobs: int | None = None,
) -> AnnData:
    """Grow a synthetic snapshot from a known model, by the protocol of the paper's Fig. 2.

    Each tissue starts with cells placed at random and runs for a few steps. Every cell is then labelled with
    what it would do next.

    Parameters
    ----------
    model
        The ground truth.
    n_images
        The number of tissues.
    {rng}
    n_steps
        Steps to run before the snapshot.
    size
        Each tissue's side in um, its width and height, or a shapely polygon.
    initial
        One composition, or one per image. By default each type's ``log2(1 + density)`` is ``7 * Beta(2, 4)``.
    images_per_patient
        Consecutive images that share a patient.
    patient_sd
        How much patients differ: the SD of the log of a factor, of mean one, on all their division and death.
        It leaves the fixed points where they are. Fast patients get nearer to them, which confounds a fit.
    {n_jobs}

    Returns
    -------
    Cells with ``obsm["spatial"]`` in um, and in ``obs``: ``cell_type``, ``state``, ``image``, ``patient``,
    ``dividing`` and ``dying``.

    Examples
    --------
    >>> cells = td.sim.cohort(td.datasets.circuit("coexistence"), n_images=10, rng=0)
    >>> cells.obs.columns.tolist()
    ['cell_type', 'image', 'patient', 'dividing', 'dying']
    """
    if not isinstance(model, Model):
        raise TypeError(f"Expected a Model, not {type(model).__name__}. For a fit, use Model.from_adata.")
    n_images = checks.whole_number(n_images, "n_images", high=_MAX_IMAGES)
    return grow(
        model,
        image_patient=np.arange(n_images) // checks.whole_number(images_per_patient, "images_per_patient"),
        n_steps=checks.whole_number(n_steps, "n_steps", low=0),
        size=size,
        initial=initial,
        patient_sd=checks.number(patient_sd, "patient_sd", high=2),
        rng=rng,
        n_jobs=n_jobs,
    )
