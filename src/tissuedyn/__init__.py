"""Infer how a tissue's cell populations change over time from one spatial snapshot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tissuedyn._core.base.version import __version__ as __version__

if TYPE_CHECKING:
    from tissuedyn import datasets, get, pl, sim, tl
    from tissuedyn._model import Model
    from tissuedyn._read_table import read_table

__all__ = ["Model", "datasets", "get", "pl", "read_table", "sim", "tl"]


def __getattr__(name: str) -> Any:
    # Namespaces load on first use, so that a script without plots never imports matplotlib.
    if name == "Model":
        return import_module("tissuedyn._model").Model
    if name == "read_table":
        return import_module("tissuedyn._read_table").read_table
    if name in __all__:
        return import_module(f"tissuedyn.{name}")
    raise AttributeError(f"module 'tissuedyn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
