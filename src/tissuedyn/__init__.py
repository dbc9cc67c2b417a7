"""Infer how a tissue's cell populations change over time from one spatial snapshot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tissuedyn._core.base.version import __version__ as __version__

if TYPE_CHECKING:
    from tissuedyn import datasets, get, pl, sim, tl
    from tissuedyn._model import Model
    from tissuedyn._read_table import read_table
    from tissuedyn._report.report import report

__all__ = ["Model", "datasets", "get", "pl", "read_table", "report", "sim", "tl"]

_HOMES = {"Model": "_model", "read_table": "_read_table", "report": "_report.report"}


def __getattr__(name: str) -> Any:
    # Namespaces load on first use, so that a script without plots never imports matplotlib.
    if name in _HOMES:
        return getattr(import_module(f"tissuedyn.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"tissuedyn.{name}")
    raise AttributeError(f"module 'tissuedyn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
