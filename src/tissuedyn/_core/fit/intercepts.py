"""The intercepts of patients and their images, and how they drop out of a regression.

An image's intercept is its patient's plus its own, each drawn from a normal distribution. For any coefficients they
are set to their best values, patient by patient, which leaves a loss in the coefficients alone.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.parallel import summing_kernel

_MAX_ITERATIONS = 100
_SETTLED = 1e-5  # logits in the last step, which leaves an error of about their square
_SAFE_STEP = 1.0  # logits; a Newton step no longer than this always lowers a logistic loss


class Intercepts(NamedTuple):
    """How far overall rates differ, as variances of the log-odds, and whether they may go with composition."""

    patient_variance: float = 0.0
    image_variance: float = 0.0
    patient_means: bool = False  # whether each patient's mean neighbourhood is a column
    image_means: bool = False


POOLED = Intercepts()
"""One intercept for all."""

FREE = Intercepts(image_variance=1e4)
"""Each image at its own rate, so that nothing is learned from differences between images."""


class Groups(NamedTuple):
    """How a regression's cells nest: in images, these in patients, and these in runs, such as folds."""

    image_starts: np.ndarray  # image `i` is the cells ``image_starts[i]:image_starts[i + 1]``
    patient_starts: np.ndarray  # the same for a patient's images
    run_starts: np.ndarray  # and for a run's patients
    patients: np.ndarray  # their codes in the cohort
    folds: np.ndarray  # the same for the runs, where those are its folds

    @property
    def image_sizes(self) -> np.ndarray:
        """The number of cells in each image."""
        return np.diff(self.image_starts)

    @property
    def n_runs(self) -> int:
        """The number of runs that have cells."""
        return len(self.run_starts) - 1

    @property
    def image_run(self) -> np.ndarray:
        """Each image's run."""
        return np.repeat(np.arange(self.n_runs), np.diff(self.patient_starts[self.run_starts]))

    def each_patient_a_run(self) -> "Groups":
        """Regroup, so that sums come out by patient."""
        return self._replace(run_starts=np.arange(len(self.patient_starts)))

    def by_image(self, per_cell: np.ndarray) -> np.ndarray:
        """Sum a value of the cells within each image."""
        return np.add.reduceat(per_cell, self.image_starts[:-1], dtype=float)

    def by_patient(self, per_image: np.ndarray) -> np.ndarray:
        """Sum the rows of the images within each patient."""
        return np.add.reduceat(per_image, self.patient_starts[:-1])

    def by_run(self, per_image: np.ndarray) -> np.ndarray:
        """Sum the rows of the images within each run."""
        return np.add.reduceat(per_image, self.patient_starts[self.run_starts[:-1]])

    def to_images(self, per_patient: np.ndarray) -> np.ndarray:
        """Give each image its patient's row."""
        return np.repeat(per_patient, np.diff(self.patient_starts), axis=0)


@summing_kernel
def _image_derivatives(
    odds: np.ndarray, labels: np.ndarray, weights: np.ndarray, intercept: float
) -> tuple[float, float]:
    """Compute the slope and curvature of one image's log-loss in its intercept."""
    factor = math.exp(intercept)
    slope = curvature = 0.0
    for i in range(len(odds)):
        against = 1 / (1 + odds[i] * factor)
        chance = odds[i] * factor * against
        slope += weights[i] * (chance - labels[i])
        curvature += weights[i] * chance * against
    return slope, curvature


@summing_kernel
def settle(
    odds: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    spread: np.ndarray,
    intercepts: np.ndarray,
) -> float:
    """Add to one patient's images' `intercepts` their best random parts, and give what those cost in log-loss.

    Image `i` is the cells ``starts[i]:starts[i + 1]``, and `spread` holds the patient's and the images' variance.
    """
    patient_variance, image_variance = spread
    if patient_variance == 0 and image_variance == 0:
        return 0.0
    own, precision, pull, steps = np.zeros((4, len(intercepts)))
    shared = 0.0
    for _ in range(_MAX_ITERATIONS):
        # In the quadratic expansion, an image asks for `pull / precision`, and its own intercept takes up a part.
        for i in range(len(own)):
            cells = slice(starts[i], starts[i + 1])
            slope, curvature = _image_derivatives(
                odds[cells], labels[cells], weights[cells], intercepts[i] + shared + own[i]
            )
            precision[i] = curvature / (1 + image_variance * curvature)
            pull[i] = (curvature * (shared + own[i]) - slope) / (1 + image_variance * curvature)
        best_shared = patient_variance * pull.sum() / (1 + patient_variance * precision.sum())
        longest = 0.0
        for i in range(len(own)):
            steps[i] = image_variance * (pull[i] - precision[i] * best_shared) - own[i]
            longest = max(longest, abs(best_shared - shared + steps[i]))
        share = 1 / max(1.0, longest / _SAFE_STEP)
        shared += share * (best_shared - shared)
        for i in range(len(own)):
            own[i] += share * steps[i]
        if longest < _SETTLED:
            break
    cost = shared**2 / (2 * patient_variance) if patient_variance else 0.0
    for i in range(len(own)):
        intercepts[i] += shared + own[i]
        cost += own[i] ** 2 / (2 * image_variance) if image_variance else 0.0
    return cost


def at_own_rates(odds: np.ndarray, labels: np.ndarray, groups: Groups) -> np.ndarray:
    """Turn the cells' odds into chances that sum to each image's own number of events."""
    sizes = groups.image_sizes
    shares = np.repeat(groups.by_image(labels) / sizes, sizes)
    is_mixed = (shares > 0) & (shares < 1)
    intercepts = np.zeros(len(sizes))
    settle(odds, labels, 1.0 * is_mixed, groups.image_starts, np.array(FREE[:2]), intercepts)
    own_odds = odds * np.repeat(np.exp(intercepts), sizes)
    return np.where(is_mixed, own_odds / (1 + own_odds), shares)


@summing_kernel
def _add_square(total: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Add the lower triangle of a vector's outer product."""
    for a in range(len(vector) if factor else 0):
        for b in range(a + 1):
            total[a, b] += factor * vector[a] * vector[b]


@summing_kernel
def eliminate(
    products: np.ndarray, moments: np.ndarray, image_columns: np.ndarray, groups: Groups, spreads: np.ndarray
) -> np.ndarray:
    """Make each run's Hessian with the intercepts eliminated, from the lower triangles of its cells' `products`.

    What differs within images counts in full. An image's mean counts for less, the more intercepts may differ.
    `image_columns` are further columns, which are constant within images.
    """
    n_own = moments.shape[1]
    n_columns = n_own + image_columns.shape[1]
    hessians = np.zeros((len(products), n_columns, n_columns))
    mean, total = np.empty(n_columns), np.empty(n_columns)
    for run in range(len(products)):
        hessian = hessians[run]
        for patient in range(groups.run_starts[run], groups.run_starts[run + 1]):
            patient_variance, image_variance = spreads[patient]
            total[:] = 0.0
            for image in range(groups.patient_starts[patient], groups.patient_starts[patient + 1]):
                curvature = moments[image, 0]
                if curvature > 0 and (patient_variance or image_variance or n_columns > n_own):
                    precision = curvature / (1 + image_variance * curvature)
                    for a in range(n_columns):
                        mean[a] = moments[image, a] / curvature if a < n_own else image_columns[image, a - n_own]
                        total[a] += precision * mean[a]
                    _add_square(hessian, -curvature, mean[:n_own])
                    _add_square(hessian, precision, mean)
            _add_square(hessian, -patient_variance / (1 + patient_variance * total[0]), total)
        for a in range(n_columns):
            for b in range(a + 1):
                if a < n_own:
                    hessian[a, b] += products[run, a, b]
                hessian[b, a] = hessian[a, b]
    return hessians
