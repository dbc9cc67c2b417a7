"""Check what users write down or bring, and make a model's parts from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.fit import all_rates, assembly
from tissuedyn._core.fit.one_rate import MIN_EVENTS
from tissuedyn._core.fit.significance import patient_pvalue, random_signs
from tissuedyn._core.model import classifiers
from tissuedyn._core.model.basis import n_terms, term_names
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.rates import Constant, Function, Logistic, Odds, Rate
from tissuedyn._data import checks
from tissuedyn._data.results import cohorts

Rates = tuple[Rate, Rate, Rate | None]

_SEARCH_LIMIT = 1_023.0  # cells per neighbourhood, for a model that has seen no data
_ESTIMATOR_OPTIONS = (
    "patient_key", "division_key", "mask_obs", "covariates", "death", "durations", "max_density", "use_states",
    "neighborhood_key",
)  # fmt: skip


def written_layout(cell_types: Sequence[str], states: Mapping[str, Sequence[str]] | None, state_rule: Any) -> Layout:
    """Check a written model's types and states."""
    names = [cell_types] if isinstance(cell_types, str) else [str(name) for name in cell_types]
    checks.known_names(list(states or ()), names, "cell types")
    for name, own in (states or {}).items():
        if isinstance(own, str) or len(own) < 2:
            raise ValueError(f"states[{name!r}] must be a list of at least two states, not {own!r}.")
    if bool(states) != (state_rule is not None):
        raise ValueError("Give both the states and the rule for their shares, or neither.")
    return Layout.of(names, states=states)


def _matrix(values: Any, rows: Sequence[str], inputs: Sequence[str], degree: int, name: str) -> np.ndarray:
    matrix = np.array(values, float, ndmin=2)
    if matrix.shape != (len(rows), n_terms(len(inputs), degree)) or not np.isfinite(matrix).all():
        raise ValueError(
            f"{name} has shape {matrix.shape}. It needs finite numbers in a row for each of {checks.listing(rows)} "
            f"and a column for each of {checks.listing(term_names(inputs, degree))}."
        )
    return matrix


def _constant_death(death: Any, layout: Layout) -> Constant:
    rates = np.array(cohorts.death_rates(death, layout), float)
    if np.isnan(rates).any():
        raise ValueError(f"death needs a value for each of {checks.listing(layout.modelled_populations)}.")
    return Constant(rates)


def polynomial_rates(
    layout: Layout,
    coefficients: Any,
    death: Any,
    degree: int,
    transform: Any,
    max_division: Any,
    state_coefficients: Any,
) -> Rates:
    """Check the parts of :meth:`Model.polynomial`."""
    checks.require_option(transform, ("log", None), "transform")
    names, log = layout.modelled_populations, transform == "log"
    cap = checks.per_name(1 if max_division is None else max_division, names, "max_division", 1, high=1)
    division = Logistic(_matrix(coefficients, names, names, degree, "coefficients"), degree, log, cap)
    weights = None
    if state_coefficients is not None:
        weights = Odds(
            _matrix(state_coefficients, layout.state_names, layout.types, degree, "state_coefficients"), degree, log
        )
    return division, _constant_death(death, layout), weights


def _checked_shares(function: Callable, layout: Layout, totals: np.ndarray) -> np.ndarray:
    everything = np.arange(len(layout.stateful))[None]
    shares = Function(function, len(layout.stateful), "state_shares")(totals, everything)
    within = layout.membership[layout.stateful]
    if not ((shares >= 0).all() and np.allclose(shares @ within, within.any(axis=0), atol=1e-6)):
        raise ValueError("state_shares must return probabilities that sum to one over each type's states.")
    return shares


def function_rates(layout: Layout, division: Callable, death: Any, state_shares: Callable | None) -> Rates:
    """Check the parts of :meth:`Model.from_functions`."""
    for name, function in (
        ("division", division),
        ("state_shares", division if state_shares is None else state_shares),
    ):
        if not callable(function):
            raise TypeError(f"{name} must be a function of the compositions, not {function!r}.")
    n_subjects, weights = len(layout.modelled_populations), None
    if state_shares is not None:
        weights = Function(partial(_checked_shares, state_shares, layout), len(layout.stateful), "state_shares")
    dying = Function(death, n_subjects, "death") if callable(death) else _constant_death(death, layout)
    return Function(division, n_subjects, "division"), dying, weights


def written(layout: Layout, division: Rate, death: Rate, state_weights: Rate | None, max_counts: Any) -> Dynamics:
    """Assemble a written model."""
    top = checks.per_name(
        _SEARCH_LIMIT if max_counts is None else max_counts, layout.modelled_populations, "max_counts", strict=True
    )
    limits = np.maximum(2 * top @ layout.membership * (max_counts is not None), _SEARCH_LIMIT)
    extent = assembly.Extent(top, limits, np.full(len(layout.types), np.nan))
    return assembly.assemble(layout, division, death, state_weights, extent, None if max_counts is None else "boundary")


def estimated(adata: AnnData, estimator: Any, cell_types: Any, **options: Any) -> tuple[Dynamics, Evidence, float]:
    """Fit the rates of :meth:`Model.from_estimator`."""
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(f"{type(estimator).__name__} has no predict_proba. Pass a classifier that gives probabilities.")
    checks.known_names(list(options), _ESTIMATOR_OPTIONS, "options of a fit that apply to an estimator")
    cohort, params = cohorts.read_for_new_fit(adata, cell_types, **options)
    layout, settings = cohort.layout, params.settings()
    raw = replace(settings, log=False)
    samples = {key: all_rates.set_up(cohort, raw, key, None) for key in all_rates.regression_keys(cohort)}

    def rate(kind: str, subjects: Sequence[int], **form: Any) -> Rate:
        chosen = [samples.get((kind, subject)) for subject in subjects]
        pairs = [None if r is None else (r.z, r.labels) for r in chosen]
        return classifiers.classify(estimator, pairs, MIN_EVENTS, **form)

    subjects = range(len(layout.modelled_populations))
    mean_division = np.array(
        [samples["division", i].labels.sum() / max(len(samples["division", i].labels), 1) for i in subjects]
    )
    death = (
        assembly.constant_death(mean_division, settings.death)
        if cohort.dying is None
        else rate("death", subjects, per_step=settings.death_per_step)
    )
    weights = rate("state", layout.stateful.tolist(), as_odds=True) if len(layout.stateful) else None
    extent = assembly.measure_extent(cohort, settings.max_density, None)
    model = assembly.assemble(layout, rate("division", subjects), death, weights, extent, settings.max_density)
    signs = random_signs(cohort.n_patients, np.random.default_rng(0))
    pvalues = {
        key: patient_pvalue(all_rates.set_up(cohort, settings, key, None), signs)
        for key, sample in samples.items()
        if sample.labels.sum() >= MIN_EVENTS
    }
    return model, all_rates.gather_evidence(cohort, settings, pvalues), params.radius
