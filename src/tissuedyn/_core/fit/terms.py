"""Which terms a rate's events can carry, and how hard each is penalised."""

import numpy as np

from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.verdict import EVENTS_PER_TERM, FEWEST_TERMS

_PER_DEGREE = 10.0  # how much harder each further degree is penalised
_MOST_TERMS = 100  # beyond the linear ones; the time grows with their square, and the penalty leaves little of them


def affordable_terms(basis: Basis, own: int, spread: np.ndarray, n_events: int) -> np.ndarray:
    """Choose terms for so many events, and give their positions in the basis.

    First come the cell's `own` count and its square, then the other counts in the order of their `spread`. Higher
    terms follow in whole sets: by degree, and within it those that hold the own count before the rest.
    """
    n_left = max(n_events // EVENTS_PER_TERM, FEWEST_TERMS)
    degrees, own_powers = basis.term_degrees, basis.powers_of(own)
    chosen = (own_powers == degrees) & (degrees <= 2)
    n_left -= int(chosen[1:].sum())
    if basis.degree > 0:
        others = 1 + np.argsort(-spread, kind="stable")
        others = others[others != 1 + own][:n_left]
        chosen[others] = True
        n_left -= len(others)
    n_left = min(n_left, _MOST_TERMS)
    for degree in range(2, basis.degree + 1):
        for with_own in (True, False):
            wanted = (degrees == degree) & ((own_powers > 0) == with_own) & ~chosen
            n_left -= int(wanted.sum())
            if n_left < 0:
                return np.flatnonzero(chosen)
            chosen |= wanted
    return np.flatnonzero(chosen)


def ridge_by_degree(degrees: np.ndarray) -> np.ndarray:
    """Weight terms in the penalty by their degree alone; the intercept goes free."""
    return np.where(degrees > 0, _PER_DEGREE ** (degrees - 1.0), 0)


def shared_ridge(basis: Basis, terms: np.ndarray, own: int, scale: np.ndarray) -> np.ndarray:
    """Weight terms so that higher ones which hold other types are, all together, as free as they are with two types.

    Their number grows with the square of the types', and would else bring more noise than the linear terms. Where an
    input's `scale` is under a doubling, as at rest, they are held to the curvature that one doubling would allow: a
    bend that is fitted to so narrow a range would decide every forecast beyond it.
    """
    degrees = basis.term_degrees[terms]
    ridge = ridge_by_degree(degrees)
    holds_others = basis.powers_of(own)[terms] < degrees
    for degree in range(2, basis.degree + 1):
        sharing = holds_others & (degrees == degree)
        ridge[sharing] *= max(sharing.sum() / degree, 1)  # two types have as many such terms as their degree
    for position in np.flatnonzero(scale < 1).tolist():
        ridge /= scale[position] ** (2 * basis.powers_of(position)[terms] * (holds_others & (degrees > 1)))
    return ridge
