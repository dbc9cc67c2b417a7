"""Where a fitted model's death comes from, and what speaks against it."""

import numpy as np

from tissuedyn._core.model import plausible, refutation
from tissuedyn._core.model.death import ASSUMED, GIVEN, MARKER, TIME_COURSE
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.support import assumes_rest, is_out_of_balance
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

_CONTRADICTIONS = (
    "The flow carries the images away, though the time course shows no net change: {}.",
    "The time course measures another death than the one in use: {}.",
    "Wiped out in some patients, which the measured death leaves out: {}.",
)


def death_caveats(model: Dynamics, evidence: Evidence, cell_types: list[int]) -> list[Caveat]:
    """List the alerts about some modelled types' death, and then where each type's comes from."""
    caveats = _not_at_rest(model, evidence, cell_types) + _sources(model) + _unbounded(model, evidence)
    if evidence.death.timing is not None:
        caveats += _contradictions(model, evidence, cell_types) + _time_course_caveats(
            model, evidence.death.timing, cell_types
        )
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
    carried_away = [i for i in with_effect if refutation.is_carried_away(model, evidence)[i]]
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
    return caveats


def _unbounded(model: Dynamics, evidence: Evidence) -> list[Caveat]:
    """Say why intervals are wide, or may be too narrow. Each type's rests on every other's death."""
    caveats = []
    if names := [model.layout.modelled[i] for i in model.free if plausible.is_unbounded(model, evidence)[i]]:
        whose = listed(names, len(model.free))
        remedy = ": fit again for intervals" if np.isnan(evidence.death.spread).any() else ""  # as in format 1
        caveats.append(Caveat(f"Nothing bounds the death of {whose}{remedy}.", f"death of {whose} is unbounded"))
    elif evidence.tiles and model.death.assumed.any():
        text = "With so few patients, tissues that grow alike cannot be told from tissues at rest."
        caveats.append(Caveat(text, "too few tissues to vouch for rest"))
    return caveats


def _contradictions(model: Dynamics, evidence: Evidence, cell_types: list[int]) -> list[Caveat]:
    """Warn of the types for which a time course speaks against the model."""
    caveats = []
    for faults, text in zip(refutation.time_course_faults(model, evidence), _CONTRADICTIONS, strict=True):
        if names := [model.layout.modelled[i] for i in cell_types if faults[i]]:
            whose = listed(names, len(cell_types))
            sentence = f"{text.format(whose)} Forecasts are no finding."
            caveats.append(Caveat(sentence, f"the time course contradicts {whose}", is_alert=True))
    return caveats


def _time_course_caveats(model: Dynamics, timing: Timing, cell_types: list[int]) -> list[Caveat]:
    """Say what a time course could not measure of some types, what it left out, and how long a step is."""
    layout = model.layout
    measured = [i for i in cell_types if model.death.timed[layout.populations_of(i)].any()]
    unmeasured = [i for i in cell_types if assumes_rest(model, i)]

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
    apart = f"median gap between samples: {counted(max(round(timing.steps_apart), 1), 'step')}"
    caveats = [Caveat(f"{apart.capitalize()}.", apart)]  # which shows a step in the wrong unit
    if not timing.step_is_given:
        caveats.append(Caveat(f"A step is estimated to last {estimate} units of time.", "step length estimated"))
    elif timing.step_is_contradicted:
        text = f"The observed changes suggest a step of {estimate} units of time, not {timing.time_per_step:.3g}."
        caveats.append(Caveat(text, "the changes contradict time_per_step", is_alert=True))
    return caveats
