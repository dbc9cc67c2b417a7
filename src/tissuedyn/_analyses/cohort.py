"""Grow a synthetic cohort from a known model, and label each cell with what it would do next."""

from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._analyses.sites import lay_out
from tissuedyn._analyses.starts import Starts
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.simulate.streams import new_streams
from tissuedyn._data import checks
from tissuedyn._data.results import simulations
from tissuedyn._data.store.lineage import seeded
from tissuedyn._model import Model

# The paper draws each type's log2(1 + density) as 7 * Beta(2, 4).
_LARGEST_START = 7
_START_SHAPE = (2, 4)
_MOST_CLIPPED = 0.01  # the share of cells whose chances may pass one unremarked


def grow(
    model: Model,
    *,
    image_patient: np.ndarray,
    n_steps: int,
    size: Any,
    initial: Any,
    patient_sd: float,
    rng: checks.Seed,
    n_jobs: int | None,
) -> AnnData:
    """Compute the result of ``sim.cohort``."""
    generator, seed = seeded(rng)
    n_images = len(image_patient)
    starts = _starts(model, initial, n_images, generator)
    sites = lay_out(starts, size)
    turnover = generator.lognormal(-(patient_sd**2) / 2, patient_sd, image_patient[-1] + 1)  # of mean one
    # Of the two saved times only the last is kept, so each counts for half of the cells.
    times = simulations.saved_times(n_steps, max(n_steps, 1), sites.sizes.sum() / 2, 1)
    run = Run(
        model=starts.dynamics,
        sites=sites,
        radius=starts.radius,
        streams=new_streams(n_images, generator),
        turnover=turnover[image_patient],
        motility=np.zeros(len(sites.layout.populations)),
        times=times,
        n_jobs=n_jobs,
    )
    batches, *columns = zip(*run.in_batches(_last_cells), strict=True)
    draw, division, death = map(np.concatenate, columns)
    n_clipped = (division + death > 1).sum()
    if patient_sd and n_clipped > _MOST_CLIPPED * len(draw):
        checks.warn(
            f"patient_sd={patient_sd:g} takes division and death past a sum of 1 in {n_clipped / len(draw):.0%} of "
            "the cells, so the cohort does not follow the model. Lower patient_sd or the model's rates."
        )
    flags = {"dividing": draw < division, "dying": (draw >= division) & (draw < division + death)}
    settings = {"n_images": n_images, "n_steps": n_steps, "size": getattr(size, "wkt", size), "patient_sd": patient_sd}
    provenance = starts.provenance("sim.cohort", seed, **settings)
    return simulations.snapshot(sites.layout, Cells.join(batches), image_patient, provenance, **flags)


def _starts(model: Model, initial: Any, n_images: int, rng: np.random.Generator) -> Starts:
    shape = (n_images, len(model.cell_types))
    if initial is None:
        initial = raw_counts(_LARGEST_START * rng.beta(*_START_SHAPE, shape))
    densities = checks.compositions(initial, model.cell_types, "initial")
    if len(densities) not in (1, n_images):
        raise ValueError(f"initial has {len(densities)} compositions. Give one, or one for each of {n_images} images.")
    return Starts.from_densities(model, np.broadcast_to(densities, shape))


def _last_cells(run: Run, images: np.ndarray) -> tuple[Cells, np.ndarray, np.ndarray, np.ndarray]:
    """Run some images to the end; give their cells, a uniform draw for each, and its chances to divide and to die."""
    tissues, _ = run.start(images)
    for _ in run.saved(tissues):
        pass
    division, death = tissues.chances(run.times[-1])
    cells = tissues.cells
    draw = tissues.uniform(cells.tissue)
    cells.tissue[:] += images[0]
    return cells, draw, division, death
