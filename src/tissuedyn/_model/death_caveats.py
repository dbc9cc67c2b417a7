"""Where a fitted model's death comes from, and what speaks against it."""

import numpy as np

from tissuedyn._core.model import plausible
from tissuedyn._core.model.death import ASSUMED, GIVEN, MARKER, TIME_COURSE
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.support import is_out_of_balance
from tissuedyn._data.checks import counted
from tissuedyn._model.wording import Caveat, listed

NEEDS_NO_DEATH = Caveat("This needs no assumption about death.", "needs no assumption about death")

# A sentence and its brief form; {} is where the types are named, unless all have this source.
_SOURCES = {
    ASSUMED: ("Assumes a steady state{}: death is mean division.", "assumes a steady state{}"),
    GIVEN: ("Death is given{}.", "death given{}"),
    MARKER: ("Death is fitted to a marker{}.", "death from a marker{}"),
    TIME_COURSE: ("Death is measured from a time course{}.", "death from a time course{}"),
}


def death_caveats(model: Dynamics, evidence: Evidence, cell_types: list[int]) -> list[Caveat]:
    """List the alerts about some modelled types' death, and then where each type's comes from."""
    caveats = _not_at_rest(model, evidence, cell_types) + _sources(model)
    if evidence.death.timing is not None:
        caveats += time_course_caveats(model, evidence.death.timing, cell_types)
    return caveats


def _sources(model: Dynamics) -> list[Caveat]:
    """Say whose death has which source. Each type's fate rests on every other's death, so no type is left out."""
    layout = model.layout
    changing = np.flatnonzero(np.isin(layout.type_of, model.free))
    caveats = []
    for source, (text, brief) in _SOURCES.items():
        if names := [layout.populations[i] for i in changing if model.death.sources[i] == source]:
            whose = "" if len(names) == len(changing) else f" for {listed(names, len(changing))}"
            caveats.append(Caveat(text.format(whose), brief.format(whose)))
    return caveats


def _not_at_rest(model: Dynamics, evidence: Evidence, cell_types: list[int]) -> list[Caveat]:
    """Warn of the types whose images refute a steady state. One without an effect has an alert already."""
    with_effect = [i for i in cell_types if evidence.has_effect[i]]
    carried_away = [i for i in with_effect if plausible.is_carried_away(model, evidence)[i]]
    unbalanced = [i for i in with_effect if i not in carried_away and is_out_of_balance(model, evidence, i)]
    caveats = []
    if carried_away:
        names = listed([model.layout.modelled[i] for i in carried_away], len(cell_types))
        text = (
            f"Rest is refuted for {names}: the flow carries the images away from where they were found. "
            "Forecasts are no finding until death is measured."
        )
        caveats.append(Caveat(text, f"rest is refuted for {names}", is_alert=True))
    if unbalanced:
        names = listed([model.layout.modelled[i] for i in unbalanced], len(cell_types))
        text = f"The images are not at rest under this model, so its forecasts are in doubt: {names}."
        caveats.append(Caveat(text, f"large unmodelled flux of {names}", is_alert=True))
    if evidence.tiles and model.death.assumed.any():
        text = "A few tissues that all grow alike would pass for ones at rest."
        caveats.append(Caveat(text, "too few tissues to vouch for rest"))
    if model.death.assumed.any() and np.isnan(evidence.death.spread).any():
        text = "This fit is of an earlier release, which did not bound death. Fit again for intervals."
        caveats.append(Caveat(text, "death is unbounded: fit again"))
    return caveats


def time_course_caveats(model: Dynamics, timing: Timing, cell_types: list[int]) -> list[Caveat]:
    """Say what a time course could not measure of some types, what it left out, and how long a step is."""
    layout = model.layout
    measured = [i for i in cell_types if model.death.timed[layout.populations_of(i)].any()]
    unmeasured = [i for i in cell_types if model.death.assumed[layout.populations_of(i)].any()]

    def named(types: list[int]) -> str:
        return listed([layout.modelled[i] for i in types], len(cell_types))

    caveats = []
    if unmeasured:
        text = f"Not found at two times, so death is assumed: {named(unmeasured)}."
        caveats.append(Caveat(text, f"{named(unmeasured)} not found at two times", is_alert=True))
    if not measured:
        return caveats
    if at_zero := [i for i in measured if timing.death[i] <= 0]:
        text = f"Growth passes division within its error, so death is taken as zero: {named(at_zero)}."
        caveats.append(Caveat(text, f"death of {named(at_zero)} taken as zero"))
    absent = [f"{layout.modelled[i]} in {timing.n_absent[i]:.0f}" for i in measured if timing.n_absent[i]]
    omitted = {
        f"{counted(timing.n_single, 'patient')} with one time only": timing.n_single,
        f"{counted(timing.n_untimed, 'image')} without a time": timing.n_untimed,
        f"a type where it is absent ({listed(absent, len(cell_types))} of {timing.n_samples} samples)": len(absent),
    }
    if left_out := "; ".join(what for what, count in omitted.items() if count):
        caveats.append(Caveat(f"Death leaves out {left_out}.", f"death leaves out {left_out}"))
    if timing.n_with_gap:
        whose = f"{counted(timing.n_with_gap, 'patient')} with a gap"
        caveats.append(Caveat(f"Death bridges the missing times of {whose}.", whose))
    if not timing.has_replicates:
        text = "With one image at a time, the error of death leaves out how much biopsies differ."
        caveats.append(Caveat(text, "error of death is from counting alone", is_alert=True))
    return caveats + _step_caveats(timing)


def _step_caveats(timing: Timing) -> list[Caveat]:
    estimate = "{:.3g} ({:.3g} to {:.3g})".format(*timing.step_estimate)
    if not timing.step_is_given:
        return [Caveat(f"A step is estimated to last {estimate} units of time.", "step length estimated")]
    if timing.step_is_contradicted:
        text = f"The observed changes suggest a step of {estimate} units of time, not {timing.time_per_step:.3g}."
        return [Caveat(text, "the changes contradict time_per_step", is_alert=True)]
    return []
