"""Read a fit's patients: groups of them within strata, and what each one's tissue is made of."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._core.inference.classification import N_FOLDS
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._data.checks import counted, known_names, listing
from tissuedyn._data.read import columns
from tissuedyn._data.read.patients import patients_of_images, split_images
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import inputs
from tissuedyn._data.store.inputs import Input

MIN_GROUP = 3
"""Patients that a group needs, and that must be in several groups for that to be the design and not a slip."""

MAX_GROUPS = 12


class Design(NamedTuple):
    """Groups of patients, within strata."""

    groupby: str
    stratify: str | None
    names: list[str]  # of the groups
    strata: list[Stratum]

    @classmethod
    def read(
        cls,
        fit: StoredFit,
        groupby: str,
        groups: Sequence[Any] | None,
        stratify: str | None,
        *,
        two_apart: bool = False,
    ) -> "Design":
        """Name the groups, and split the fitted cells into strata.

        With `two_apart`, as for a cross-validation, two groups share no patient and each has one for every fold.
        """
        labels = columns.labels(fit.adata, groupby)
        present = columns.Labels(labels.codes[fit.mask], labels.names).present()
        names = present if groups is None else known_names(groups, present, f"groups in obs[{groupby!r}]")
        if len(set(names)) != len(names) or not 2 <= len(names) <= (2 if two_apart else MAX_GROUPS):
            wanted = "two" if two_apart else f"from two to {MAX_GROUPS} distinct"
            raise ValueError(
                f"This analysis takes {wanted} groups, not {listing(names, 15)}. Choose them with groups=."
            )
        design = cls(groupby, stratify, names, [])
        group, strata = labels.coded_by(names), columns.labels(fit.adata, stratify)
        for code, name in enumerate(strata.names):
            cells = fit.mask & (strata.codes == code)
            if cells.any():
                design.strata.append(design._stratum(fit, name, cells, group))
                design._check(design.strata[-1], fit.patients.names, two_apart=two_apart)
        if not design.strata:
            raise ValueError(f"No fitted cell has a value of obs[{stratify!r}]. Check the column.")
        return design

    def _stratum(self, fit: StoredFit, name: str, cells: np.ndarray, cell_group: np.ndarray) -> Stratum:
        """Make each patient's images in one group a sample."""
        cohort, labelled = fit.cohort, cells & (cell_group >= 0)
        image_patient = cohort.image_patient if cohort.tile_patient is None else cohort.tile_patient
        images, groups = cohort.image[labelled], cell_group[labelled]
        image_group, mixed = patients_of_images(images, groups, len(image_patient))
        if len(mixed):
            whole = fit.neighborhoods.images.index[np.unique(cohort.whole_image[mixed])]
            raise ValueError(
                f"The images {listing(whole, 5)} have more than one value of obs[{self.groupby!r}]. A group is made "
                "of whole images: correct the column, or make each region an image in tl.neighborhoods."
            )
        has_group = np.bincount(images, minlength=len(image_patient)) > 0
        image_pair, pair_patient, pair_group = split_images(image_patient[has_group], image_group[has_group])
        n_patients = image_patient.max() + 1
        is_later = np.diff(pair_patient, prepend=-1) == 0
        code = np.where(is_later, n_patients + np.cumsum(is_later) - 1, pair_patient)
        group = np.full(n_patients + is_later.sum(), -1)
        group[code] = pair_group
        image_sample = image_patient.copy()
        image_sample[has_group] = code[image_pair]

        # A patient's cells without the label, such as a later biopsy, are not known to belong to their group.
        is_left_out = (group[image_patient] >= 0)[cohort.image] & ~labelled
        cohort = cohort.only(cells & ~is_left_out)
        cohort = (
            replace(cohort, tile_patient=image_sample) if cohort.tiles else replace(cohort, image_patient=image_sample)
        )
        return Stratum(name, cohort, group, np.append(np.arange(n_patients), pair_patient[is_later]))

    def _check(self, stratum: Stratum, patients: list[str], *, two_apart: bool) -> None:
        """Refuse a group that is too small, and a patient who seems to be in several by mistake."""
        n_samples = np.bincount(stratum.patient)
        paired = [patients[patient] for patient in np.flatnonzero(n_samples > 1)]
        if paired and (two_apart or len(paired) < MIN_GROUP):
            raise ValueError(
                f"The patients {listing(paired)} have more than one value of obs[{self.groupby!r}], "
                f"{'so theirs cannot be predicted' if two_apart else 'and are too few for a paired design'}. "
                "Correct the column, or leave it empty in all but one of each patient's groups."
            )
        fewest = N_FOLDS if two_apart else MIN_GROUP
        for label, name in enumerate(self.names):
            members = [patients[patient] for patient in stratum.patient[stratum.group == label]]
            if len(members) < fewest:
                where = f" in {stratum.name!r}" if self.stratify else ""
                raise ValueError(
                    f"The group {name!r}{where} has {counted(len(members), 'patient')}, {listing(members)}, and "
                    f"needs at least {fewest}. Merge it with another, or leave it out with groups=."
                )

    @property
    def params(self) -> dict[str, Any]:
        """What an analysis stores about its groups."""
        return {"groupby": self.groupby, "groups": self.names, "stratify": self.stratify}

    @property
    def inputs(self) -> list[Input]:
        """The columns that the groups were read from."""
        return inputs.in_obs("labels", groups=self.groupby, strata=self.stratify)

    def per_stratum(self, values: pd.Series) -> np.ndarray | float:
        """Give a headline figure as an array by stratum, or without strata as one number."""
        return values.to_numpy(copy=True) if self.stratify else float(values.iloc[0])

    def fit_keys(self, key: str) -> list[str]:
        """Name each stratum's fits so that every container can save them, and no two differ by case alone."""
        keys = []
        for stratum in self.strata:
            prefix = f"{key}_{self.groupby}_{stratum.name}" if self.stratify else f"{key}_{self.groupby}"
            keys += [re.sub(r"[^A-Za-z0-9_.-]+", "_", f"{prefix}_{name}") for name in self.names]
        are_distinct = len({name.casefold() for name in keys}) == len(keys)
        return keys if are_distinct else [f"{name}_{i}" for i, name in enumerate(keys)]


def patient_compositions(fit: StoredFit, cells: np.ndarray, patients: columns.Labels) -> tuple[np.ndarray, np.ndarray]:
    """Pool, by area, the images of each of some `patients`, or of their samples, that have some of these cells.

    Returns the densities of all counted types, NaN for a patient with no such image, and the number of images.
    """
    neighborhoods = fit.neighborhoods
    image_patient, shared = patients_of_images(neighborhoods.image, patients.codes, len(neighborhoods.images))
    if len(shared):
        raise ValueError(
            f"The images {listing(neighborhoods.images.index[shared])} hold several patients or groups, so each "
            "one's area is unknown. Make each core an image in tl.neighborhoods."
        )
    images = neighborhoods.usable_images(cells)
    patient = image_patient[images]
    area = neighborhoods.images["area"].to_numpy()[images]
    n_patients = len(patients.names)
    totals = np.zeros((n_patients, len(neighborhoods.layout.types)))
    np.add.at(totals, patient, neighborhoods.compositions[images] * area[:, None])
    n_images = np.bincount(patient, minlength=n_patients)
    total_area = np.where(n_images > 0, np.bincount(patient, area, n_patients), np.nan)
    return totals / total_area[:, None], n_images
