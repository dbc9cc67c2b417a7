"""Read a DataFrame or a Parquet file, whose columns have their types already."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tissuedyn._data.checks import as_text, as_texts
from tissuedyn._data.read.tables.table import Table, new_table, refuse_too_large


def read_frame(frame: pd.DataFrame, decimal: str | None, name: str = "The DataFrame") -> Table:
    """Read the columns, and the levels of the index that have a name or hold text."""
    refuse_too_large(name, *frame.shape)
    levels = (frame.index.get_level_values(i) for i in range(frame.index.nlevels))
    named = [
        (level.name or "", level.to_series())
        for level in levels
        if level.name not in frame.columns and (level.name or not pd.api.types.is_numeric_dtype(level))
    ]
    named += frame.items()
    names = [" ".join(map(as_text, key)) if isinstance(key, tuple) else as_text(key) for key, _ in named]
    columns = [pa.chunked_array([_as_arrow(values)]) for _, values in named]
    return new_table(name, names, columns, np.arange(len(frame)) + 1, decimal)


def read_parquet(path: Path, decimal: str | None) -> Table:
    """Read a Parquet file, once its own account of its size has passed the limits."""
    from pyarrow import parquet

    try:
        with path.open("rb") as file:
            about = parquet.read_metadata(file)
            n_bytes = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            refuse_too_large(str(path), about.num_rows, about.num_columns, n_bytes)
            frame = parquet.ParquetFile(file).read().to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} is a damaged Parquet file ({error}). Copy or export it again.") from None
    return read_frame(frame, decimal, str(path))


def _as_arrow(values: pd.Series) -> pa.Array:
    """Keep numbers, booleans and labels as they are. Anything else, such as a mix of them, is text to be judged."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if values.dtype.kind == "f":
        return pa.array(values.to_numpy(float, na_value=np.nan), from_pandas=True)
    if values.dtype.kind in "iub" and not values.hasnans:
        return pa.array(values.to_numpy())
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, names, is_ordered = values.array.codes, values.dtype.categories, bool(values.dtype.ordered)
    elif pd.api.types.infer_dtype(values) == "string":
        (codes, names), is_ordered = pd.factorize(values, sort=True), False
    else:
        return pa.array([as_text(value) for value in values], pa.string(), mask=values.isna().to_numpy())
    indices = pa.array(codes, pa.int32(), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(as_texts(names), pa.string()), ordered=is_ordered)
