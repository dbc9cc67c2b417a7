"""A model as a JSON file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tissuedyn._core.base.version import __version__
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._data import checks
from tissuedyn._data.store.files import destination, replacing
from tissuedyn._data.store.format import FORMAT_VERSION, require_readable
from tissuedyn._data.store.lineage import Lineage

if TYPE_CHECKING:
    from tissuedyn._model.model import Model

_KIND = "tissuedyn model"


def save(model: "Model", path: Path) -> None:
    """Write a model. An earlier file is replaced only once the new one is whole."""
    content = {
        "kind": _KIND,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "caveats": model.caveats,  # for whoever reads the file; loading works them out again
        "radius": model.radius,
        "colors": dict(model._colors),
        "lineage": None if model._lineage is None else model._lineage.entry(),
        "dynamics": model._dynamics.entry(),
        "evidence": None if model._evidence is None else model._evidence.entry(),
    }
    text = json.dumps(_as_plain(content), allow_nan=False)
    with replacing(destination(path)) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def load(path: Path) -> dict[str, Any]:
    """Read the fields of a saved model."""
    remedy = "Pass a file that Model.save wrote; for an h5ad, read it and use Model.from_adata."
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON, or was cut short. {remedy}") from error
    if not isinstance(content, dict) or content.get("kind") != _KIND:
        raise ValueError(f"{path} holds no tissuedyn model. {remedy}")
    require_readable(content.get("format_version", 0), str(path))
    try:
        dynamics = Dynamics.from_entry(content["dynamics"])
        return {
            "_dynamics": dynamics,
            "_evidence": content["evidence"] and Evidence.from_entry(content["evidence"], dynamics),
            "_radius": content["radius"] and checks.number(content["radius"], "radius", strict=True),
            "_colors": dict(content["colors"]),
            "_lineage": content["lineage"] and Lineage.from_entry(content["lineage"]),
        }
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Save the model again.") from error


def _as_plain(value: Any) -> Any:
    """Turn arrays into lists, and NaN, which JSON lacks, into None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_plain(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
