"""Answer the questions about one type's rates."""

import numpy as np

from tissuedyn._analyses import backtest
from tissuedyn._analyses.diagnose.questions import MEASURE_DEATH, WORDS, Answer
from tissuedyn._core.inference.backtest import Plan
from tissuedyn._core.model import flux, plausible, refutation, support, verdict
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._data.results.stored_fit import StoredFit

_EVENTS = {"division": "divisions", "death": "deaths", "state": "cells in the rarer state"}
_NEAR_REST = 1.5  # the factor, either way, within which an assumed death must be known


def enough_events(evidence: Evidence, cell_type: int) -> Answer:
    """Count the events of the rate that decides for a type."""
    kind, population = key = evidence.deciding_rates[cell_type]
    test, name = evidence.tests[key], evidence.layout.populations[population]
    whose = "" if name == evidence.layout.modelled[cell_type] else f" in {name}"
    figure = f"The fit needs {test.n_needed} {_EVENTS[kind]}, and has {test.n_events:,}{whose}."
    return Answer(test.n_events >= test.n_needed, figure, "Add images, or merge this type with a similar one.")


def predicts(evidence: Evidence, cell_type: int) -> Answer:
    """Say yes where the rate shows an effect. Few events, or a gain within its error, leave the question open."""
    key = evidence.deciding_rates[cell_type]
    test, judged = evidence.tests[key], evidence.verdicts[key]
    if np.isnan(test.heldout_gain):
        return Answer(None, "There is too little to hold any patients out.", "Add patients.")
    what = "the fit" if key[0] == "division" else f"the fit of this type's {key[0]}"
    gain = (
        f"In held-out {evidence.unit}, {what} is {'better' if test.heldout_gain > 0 else 'worse'} than a constant "
        f"rate by {abs(test.heldout_gain):.2%} ± {test.heldout_error:.2%}"
    )
    if judged.doubt == verdict.TOO_FEW:
        return Answer(None, f"{gain}, from too few events to judge.", "Add images, or merge types.")
    figure = f"{gain}. The test for an effect has an adjusted p of {judged.pvalue_adjusted:.2g}."
    if judged.doubt == verdict.NO_GAIN:
        remedy = "Report the interactions, and not the portrait. Model fewer types, or add patients."
        return Answer(None if test.heldout_gain > 0 else False, figure, remedy)
    return Answer(not judged.doubt, figure, "Report that no effect was shown. This type's flow may be noise.")


def slopes_agree(evidence: Evidence, cell_type: int) -> Answer:
    """Say no only of a pooled fit. Random intercepts take up whatever else sets images apart."""
    slopes = evidence.tests[evidence.deciding_rates[cell_type]].slopes
    if np.isnan(slopes.error):
        return Answer(None, "This was not measured.", "Fit again, with enough patients to hold some out.")
    figure = (
        f"Observed differences are {slopes.within:.2f} times the predicted ones within images, "
        f"and {slopes.between:.2f} times between them."
    )
    if slopes.disagree and evidence.pooled:
        return Answer(False, figure, "Fit with random intercepts: staining or subtype may go with composition.")
    remedy = "Say that the result rests on differences within images."
    return Answer(None if slopes.are_far_apart else True, figure, remedy)


def at_rest(stored: StoredFit, cell_type: int) -> Answer:
    """Say no where the flow refutes rest, and yes where the images bound death closely."""
    model, evidence = stored.dynamics, stored.evidence
    if refutation.is_contradicted(model, evidence)[cell_type]:
        remedy = "Report the effects on division, and no forecast. Check the times and the length of a step."
        return Answer(False, "The time course contradicts the model.", remedy)
    if not support.assumes_rest(model, cell_type):
        return Answer(None, "Death is not assumed, so the tissues need not be at rest.")
    if refutation.is_carried_away(model, evidence)[cell_type]:
        share = evidence.death.carried_away[cell_type]
        figure = f"The flow carries {share:.0%} of the images to densities at which hardly any was found."
        return Answer(False, figure, f"Report the effects on division, and no forecast. {MEASURE_DEATH}")
    if evidence.tiles:
        figure = "With so few patients, tissues that grow alike look like tissues at rest."
        return Answer(None, figure, "Add patients, or measure death.")
    factor = plausible.assumed_factors(model, evidence)[model.layout.populations_of(cell_type)].max()
    figure = f"The images place death within a factor of {factor:.2g} of mean division."
    if factor >= plausible.UNBOUNDED:
        figure = "The images differ too much in their division to bound death."
    return Answer(factor <= _NEAR_REST or None, figure, f"Quote every result with its interval. {MEASURE_DEATH}")


def small_flux(stored: StoredFit, cell_type: int) -> Answer:
    """Set the flow against the random spread of the images, which cancels it at rest."""
    model, images = stored.dynamics, stored.compositions(stored.layout.types)
    balance = support.flux_balance(model, images, [cell_type])
    if balance is None:
        figure = f"This takes {flux.MIN_IMAGES} images, and there are {len(images)}."
        return Answer(None, figure, "Add images, or say that migration was not checked.")
    figure = (
        f"The random spread of the images leaves {1 - balance.explained:.0%} of the flow unexplained. "
        f"Sampling noise alone would leave {balance.sampling_noise:.0%}."
    )
    if balance.is_small is False and support.is_out_of_balance(model, stored.evidence, cell_type):
        return Answer(False, figure, f"Report no forecast: cells migrate, or death is not as assumed. {MEASURE_DEATH}")
    if balance.is_small is False and support.assumes_rest(model, cell_type):
        figure += " Another plausible death rate could explain the rest."
    return Answer(balance.is_small or None, figure, "Say that migration is not ruled out.")


def later_samples(stored: StoredFit, n_jobs: int | None, progress: str | None) -> list[Answer]:
    """Answer for each type from the stored backtest, or from a new one if the fit has times."""
    timing, n_types = stored.evidence.death.timing, len(stored.layout.modelled)
    untested = "Say that the forecasts are untested, or add samples from a later time."
    if "backtest" in stored.entry:
        result = stored.analysis("backtest")
    elif timing is None:
        return [Answer(None, "No times were given.", untested)] * n_types
    else:
        cohort = backtest.timed_cohort(stored, str(stored.params.time_key), timing.time_per_step)
        plan = Plan.of(cohort)
        if not plan.splits:
            return [Answer(None, "There are too few samples to hold any out.", untested)] * n_types
        result = backtest.backtest(stored, cohort, plan, n_jobs, progress)
    meaning = {word: yes for yes, word in WORDS.items()}
    return [
        Answer(
            meaning[row.predicts],
            f"Forecasts are off by {row.error:.2g} doublings. Guessing no change is off by {row.no_change_error:.2g}, "
            f"and following the common trend by {row.trend_error:.2g}.",
            "Do not report the forecasts." if row.predicts == "no" else "Say that the test of forecasts was undecided.",
        )
        for row in result["summary"].itertuples()
    ]
