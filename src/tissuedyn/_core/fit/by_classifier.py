"""Fit a model's rates with any scikit-learn classifier in place of the regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tissuedyn._core.fit.assembly import assemble_fitted, cell_rates, gather_evidence, measure_extent
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.intercepts import FREE
from tissuedyn._core.fit.one_rate import MIN_EVENTS, untested
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.samples import Sample, Settings, design_of, rate_keys, sample_of
from tissuedyn._core.fit.scoring import without_terms
from tissuedyn._core.fit.significance import across_real_patients, patient_pvalue
from tissuedyn._core.model.classifiers import Chance, Classified
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence

_STAIRCASE_SAMPLE = 2_000  # cells on which a classifier's smoothness is judged
_EVEN_ODDS = 0.5  # the chance of the state that its siblings are fitted against


def fit_classifiers(cohort: Cohort, settings: Settings, estimator: Any) -> tuple[Dynamics, Evidence]:
    """Fit a copy of the estimator to each rate's raw counts. The tests need no fitted rate, and no rate is held out."""
    keys = rate_keys(cohort, settings.death)
    samples = {key: sample_of(cohort, key, keys) for key in keys}

    def rate_of(kind: str, populations: Sequence[int]) -> Classified:
        own = [samples.get((kind, population)) for population in populations]
        fitted = [(None, _EVEN_ODDS) if sample is None else _classify(estimator, sample) for sample in own]
        chances, caps = zip(*fitted, strict=True)
        return Classified(np.ones(len(caps)), chances, np.array(caps), as_odds=kind == "state")

    extent = measure_extent(cohort, settings.max_density, None)
    mean_labels = {key: _mean_label(sample) for key, sample in samples.items()}
    model = assemble_fitted(cohort.layout, settings, extent, rate_of, mean_labels)

    tests = {}
    for key, sample in samples.items():
        within = Regression(design_of(cohort, sample, settings), FREE)
        tests[key] = untested(within.design)
        if tests[key].n_events >= MIN_EVENTS:
            test = tests[key]._replace(pvalue=patient_pvalue(within, without_terms(within)))
            tests[key] = across_real_patients(test, cohort, key, keys, settings)
    division, _ = cell_rates(cohort, model, 1)
    return model, gather_evidence(cohort, model, division, tests, deviations={}, pooled=True)


def _mean_label(sample: Sample) -> float:
    return sample.labels.sum() / max(len(sample.labels), 1)


def _classify(estimator: Any, sample: Sample) -> tuple[Chance | None, float]:
    """Give a rate's fitted chance and its largest value; with too few events, no classifier and the mean label."""
    from sklearn.base import clone

    n_events = sample.labels.sum()
    if min(n_events, len(sample.labels) - n_events) < MIN_EVENTS:
        return None, _mean_label(sample)
    chance = Chance(clone(estimator).fit(sample.counts, sample.labels))
    is_staircase = chance.is_staircase(sample.counts[:: 1 + len(sample.counts) // _STAIRCASE_SAMPLE])
    return Chance(chance.classifier, smoothed=is_staircase), chance(sample.counts).max()
