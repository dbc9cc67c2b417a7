"""Read an analysis of two groups of patients, one stratum at a time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.format import plain
from tissuedyn.pl._common.source import Source

_GROUP_COLORS = ("#8c510a", "#01857a")  # none of the types' default colours


class Stratum:
    """One stratum's part of an analysis of two groups. Indexing by a table's name gives the stratum's rows of it."""

    def __init__(self, source: Source, result: Mapping[str, Any], name: str) -> None:
        assert source.fit is not None
        self.source = source
        self.fit = source.fit
        self._result = result
        self.name = name
        self.params = plain(result["params"])
        self.groups: list[str] = self.params["groups"]
        self.colors = columns.colors(source.fit.adata, self.params["groupby"])
        if not set(self.groups) <= set(self.colors):
            self.colors = dict(zip(sorted(self.groups), _GROUP_COLORS, strict=True))

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self._result[name]
        return table[table["stratum"] == self.name]

    def title(self, heading: str) -> str:
        """Put the stratum's name above a panel's heading, if there are strata."""
        return f"{self.name}\n{heading}" if "stratify" in self.params else heading


def read_strata(data: Data, analysis: str, key: str, table_key: str | None) -> list[Stratum]:
    """Split the result of ``tl.<analysis>`` into its strata; without `stratify` there is one."""
    source, result = Source.with_analysis(data, analysis, key, table_key)
    return [Stratum(source, result, name) for name in dict.fromkeys(result["summary"]["stratum"])]
