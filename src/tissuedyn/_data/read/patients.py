"""Find the column of ``obs`` that holds the patients, where the user has named none."""

import re
from collections.abc import Callable

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.space.outlines import enclose
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.columns import Labels

_WHO = "(patient|donor|subject|participant|individual|mouse|mice|rat|animal|case)s?"
_ID = "(id|ids|uid|identifier|no|nr|nb|num|number|name|code|barcode|index|idx|key)"
# Matched to a name in lower case with "_" between its words. Other words may only come first, and only before an id:
# "study_patient_id" names patients, while "patient_age" and "cells_per_patient" describe them.
_PATIENT_COLUMN = re.compile(f"((id|orig)_?)?{_WHO}|(.+_)?({_WHO}|pat|pt|subj)_?{_ID}")
# A column such as "case" or "animal" that holds one of these says what a sample is, and not whose.
_KINDS = {"true", "false", "yes", "no", "case", "control", "patient", "donor", "healthy", "human", "mouse", "rat"}
_OVERLAP = 1.2  # times an image's hull that the hulls of its parts may cover before they must be mingled


def find_patient_key(
    adata: AnnData, image: np.ndarray, library_key: str | None, positions: Callable[[], np.ndarray]
) -> str | None:
    """Name the column that groups the images by patient, and say so; None if each image is a patient.

    A column may also part an image, as on a slide with several patients' cores. Of columns that nest, such as
    patients and their cases, the coarsest is taken: only its groups are independent.
    """
    found = _candidates(adata)
    for key, patients in list(found.items()):
        if _are_mingled(image, patients.codes, positions):
            del found[key]
            checks.warn(
                f"obs[{key!r}] is not used as the patients, since cells with different values cover the same area. "
                "If they are from different images, give those names of their own and run tl.neighborhoods again."
            )
    # A constant, such as a placeholder, yields to any column that tells patients apart.
    found = {key: own for key, own in found.items() if len(own.names) > 1} or found
    found = {key: own for key, own in found.items() if not (_nests(image, own.codes) and _nests(own.codes, image))}
    if not found:
        return None

    by_image = "" if library_key is None else f", or patient_key={library_key!r} to take each image as a patient"
    key = min(found, key=lambda key: (len(found[key].names), np.count_nonzero(found[key].codes < 0)))
    patients = found[key]
    if not all(_nests(other.codes, patients.codes) for other in found.values()):
        raise ValueError(
            f"The columns {checks.listing(found)} of obs all look like patients, but group the cells differently. "
            f"Pass the right one as patient_key{by_image}."
        )
    if n_missing := np.count_nonzero(patients.codes < 0):
        raise ValueError(
            f"obs[{key!r}] looks like the patients, but {n_missing:,} cells have no value in it. Fill in the column, "
            f"or drop those cells. Or pass another column as patient_key{by_image}."
        )
    n_images = int(np.count_nonzero(np.bincount(image)))
    checks.warn(
        f"patient_key was left out, so obs[{key!r}] is used: {checks.counted(len(patients.names), 'patient')} in "
        f"{checks.counted(n_images, 'image')}. Pass patient_key={key!r} to confirm it{by_image}."
    )
    return key


def _candidates(adata: AnnData) -> dict[str, Labels]:
    """Read the columns whose names and values could be those of patients."""
    found = {}
    for key in adata.obs.columns:
        words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", str(key)).lower())
        if not _PATIENT_COLUMN.fullmatch("_".join(words)):
            continue
        labels = columns.labels(adata, key).without_unused()
        values = {name.casefold() for name in labels.names}
        is_case_or_control = words == ["case"] and len(values) <= 2
        names_kinds = 2 * len(values & _KINDS) >= len(values)  # among many ids, one "control" is just another
        if not is_case_or_control and not names_kinds:
            found[key] = labels
    return found


def _nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Tell whether each inner group lies within one outer group, among the cells that have both."""
    known = (inner >= 0) & (outer >= 0)
    inner, outer = inner[known], outer[known]
    outer_of = np.zeros(inner.max(initial=0) + 1, outer.dtype)
    outer_of[inner] = outer
    return bool((outer_of[inner] == outer).all())


def patients_of_images(image: np.ndarray, patient: np.ndarray, n_images: int) -> tuple[np.ndarray, np.ndarray]:
    """Give each image the patient of one of its cells, and list the images that hold several patients."""
    image_patient = np.zeros(n_images, np.int64)
    image_patient[image] = patient
    return image_patient, np.unique(image[image_patient[image] != patient])


def split_images(image: np.ndarray, patient: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each cell the part of its image that is its patient's, and each part its image and its patient."""
    n_patients = int(patient.max(initial=0)) + 1
    pairs, part = np.unique(image.astype(np.int64) * n_patients + patient, return_inverse=True)
    return part, *np.divmod(pairs, n_patients)


def have_overlapping_parts(xy: np.ndarray, part: np.ndarray, part_image: np.ndarray) -> np.ndarray:
    """Tell in which images the parts lie on top of each other."""

    def hull_areas(codes: np.ndarray) -> np.ndarray:
        return enclose(xy, *group_rows(codes, codes.max() + 1), hull=True, n_jobs=None).areas

    return np.bincount(part_image, hull_areas(part)) > _OVERLAP * hull_areas(part_image[part])


def _are_mingled(image: np.ndarray, patient: np.ndarray, positions: Callable[[], np.ndarray]) -> bool:
    """Tell whether, in most images, cells with different values of a column lie on top of each other."""
    if _nests(image, patient):
        return False
    known = patient >= 0
    part, part_image, _ = split_images(image[known], patient[known])
    overlapping = have_overlapping_parts(positions()[known], part, part_image)
    # A few such images among many sound ones are a fault in the images' names, which the fit refuses.
    return bool(2 * overlapping.sum() > len(np.unique(part_image)))
