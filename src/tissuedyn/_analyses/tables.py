"""Small pieces that the analyses' tables share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from tissuedyn._core.inference.comparison import Stratum
from tissuedyn._data import checks

Tables = dict[str, pd.DataFrame]


def every_combination(**columns: Iterable[Any]) -> pd.DataFrame:
    """Start a table with a row for each combination of values; the last column changes fastest."""
    return pd.MultiIndex.from_product(list(columns.values()), names=list(columns)).to_frame(index=False)


def by_stratum(strata: Sequence[Stratum], parts: Sequence[Mapping[str, pd.DataFrame]]) -> Tables:
    """Join each stratum's tables, with the stratum as their first column."""
    names = [stratum.name for stratum in strata]
    joined = {name: pd.concat([part[name] for part in parts], keys=names, names=["stratum"]) for name in parts[0]}
    return {name: table.reset_index(level=0).reset_index(drop=True) for name, table in joined.items()}


def report_failed_refits(n_failed: int) -> None:
    """Warn of refits in which a rate fell back to a constant."""
    if n_failed:
        checks.warn(f"{n_failed} refits had too few events for some rate, or diverged. That rate is constant in them.")
