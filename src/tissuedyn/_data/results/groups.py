"""Read a fit's patients: two groups of them within strata, and what each one's tissue is made of."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._core.inference.classification import N_FOLDS
from tissuedyn._core.inference.comparison import Stratum
from tissuedyn._data.checks import counted, known_names, listing
from tissuedyn._data.read import columns
from tissuedyn._data.read.patients import patients_of_images
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import inputs
from tissuedyn._data.store.inputs import Input

MIN_GROUP = N_FOLDS
"""Patients that a group needs, so that each fold of a cross-validation has one."""


class Design(NamedTuple):
    """Two groups of patients, within strata."""

    groupby: str
    stratify: str | None
    names: list[str]  # of the two groups
    strata: list[Stratum]

    @classmethod
    def read(cls, fit: StoredFit, groupby: str, groups: Sequence[Any] | None, stratify: str | None) -> "Design":
        """Name the two groups, and split the fitted cells into strata."""
        labels = columns.labels(fit.adata, groupby)
        present = columns.Labels(labels.codes[fit.mask], labels.names).present()
        names = present if groups is None else known_names(groups, present, f"groups in obs[{groupby!r}]")
        if len(set(names)) != 2 or len(names) != 2:
            raise ValueError(f"This analysis takes two groups, not {listing(names)}. Choose two with groups=.")
        design = cls(groupby, stratify, names, [])
        strata = columns.labels(fit.adata, stratify)
        for code, name in enumerate(strata.names):
            cells = fit.mask & (strata.codes == code)
            if cells.any():
                design.strata.append(design._stratum(fit, name, cells, labels))
        if not design.strata:
            raise ValueError(f"No fitted cell has a value of obs[{stratify!r}]. Check the column.")
        return design

    def _stratum(self, fit: StoredFit, name: str, cells: np.ndarray, labels: columns.Labels) -> Stratum:
        patients = fit.patients
        in_stratum = columns.Labels(np.where(cells, patients.codes, -1), patients.names)
        columns.per_patient(fit.adata, self.groupby, in_stratum)  # refuses a patient who is in two groups
        labelled = cells & (labels.codes >= 0)
        group = np.full(len(patients.names), -1)
        group[patients.codes[labelled]] = labels.coded_by(self.names)[labelled]
        for i, group_name in enumerate(self.names):
            members = [patients.names[patient] for patient in np.flatnonzero(group == i)]
            if len(members) < MIN_GROUP:
                where = f" in {name!r}" if self.stratify else ""
                raise ValueError(
                    f"The group {group_name!r}{where} has {counted(len(members), 'patient')}, "
                    f"{listing(members)}, and needs at least {MIN_GROUP}."
                )
        # A patient's cells without the label, such as a later biopsy, are not known to belong to their group.
        is_left_out = (group[patients.codes] >= 0) & ~labelled
        return Stratum(name, fit.cohort.only(cells & ~is_left_out), group[: fit.cohort.n_patients])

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
        """Name each stratum's two fits so that every container can save them, and no two differ by case alone."""
        keys = []
        for stratum in self.strata:
            prefix = f"{key}_{self.groupby}_{stratum.name}" if self.stratify else f"{key}_{self.groupby}"
            keys += [re.sub(r"[^A-Za-z0-9_.-]+", "_", f"{prefix}_{name}") for name in self.names]
        are_distinct = len({name.casefold() for name in keys}) == len(keys)
        return keys if are_distinct else [f"{name}_{i}" for i, name in enumerate(keys)]


def patient_compositions(fit: StoredFit, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pool, by area, each patient's images that have some of these cells.

    Returns the densities of all counted types, NaN for a patient with no such image, and the number of images.
    """
    neighborhoods, patients = fit.neighborhoods, fit.patients
    image_patient, shared = patients_of_images(neighborhoods.image, patients.codes, len(neighborhoods.images))
    if len(shared):
        raise ValueError(
            f"The images {listing(neighborhoods.images.index[shared])} hold several patients, so a patient's area "
            "is unknown. Make each core an image in tl.neighborhoods."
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
