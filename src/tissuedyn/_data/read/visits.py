"""Find the columns of ``obs`` that tell a patient's images apart, such as the time of a biopsy."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.checks import as_texts
from tissuedyn._data.read import columns
from tissuedyn._data.read.columns import Labels

_MOST_VALUES = 20  # a column with more names images or measures them, unless it is known as a time

# Both are matched in lower case, with "_" between words.
_TIME_NAME = re.compile(r"(.+_)?(time|timepoint|tp|visit|hours?|days?|weeks?|months?|cycle|phase)(_.+)?")
_TIME_VALUE = re.compile(
    r"(baseline|screening|before|after|relapse|follow_?up|(pre|on|post)_?(treatment|therapy|tx|op)?"
    r"|(t|d|day|w|wk|week|cycle|visit)_?\d+|c\d+_?d\d+)"
)


def _words(text: object) -> str:
    return "_".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", str(text)).lower()))


def looks_like_time(adata: AnnData, key: str) -> bool:
    """Tell whether a column's name, or two of its values, are those of time points."""
    values = as_texts(pd.Index(columns.column(adata, key).dropna().unique()))
    return bool(_TIME_NAME.fullmatch(_words(key))) or sum(bool(_TIME_VALUE.fullmatch(_words(v))) for v in values) > 1


def differing_within_patients(
    adata: AnnData, keys: Iterable[str], image: np.ndarray, patients: Labels, time_key: str | None = None
) -> dict[str, int]:
    """Pick the columns that put whole images into a few classes, and count the patients who are in several.

    Cells whose patient is missing are passed over.
    """
    rows = np.flatnonzero(patients.codes >= 0)
    example = np.full(image.max() + 1, -1)  # a cell of each image
    example[image[rows]] = rows
    examples = example[example >= 0]
    patient = patients.codes[examples]
    found: dict[str, int] = {}
    for key in keys if len(np.unique(patient)) < len(patient) else ():
        values = columns.column(adata, key)
        codes, distinct = pd.factorize(values.iloc[examples])
        pairs = np.unique(np.column_stack((patient, codes))[codes >= 0], axis=0)
        n_patients = int(np.count_nonzero(np.bincount(pairs[:, 0]) > 1))
        is_shared = len(distinct) < len(pairs)  # by patients, as the name of an image is not
        is_time = key == time_key or _TIME_NAME.fullmatch(_words(key))
        if n_patients and (is_time or (is_shared and len(distinct) <= _MOST_VALUES)):
            by_cell, _ = pd.factorize(values)
            if (by_cell[rows] == by_cell[example[image[rows]]]).all():
                found[key] = n_patients
    return found
