"""What is done to a tissue while it runs."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.interventions import Change
from tissuedyn._data import checks


@dataclass(frozen=True)
class Intervention:
    """Add cells of a type or state, or remove a share of them, at chosen steps or steadily.

    A saved time shows the tissue after that time's interventions. Where both are given, removal comes first.

    Parameters
    ----------
    cell_type
        A type, a covariate, or a state named ``"<type>: <state>"``. A covariate or held type stays at the density at
        which this leaves it. States are fast: after cells of one are added or removed, all of the type's cells take
        their states anew. So a steady removal of a state drains its whole type.
    add
        Cells per neighbourhood to add, spread evenly over the tissue.
    remove
        The share of those cells to remove.
    at
        The step or steps at which to act.
    during
        The first and last time of a steady action, in which `add` and `remove` are per step. With neither
        `at` nor `during`, the action is steady for the whole run.

    Examples
    --------
    >>> boost = td.sim.Intervention("CD4", add=40, at=[300, 900])
    >>> run = td.sim.ode(td.datasets.immune_flare(), n_steps=1000, initial=[40, 4, 1], interventions=[boost])
    >>> bool(run[900, "CD4"].X > 40)
    True
    """

    cell_type: str
    _: KW_ONLY
    add: float = 0
    remove: float = 0
    at: int | Sequence[int] | None = None
    during: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not checks.number(self.add, "add") + checks.number(self.remove, "remove", high=1):
            raise ValueError("This intervention does nothing. Give add or remove.")
        if self.at is not None and not np.size(self.at):
            raise ValueError("at is empty. Give a step, or leave at out for a steady action.")
        if self.at is not None and self.during is not None:
            raise ValueError("Give at or during, not both.")
        if self.during is not None and not (np.shape(self.during) == (2,) and self.during[0] < self.during[1]):
            raise ValueError(f"during must be a first and a later last time, not {self.during!r}.")
        if self.at is None and self.remove == 1:
            raise ValueError("A steady removal must leave some cells. To remove all, give the step with at.")


def as_changes(interventions: Intervention | Sequence[Intervention], model: Dynamics, n_steps: int) -> list[Change]:
    """Check interventions against a run."""
    n_steps = checks.whole_number(n_steps, "n_steps", low=0)
    names = model.layout.types + model.layout.state_names
    changes = []
    for action in [interventions] if isinstance(interventions, Intervention) else interventions:
        if not isinstance(action, Intervention):
            raise TypeError(f"interventions must hold sim.Intervention objects, not {action!r}.")
        (name,) = checks.known_names([action.cell_type], names, "model's types and states")
        spans = [action.during or (0, n_steps)] if action.at is None else [(t, t) for t in np.ravel(action.at).tolist()]
        for span in spans:
            start, stop = (checks.whole_number(time, "An intervention's time", low=0) for time in span)
            if stop > n_steps:
                raise ValueError(f"The intervention on {name!r} ends at step {stop}, after the last step, {n_steps}.")
            if action.at is not None or stop > start:  # a steady action needs a step to act in
                changes.append(Change(name, action.add, action.remove, start, stop))
    return changes
