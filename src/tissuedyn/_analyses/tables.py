"""Small pieces that the analyses' tables share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from tissuedyn._core.inference.strata import Stratum
from tissuedyn._data import checks

Tables = dict[str, pd.DataFrame]


def every_combination(**columns: Iterable[Any]) -> pd.DataFrame:
    """Start a table with a row for each combination of values; the last column changes fastest."""
    return pd.MultiIndex.from_product(list(columns.values()), names=list(columns)).to_frame(index=False)


def joined(parts: Sequence[Mapping[str, pd.DataFrame]], **labels: Sequence[str]) -> Tables:
    """Join the tables of the same name, and put in front of them columns with a label for each part."""
    tables = {}
    for name in parts[0]:
        table = pd.concat([part[name] for part in parts], ignore_index=True)
        sizes = [len(part[name]) for part in parts]
        for position, (column, values) in enumerate(labels.items()):
            table.insert(position, column, pd.Index(values, dtype=object).repeat(sizes))
        tables[name] = table
    return tables


def by_stratum(strata: Sequence[Stratum], parts: Sequence[Mapping[str, pd.DataFrame]]) -> Tables:
    """Join each stratum's tables, with the stratum as their first column."""
    return joined(parts, stratum=[stratum.name for stratum in strata])


def by_pair(pairs: Sequence[Stratum], names: Sequence[str], parts: Sequence[Mapping[str, pd.DataFrame]]) -> Tables:
    """Join the tables of each pair of groups, with the groups as their first columns."""
    first, second = zip(*([names[label] for label in pair.labels] for pair in pairs), strict=True)
    return joined(parts, first_group=first, second_group=second)


def report_failed_refits(n_failed: int) -> None:
    """Warn of refits in which a rate fell back to a constant."""
    if n_failed:
        checks.warn(f"{n_failed} refits had too few events for some rate, or diverged. That rate is constant in them.")
