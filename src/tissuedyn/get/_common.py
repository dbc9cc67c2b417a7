"""What the readers share: opening a result, picking one of its tables, and their parameters' descriptions."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.read import containers
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.caveats import with_caveats
from tissuedyn._model.model import model_of

reader_docs = shared_docs(
    analysed="data\n    An AnnData or a SpatialData on which the tool of the same name has run.",
    only_table="table\n    There is only one.",
    result_key="key\n    The name under which the result was stored.",
)


def open_fit(data: Data, key: str, table_key: str | None) -> StoredFit:
    """Open a fit, if it is still valid."""
    return StoredFit.read(containers.table(data, table_key), key)


def pick(result: Mapping[str, Any], table: str) -> pd.DataFrame:
    """Take one of a result's tables by its name."""
    checks.require_option(table, sorted(name for name in result if isinstance(result[name], pd.DataFrame)), "table")
    return result[table]


def analysis_table(fit: StoredFit, name: str, table: str, *, uses_death: bool = True) -> pd.DataFrame:
    """Copy a table of ``tl.<name>`` for the user. An analysis that is a single table gives it its own name."""
    result = fit.analysis(name)
    tables = {name: result} if isinstance(result, pd.DataFrame) else result
    return with_caveats(pick(tables, table), model_of(fit), uses_death=uses_death)
