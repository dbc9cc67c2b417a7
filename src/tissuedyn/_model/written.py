"""Check what users write down, and make a model's equations from it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.dynamics import Dynamics, Extent
from tissuedyn._core.model.rates import Function, Polynomial, Rate
from tissuedyn._data import checks
from tissuedyn._data.results.cohorts import given_death

_SEARCH_LIMIT = 1_023.0  # cells per neighbourhood, for a model that has seen no data
_SUM_TOLERANCE = 1e-6


def layout_of(cell_types: Sequence[str], states: Mapping[str, Sequence[str]] | None, state_rule: Any) -> Layout:
    """Check a written model's types and states."""
    names = [str(name) for name in checks.as_list(cell_types)]
    checks.known_names(list(states or ()), names, "cell types")
    for name, own in (states or {}).items():
        if isinstance(own, str) or len(own) < 2:
            raise ValueError(f"states[{name!r}] must be a list of at least two states, not {own!r}.")
    if bool(states) != (state_rule is not None):
        raise ValueError("Give both the states and the rule for their shares, or neither.")
    return Layout.of(names, states=states)


def from_coefficients(
    layout: Layout,
    coefficients: Any,
    *,
    death: Any,
    degree: int,
    transform: Any,
    max_division: Any,
    max_counts: Any,
    state_coefficients: Any,
) -> Dynamics:
    """Make the equations of :meth:`Model.polynomial`."""
    checks.require_option(transform, ("log", None), "transform")

    def polynomial(values: Any, name: str, rows: Sequence[str], inputs: Sequence[str], cap: Any) -> Polynomial:
        basis = Basis(len(inputs), degree, log=transform == "log")
        matrix = np.array(values, float, ndmin=2)
        if matrix.shape != (len(rows), basis.n_terms) or not np.isfinite(matrix).all():
            raise ValueError(
                f"{name} has shape {matrix.shape}. It needs finite numbers in a row for each of {checks.listing(rows)} "
                f"and a column for each of {checks.listing(basis.term_names(inputs))}."
            )
        return Polynomial.of(basis, matrix, cap)

    names = layout.populations
    cap = checks.per_name(1 if max_division is None else max_division, names, "max_division", 1, high=1)
    division = polynomial(coefficients, "coefficients", names, names, cap)
    state_weights = None
    if state_coefficients is not None:
        state_weights = polynomial(state_coefficients, "state_coefficients", layout.state_names, layout.types, None)
    return _assemble(layout, division, _constant_death(death, layout), state_weights, max_counts)


def from_functions(layout: Layout, division: Any, death: Any, state_shares: Any, max_counts: Any) -> Dynamics:
    """Make the equations of :meth:`Model.from_functions`."""
    _require_function(division, "division")
    state_weights = None
    if state_shares is not None:
        _require_function(state_shares, "state_shares")
        shares = Function.of(state_shares, len(layout.stateful), "state_shares")
        state_weights = Function.of(partial(_checked_shares, shares, layout), len(layout.stateful), "state_shares")
    if callable(death):
        death = Death.from_rate(Function.of(death, layout.n_modelled, "death"))
    else:
        death = _constant_death(death, layout)
    return _assemble(layout, Function.of(division, layout.n_modelled, "division"), death, state_weights, max_counts)


def _require_function(function: Callable, name: str) -> None:
    if not callable(function):
        raise TypeError(f"{name} must be a function of the compositions, not {function!r}.")


def _constant_death(death: Any, layout: Layout) -> Death:
    rates = np.array([np.nan]) if death is None else given_death(death, layout)
    if np.isnan(rates).any():
        raise ValueError(f"death needs a value for each of {checks.listing(layout.populations)}.")
    return Death.constant(rates)


def _checked_shares(function: Function, layout: Layout, totals: np.ndarray) -> np.ndarray:
    shares = function(totals, np.arange(len(layout.stateful))[None])
    into_types = layout.membership[layout.stateful]
    has_states = into_types.any(axis=0)
    if not ((shares >= 0).all() and np.allclose(shares @ into_types, has_states, atol=_SUM_TOLERANCE)):
        raise ValueError("state_shares must return probabilities that sum to one over each type's states.")
    return shares


def _assemble(layout: Layout, division: Rate, death: Death, state_weights: Rate | None, max_counts: Any) -> Dynamics:
    limits = np.full(len(layout.types), _SEARCH_LIMIT)
    held = np.full(len(layout.types), np.nan)
    if max_counts is None:
        extent = Extent(np.full(layout.n_modelled, _SEARCH_LIMIT), limits, held)
        return Dynamics.assemble(layout, division, death, state_weights, extent, None)
    top = checks.per_name(max_counts, layout.populations, "max_counts", strict=True)
    extent = Extent(top, np.maximum(2 * top @ layout.membership, limits), held)
    return Dynamics.assemble(layout, division, death, state_weights, extent, "boundary")
