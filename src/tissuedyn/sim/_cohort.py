"""Synthetic cohorts with a known model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._core.space.neighborhoods import DEFAULT_RADIUS
from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.results import simulations
from tissuedyn._model import Model
from tissuedyn.sim import _starts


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
    generator, dynamics, radius = np.random.default_rng(rng), model._dynamics, model._radius or DEFAULT_RADIUS
    shape = (checks.whole_number(n_images, "n_images", high=1_000_000), len(model.cell_types))
    if initial is None:
        initial = raw_counts(7 * generator.beta(2, 4, shape))
    densities = checks.compositions(initial, model.cell_types, "initial")
    if len(densities) not in (1, n_images):
        raise ValueError(f"initial has {len(densities)} compositions. Give one, or one for each of {n_images} images.")
    sites = _starts.empty_sites(dynamics, np.broadcast_to(densities, shape), size, radius)
    patient = np.arange(n_images) // checks.whole_number(images_per_patient, "images_per_patient")
    spread = checks.number(patient_sd, "patient_sd", high=2)
    turnover = generator.lognormal(-(spread**2) / 2, spread, patient[-1] + 1)[patient]
    n_steps = checks.whole_number(n_steps, "n_steps", low=0)
    times = simulations.saved_times(n_steps, max(n_steps, 1), sites.sizes.sum() / 2, 1)
    motility = np.zeros(len(dynamics.layout.populations))
    run = Run(dynamics, sites, radius, new_streams(n_images, generator), turnover, motility, times, n_jobs=n_jobs)
    batches, *columns = zip(*run.in_batches(_grow), strict=True)
    draws, division, death = map(np.concatenate, columns)
    if spread and (n_clipped := (division + death > 1).sum()) > 0.01 * len(draws):
        checks.warn(
            f"patient_sd={spread:g} takes division and death past a sum of 1 in {n_clipped / len(draws):.0%} of the "
            "cells, so the cohort does not follow the model. Lower patient_sd or the model's rates."
        )
    flags = {"dividing": draws < division, "dying": (draws >= division) & (draws < division + death)}
    return simulations.snapshot(dynamics.layout, Cells.join(batches), images_per_patient, n_images, **flags)


def _grow(run: Run, images: np.ndarray) -> tuple[Cells, np.ndarray, np.ndarray, np.ndarray]:
    tissues, _ = run.start(images)
    for _ in run.saved(tissues):
        pass
    division, death = tissues.chances(run.times[-1])
    cells, draws = tissues.cells, tissues.uniform(tissues.cells.tissue)
    cells.tissue[:] += images[0]
    return cells, draws, division, death
