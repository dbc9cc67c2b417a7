"""Load the parts of a backed or lazy object that a job needs."""

from collections.abc import Mapping
from typing import Any


def in_memory(value: Any) -> Any:
    """Load a lazy table, a Dask array, or those in a nested mapping; anything else comes back as it is."""
    # Looked up on the class, since a DataFrame also offers its columns as attributes.
    if hasattr(type(value), "to_memory"):
        return value.to_memory()
    if hasattr(type(value), "compute"):
        return value.compute()
    if isinstance(value, Mapping):
        return {key: in_memory(item) for key, item in value.items()}
    return value
