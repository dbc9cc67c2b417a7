"""From files to an AnnData."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData

from tissuedyn._data.read import headers
from tissuedyn._data.read.tables import files, joining, stacking
from tissuedyn._data.read.tables.cells import numbers_of, placed_cells
from tissuedyn._data.read.tables.labels import report_doubts
from tissuedyn._data.read.tables.positions import Positions, find_positions, has_positions
from tissuedyn._data.read.tables.table import Table, refuse_too_large


def read_cells(
    source: Any,
    x: str | None,
    y: str | None,
    markers: Sequence[str] | None,
    markers_from: Any,
    decimal: str | None,
    sheet: str | None,
) -> AnnData:
    """Read each table, keep its cells, and join them."""
    sources = files.named_sources(source)
    partners = {} if markers_from is None else joining.partners(sources, files.named_sources(markers_from))
    tables: list[Table] = []
    places, measured, added = [], [], set()
    for name, own in sources.items():
        table = files.read_source(own, partial(has_positions, x=x, y=y), decimal, sheet)
        positions = find_positions(table, x, y)
        if not tables:
            first = positions
        _refuse_other_positions(table, positions, first)
        table, xy = placed_cells(table, positions)
        second = table._replace(columns={})
        if partners:
            second = _joined(table, partners[name], decimal)
            added |= set(second.columns)
        if markers is not None:
            measured.append(_pop_markers([table, second], markers))
        table.columns.update(second.columns)
        tables.append(table)
        places.append(xy)
        refuse_too_large("The list of files", sum(map(len, places)), len(table.columns))

    obs = _columns(tables)
    if markers is None:
        variables = {header: [obs.pop(header)] for header in list(obs) if header in added and _is_numeric(obs[header])}
    else:
        parts = zip(*(own.values() for own in measured), strict=True)
        variables = dict(zip(measured[0], map(list, parts), strict=True))
        del measured, parts  # so that each marker is freed once it is in X
    if not files.is_one_table(source):
        stacking.name_images(obs, list(sources), [len(xy) for xy in places])
    adata = _as_anndata(obs, variables, np.concatenate(places))
    adata.uns["read_table"] = {"x": ", ".join(first.x), "y": ", ".join(first.y)}
    return adata


def _refuse_other_positions(table: Table, positions: Positions, first: Positions) -> None:
    if list(map(headers.letters, positions.x)) != list(map(headers.letters, first.x)):
        raise ValueError(
            f"{table.name} has its positions in {positions.x} and the first file in {first.x}, so their units may "
            "differ. Export all files alike, or read them one by one."
        )


def _joined(cells: Table, source: Any, decimal: str | None) -> Table:
    second = files.read_source(source, lambda names: bool(joining.shared_columns(cells, names)), decimal, None)
    return joining.joined(cells, second)


def _pop_markers(tables: Sequence[Table], markers: Sequence[str]) -> dict[str, Any]:
    """Take the markers out of a table of cells and its second table."""
    holder = {header: table for table in tables for header in table.columns}
    found = [headers.find_column(name, holder, f"columns of {tables[0].name}") for name in markers]
    if len(set(found)) < len(found):
        raise ValueError(f"markers names {max(found, key=found.count)!r} twice. Name each column once.")

    def pop(header: str) -> Any:
        values = numbers_of(holder[header], header)
        del holder[header].columns[header]
        return values

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(found, pool.map(pop, found), strict=True))


def _columns(tables: Sequence[Table]) -> dict[str, Any]:
    names = stacking.aligned(tables)
    marks = {header: column.decimal for table in tables for header, column in table.columns.items()}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = dict(zip(names, pool.map(partial(stacking.pop_column, tables), names), strict=True))
    for header, values in columns.items():
        report_doubts(header, values, marks[header])
    return columns


def _is_numeric(values: Any) -> bool:
    return bool(values.dtype.kind in "iuf")


def _as_anndata(obs: dict[str, Any], variables: dict[str, list[np.ndarray]], xy: np.ndarray) -> AnnData:
    var = pd.DataFrame(index=pd.Index(list(variables), dtype=object))
    matrix = np.empty((len(xy), len(var)), order="F")
    for position, header in enumerate(var.index):
        np.concatenate(variables.pop(header), out=matrix[:, position])
    names = pd.Index(pa.array(np.arange(len(xy))).cast(pa.string()).to_numpy(zero_copy_only=False), dtype=object)
    columns = {headers.storable(key): pd.Series(own, names, own.dtype, copy=False) for key, own in obs.items()}
    return AnnData(matrix if len(var) else None, pd.DataFrame(columns, names, copy=False), var, obsm={"spatial": xy})
