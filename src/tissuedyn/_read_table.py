"""Read a table with a row for each cell."""

from collections.abc import Iterable
from os import PathLike
from typing import Literal, TypeAlias

import pandas as pd
from anndata import AnnData

from tissuedyn._data import checks

Source: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]] | pd.DataFrame


def read_table(
    source: Source,
    *,
    x: str | None = None,
    y: str | None = None,
    markers: str | Iterable[str] | None = None,
    markers_from: Source | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
) -> AnnData:
    """Read a table with a row for each cell, as QuPath, HALO, inForm, steinbock, MCMICRO, ark or CosMx export it.

    The separator, the decimal mark and the header's row are found in the file. Labels stay as they were written, so
    "007" is not "7", and "NA" can be a cell type. Rows without a position are left out, with a warning.

    Parameters
    ----------
    source
        A DataFrame, or a local CSV, TSV, gzip, Parquet or Excel file. A folder or a list of files gives several images.
    x, y
        The columns with the positions, where their headers are not known. Like `markers`, they may be spelled in
        another letter case.
    markers
        The columns to put in ``X``. The tools also read a marker that stays in ``obs``.
    markers_from
        A second table with the markers, as steinbock and CosMx write. Rows are matched by the columns that both tables
        have, and several files by their names. Without `markers`, all its other numeric columns go to ``X``.
    decimal
        The decimal mark, for a file in which nothing shows whether "1,234" is about one or about a thousand.
    sheet
        The name of the sheet, for a workbook with cells on several.

    Returns
    -------
    A new AnnData, with

    ``obsm["spatial"]``
        x and y in the table's own unit; of a bounding box, the middle.
    ``X``
        The markers.
    ``obs``
        All other columns. A ``/`` in a header is stored as ``%2F``, and the tools take either spelling.
    ``obs["image"]``
        From a folder or a list: the file's name, or the images that the file itself names. No two files share one.
    ``uns["read_table"]``
        The headers that ``"x"`` and ``"y"`` were read from.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"XMin": [0, 10], "XMax": [4, 16], "YMin": [0, 2], "YMax": [6, 8], "Ki67": [0.1, 7.5]})
    >>> cells = td.read_table(table.assign(Class=["Tumor", "T cell"]), markers=["ki67"])
    >>> cells.obsm["spatial"].tolist(), cells.var_names.tolist(), cells.obs.columns.tolist()
    ([[2.0, 3.0], [13.0, 5.0]], ['Ki67'], ['Class'])
    """
    from tissuedyn._data.read.tables.reading import read_cells

    if (x is None) != (y is None):
        raise ValueError("Name both x and y, or neither.")
    checks.require_option(decimal, (None, ".", ","), "decimal")
    names = None if markers is None else checks.as_list(markers)
    return read_cells(source, x, y, names, markers_from, decimal, sheet)
