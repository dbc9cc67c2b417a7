"""Forecast with and without each change, from the same starts and under the same plausible models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._analyses.forecasts import forecast_tables, mean_forecast
from tissuedyn._analyses.starts import Starts
from tissuedyn._analyses.tables import Tables, joined
from tissuedyn._core.base.parallel import distributed
from tissuedyn._core.base.scales import raw_counts
from tissuedyn._core.inference.forecasts import Followed, MeanForecast, forecast_names, spaced_times
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.interventions import Change
from tissuedyn._data.results.leaving import MOST, SHARE_IN_DATA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.model import Model, model_of
from tissuedyn._model.parts import coverage_of, dynamics_of, is_trusted, members_of, plausible_models

CONTROL, TREATED = "control", "treated"


class Treatment(NamedTuple):
    """What one change does: to the model, and to the tissue while it runs."""

    edits: Sequence[Callable[[Model], Model]] = ()
    changes: Sequence[Change] = ()

    def applied(self, model: Model) -> Model:
        """Edit a model."""
        for edit in self.edits:
            model = edit(model)
            if not isinstance(model, Model):
                raise TypeError(f"A change must return a Model, as Model.block does, not {type(model).__name__}.")
        return model


def single_changes(model: Model, target: str) -> dict[str, Treatment]:
    """List every block of one neighbour on one type, and the depletion of every type but the target's."""
    layout = dynamics_of(model).layout
    blocks = {
        f"block {neighbor} → {on}": Treatment(edits=[partial(Model.block, neighbor=neighbor, on=on)])
        for on in model.cell_types
        for neighbor in layout.types + layout.state_names
    }
    others = [name for name in layout.types if name != layout.type_name(target)]
    return blocks | {f"deplete {name}": Treatment(changes=[Change(name, 0.0, 1.0, 0, 0)]) for name in others}


class _Arm(NamedTuple):
    """The target's forecast under one treatment."""

    followed: Followed
    draws: np.ndarray  # the mean forecast of each plausible model
    is_trusted: bool

    def tables(self, times: np.ndarray, target: str, arms: Sequence["_Arm"]) -> Tables:
        """Tabulate the mean forecast within the envelope of the draws."""
        paths = np.vstack((self.draws, self.followed.mean[None]))
        bounds = raw_counts(np.quantile(paths, [0, 1], axis=0))
        tables = forecast_tables(self.followed, bounds, times, [target], [arm.followed for arm in arms])
        return {name: table.drop(columns="cell_type") for name, table in tables.items()}


@dataclass(frozen=True, eq=False)
class _Experiment:
    """What all arms share. It holds no cells but those of a simulation, so that it can be sent to a cluster."""

    model: Model
    compositions: np.ndarray  # the images by all of the model's types
    forecast: MeanForecast
    target: str

    @cached_property
    def members(self) -> list[Model]:
        """The plausible models, one by one."""
        return members_of(self.model)

    def arm(self, task: tuple[Treatment, Model]) -> _Arm:
        """Forecast under a treatment, which has made the given model."""
        treatment, model = task
        dynamics, types = dynamics_of(model), dynamics_of(self.model).layout.types
        initial = self.compositions[:, [types.index(name) for name in model.cell_types]]
        forecast = replace(self.forecast, initial=initial, changes=treatment.changes)
        followed = forecast.follow(dynamics, coverage_of(model))
        if (stack := plausible_models(model)) is not None:
            draws = forecast.around(followed.logs, stack)
        else:  # the model was written anew around the fitted one, and so is each of its draws
            rewritten = [dynamics_of(treatment.applied(member)) for member in self.members]
            draws = forecast.around(followed.logs, rewritten)
        target = [forecast_names(dynamics).index(self.target)]
        return _Arm(followed._replace(logs=followed.logs[..., target]), draws[..., target], bool(is_trusted(model)))


def perturb(
    stored: StoredFit,
    treatments: dict[str, Treatment],
    *,
    target: str,
    n_steps: int,
    method: str,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: str | None,
) -> Tables:
    """Compute the tables of ``tl.perturb``."""
    model = model_of(stored)
    models = [treatment.applied(model) for treatment in treatments.values()]
    for name, treated in zip(treatments, models, strict=True):
        _check_comparable(name, dynamics_of(treated), stored.dynamics, target, method)
    # Times on both sides of each intervention, so that a jump is drawn as one.
    moments = [t for own in treatments.values() for c in own.changes for t in (max(c.start - 1, 0), c.start, c.stop)]
    times = np.union1d(spaced_times(n_steps), np.array(moments, int))
    starts = Starts.from_images(model, stored.neighborhoods, stored.images)
    compositions = stored.compositions(stored.layout.types)
    experiment = _Experiment(model, compositions, mean_forecast(starts, times, method, rng), target)
    tasks = [(Treatment(), model), *zip(treatments.values(), models, strict=True)]
    control, *arms = distributed(_Experiment.arm, experiment, tasks, n_jobs=n_jobs, progress=progress)

    parts = [
        {"effects": _effect(arm, control), "interventions": _interventions(treatment)}
        | joined([own.tables(times, target, (control, arm)) for own in (control, arm)], arm=[CONTROL, TREATED])
        for arm, treatment in zip(arms, treatments.values(), strict=True)
    ]
    return joined(parts, change=list(treatments))


def _check_comparable(name: str, treated: Dynamics, control: Dynamics, target: str, method: str) -> None:
    if treated.layout.types != control.layout.types or target not in forecast_names(treated):
        raise ValueError(
            f"The change {name!r} must return a model of the types {list(control.layout.types)} in which {target!r} "
            "changes. Make it from the model that it is given."
        )
    is_same_tissue = treated.layout == control.layout and np.array_equal(treated.held, control.held, equal_nan=True)
    if method == "spatial" and not is_same_tissue:
        raise ValueError(
            f"The change {name!r} holds a type or alters the states, which cells in space cannot follow. Use a "
            "sim.Intervention, or method='ode'."
        )


def _effect(treated: _Arm, control: _Arm) -> pd.DataFrame:
    """Tabulate treated minus control at the last time, within the envelope of the draws."""
    effect = (treated.followed.mean - control.followed.mean)[-1, 0]
    draws = np.append((treated.draws - control.draws)[:, -1, 0], effect)
    share = (treated.followed.in_data & control.followed.in_data)[:, -1].mean()
    row = {"effect": effect, "lower": draws.min(), "upper": draws.max(), SHARE_IN_DATA: share}
    return pd.DataFrame([row | {"supported": treated.is_trusted and share >= MOST}])


def _interventions(treatment: Treatment) -> pd.DataFrame:
    """Tabulate when a treatment acts. An edit does from the start."""
    spans = [(change.start, change.stop) for change in treatment.changes] + [(0, 0)] * bool(treatment.edits)
    return pd.DataFrame(np.array(spans, int).reshape(-1, 2), columns=["start", "stop"])
