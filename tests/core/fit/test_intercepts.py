"""The regression with random intercepts, against scipy on the likelihood in which every intercept is a parameter."""

import numpy as np
import pytest
from planted_rates import Cells, means_by, planted_cells
from scipy.optimize import minimize
from scipy.special import expit

from tissuedyn._core.fit.intercepts import Intercepts
from tissuedyn._core.fit.regression import Regression

PENALTY = 5
N_PATIENTS = 8
CASES = {
    "images are patients": (1, Intercepts(0, 0.8)),
    "with the images' means": (1, Intercepts(0, 0.8, image_means=True)),
    "patients alone differ": (3, Intercepts(0.6, 0)),
    "nested": (3, Intercepts(0.6, 0.3)),
    "nested, with the patients' means": (3, Intercepts(0.6, 0.3, patient_means=True)),
    "nested, with both means": (3, Intercepts(0.6, 0.3, patient_means=True, image_means=True)),
    "means alone": (3, Intercepts(0, 0, patient_means=True, image_means=True)),
}


class Joint:
    """The penalised log-loss in the coefficients and all intercepts, written out with a column for each."""

    def __init__(self, cells, scaling, intercepts, weights=1):
        linear = (cells.inputs - scaling.center) / scaling.scale
        a, b = linear.T
        blocks = [  # columns, and the penalty on each
            (np.ones((len(a), 1)), 0),
            (linear, PENALTY),
            (cells.adjusters, 0.01),
            (np.column_stack((a * a, a * b, b * b)), 10 * PENALTY),
        ]
        if intercepts.patient_means:
            blocks.append((means_by(cells.patient, linear), 1))
        if intercepts.image_means:
            blocks.append((means_by(cells.image, linear), 1))
        self.n_coefficients = sum(columns.shape[1] for columns, _ in blocks)
        for group, variance in ((cells.patient, intercepts.patient_variance), (cells.image, intercepts.image_variance)):
            if variance:
                blocks.append((group[:, None] == np.unique(group), 1 / variance))
        self.columns = np.hstack([columns for columns, _ in blocks])
        self.penalties = np.concatenate([np.full(columns.shape[1], penalty) for columns, penalty in blocks])
        self.labels, self.weights = cells.labels, weights
        start = np.zeros(len(self.penalties))
        self.best = minimize(self.loss, start, jac=self.gradient, hess=self.hessian, method="trust-exact", tol=1e-8)
        self.beta = self.best.x[: self.n_coefficients]

    def loss(self, params):
        logits = self.columns @ params
        return np.sum(self.weights * (np.logaddexp(0, logits) - self.labels * logits)) + self.penalties @ params**2 / 2

    def gradient(self, params):
        return (self.weights * (expit(self.columns @ params) - self.labels)) @ self.columns + self.penalties * params

    def hessian(self, params):
        chances = expit(self.columns @ params)
        return (self.columns.T * self.weights * chances * (1 - chances)) @ self.columns + np.diag(self.penalties)


@pytest.fixture(params=CASES)
def case(request):
    n_images, intercepts = CASES[request.param]
    cells = planted_cells(0, N_PATIENTS, n_images, 60, patient_sd=0.8, image_sd=0.5, n_adjusters=1)
    cells.labels[cells.image == 2] = False
    return cells, Regression(cells.design(2, n_runs=4), intercepts)


def assert_solves(regression, joint):
    beta, _, converged = regression.solve(PENALTY, regression.at_constant, 1e-8)
    assert converged
    np.testing.assert_allclose(beta, joint.beta, atol=1e-6)
    at, matrix = regression.expand(beta), regression.penalty_matrix(PENALTY)
    assert at.loss.sum() + beta @ matrix @ beta / 2 == pytest.approx(joint.best.fun, rel=1e-9)
    covariance = np.linalg.inv(joint.hessian(joint.best.x))[: len(beta), : len(beta)]
    np.testing.assert_allclose(np.linalg.inv(at.hessian.sum(axis=0) + matrix), covariance, atol=1e-6)


def with_patients(cells, chosen):
    """Copy the cells of some patients; one who is chosen twice becomes two."""
    parts = [np.flatnonzero(cells.patient == patient) for patient in chosen]
    rows, patient = np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    image = patient * (cells.image.max() + 1) + cells.image[rows]
    return Cells(cells.inputs[rows], cells.adjusters[rows], cells.labels[rows], image, patient)


def test_the_solution_its_loss_and_its_curvature_are_those_of_the_joint_likelihood(case):
    cells, regression = case
    assert_solves(regression, Joint(cells, regression.design.scaling, regression.intercepts))


def test_a_patient_who_counts_twice_is_two_patients(case):
    cells, regression = case
    repeats = np.array([2, 0, 1, 3, 0, 0, 1, 2])
    copied = with_patients(cells, np.repeat(np.arange(N_PATIENTS), repeats))
    reweighted = regression.reweighted(repeats, per_cell=False)
    assert_solves(reweighted, Joint(copied, regression.design.scaling, regression.intercepts))
    assert reweighted.n_events_and_cells == (copied.labels.sum(), len(copied.labels))


def test_a_cell_that_counts_twice_stays_in_its_image(case):
    cells, regression = case
    weights = np.random.default_rng(0).integers(0, 5, len(cells.labels))
    joint = Joint(cells, regression.design.scaling, regression.intercepts, weights)
    assert_solves(regression.reweighted(weights, per_cell=True), joint)


def test_leaving_a_run_out_is_a_fit_of_the_other_patients(case):
    cells, regression = case
    joint = Joint(with_patients(cells, [0, 1, 4, 5, 6, 7]), regression.design.scaling, regression.intercepts)
    without_second = regression.solve(PENALTY, regression.at_constant, 1e-8, without_run=1).beta
    np.testing.assert_allclose(without_second, joint.beta, atol=1e-6)

    full = regression.solve(PENALTY, regression.at_constant, 1e-8).expansion
    step = regression.steps_without_each_run(PENALTY, full)[1]
    assert np.linalg.norm(full.beta + step - joint.beta) < np.linalg.norm(step) / 4
