"""Read the cells that a fit uses."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.fit.all_rates import Settings
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.model.basis import n_terms
from tissuedyn._core.model.crowding import Rule
from tissuedyn._core.space.outlines import enclose
from tissuedyn._data.checks import known_names, listing, number, per_name, require_option
from tissuedyn._data.read import columns
from tissuedyn._data.results.neighborhoods import Neighborhoods

MIN_PATIENTS = 8
"""Patients below which tiles stand in for them: fewer allow too few sign flips to reach p < 0.01."""

TILE_RADII = 4
_OVERLAP = 1.2


class Params(NamedTuple):
    """How a model was fitted."""

    neighborhood_key: str
    radius: float
    division_key: str = "dividing"
    degree: int = 2
    penalty: float | str = "auto"
    transform: str | None = None
    max_density: Rule | None = None
    patient_key: str | None = None
    death: list[float] | None = None
    death_key: str | None = None
    death_per_step: float = 1.0
    tiles: bool = False

    def settings(self) -> Settings:
        """Check the model's form and hand it to the core."""
        require_option(self.transform, ("log", None), "transform")
        require_option(self.max_density, ("boundary", "global", None), "max_density")
        penalty = None if self.penalty == "auto" else number(self.penalty, "penalty, unless 'auto',")
        death = None if self.death is None else np.array(self.death)
        return Settings(self.degree, self.transform == "log", penalty, death, self.death_per_step, self.max_density)


def choose_layout(neighborhoods: Neighborhoods, cell_types: Any, covariates: Any, *, use_states: bool) -> Layout:
    """Pick the modelled types, by default all that have cells, and the covariates."""
    counted = neighborhoods.layout
    fixed = known_names(covariates, counted.types, "cell types")
    if cell_types is None:
        present = columns.labels(neighborhoods.adata, neighborhoods.params.cluster_key).present()
        cell_types = [name for name in counted.types if name in present and name not in fixed]
    states = dict(zip(counted.types, counted.states, strict=True)) if use_states else None
    return Layout.of(known_names(cell_types, counted.types, "cell types"), fixed, states)


def death_rates(death: Any, layout: Layout) -> list[float] | None:
    """Read constant death rates; a type's value serves its states, and NaN stands for the mean division."""
    if death is None:
        return None
    if not hasattr(death, "items") and np.size(death) == len(layout.modelled_populations):
        return per_name(np.ravel(death), layout.modelled_populations, "death", high=1).tolist()
    names = [*layout.modelled, *(layout.state_names if hasattr(death, "items") else ())]
    given = dict(zip(names, per_name(death, names, "death", np.nan, high=1), strict=True))
    own = np.array([given.get(name, np.nan) for name in layout.modelled_populations])
    return np.where(np.isnan(own), [given[layout.types[i]] for i in layout.type_of[: len(own)]], own).tolist()


def patients(neighborhoods: Neighborhoods, patient_key: str | None) -> columns.Labels:
    """Read each cell's patient; without a key, each image is one."""
    if patient_key is None:
        return columns.Labels(neighborhoods.image(), neighborhoods.image_names)
    return columns.complete_labels(neighborhoods.adata, patient_key, "patient")


def division_labels(adata: AnnData, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Read which cells divide, and which have a label at all."""
    if key not in adata.obs.columns:
        raise KeyError(
            f"obs has no {key!r}. Run tl.call_divisions first, or name your own true-or-false column, one of "
            f"{list(adata.obs.columns)}, as division_key."
        )
    return columns.flags(adata, key, f"obs[{key!r}]")


def read(
    neighborhoods: Neighborhoods, layout: Layout, params: Params, mask: Any, counts: np.ndarray | None = None
) -> Cohort:
    """Gather the cells in `mask` that have a modelled type, labels and a neighbourhood."""
    adata, counted = neighborhoods.adata, neighborhoods.layout
    population, image = neighborhoods.population(), neighborhoods.image()
    counts = neighborhoods.counts() if counts is None else counts
    dividing, usable = division_labels(adata, params.division_key)
    usable &= ~np.isnan(counts[:, 0])
    dying = None
    if params.death_key is not None:
        dying, labelled = columns.flags(adata, params.death_key, f"obs[{params.death_key!r}]")
        usable &= labelled
    if mask is not None:
        usable &= columns.flags(adata, mask, "mask_obs")[0]
    position = {name: i for i, name in enumerate(layout.modelled_populations)}
    names = zip(counted.populations, counted.type_of, strict=True)
    lookup = np.array([position.get(name, position.get(counted.types[t], -1)) for name, t in names] + [-1], np.int32)
    subject = np.where(usable, lookup[population], np.int32(-1))
    if subject.max(initial=-1) < 0:
        raise ValueError(
            f"No cell of {list(layout.modelled)} is left to fit. Check mask_obs, and, with edge='exclude', that "
            "the images are more than two radii wide."
        )
    column = {name: i for i, name in enumerate(counted.types + counted.state_names)}
    return Cohort(
        layout,
        counts,
        np.array([column[name] for name in layout.populations]),
        np.array([column[name] for name in layout.types]),
        subject,
        dividing,
        dying,
        *(
            _tiles(neighborhoods, image)
            if params.tiles
            else _strata(neighborhoods, image, patients(neighborhoods, params.patient_key))
        ),
    )


def _strata(neighborhoods: Neighborhoods, image: np.ndarray, patients: columns.Labels) -> tuple[np.ndarray, np.ndarray]:
    """Give each image its patient; a slide with cores from several patients is an image for each."""
    owner = np.zeros(image.max() + 1, np.int32)
    owner[image] = patients.codes
    if (owner[image] == patients.codes).all():
        return image, owner
    pairs, stratum = np.unique(image.astype(np.int64) * len(patients.names) + patients.codes, return_inverse=True)
    _refuse_overlaps(neighborhoods, image, stratum, pairs // len(patients.names))
    return stratum.astype(np.int32), (pairs % len(patients.names)).astype(np.int32)


def _refuse_overlaps(
    neighborhoods: Neighborhoods, image: np.ndarray, stratum: np.ndarray, stratum_image: np.ndarray
) -> None:
    """Refuse an image whose patients lie on top of each other: it is several images that share a name."""
    xy = neighborhoods.positions(image)
    parts, wholes = (
        enclose(xy, *group_rows(codes, codes.max() + 1), hull=True, n_jobs=None).areas for codes in (stratum, image)
    )
    if len(stacked := np.flatnonzero(np.bincount(stratum_image, parts) > _OVERLAP * wholes)):
        raise ValueError(
            f"In the images {listing(neighborhoods.images.index[stacked])}, several patients' cells cover the same "
            "area and were counted as neighbours. Give each patient's images names of their own, and run "
            "tl.neighborhoods again."
        )


def _tiles(neighborhoods: Neighborhoods, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    outlines = neighborhoods.outlines
    corner = np.minimum.reduceat(outlines.edges[:, :2], outlines.starts[:-1])
    place = (neighborhoods.positions(image) - corner[image]) // (TILE_RADII * neighborhoods.params.radius)
    place -= place.min(axis=0)
    width, height = place.max(axis=0) + 1
    tile, distinct = pd.factorize((image * height + place[:, 1]) * width + place[:, 0], sort=True)
    return tile.astype(np.int32), np.arange(len(distinct), dtype=np.int32)


def read_for_new_fit(
    adata: AnnData,
    cell_types: Any,
    *,
    neighborhood_key: str = "neighborhood",
    mask_obs: Any = None,
    covariates: Any = (),
    use_states: bool = True,
    death: Any = None,
    durations: tuple[float, float] = (1, 1),
    transform: str | None = "log",
    max_density: Rule | None = "boundary",
    **others: Any,
) -> tuple[Cohort, Params]:
    """Check a fit's options and gather its cells; tiles stand in for patients where those are too few."""
    neighborhoods = Neighborhoods.read(adata, neighborhood_key)
    layout = choose_layout(neighborhoods, cell_types, covariates, use_states=use_states)
    params = Params(
        neighborhood_key, neighborhoods.params.radius, transform=transform, max_density=max_density, **others
    )
    n_terms(len(layout.populations), params.degree)
    if isinstance(death, str):
        division_time, death_time = per_name(durations, ["division", "death"], "durations", strict=True)
        params = params._replace(death_key=death, death_per_step=division_time / death_time)
    else:
        params = params._replace(death=death_rates(death, layout))
    cohort = read(neighborhoods, layout, params, mask_obs)
    if len(cohort.fitted_patients) >= MIN_PATIENTS:
        return cohort, params
    params = params._replace(tiles=True)
    return read(neighborhoods, layout, params, mask_obs), params
