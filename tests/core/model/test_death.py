"""Death as a constant, or fitted to a marker."""

import numpy as np
import pytest
from benchmarks.truths import CROWDED, fit, grow, log, stable_gap
from statsmodels.discrete.discrete_model import Logit

import tissuedyn as td

COUNTS = np.array([[5.0, 20], [15, 15], [30, 8]])


@pytest.fixture(scope="module")
def _cohort():
    return grow(CROWDED, 10)


@pytest.fixture
def cohort(_cohort):
    return _cohort.copy()


def death(model):
    return model.division(COUNTS) - model.growth(COUNTS)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(None, [np.nan] * 2), (0.05, [0.05] * 2), ([0.01, 0.02], [0.01, 0.02]), ({"B": 0.04}, [np.nan, 0.04])],
)
def test_constant_death_is_as_given_or_the_mean_division(cohort, given, expected):
    expected = np.where(np.isnan(expected), cohort.obs.groupby("cell_type", observed=True)["dividing"].mean(), expected)
    np.testing.assert_allclose(death(fit(cohort, death=given, max_density=None)), [expected] * 3)
    np.testing.assert_allclose(cohort.uns["osdr"]["summary"]["death"], expected)


def test_death_labels_are_fitted_by_logistic_regression(cohort):
    model = fit(cohort, death="dying", degree=1, penalty=0, max_density=None)
    for column, name in enumerate(model.cell_types):
        cells = cohort[cohort.obs["cell_type"] == name]
        features = log(cells.obsm["neighborhood"].to_numpy())
        reference = Logit(cells.obs["dying"].to_numpy(), np.insert(features, 0, 1, axis=1)).fit(disp=False)
        expected = reference.predict(np.insert(log(COUNTS), 0, 1, axis=1))
        np.testing.assert_allclose(death(model)[:, column], expected, rtol=1e-4)


def test_death_labels_recover_what_mean_division_gets_wrong(cohort):
    assert stable_gap(CROWDED, fit(cohort)) > 1.25
    model = fit(cohort, death="dying")
    assert stable_gap(CROWDED, model) < 0.6
    assert cohort.uns["osdr"]["death_summary"]["shows_effect"].all()
    assert model.fixed_points().query("stability == 'stable'")["supported"].tolist() == [True]


def test_a_marker_that_stays_on_longer_means_less_death(cohort):
    plain = fit(cohort, death="dying", max_density=None)
    longer = fit(cohort, death="dying", durations=(6, 18), max_density=None)
    np.testing.assert_allclose(longer.division(COUNTS), plain.division(COUNTS))
    np.testing.assert_allclose(death(longer), death(plain) / 3)
    dying = cohort.obs.groupby("cell_type", observed=True)["dying"].mean()
    np.testing.assert_allclose(cohort.uns["osdr"]["summary"]["death"], dying / 3)


def test_a_marker_without_deaths_is_reported(cohort):
    cohort.obs["dying"] &= cohort.obs["cell_type"] == "A"
    model = fit(cohort, death="dying", max_density=None)
    assert "no deaths" in cohort.uns["osdr"]["death_summary"].loc["B", "status"]
    assert not death(model)[:, 1].any()


def test_durations_that_make_death_no_probability_are_refused_in_space(cohort):
    fit(cohort, death="dying", durations=(100, 1))
    with pytest.raises(ValueError, match="probabilities per step"):
        td.sim.population(cohort, n_steps=1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"death": "CASP3"}, KeyError, "CASP3"),
        ({"death": "dying", "durations": (1, 0)}, ValueError, "durations must be"),
        ({"death": [0.1, 0.1, 0.1]}, ValueError, "death has 3 values"),
        ({"death": 2}, ValueError, "at most 1"),
    ],
)
def test_bad_death_is_refused(cohort, options, error, message):
    with pytest.raises(error, match=message):
        fit(cohort, **options)
