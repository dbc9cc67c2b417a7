"""The terms that a rate's events can carry."""

import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures

from tissuedyn._core.fit.terms import affordable_terms, shared_ridge
from tissuedyn._core.model.basis import Basis

N_EVENTS = [0, 49, 50, 60, 79, 100, 150, 270, 600, 1_500, 10**6]


def chosen_powers(n_inputs, degree, own, n_events):
    """List each chosen term's powers of the inputs, whose spread rises with their position."""
    powers = PolynomialFeatures(degree).fit(np.zeros((1, n_inputs))).powers_
    terms = affordable_terms(Basis(n_inputs, degree, True), own, np.arange(n_inputs, dtype=float), n_events)
    assert (np.diff(terms) > 0).all()
    return set(map(tuple, powers[terms].tolist()))


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
@pytest.mark.parametrize("n_inputs", [1, 2, 3, 6, 15])
def test_terms_have_their_events_and_their_factors_and_none_is_lost_to_more_events(n_inputs, degree):
    own, single, fewer = n_inputs // 2, np.eye(n_inputs, dtype=int), set()
    for n_events in N_EVENTS:
        chosen = chosen_powers(n_inputs, degree, own, n_events)
        assert len(chosen) - 1 <= max(n_events // 10, 5)
        assert chosen >= {tuple(power * single[own]) for power in range(min(degree, 2) + 1)}
        assert chosen >= {tuple(powers - single[i]) for powers in chosen for i in np.flatnonzero(powers)}
        assert chosen >= fewer
        fewer = chosen


@pytest.mark.parametrize("n_events", N_EVENTS)
def test_two_types_keep_all_their_terms(n_events):
    assert len(chosen_powers(2, 2, 1, n_events)) == 6


@pytest.mark.parametrize(
    ("n_events", "expected"),
    [
        (50, "1 A C D E A^2"),
        (99, "1 A B C D E A^2"),
        (100, "1 A B C D E A^2 A*B A*C A*D A*E"),
        (199, "1 A B C D E A^2 A*B A*C A*D A*E"),
        (200, "1 A B C D E A^2 A*B A*C A*D A*E B^2 B*C B*D B*E C^2 C*D C*E D^2 D*E E^2"),
    ],
)
def test_the_own_count_comes_first_then_those_that_vary_most_then_whole_sets(n_events, expected):
    basis = Basis(5, 2, True)
    names = np.array(basis.term_names("ABCDE", times="*"))
    assert " ".join(names[affordable_terms(basis, 0, np.arange(5.0), n_events)]) == expected


def test_many_types_keep_only_the_products_with_the_own_count():
    chosen = chosen_powers(30, 2, 0, 10**6)
    assert len(chosen) == 1 + 30 + 30
    assert all(powers[0] for powers in chosen if sum(powers) == 2)


@pytest.mark.parametrize("n_types", [2, 6, 9])
def test_the_higher_terms_of_many_types_share_the_freedom_of_two(n_types):
    basis = Basis(n_types, 2, log=True)
    ridge = shared_ridge(basis, np.arange(basis.n_terms), own=1, scale=np.ones(n_types))
    assert ridge[: 1 + n_types].tolist() == [0, *[1] * n_types]
    assert ridge[basis.powers_of(1) == 2] == 10
    assert (1 / ridge[1 + n_types :]).sum() == pytest.approx(3 / 10)


def test_a_narrow_range_allows_no_more_curvature_per_doubling():
    basis = Basis(2, 2, log=True)
    wide, narrow = (shared_ridge(basis, np.arange(6), own=0, scale=np.array(s)) for s in ([2, 1], [0.5, 0.5]))
    np.testing.assert_allclose(narrow / np.maximum(wide, 1), [0, 1, 1, 1, 16, 16])
