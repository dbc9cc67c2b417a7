"""Read when each image was taken."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data import checks
from tissuedyn._data.read import columns


def by_image(adata: AnnData, key: str, image: np.ndarray, image_names: Sequence[str]) -> np.ndarray:
    """Read one number for each image, or NaN where none of its cells has one."""
    time = _numbers(columns.column(adata, key), key)
    known = ~np.isnan(time)
    image_time = np.full(len(image_names), np.nan)
    image_time[image[known]] = time[known]
    mixed = np.unique(image[known & (time != image_time[image])])
    if len(mixed):
        raise ValueError(
            f"The images {checks.listing([image_names[i] for i in mixed], 10)} hold cells of several times in "
            f"obs[{key!r}], which were counted as neighbours. Give each biopsy or frame an image name of its own, "
            "and run tl.neighborhoods again."
        )
    return image_time


def _numbers(values: pd.Series, key: str) -> np.ndarray:
    """Read numbers, also where a file has stored them as text or categories."""
    codes, distinct = pd.factorize(values)
    distinct = pd.Series(np.asarray(distinct))
    if distinct.dtype.kind in "mM":
        raise ValueError(
            f"obs[{key!r}] holds dates or durations. Turn them into numbers in one unit, such as the days since each "
            "patient's first sample, and give time_per_step in that unit."
        )
    texts = distinct.astype(str).str.strip()
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    is_unreadable = ~np.isfinite(numbers) & (texts != "").to_numpy()
    if is_unreadable.any():
        raise ValueError(
            f"obs[{key!r}] holds {checks.listing(texts[is_unreadable], 6)}, and times must be plain numbers in one "
            "unit. Convert them, for example to days, and give time_per_step in that unit."
        )
    return np.append(numbers, np.nan)[codes]
