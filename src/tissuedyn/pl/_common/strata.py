"""Read an analysis of groups of patients, one stratum at a time."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.format import plain
from tissuedyn.pl._common.forecasts import rows_of
from tissuedyn.pl._common.palette import Palette, recolor
from tissuedyn.pl._common.source import Source

# One for each group that there may be; the first are none of the types' default colours.
_GROUP_COLORS = (
    "#8c510a", "#01857a", "#762a83", "#2166ac", "#4d9221", "#4d4d4d",
    "#b2182b", "#c51b7d", "#bf812d", "#35b7c8", "#9970ab", "#999933",
)  # fmt: skip


class Stratum:
    """One stratum's part of an analysis of groups. Indexing by a table's name gives its rows about these `groups`."""

    def __init__(self, source: Source, result: Mapping[str, Any], name: str) -> None:
        assert source.fit is not None
        self.source = source
        self.fit = source.fit
        self._result = result
        self.name = name
        self.params = plain(result["params"])
        self.groups: list[str] = self.params["groups"]

    @cached_property
    def colors(self) -> dict[str, str]:
        """A colour for each group, the same in every pair of them."""
        adata, key, groups = self.fit.adata, self.params["groupby"], self.params["groups"]
        colors = columns.colors(adata, key)
        if not set(groups) <= set(colors):
            colors = dict(zip(sorted(groups), _GROUP_COLORS, strict=False))
        order = columns.labels(adata, key).names if key in adata.obs.columns else []
        return recolor(colors, self.source.palette, order)

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self._result[name]
        about_groups = table[table.columns.intersection(["first_group", "second_group"])].isin(self.groups).all(axis=1)
        return table[(table["stratum"] == self.name) & about_groups]

    def has(self, name: str) -> bool:
        """Tell whether there is such a table; format 1 lacks some."""
        return name in self._result

    def forecast(self, group: str, cell_type: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Give one group's mean forecast of a type, and its branches."""
        branches = self["branches"] if self.has("branches") else None
        which = {"group": group, "cell_type": cell_type}
        return rows_of(self["forecast"], **which), rows_of(branches, **which)

    def pairs(self) -> list["Stratum"]:
        """Narrow it to every two groups in turn."""
        pairs = []
        for groups in combinations(self.groups, 2):
            pairs.append(copy(self))
            pairs[-1].groups = list(groups)
        return pairs

    def title(self, heading: str) -> str:
        """Put the stratum's name above a panel's heading, if there are strata."""
        return f"{self.name}\n{heading}" if "stratify" in self.params else heading


def read_strata(data: Data, analysis: str, key: str, table_key: str | None, palette: Palette) -> list[Stratum]:
    """Split the result of ``tl.<analysis>`` into its strata; without `stratify` there is one."""
    source, result = Source.with_analysis(data, analysis, key, table_key)
    source = source.colored(palette, plain(result["params"])["groups"])
    return [Stratum(source, result, name) for name in dict.fromkeys(result["summary"]["stratum"])]
