"""Read two groups of patients, within strata."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._data.checks import known_names, listing
from tissuedyn._data.read import columns
from tissuedyn._data.results.fits import StoredFit

MIN_GROUP = 5


class Stratum(NamedTuple):
    """The fitted cells of one stratum."""

    name: str
    cohort: Cohort
    group: np.ndarray  # per patient: 0, 1, or -1 for one who has no group or no cells here

    @property
    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """The patients of each group."""
        return np.flatnonzero(self.group == 0), np.flatnonzero(self.group == 1)

    def with_groups(self, *groups: int) -> Cohort:
        """Keep the cells of some groups."""
        return self.cohort.only(np.isin(self.group, groups)[self.cohort.image_patient][self.cohort.image])

    def counts(self) -> dict[str, int]:
        """Count the patients, for a summary."""
        first, second = map(len, self.members)
        return {
            "n_first": first,
            "n_second": second,
            "n_without_group": len(self.cohort.fitted_patients) - first - second,
        }


def read(
    fit: StoredFit, groupby: str, groups: Sequence[Any] | None, stratify: str | None
) -> tuple[list[str], list[Stratum]]:
    """Name the two groups, and split the fitted cells into strata."""
    adata, patients = fit.adata, fit.patients
    labels, strata = columns.labels(adata, groupby), columns.labels(adata, stratify)
    present = columns.Labels(labels.codes[fit.mask], labels.names).present()
    names = present if groups is None else known_names(groups, present, f"groups in obs[{groupby!r}]")
    if len(set(names)) != 2 or len(names) != 2:
        raise ValueError(f"This analysis takes two groups, not {listing(names)}. Choose two with groups=.")
    result = []
    for code, stratum in enumerate(strata.names):
        cells = fit.mask & (strata.codes == code)
        if not cells.any():
            continue
        own = columns.Labels(np.where(cells, patients.codes, -1), patients.names)
        columns.per_patient(adata, groupby, own)  # refuses a patient in two groups
        group, labelled = np.full(len(patients.names), -1), cells & (labels.codes >= 0)
        group[patients.codes[labelled]] = labels.coded_by(names)[labelled]
        for i, name in enumerate(names):
            if len(members := np.flatnonzero(group == i)) < MIN_GROUP:
                where = f" in {stratum!r}" if stratify else ""
                raise ValueError(
                    f"The group {name!r}{where} has {len(members)} patients, "
                    f"{listing(patients.names[p] for p in members)}, and needs at least {MIN_GROUP}."
                )
        result.append(Stratum(stratum, fit.cohort.only(cells), group[: fit.cohort.n_patients]))
    if not result:
        raise ValueError(f"No fitted cell has a value of obs[{stratify!r}]. Check the column.")
    return names, result


def model_keys(key: str, groupby: str, labels: Sequence[Sequence[str]]) -> list[str]:
    """Name the groups' fits so that every container can save them, and no two differ by case alone."""
    keys = [re.sub(r"[^A-Za-z0-9_.-]+", "_", "_".join((key, groupby, *parts))) for parts in labels]
    distinct = len({name.casefold() for name in keys}) == len(keys)
    return keys if distinct else [f"{name}_{i}" for i, name in enumerate(keys)]
