"""Open the command's files, and match its arguments to their columns."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import anndata as ad

from tissuedyn import datasets
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.read.headers import find_column, matching
from tissuedyn._data.store.format import holds
from tissuedyn._read_table import read_table
from tissuedyn._report.options import Options

_DEMO = {"marker": ["Ki67"], "cluster_key": "cell_type", "um_per_unit": "1", "patient_key": "patient"}
_DEMO_GROUPS = {"groupby": "response", "target": "Tumor"}
_OF_A_TABLE = ("markers_from", "decimal", "sheet")
_COLUMNS = ("cluster_key", "library_key", "patient_key", "division_key", "groupby", "time_key")


def open_cells(arguments: Namespace) -> tuple[Data, Options]:
    """Read the cells, and the options under the names that their columns really have."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    paths = [Path(file).expanduser() for file in arguments.files]
    if arguments.demo == bool(paths):
        raise ValueError("Name a file with the cells, or pass --demo, but not both.")
    if ("x" in given) != ("y" in given):
        raise ValueError("Give both --x and --y, or neither.")
    if "marker" in given and "division_key" in given:
        raise ValueError("--dividing takes the place of --marker. Give only one.")
    if arguments.demo:
        data, given = datasets.demo(), _DEMO | _DEMO_GROUPS | given
        for name, instead in (("marker", "division_key"), ("cluster_key", "one_type")):
            if given.get(instead):
                del given[name]
    elif any(map(_is_container, paths)):
        data = _read_container(paths, given)
    else:
        markers = None if "markers_from" in given else given.get("marker")
        own = {name: given.pop(name) for name in ("x", "y", *_OF_A_TABLE) if name in given}
        data = read_table(paths[0] if len(paths) == 1 else paths, markers=markers, **own)
    return data, _options(table(data, given.get("table_key")), given)


def _is_container(path: Path) -> bool:
    return path.suffix.lower() in (".h5ad", ".zarr") or any(
        (path / name).is_file() for name in ("zarr.json", ".zgroup")
    )


def _read_container(paths: list[Path], given: dict[str, Any]) -> Data:
    if len(paths) > 1:
        raise ValueError("Only tables can be joined. Name one h5ad or one SpatialData store.")
    (path,) = paths
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check its name and its folder.")
    flags = {f"--{name.replace('_', '-')}": name in given for name in _OF_A_TABLE}
    checks.refuse_given(f"{path.name} is no table", "name a table", **flags)
    try:
        if path.is_file():
            return ad.read_h5ad(path)
        if (path / "obs").is_dir():
            return ad.read_zarr(path)
        from spatialdata import read_zarr

        return read_zarr(path)
    except ImportError as error:
        raise ImportError(f"{path.name} needs spatialdata. Install tissuedyn with the extra of that name.") from error
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is no h5ad or SpatialData store, or is damaged ({error}). Save it again.") from error


def _options(adata: ad.AnnData, given: dict[str, Any]) -> Options:
    columns = adata.obs.columns
    named: dict[str, Any] = {name: find_column(given[name], columns) for name in _COLUMNS if name in given}
    if "library_key" not in named and not holds(adata, "neighborhood", "neighborhoods"):
        named["library_key"] = next(iter(matching("image", columns)), None)
    options = given | named
    if "marker" in given:
        markers = [*adata.var_names, *(() if adata.raw is None else adata.raw.var_names), *columns]
        options["marker"] = [find_column(name, dict.fromkeys(markers), "markers") for name in given["marker"]]
    if "adjust" in given:
        options["adjust"] = [find_column(name, columns) for name in given["adjust"]]
    if "x" in given:
        options["spatial_key"] = [find_column(given[axis], columns) for axis in "xy"]
    if "um_per_unit" in given:
        options["um_per_unit"] = _unit(given["um_per_unit"], columns)
    return Options(**{own.name: options[own.name] for own in fields(Options) if own.name in options})


def _unit(text: str, columns: Any) -> float | str:
    if matching(text, columns):
        return find_column(text, columns)
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"--um-per-unit is {text!r}. Give a number such as 0.5, or the name of a column.") from None
