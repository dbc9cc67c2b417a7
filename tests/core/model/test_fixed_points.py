"""Fixed points against theory, scipy's root finder and the authors' package."""

import itertools

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq, root
from scipy.special import expit, logit

import tissuedyn as td
from tissuedyn._core.model import basins, fixed_points, tracking
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.death_evidence import DeathEvidence
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.resamples import N_FOLDS, Deviations
from tissuedyn._core.model.verdict import RateTest, Slopes
from tissuedyn._data.results.fixed_points import fixed_point_table, point_names, read_points
from tissuedyn._model.parts import dynamics_of, stored_fixed_points

CIRCUITS = {
    "coexistence": {"stable": [(4, 4)], "semi-stable": [(4, 0), (0, 4)], "unstable": [(0, 0)]},
    "threshold": {"stable": [(4, 4), (0, 4)], "semi-stable": [(0, 0), (4, 0), (2, 4)], "unstable": [(2, 0)]},
    "double_threshold": {
        "stable": [(4, 4), (4, 0), (0, 4), (0, 0)],
        "semi-stable": [(2, 0), (0, 2), (2, 4), (4, 2)],
        "unstable": [(2, 2)],
    },
    "exclusion": {"stable": [(6, 0), (0, 6), (0, 0)], "semi-stable": [(2, 0), (0, 2)], "unstable": []},
}


def logs(table, model):
    return np.log2(1 + table[list(model.cell_types)].to_numpy())


def assert_same_points(found, expected, tolerance):
    assert len(found) == len(expected)
    if len(expected):
        gaps = np.abs(np.asarray(found)[:, None] - expected).max(axis=2)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < tolerance


def from_growth(growth, n_types=1, **options):
    return td.Model.from_functions(list("ABCDEFGHIJKL")[:n_types], lambda n: 0.3 + growth(n), 0.3, **options)


def lotka_volterra(n_types, seed):
    """Competitors, with every fixed point and its eigenvalues by linear algebra."""
    rng = np.random.default_rng(seed)
    rates, rivalry = rng.uniform(0.01, 0.03, n_types), rng.uniform(0, 2.5e-4, (n_types, n_types))
    np.fill_diagonal(rivalry, 5e-4)
    points = []
    for face in map(np.array, itertools.product([False, True], repeat=n_types)):
        point = np.zeros(n_types)
        point[face] = np.linalg.solve(rivalry[np.ix_(face, face)], rates[face])
        if (point[face] > 0).all():
            points.append(point)
    leading = [np.linalg.eigvals(np.diag(rates - rivalry @ x) - x[:, None] * rivalry).real.max() for x in points]
    return from_growth(lambda n: rates - n @ rivalry.T, n_types), np.array(points), np.array(leading)


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_known_circuits(name):
    model = td.datasets.circuit(name)
    table = model.fixed_points()
    assert table["supported"].all()
    assert len(table) == sum(map(len, CIRCUITS[name].values()))
    for stability, expected in CIRCUITS[name].items():
        assert_same_points(logs(table[table["stability"] == stability], model), expected, 1e-4)


@pytest.mark.parametrize("n_types", [1, 2, 3, 6])
def test_every_face_is_searched(n_types):
    model, points, leading = lotka_volterra(n_types, n_types)
    table = model.fixed_points()
    found = table[list(model.cell_types)].to_numpy()
    assert_same_points(found, points, 1e-5)
    nearest = np.abs(found[:, None] - points).max(axis=2).argmin(axis=1)
    np.testing.assert_allclose(table["eigenvalue"], leading[nearest], atol=1e-7)
    assert (leading[nearest][table["stability"] == "stable"] < 0).all()


def test_with_twelve_types_the_attractor_is_still_found():
    model, points, leading = lotka_volterra(12, 0)
    with pytest.warns(UserWarning, match="With over 10 types"):
        table = model.fixed_points()
    found = table[list(model.cell_types)].to_numpy()
    assert_same_points(found[table["eigenvalue"] < 0], points[leading < 0], 1e-5)
    assert_same_points(found[(found > 0).sum(axis=1) <= 2], points[(points > 0).sum(axis=1) <= 2], 1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_no_root_that_scipy_finds_is_missed(seed):
    rng = np.random.default_rng(seed)
    beta = rng.normal(0, [0.5, 0.5, 0.5, 0.1, 0.1, 0.1], (2, 6))
    beta[:, 0] += logit(0.02) - beta @ [1, 3, 3, 9, 9, 9]
    model = td.Model.polynomial(["A", "B"], beta, death=0.02, transform="log", max_counts=60, max_division=0.2)
    found = logs(model.fixed_points(), model)
    np.testing.assert_allclose((2**found - 1) * model.growth(2**found - 1), 0, atol=1e-8)
    starts = itertools.product(np.linspace(0.5, 6, 7), repeat=2)
    roots = [root(lambda u: model.growth(2 ** np.clip(u, 0, 10) - 1), start) for start in starts]
    inside = np.array([r.x for r in roots if r.success and np.abs(r.fun).max() < 1e-10 and r.x.min() > 0])
    assert np.abs(inside[:, None] - found).max(axis=2).min(axis=1).max() < 1e-5


@pytest.mark.parametrize(
    ("types", "stable", "others", "limits"),
    [
        (["T", "B"], [(5.77, 0), (0, 0)], [(0, 5.2), (4.27, 0)], (6.94, 7.25)),
        (
            ["Stroma", "Macrophage"],
            [(0, 5.21), (3.67, 2.3)],
            [(0, 0), (3.03, 0), (6.27, 0.95), (0.86, 5.17), (6.37, 0)],
            (6.95, 5.95),
        ),
    ],
)
def test_the_melanoma_points_of_the_authors_package(melanoma, types, stable, others, limits):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type", noise=2.5)
    td.tl.neighborhoods(melanoma, "cell_type", library_key="image", um_per_unit=1, tissue="box", edge="exclude")
    td.tl.fit(melanoma, types, transform=None, penalty=0, max_density=None)
    td.tl.fixed_points(melanoma)
    table = melanoma.uns["osdr"]["fixed_points"]
    found, is_stable = np.log2(1 + table[types].to_numpy()), (table["stability"] == "stable").to_numpy()
    within = (found <= limits).all(axis=1)
    assert_same_points(found[within & is_stable], stable, 0.05)
    assert_same_points(found[within & ~is_stable], others, 0.05)


@pytest.mark.parametrize(("threshold", "stability"), [(0.6, "semi-stable"), (1.4, "stable")])
def test_a_point_less_than_one_cell_from_a_rival_is_semi_stable(threshold, stability):
    table = from_growth(lambda n: 1e-4 * (n - threshold) * (20 - n)).fixed_points()
    assert table["stability"].tolist() == [stability, "unstable", "stable"]
    assert table["eigenvalue"][0] == pytest.approx(-2e-3 * threshold)


def test_an_interior_point_keeps_its_stability_beside_a_rival():
    table = from_growth(lambda n: 1e-4 * (n - 19.5) * (20 - n)).fixed_points()
    assert table["stability"].tolist() == ["stable", "unstable", "stable"]


def test_a_type_whose_division_equals_its_death_has_no_isolated_point():
    model = from_growth(lambda n: (0.02 - 0.001 * n) * [1, 0], 2, max_counts=30)
    with pytest.warns(UserWarning, match=r"Division equals death everywhere for \['B'\]"):
        table = model.fixed_points()
    assert set(table["stability"]) == set(table["reason"]) == {"not isolated"}
    assert not table["supported"].any()


def test_a_type_without_divisions_has_no_isolated_point(fitted):
    fitted.obs["dividing"] &= fitted.obs["cell_type"] != "Macrophage"
    td.tl.fit(fitted, ["Fibroblast", "Macrophage"])
    with pytest.warns(UserWarning, match=r"Division equals death everywhere for \['Macrophage'\]"):
        td.tl.fixed_points(fitted)
    assert set(fitted.uns["osdr"]["fixed_points"]["stability"]) == {"not isolated"}


def test_a_line_of_points_is_not_taken_for_many_stable_ones():
    table = from_growth(lambda n: 0.02 * np.cos(np.log1p(n @ np.ones((2, 2))) / 2), 2).fixed_points()
    assert table["stability"].tolist() == ["unstable", *["not isolated"] * 3]
    np.testing.assert_allclose((table["A"] + table["B"])[1:], np.expm1(np.pi))


def test_a_centre_is_neither_stable_nor_unstable():
    centre = from_growth(lambda n: (n[:, ::-1] - [25, 15]) * [-0.002, 0.002], 2).fixed_points().iloc[-1]
    assert centre["stability"] == "semi-stable"
    assert centre[["A", "B", "eigenvalue_imag"]].tolist() == pytest.approx([15, 25, np.sqrt(0.05 * 0.03)], rel=1e-5)


def test_a_slow_type_is_not_taken_for_a_neutral_one():
    table = from_growth(lambda n: (20 - n) * [1e-3, 1e-9], 2).fixed_points()
    assert table["stability"].tolist() == ["unstable", "semi-stable", "semi-stable", "stable"]


def test_a_point_between_two_flat_slopes_is_found():
    def division(n):
        return np.column_stack((0.04 * expit(-2 * (n[:, 0] - 30 - n[:, 1])), 0.04 / (1 + n[:, 1] / 30)))

    stable = td.Model.from_functions(["A", "B"], division, 0.02).fixed_points().query("stability == 'stable'")
    np.testing.assert_allclose(stable[["A", "B"]], [[60, 30]])


def test_a_point_past_the_search_is_found_if_the_flow_rests_there():
    model = td.Model.from_functions(["A"], lambda n: 0.04 / (1 + n / 5_000), 0.02)
    np.testing.assert_allclose(model.fixed_points()["A"], [0, 5_000])
    intercept = np.log(0.02 / 0.98) + 0.3 * np.log2(5_001)
    model = td.Model.polynomial(["A"], [[intercept, -0.3]], death=0.02, degree=1, transform="log")
    np.testing.assert_allclose(model.fixed_points()["A"], [0, 5_000])


@pytest.mark.parametrize(("n_types", "seed"), [(2, 0), (2, 1), (3, 2), (3, 3), (4, 4)])
def test_steep_circuits_have_the_point_that_linear_algebra_gives(n_types, seed):
    rng = np.random.default_rng(seed)
    slopes = np.where(np.eye(n_types), -1, rng.uniform(-0.8, 0.8, (n_types, n_types)) / n_types)
    point, steepness = rng.uniform(10, 80, n_types), 10 ** rng.uniform(-0.5, 0.7, n_types)
    names = list("ABCD")[:n_types]
    model = td.Model.from_functions(names, lambda n: 0.04 * expit(steepness * ((n - point) @ slopes.T)), 0.02)
    np.testing.assert_allclose(model.fixed_points().query("stability == 'stable'")[names], [point], rtol=1e-6)


def test_a_section_has_its_own_points():
    section = td.datasets.circuit("exclusion").hold({"B": 1})
    expected = [brentq(lambda a: section.growth([a])[0], *ends) for ends in ((0, 15), (15, 100))]
    np.testing.assert_allclose(section.fixed_points()["A"], [0, *expected], rtol=1e-7)


@pytest.mark.parametrize("threshold", [3, 18])
def test_a_point_made_by_the_density_correction_is_unsupported(threshold):
    # The second threshold is itself a root close to the stable point, which must not vouch for it.
    table = from_growth(lambda n: 0.02 * np.tanh((n - threshold) / 4), max_counts=22).fixed_points()
    assert table["A"].iloc[-1] == pytest.approx(22, abs=0.5)
    assert table["stability"].iloc[-1] == "stable"
    assert table["reason"].iloc[-1] == "made by the density correction"


def test_a_point_that_the_correction_only_nudges_is_supported():
    table = from_growth(lambda n: 1e-3 * (20 - n), max_counts=19).fixed_points()
    assert 18 < table["A"][1] < 19.9
    assert table["supported"].all()


CLEAR = RateTest(n_events=500, n_terms=5, pvalue=1e-4, heldout_gain=0.01, heldout_error=0.002)


def reasons(model, counts, tests, deviations=(), pooled=True, images=()):
    """Judge a written model's points as if each type had cells with these counts, and its division this test."""
    dynamics, n_types = dynamics_of(model), len(model.cell_types)
    evidence = Evidence(
        dynamics.layout,
        counts=np.tile(counts, (n_types, 1)),
        cell_type=np.repeat(np.arange(n_types), len(counts)),
        images=np.reshape(images, (-1, n_types)),
        tests={("division", i): test for i, test in enumerate(tests)},
        deviations={("division", i): own for i, own in enumerate(deviations)},
        death_is_assumed=True,
        death=DeathEvidence(spread=np.zeros(n_types), carried_away=np.zeros(n_types)),
        pooled=pooled,
    )
    return fixed_point_table(dynamics, evidence)["reason"].tolist()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"n_events": 49}, "too few divisions"),
        ({"pvalue": 0.5}, "no neighbourhood effect"),
        ({"heldout_gain": 0.001}, "no gain in held-out patients"),
        ({"slopes": Slopes(within=1, between=0, error=0.1)}, "differs within and between images"),
    ],
)
def test_a_point_needs_evidence_on_every_type_even_an_absent_one(change, reason):
    model = td.datasets.circuit("coexistence")
    counts = 2 ** np.random.default_rng(0).uniform(0, 5, (2_000, 2)) - 1
    assert (model.fixed_points()[model.cell_types[1]] == 0).sum() == 2
    assert reasons(model, counts, [CLEAR, CLEAR._replace(**change)]) == [reason] * 4


def test_unlike_slopes_count_against_a_pooled_fit_alone():
    counts = 2 ** np.random.default_rng(0).uniform(0, 5, (2_000, 2)) - 1
    tests = [CLEAR._replace(slopes=Slopes(within=1, between=0, error=0.1))] * 2
    assert reasons(td.datasets.circuit("coexistence"), counts, tests, pooled=False) == [""] * 4


@pytest.mark.parametrize(("centre", "reason"), [(4, ""), (5, "large unmodelled flux")])
def test_images_that_would_all_shrink_are_not_at_rest(centre, reason):
    rng = np.random.default_rng(0)
    counts, images = 2 ** rng.uniform(0, 5, (2_000, 2)) - 1, 2 ** rng.normal(centre, 0.3, (500, 2)) - 1
    written = dynamics_of(td.datasets.circuit("coexistence"))
    assumed = written.with_rates(death=Death.from_params({}, 2).with_mean_division(written.death.means))
    assert reasons(td.Model(assumed), counts, [CLEAR] * 2, images=images) == [reason] * 4
    assert reasons(td.Model(written), counts, [CLEAR] * 2, images=images) == [""] * 4


def declining(death):
    """One type that is stable at 20 cells, and grows by at most 0.02 a step."""
    return td.Model.from_functions(["A"], lambda n: np.maximum(death + 1e-3 * (20 - n), 0), death)


@pytest.mark.parametrize(
    ("low", "high", "supported"), [(10, 30, True), (45, 90, False), (5, 19, False), (21, 40, False)]
)
def test_a_point_needs_data_on_both_sides(low, high, supported):
    found = reasons(declining(death=0.02), np.linspace(low, high, 500)[:, None], [CLEAR])
    assert found == ["outside the data", "" if supported else "outside the data"]


@pytest.mark.parametrize(("death", "reason"), [(0.02, ""), (0.3, "lost with other death")])
def test_a_point_must_outlast_a_quarter_more_death(death, reason):
    assert reasons(declining(death), np.linspace(10, 30, 500)[:, None], [CLEAR])[1] == reason


@pytest.mark.parametrize(("error", "reason"), [(0.3, ""), (3, "lost in resamples")])
def test_a_point_must_come_back_in_halves_of_the_patients(error, reason):
    model = td.Model.polynomial(["A"], [[logit(0.02) + 2, -0.5]], death=0.02, degree=1, transform="log")
    of_intercept = np.random.default_rng(0).normal(0, error, N_FOLDS) / np.sqrt(
        N_FOLDS
    )  # moves the point by twice as many doublings
    deviations = Deviations(np.column_stack((of_intercept, np.zeros(N_FOLDS))), np.zeros(N_FOLDS))
    assert reasons(model, np.linspace(5, 30, 500)[:, None], [CLEAR], [deviations])[1] == reason


def test_stability_that_rests_on_less_than_one_cell_is_unsupported():
    model = from_growth(lambda n: np.column_stack((1e-3 * (20 + 5 * n[:, 1] - n[:, 0]), 0.01 * (n[:, 1] - 0.5))), 2)
    counts = 2 ** np.random.default_rng(0).uniform(0, 5, (2_000, 2)) - 1
    assert model.fixed_points().loc[1, ["A", "stability"]].tolist() == [pytest.approx(20), "stable"]
    assert reasons(model, counts, [CLEAR, CLEAR])[1] == "outside the data"


def test_the_demo_has_its_two_stable_points(fitted):
    model = td.Model.from_adata(fitted)
    assert_same_points(
        logs(model.fixed_points().query("stability == 'stable' and supported"), model), [(4, 0), (5, 5)], 0.5
    )


def test_labels_without_an_effect_support_no_point(fitted):
    fitted.obs["dividing"] = np.random.default_rng(0).permutation(fitted.n_obs) % 20 == 0
    td.tl.fit(fitted, ["Fibroblast", "Macrophage"], patient_key="patient")
    assert not td.Model.from_adata(fitted).fixed_points()["supported"].any()


def test_the_table_can_be_read_back_and_named():
    model = td.Model.from_functions(["T/NK", "stability"], lambda n: 0.04 / (1 + n / [30, 1 / 3]), 0.02)
    points = read_points(stored_fixed_points(model), model.cell_types)
    assert points.stability[[0, -1]].tolist() == ["unstable", "stable"]
    assert point_names(model.cell_types, points.counts) == [
        "empty",
        "T/NK 30",
        "stability 0.333",
        "T/NK 30, stability 0.333",
    ]


def allee(low, high):
    """One type with an unstable point at `low` and a stable one at `high`, in log2 units."""
    beta = [[logit(0.02) - low * high / 2, (low + high) / 2, -0.5]]
    return dynamics_of(td.Model.polynomial(["A"], beta, death=0.02, transform="log"))


def test_track_follows_points_and_reports_the_lost():
    members = [allee(2, 4), allee(2.3, 3.6), allee(2, 6), allee(4.2, 8)]
    found = tracking.track(Dynamics.stack(members), fixed_points.find(members[0]), within=1)
    expected = [[0, 2, 4], [0, 2.3, 3.6], [0, 2, np.nan], [0, np.nan, np.nan]]
    np.testing.assert_allclose(np.log2(1 + found[..., 0]), expected, atol=1e-6)


def test_track_finds_a_semi_stable_point_in_its_own_model():
    model = allee(0.5, 4)
    points = fixed_points.find(model)
    assert points.stability[0] == "semi-stable"
    np.testing.assert_allclose(tracking.track(model, points, within=1)[0], points.counts, atol=1e-6)


@pytest.mark.parametrize("name", ["threshold", "exclusion"])
def test_fates_match_scipy(name):
    model = td.datasets.circuit(name)
    starts = 2 ** np.random.default_rng(0).uniform(0, 7, (30, 2)) - 1
    starts[:4, 0] = starts[3:7, 1] = 0
    flat = solve_ivp(
        lambda _, x: x * model.growth(np.maximum(x, 0).reshape(-1, 2)).ravel(), (0, 3_000), starts.ravel(), rtol=1e-7
    )
    points = fixed_points.find(dynamics_of(model))
    fate = basins.fates(dynamics_of(model), points, starts)
    assert fate.min() >= 0
    np.testing.assert_allclose(points.counts[fate], flat.y[:, -1].reshape(-1, 2), atol=0.01)


@pytest.mark.parametrize(
    ("growth", "n_types", "starts", "expected"),
    [
        (lambda n: 1e-8 * (20 - n), 1, [[1], [90]], [1, 1]),
        (lambda n: 1e-3 * (20 - n), 1, [[20]], [1]),
        (lambda n: 1e-3 * (20 - n), 1, [[1e-6], [0]], [1, 0]),
        (lambda n: 0.02, 1, [[1]], [-1]),
        (lambda n: (n[:, ::-1] - [25, 15]) * [-1e-4, 1e-4], 2, [[10, 10]], [-1]),
    ],
    ids=["slow", "at rest", "trace", "runaway", "cycle"],
)
def test_fates_in_special_cases(growth, n_types, starts, expected):
    model = dynamics_of(from_growth(growth, n_types))
    assert basins.fates(model, fixed_points.find(model), np.array(starts, float)).tolist() == expected
