"""Find the files that a source names, and read each by what it holds."""

import os
import re
from collections.abc import Iterable, Mapping
from io import IOBase
from pathlib import Path
from typing import Any

import pandas as pd

from tissuedyn._data.checks import listing, refuse_given
from tissuedyn._data.read.tables.delimited import read_delimited
from tissuedyn._data.read.tables.frames import read_frame, read_parquet
from tissuedyn._data.read.tables.table import IsHeader, Table

_SUFFIX = re.compile(r"\.((csv|tsv|txt|tab)(\.gz)?|parquet|pq|xlsx|xlsm|xls)$", re.IGNORECASE)
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_HDF5 = b"\x89HDF"


def is_one_table(source: Any) -> bool:
    """Tell a DataFrame or a file from a folder or a list."""
    return isinstance(source, pd.DataFrame) or (_is_path(source) and not Path(source).expanduser().is_dir())


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def named_sources(source: Any) -> dict[str, Path | pd.DataFrame]:
    """List the tables, each under its file's name and as many of its folders as tell it from the others."""
    if isinstance(source, pd.DataFrame):
        return {"": source}
    is_list = isinstance(source, Iterable) and not _is_path(source) and not isinstance(source, Mapping | IOBase)
    given = list(source) if is_list else [source]
    for item in given:
        if not _is_path(item):
            raise TypeError(
                f"Expected a DataFrame, or the paths of files or folders, not {type(item).__name__}. Join several "
                "DataFrames with pandas.concat, with a column that names their images."
            )
    paths = [path for item in given for path in _files(item)]
    if not paths:
        raise ValueError("The list of files is empty. Check the folder and the pattern that it was made from.")
    real = pd.Index([path.resolve() for path in paths])
    if real.has_duplicates:
        raise ValueError(f"{real[real.duplicated()][0]} is named twice, which would count its cells twice.")

    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100, since a link keeps its own name
    for depth in range(1, max(len(path.parts) for path in whole) + 1):
        names = [_SUFFIX.sub("", "/".join(path.parts[-depth:])) for path in whole]
        if len(set(names)) == len(names):
            return dict(zip(names, paths, strict=True))
    twins = [path for path, name in zip(paths, names, strict=True) if names.count(name) > 1]
    raise ValueError(f"{listing(twins, 4)} look like one table in several formats. List the files to read.")


def _files(source: Any) -> list[Path]:
    if "://" in str(source):
        raise ValueError(f"{source} is a URL, and only local files are read. Download it first.")
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise FileNotFoundError(f"There is no file or folder {path.absolute()}. Check the path.")
    # Hidden files, and those that Excel keeps while a workbook is open, are not the user's.
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
    files = [entry for entry in entries if entry.is_file() and _SUFFIX.search(entry.name)]
    if not files:
        raise FileNotFoundError(
            f"{path} holds no CSV, TSV, Parquet or Excel file, only {listing((e.name for e in entries), 10)}. Name the "
            "folder of the tables; for steinbock that is regionprops, with its intensities as markers_from."
        )
    return files


def read_source(source: Path | pd.DataFrame, is_header: IsHeader, decimal: str | None, sheet: str | None) -> Table:
    """Read one table. A file's first bytes tell its format, since exports are often misnamed."""
    start = b""
    if isinstance(source, Path):
        with source.open("rb") as file:
            start = file.read(len(_PARQUET))
    if start in _WORKBOOK:
        from tissuedyn._data.read.tables.workbooks import read_workbook

        return read_workbook(source, is_header, decimal, sheet)
    refuse_given("only an Excel workbook has sheets", "pass workbooks alone", sheet=sheet is not None)
    if not isinstance(source, Path):
        return read_frame(source, decimal)
    if start == _HDF5:
        raise ValueError(f"{source} is an HDF5 file, and no table. Read an .h5ad file with anndata.read_h5ad.")
    return read_parquet(source, decimal) if start == _PARQUET else read_delimited(source, is_header, decimal)
