"""A synthetic cohort to try the package on."""

from functools import partial

import anndata as ad
import numpy as np
import pandas as pd

from tissuedyn import sim
from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._data.checks import Seed
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.store.names import text_index
from tissuedyn._model import Model

_DEATH = 0.04
_MAX_DIVISION = 0.2
_STEPS_TO_REST = 200  # eight lifetimes
_PATIENTS_PER_GROUP = 30
_IMAGES_PER_PATIENT = 2


def _division(responds: bool, counts: np.ndarray) -> np.ndarray:
    """Compute the four populations' chances to divide; each equals the death rate where its log-odds below are 0."""
    resting, active, macrophage, tumor = counts.T
    f, m, t = log_counts(np.array([resting + active, macrophage, tumor]))
    fibroblasts = -0.8 * (f - 4 - 0.2 * m)
    macrophages = -0.35 * (m - 2.5) * (m - 5) + 0.2 * (f - 5)
    tumors = -0.9 * (t - 5) - 0.3 * m * responds
    odds = _DEATH / (1 - _DEATH) * np.exp(np.column_stack((fibroblasts, fibroblasts, macrophages, tumors)))
    return np.minimum(odds / (1 + odds), _MAX_DIVISION)


def _fibroblast_states(counts: np.ndarray) -> np.ndarray:
    """Compute the shares of resting and active fibroblasts; macrophages activate them."""
    active = 1 / (1 + np.exp(2 - 0.5 * log_counts(counts[:, 1])))
    return np.column_stack((1 - active, active))


def _grow(responds: bool, rng: np.random.Generator) -> ad.AnnData:
    """Simulate the images of the responders, or of the non-responders."""
    model = Model.from_functions(
        ["Fibroblast", "Macrophage", "Tumor"],
        partial(_division, responds),
        _DEATH,
        states={"Fibroblast": ["resting", "active"]},
        state_shares=_fibroblast_states,
    )
    n_images = _PATIENTS_PER_GROUP * _IMAGES_PER_PATIENT
    initial = raw_counts(rng.uniform([2.5, 0, 2], [6, 5.5, 5], (n_images, 3)))
    return sim.cohort(
        model,
        n_images=n_images,
        rng=rng,
        initial=initial,
        images_per_patient=_IMAGES_PER_PATIENT,
        patient_sd=0.3,
        n_steps=_STEPS_TO_REST,
    )


def demo(*, rng: Seed = 0) -> ad.AnnData:
    """Make a synthetic cohort of 60 patients with two images each, 500 um square, grown until they are at rest.

    Fibroblasts and macrophages follow a known circuit with two stable points, in cells per neighbourhood: 31
    fibroblasts with 31 macrophages, and 15 fibroblasts alone. Tumour cells affect neither; in responders,
    macrophages slow their division. Fibroblasts are more often active near macrophages. Patients differ in
    their overall turnover.

    Parameters
    ----------
    rng
        A seed or a random generator.

    Returns
    -------
    Cells with ``obsm["spatial"]`` in um, ``cell_type``, ``image``, ``patient`` and ``response`` in ``obs``, and
    raw intensities of ``Ki67`` (division), ``CASP3`` (death) and ``SMA`` (active fibroblasts).

    Examples
    --------
    >>> td.datasets.demo().var_names.tolist()
    ['Ki67', 'CASP3', 'SMA']
    """
    generator = np.random.default_rng(rng)
    groups = [_grow(responds, generator) for responds in (False, True)]
    cells = pd.concat([group.obs for group in groups], ignore_index=True)
    responds = np.repeat([0, 1], [group.n_obs for group in groups])
    patient = 2 * cells["patient"].cat.codes.to_numpy(int) + responds  # the groups take turns
    image = patient * _IMAGES_PER_PATIENT + cells["image"].cat.codes.to_numpy(int) % _IMAGES_PER_PATIENT
    n_patients = 2 * _PATIENTS_PER_GROUP
    obs = {
        "cell_type": cells["cell_type"].array,
        "image": Labels(image, [f"image_{i}" for i in range(n_patients * _IMAGES_PER_PATIENT)]).categorical(),
        "patient": Labels(patient, [f"patient_{i}" for i in range(n_patients)]).categorical(),
        "response": Labels(responds, ["Non-responder", "Responder"]).categorical(),
    }
    positive = np.column_stack((cells["dividing"], cells["dying"], cells["state"] == "active"))
    background = generator.gamma(4, 0.05, positive.shape)
    signal = generator.lognormal(1.5, 0.45, positive.shape)
    return ad.AnnData(
        X=(background + positive * signal).astype(np.float32),
        obs=pd.DataFrame(obs, text_index([str(i) for i in range(len(cells))])),
        var=pd.DataFrame(index=text_index(["Ki67", "CASP3", "SMA"])),
        obsm={"spatial": np.concatenate([group.obsm["spatial"] for group in groups])},
    )
