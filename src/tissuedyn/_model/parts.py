"""What the package's own code needs of a model, beyond what its users do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model import fixed_points, plausible, support
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.edits import Edit
from tissuedyn._core.model.verdict import RateTest, Verdict
from tissuedyn._data import checks
from tissuedyn._data.results.fixed_points import fixed_point_table

if TYPE_CHECKING:
    from tissuedyn._model.model import Model


def refuse_keys(key: str, table_key: str | None) -> None:
    """Refuse the options that pick a stored fit, where a model was passed."""
    checks.refuse_given(
        "a Model is one fit already", "pass the data", key=key != "osdr", table_key=table_key is not None
    )


def edited(model: "Model", on: str, **change: Any) -> "Model":
    """Edit the rates of a type that changes, or of one of its states, and pass the evidence on."""
    dynamics, evidence = model._dynamics, model._evidence
    states = [name for name in model.states if dynamics.layout.type_name(name) in model.cell_types]
    (on,) = checks.known_names([on], [*model.cell_types, *states], "types and states that the model lets change")
    new = dynamics.edited(Edit(on, **change))
    if (new.death.means > 1).any():
        raise ValueError(f"The death of {on!r} would pass 1, though it is a chance per step. Use a smaller factor.")
    return replace(model, _dynamics=new, _evidence=evidence and replace(evidence, unedited=evidence.fitted(dynamics)))


def dynamics_of(model: "Model") -> Dynamics:
    """Give a model's equations, for a solver. They carry no caveats: pass those on beside the result."""
    return model._dynamics


def layout_of(model: "Model") -> Layout:
    """Give a model's types and states."""
    return model._dynamics.layout


def colors_of(model: "Model") -> Mapping[str, str]:
    """Give the colours that the types had in the data."""
    return model._colors


def is_fitted(model: "Model") -> bool:
    """Tell a model that has seen data from one that was written down."""
    return model._evidence is not None


def is_trusted(model: "Model") -> bool | None:
    """Tell whether the growth of every type that changes passes the checks; None for a written model."""
    dynamics, evidence = model._dynamics, model._evidence
    return None if evidence is None else all(support.is_trusted(dynamics, evidence, i) for i in dynamics.free)


def plausible_models(model: "Model") -> Dynamics | None:
    """Stack the models that the data cannot tell from a fitted one; None for a written one."""
    return None if model._evidence is None else plausible.plausible_models(model._dynamics, model._evidence)


def members_of(model: "Model") -> list["Model"]:
    """Give a fitted model's plausible models one by one, without evidence."""
    stack = plausible_models(model)
    assert stack is not None
    return [replace(model, _dynamics=stack.member(i), _evidence=None) for i in range(stack.n_members)]


def coverage_of(model: "Model") -> Coverage | None:
    """Tabulate where a model has data; None for a written one, which is taken at its word."""
    return None if model._evidence is None else Coverage.of(model._dynamics, model._evidence)


def unit_of(model: "Model") -> str:
    """Name what a model's tests took as independent."""
    return "patients" if model._evidence is None else model._evidence.unit


def source_of(model: "Model") -> str:
    """Say where a model comes from, for the lineage of what is made with it."""
    return "written" if model._lineage is None else f"{model._lineage.step} {model._lineage.id}"


def rate_test(model: "Model", kind: str, population: int) -> tuple[RateTest, Verdict] | None:
    """Give one rate's test and verdict; None if the model was written down, or has no such rate."""
    evidence, key = model._evidence, (kind, population)
    return None if evidence is None or key not in evidence.tests else (evidence.tests[key], evidence.verdicts[key])


def typical_compositions(model: "Model") -> np.ndarray:
    """Give the median neighbourhood of each type of a fitted model that has cells."""
    evidence, free = model._evidence, model._dynamics.free
    assert evidence is not None
    return np.array([np.median(evidence.cells_of(i)[:, free], axis=0) for i in np.unique(evidence.cell_type)])


def stored_fixed_points(model: "Model") -> pd.DataFrame:
    """Tabulate a model's fixed points in the form in which they are stored, and warn if the list cannot be whole."""
    if neutral := fixed_points.neutral_types(model._dynamics):
        checks.warn(
            f"Division equals death everywhere for {neutral}, so no fixed point is isolated. "
            "Leave such types out, or make them covariates."
        )
    if len(model.cell_types) > fixed_points.EXHAUSTIVE_TYPES:
        checks.warn(
            f"With over {fixed_points.EXHAUSTIVE_TYPES} types, only fixed points of one or two types and those "
            "that trajectories approach are listed. Hold some types for a full search."
        )
    return fixed_point_table(model._dynamics, model._evidence)
