"""Read what each stored result was made from."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from tissuedyn._data.read import containers
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.entries import StaleResultError, stored, unchecked
from tissuedyn._data.store.format import kind_of
from tissuedyn._data.store.lineage import Lineage
from tissuedyn.get._common import reader_docs

_COLUMNS = ["key", "step", "version", "seed", "settings", "made_from", "status"]


@reader_docs
def lineage(data: Data, *, table_key: str | None = None) -> pd.DataFrame:
    """List the stored results, with what each was made from and whether that has changed since.

    Parameters
    ----------
    {data}
    {table_key}

    Returns
    -------
    A row per result: its ``key`` in ``uns``, the ``step`` that made it, the package's ``version``, the ``seed``
    and the ``settings``; the results and columns that it was ``made_from``; and its ``status``, which is ``"ok"``
    or says what has changed and which step to run again.

    Examples
    --------
    >>> td.get.lineage(adata)[["key", "step", "status"]]
                key               step status
    0      dividing  tl.call_divisions     ok
    1  neighborhood   tl.neighborhoods     ok
    2          osdr             tl.fit     ok
    """
    adata = containers.table(data, table_key)
    checked: set[str] = set()

    def open_analysis(key: str, name: str) -> None:
        StoredFit.read(adata, key, checked).analysis(name)

    rows = []
    for key in adata.uns:
        kind = kind_of(adata.uns[key])
        if kind is None:
            continue
        try:
            entry, own = unchecked(adata, key)
        except StaleResultError as error:  # too little of it is left to say more
            rows.append({"key": key, "step": f"tl.{kind}", "status": str(error)})
            continue
        rows.append(_row(key, own, partial(stored, adata, key, kind, checked)))
        for name, record in entry.get("analysis_lineage", {}).items():
            rows.append(_row(key, Lineage.from_entry(record), partial(open_analysis, key, name), of_fit=True))
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=object)


def _row(key: str, own: Lineage, open_result: Callable[[], Any], *, of_fit: bool = False) -> dict[str, Any]:
    try:
        open_result()
        status = "ok"
    except StaleResultError as error:
        status = str(error)
    parents = [key, *own.parents] if of_fit else list(own.parents)
    made_from = ", ".join([*(f"uns[{name!r}]" for name in parents), *map(str, own.inputs)])
    return dict(zip(_COLUMNS, (key, own.step, own.version, own.seed, own.settings, made_from, status), strict=True))
