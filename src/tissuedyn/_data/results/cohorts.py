"""Read the cells that a fit uses."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.model.crowding import Rule
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.evidence import LabelFaults
from tissuedyn._data import checks
from tissuedyn._data.read import adjusters, columns
from tissuedyn._data.read.patients import find_patient_key, have_overlapping_parts, split_images
from tissuedyn._data.results import time_courses
from tissuedyn._data.results.label_faults import label_faults
from tissuedyn._data.results.labels import require_valid_labels
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.states import require_valid_states
from tissuedyn._data.store.entries import MissingResultError
from tissuedyn._data.store.inputs import Input, in_obs

MIN_PATIENTS = 8
"""Patients below which tiles stand in for them: fewer allow too few sign flips to reach p < 0.01."""

_TILE_RADII = 4  # a tile's side: wide enough that most neighbourhoods lie within one tile


class Params(NamedTuple):
    """How a model was fitted, as it is stored."""

    neighborhood_key: str
    radius: float
    division_key: str = "dividing"
    degree: int = 2
    penalty: float | str = "auto"
    transform: str | None = None
    max_density: Rule | None = None
    patient_key: str | None = None
    death: list[float] | None = None  # per modelled population; NaN where it is assumed
    death_key: str | None = None
    death_per_step: float = 1.0
    time_key: str | None = None
    time_per_step: float | None = None  # as given
    random_intercepts: bool = False
    adjust: list[str] | None = None
    tiles: bool = False
    contact_excess: list[float] | None = None
    marker_types: list[str] | None = None
    unfinished_labels: list[str] | None = None

    def inputs(self, adata: AnnData) -> list[Input]:
        """List the columns of ``obs`` that a regression reads beside the neighbourhoods."""
        return [
            *in_obs("flags", division_labels=self.division_key, death_labels=self.death_key),
            *in_obs("labels", patients=self.patient_key, times=self.time_key),
            *(
                Input("adjusted values", "numbers" if adjusters.is_number(adata, key) else "labels", key)
                for key in self.adjust or ()
            ),
        ]

    def settings(self, layout: Layout) -> Settings:
        """Check the model's form and hand it to the core."""
        checks.require_option(self.transform, ("log", None), "transform")
        checks.require_option(self.max_density, ("outside", "boundary", "global", None), "max_density")
        penalty = None if self.penalty == "auto" else checks.number(self.penalty, "penalty, unless 'auto',")
        death = Death.from_params(self._asdict(), layout.n_modelled)
        settings = Settings(
            self.degree, self.transform == "log", penalty, death, self.max_density, self.random_intercepts
        )
        settings.basis(len(layout.populations))  # refuses a bad degree, or too many terms
        return settings


def for_new_fit(
    adata: AnnData,
    cell_types: Any,
    *,
    patient_key: str | None = None,
    division_key: str = "dividing",
    mask_obs: Any = None,
    covariates: Any = (),
    adjust: Any = (),
    degree: int = 2,
    transform: str | None = "log",
    penalty: float | str = "auto",
    random_intercepts: bool | None = None,
    death: Any = None,
    durations: tuple[float, float] | None = None,
    time_key: str | None = None,
    time_per_step: float | None = None,
    max_density: Rule | None = "outside",
    use_states: bool = True,
    neighborhood_key: str = "neighborhood",
    n_jobs: int | None = None,
) -> tuple[Neighborhoods, Cohort, Params]:
    """Check the options of ``tl.fit`` and gather its cells; tiles stand in for patients where those are too few."""
    neighborhoods = Neighborhoods.read(adata, neighborhood_key)
    if patient_key is None:
        patient_key = find_patient_key(
            adata, neighborhoods.image, neighborhoods.params.library_key, neighborhoods.positions
        )
    layout = choose_layout(neighborhoods, cell_types, covariates, use_states=use_states)
    params = Params(
        neighborhood_key,
        neighborhoods.params.radius,
        division_key,
        degree,
        penalty,
        transform,
        max_density,
        patient_key,
    )
    checks.require_option(random_intercepts, (None, True, False), "random_intercepts")
    params = params._replace(
        random_intercepts=bool(penalty != 0 if random_intercepts is None else random_intercepts),
        adjust=adjusters.names(adata, adjust, division_key, death if isinstance(death, str) else None),
    )
    if isinstance(death, str):
        lengths = checks.per_name(
            1 if durations is None else durations, ["division", "death"], "durations", strict=True
        )
        params = params._replace(death_key=death, death_per_step=lengths[0] / lengths[1])
        require_valid_labels(adata, death)
    else:
        remedy = "name the column of dying cells as death"
        checks.refuse_given("there is no death marker", remedy, durations=durations is not None)
        params = params._replace(death=None if death is None else given_death(death, layout).tolist())
    checks.refuse_given(
        "there are no times",
        "name their column as time_key",
        time_per_step=time_per_step is not None and time_key is None,
    )
    if time_per_step is not None:
        time_per_step = checks.number(time_per_step, "time_per_step", strict=True)
    params = params._replace(time_key=time_key, time_per_step=time_per_step)
    params.settings(layout)
    require_valid_labels(adata, division_key)
    if layout.state_names and neighborhoods.params.state_key is not None:
        require_valid_states(adata, neighborhoods.params.state_key)

    cohort = read(neighborhoods, layout, params, mask_obs)
    if len(cohort.fitted_patients) < MIN_PATIENTS:
        params = params._replace(tiles=True)
        cohort = read(neighborhoods, layout, params, mask_obs)
    if time_key is not None:
        time_courses.check_schedule(cohort, time_key, patients(neighborhoods, patient_key).names)
    faults = label_faults(neighborhoods, layout, division_key, params.death_key, n_jobs)
    return neighborhoods, replace(cohort, label_faults=faults), params._replace(**faults._asdict())


def choose_layout(neighborhoods: Neighborhoods, cell_types: Any, covariates: Any, *, use_states: bool) -> Layout:
    """Pick the modelled types, by default all that have cells, and the covariates."""
    counted = neighborhoods.layout
    fixed = checks.known_names(covariates, counted.types, "cell types")
    if cell_types is None:
        cell_types = [name for name in neighborhoods.present_types() if name not in fixed]
    states = dict(zip(counted.types, counted.states, strict=True)) if use_states else None
    return Layout.of(checks.known_names(cell_types, counted.types, "cell types"), fixed, states)


def given_death(death: Any, layout: Layout) -> np.ndarray:
    """Read constant death rates as one per modelled population, or NaN; a type's value serves its states."""
    is_mapping = hasattr(death, "items")
    if not is_mapping and np.size(death) == layout.n_modelled:
        return checks.per_name(np.ravel(death), layout.modelled_populations, "death", high=1)
    names = [*layout.modelled, *layout.state_names] if is_mapping else layout.modelled
    given = dict(zip(names, checks.per_name(death, names, "death", np.nan, high=1), strict=True))
    own = np.array([given.get(name, np.nan) for name in layout.modelled_populations])
    of_type = [given[layout.type_name(name)] for name in layout.modelled_populations]
    return np.where(np.isnan(own), of_type, own)


def patients(neighborhoods: Neighborhoods, patient_key: str | None) -> columns.Labels:
    """Read each cell's patient; without a key, each image is one."""
    if patient_key is None:
        return columns.Labels(neighborhoods.image, neighborhoods.image_names)
    return columns.complete_labels(neighborhoods.adata, patient_key, "patient")


def division_labels(adata: AnnData, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Read which cells divide, and which have a label at all."""
    if not columns.has_column(adata, key):
        raise MissingResultError(
            f"obs has no {key!r}. Run tl.call_divisions first, or name your own true-or-false column, one of "
            f"{list(adata.obs.columns)}, as division_key."
        )
    return columns.flags(adata, key, f"obs[{key!r}]")


def read(neighborhoods: Neighborhoods, layout: Layout, params: Params, mask: Any) -> Cohort:
    """Gather the cells in `mask` that have a modelled type, labels and a neighbourhood."""
    adata, counted = neighborhoods.adata, neighborhoods.layout
    counts = neighborhoods.counts()
    dividing, usable = division_labels(adata, params.division_key)
    usable &= ~np.isnan(counts[:, 0])
    dying = None
    if params.death_key is not None:
        dying, labelled = columns.flags(adata, params.death_key, f"obs[{params.death_key!r}]")
        usable &= labelled
    if mask is not None:
        usable &= columns.flags(adata, mask, "mask_obs")[0]

    # A counted state is modelled as itself or, where states are not used, as its type.
    position = {name: i for i, name in enumerate(layout.modelled_populations)}
    modelled_as = [position.get(name, position.get(counted.type_name(name), -1)) for name in counted.populations]
    population = np.where(usable, np.array([*modelled_as, -1], np.int32)[neighborhoods.population], np.int32(-1))
    if population.max(initial=-1) < 0:
        raise ValueError(
            f"No cell of {list(layout.modelled)} is left to fit. Check mask_obs, and, with edge='exclude', that "
            "the images are more than two radii wide."
        )
    cell_patients = patients(neighborhoods, params.patient_key)
    image, image_patient = _images_by_patient(neighborhoods, cell_patients)
    times = None
    if params.time_key is not None:
        times = time_courses.read(neighborhoods, layout, cell_patients, params.time_key, params.time_per_step)
    tile_patient = None
    if params.tiles:
        image, tile_image = _tiles(neighborhoods, image)
        image_patient, tile_patient = np.arange(len(tile_image), dtype=np.int32), image_patient[tile_image]
    whole_image = np.arange(len(image_patient))
    if image is not neighborhoods.image:
        whole_image[image] = neighborhoods.image
    column = {name: i for i, name in enumerate(counted.types + counted.state_names)}
    return Cohort(
        layout=layout,
        counts=counts,
        population_columns=np.array([column[name] for name in layout.populations]),
        type_columns=np.array([column[name] for name in layout.types]),
        population=population,
        dividing=dividing,
        dying=dying,
        image=image,
        image_patient=image_patient,
        tile_patient=tile_patient,
        label_faults=LabelFaults.from_entry(params._asdict()),
        adjusters=adjusters.read(adata, params.adjust or (), population >= 0, curved=params.random_intercepts),
        whole_image=whole_image,
        compositions=neighborhoods.compositions,
        times=times,
    )


def _images_by_patient(neighborhoods: Neighborhoods, patients: columns.Labels) -> tuple[np.ndarray, np.ndarray]:
    """Give each cell an image, and each image its patient; a slide of several patients is an image for each."""
    image = neighborhoods.image
    image_patient = np.zeros(image.max() + 1, np.int32)
    image_patient[image] = patients.codes
    if (image_patient[image] == patients.codes).all():
        return image, image_patient
    part, part_image, part_patient = split_images(image, patients.codes)
    _refuse_overlaps(neighborhoods, part, part_image)
    return part.astype(np.int32), part_patient.astype(np.int32)


def _refuse_overlaps(neighborhoods: Neighborhoods, part: np.ndarray, part_image: np.ndarray) -> None:
    """Refuse an image whose patients lie on top of each other: it is several images that share a name."""
    overlapping = have_overlapping_parts(neighborhoods.positions(), part, part_image)
    if overlapping.any():
        names = checks.listing(neighborhoods.images.index[np.flatnonzero(overlapping)])
        raise ValueError(
            f"In the images {names}, several patients' cells cover the same area and were counted as neighbours. "
            "Give each patient's images names of their own, and run tl.neighborhoods again."
        )


def _tiles(neighborhoods: Neighborhoods, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each cell a square tile of its image or part of one, and each tile that part."""
    corner = neighborhoods.outlines.boxes[neighborhoods.image, :2]
    place = (neighborhoods.positions() - corner) // (_TILE_RADII * neighborhoods.params.radius)
    place -= place.min(axis=0)
    width, height = place.max(axis=0) + 1
    tile, distinct = pd.factorize((part * height + place[:, 1]) * width + place[:, 0], sort=True)
    return tile.astype(np.int32), (distinct // (width * height)).astype(int)
