"""Models from scikit-learn's classifiers."""

import pickle

import numpy as np
import pytest
from benchmarks.truths import CROWDED, TRUTHS, fit, grow, log, share_error
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, SplineTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import tissuedyn as td
from tissuedyn._core.model.classifiers import Chance

TYPES = ["Fibroblast", "Macrophage"]
COUNTS = np.random.default_rng(0).uniform(1, 40, (30, 2))
QUADRATIC = make_pipeline(
    FunctionTransformer(log),
    PolynomialFeatures(include_bias=False),
    FunctionTransformer(lambda terms: 1e3 * terms),  # which leaves next to nothing of the default penalty
    LogisticRegression(solver="newton-cholesky", tol=1e-10),
)


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):  # boosting's threads crawl on a busy machine
        yield


@pytest.mark.parametrize("options", [{}, {"covariates": ["Tumor"], "death": 0.03, "max_density": "global"}])
def test_logistic_regression_gives_the_model_of_a_fit(fitted, options):
    keys = set(fitted.uns), set(fitted.obs)
    model = td.Model.from_estimator(fitted, QUADRATIC, TYPES, patient_key="patient", **options)
    assert (set(fitted.uns), set(fitted.obs)) == keys
    assert not hasattr(QUADRATIC[-1], "coef_")
    td.tl.fit(fitted, TYPES, patient_key="patient", penalty=0, **options)
    stored = td.Model.from_adata(fitted)
    np.testing.assert_allclose(model.growth(COUNTS), stored.growth(COUNTS), atol=1e-5)
    ours, theirs = model.fixed_points(), stored.fixed_points()
    np.testing.assert_allclose(ours[TYPES], theirs[TYPES], rtol=1e-3)
    assert ours["stability"].equals(theirs["stability"])
    # Only the fit is scored on held-out patients.
    assert ours["reason"].equals(theirs["reason"].replace("differs within and between images", ""))
    assert ours["caveats"].str.contains("not checked on held-out data").all()


@pytest.mark.parametrize(
    "estimator",
    [make_pipeline(SplineTransformer(), LogisticRegression()), HistGradientBoostingClassifier(random_state=0)],
    ids=["splines", "boosting"],
)
def test_flexible_estimators_find_the_demos_stable_points(young, estimator):
    model = td.Model.from_estimator(young, estimator, TYPES, patient_key="patient", death=0.04)
    model = pickle.loads(pickle.dumps(model))
    points = model.fixed_points().query("stability == 'stable' and reason in ('', 'lost with other death')")
    stable = points[TYPES].to_numpy()
    np.testing.assert_allclose(log(stable), [[4, 0], [5, 5]], atol=0.6)
    assert points["supported"].any()  # the other lies so near a saddle that another death removes both
    ends = td.sim.ode(model, initial=1.05 * stable, n_steps=600, save_every=600, intervals=False).X[1::2]
    np.testing.assert_allclose(ends, stable, rtol=0.01)
    in_space = td.sim.population(model, initial=stable[1], size=600, n_steps=10, rng=0)
    np.testing.assert_allclose(in_space.X[-1], stable[1], rtol=0.2)


def test_a_staircase_is_smoothed_without_moving_its_step():
    counts = np.arange(100.0)[:, None]
    tree = DecisionTreeClassifier().fit(counts, counts[:, 0] > 21)
    assert Chance(tree).is_staircase(counts)
    assert not Chance(LogisticRegression().fit(counts, counts[:, 0] % 30 > 21)).is_staircase(counts)
    smooth = Chance(tree, smoothed=True)
    assert smooth(np.array([[0], [10], [21.5], [45]])) == pytest.approx([0, 0, 0.5, 1], abs=0.05)
    rises = np.diff(smooth(np.arange(0, 60, 0.1)[:, None]))
    assert -1e-12 < rises.min() < rises.max() < 0.02


def test_an_estimator_fits_death_labels_too():
    adata, options = grow(CROWDED, 0, 30), {"death": "dying", "durations": (1, 2)}
    ours = td.Model.from_estimator(adata, QUADRATIC, **options)
    np.testing.assert_allclose(ours.growth(COUNTS), fit(adata, penalty=0, **options).growth(COUNTS), atol=1e-5)


def test_an_estimator_learns_states():
    truth = TRUTHS["three states"]
    adata = grow(truth, 0, 40)
    assert share_error(truth, td.Model.from_estimator(adata, QUADRATIC), adata) < 0.03


def test_a_type_with_too_few_divisions_gets_a_constant_rate(fitted):
    macrophages = fitted.obs["cell_type"] == "Macrophage"
    fitted.obs["dividing"] &= ~macrophages | ((fitted.obs["dividing"] & macrophages).cumsum() <= 2)
    model = td.Model.from_estimator(fitted, QUADRATIC, TYPES)
    np.testing.assert_allclose(model.division(COUNTS)[:, 1], 2 / macrophages.sum())
    with pytest.warns(UserWarning, match=r"Division equals death everywhere for \['Macrophage'\]"):
        assert not model.fixed_points()["supported"].any()


def test_an_estimator_that_fits_noise_supports_no_point(young):
    young.obs["dividing"] = np.random.default_rng(0).permutation(young.n_obs) % 20 == 0
    table = td.Model.from_estimator(young, DecisionTreeClassifier(max_depth=8, random_state=0), TYPES).fixed_points()
    assert len(table) > 1
    assert not table["supported"].any()


def test_bad_estimators_and_options_are_refused(fitted):
    with pytest.raises(TypeError, match="LinearSVC has no predict_proba"):
        td.Model.from_estimator(fitted, LinearSVC(), TYPES)
    with pytest.raises(KeyError, match="'penalty' is not among the options"):
        td.Model.from_estimator(fitted, QUADRATIC, TYPES, penalty=3)
