"""Read the columns of ``obs`` that a regression corrects for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._core.fit.adjusters import Adjuster
from tissuedyn._data import checks
from tissuedyn._data.read import columns

MAX_COLUMNS = 200
"""Numbers and categories to adjust for, in all."""


def names(adata: AnnData, adjust: str | Sequence[str] | None, *labels: str | None) -> list[str]:
    """Read the option `adjust`. It may not name the `labels` that are to be explained."""
    keys = list(dict.fromkeys(checks.as_list(() if adjust is None else adjust)))
    for key in keys:
        if not columns.has_column(adata, key) and key in adata.var_names:
            raise KeyError(f"{key!r} is a variable. To adjust for it, copy its values to a column of obs first.")
        checks.require_known(columns.stored_key(adata, key), adata.obs.columns, "columns of obs")
        if key in labels:
            raise ValueError(f"adjust names {key!r}, which is what the model is to explain. Leave it out.")
    return keys


def is_number(adata: AnnData, key: str) -> bool:
    """Tell a column of numbers from one of categories, which may be named by numbers."""
    return pd.api.types.is_numeric_dtype(columns.column(adata, key).dtype)


def read(adata: AnnData, keys: Sequence[str], fitted: np.ndarray, *, curved: bool) -> tuple[Adjuster, ...]:
    """Read some columns, in which each `fitted` cell must have a value."""
    adjusters, n_columns = [], 0
    for key in keys:
        if is_number(adata, key):
            values = columns.column(adata, key).to_numpy(float, na_value=np.nan)
            adjusters.append(Adjuster(values, is_categorical=False, curved=curved))
            is_missing = ~np.isfinite(values)
            n_columns += 1
        else:
            codes, distinct = pd.factorize(columns.column(adata, key))
            is_missing = codes < 0
            n_columns += int(np.count_nonzero(group_sizes(codes[fitted], len(distinct))))
            adjusters.append(Adjuster(codes, is_categorical=True))
        if n_missing := np.count_nonzero(is_missing & fitted):
            raise ValueError(
                f"{n_missing:,} cells have no finite value in obs[{key!r}], which is to be adjusted for. Fill it in, "
                "or leave those cells out with mask_obs."
            )
        remedy = (
            f"If obs[{key!r}] holds numbers as text, convert it with pd.to_numeric. Patients and images need no "
            "adjusting: each has its own intercept."
        )
        checks.within_limit(n_columns, MAX_COLUMNS, "numbers and categories to adjust for", remedy)
    return tuple(adjusters)
