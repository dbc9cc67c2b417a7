"""Penalised logistic regression with random intercepts, by Newton's method."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit import kernels
from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import FREE, POOLED, Intercepts, eliminate
from tissuedyn._core.fit.terms import ridge_by_degree

_ADJUSTER_PENALTY = 0.01  # only keeps finite the coefficient of a batch in which nothing divides
_MEAN_PENALTY = 1.0  # allows a logit or so per standard deviation of a mean neighbourhood
_NO_SPREAD = 1e-11  # relative variance below which a combination of columns is constant

_MAX_ITERATIONS = 25
_LONGEST_STEP = 5  # logits; beyond it the quadratic expansion means nothing
_LONGEST_GUESS = 0.5  # logits
_MAX_HALVINGS = 12
_ROUNDING = 1e-11

# With many columns the Hessian is nearly all the work, so it is kept while the logits stay near where it was taken.
_MANY_COLUMNS = 48
_SAME_CURVATURE = 0.3  # logits
_NEARLY_THERE = 0.03  # the same for a refit with few columns
_FRESH_HESSIAN_EVERY = 8  # iterations

_UNWEIGHTED = ("image_columns", "ridge", "_other_penalties", "_plain_spreads", "_mean_products")  # refits share these


class Expansion(NamedTuple):
    """Each run's log-loss with its gradient and Hessian, at one set of coefficients."""

    beta: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    anchor: np.ndarray  # where the Hessian was taken
    sums: kernels.Sums


class Solution(NamedTuple):
    """Where Newton's method ended."""

    beta: np.ndarray
    expansion: Expansion  # the last one, a short step from `beta`
    converged: bool


@dataclass(frozen=True, eq=False)
class Regression:
    """A design with intercepts for its patients and images, and with weights.

    `beta` has a coefficient for each of the design's columns, and then for the mean neighbourhoods of patients and
    of images, if the intercepts go with those. The loss includes what the best intercepts cost.
    """

    design: Design
    intercepts: Intercepts = POOLED
    cell_weights: np.ndarray | None = None  # whole numbers
    repeats: np.ndarray | None = None  # how often each of the design's patients counts

    @cached_property
    def weights(self) -> np.ndarray | None:
        """How often each cell counts; None for once each."""
        groups, events = self.design.groups, self.design.image_events
        if self.intercepts == FREE:  # an image with one outcome alone says nothing, and has no finite intercept
            return np.repeat(1.0 * ((events > 0) & (events < groups.image_sizes)), groups.image_sizes)
        if self.repeats is not None:
            return np.repeat(groups.to_images(self.repeats), groups.image_sizes)
        return self.cell_weights

    @cached_property
    def n_events_and_cells(self) -> tuple[float, float]:
        """The labelled cells, and all cells, as often as they count."""
        design = self.design
        if self.repeats is not None:
            repeats = design.groups.to_images(self.repeats)
            return float(repeats @ design.image_events), float(repeats @ design.groups.image_sizes)
        if self.cell_weights is not None:
            return float(self.cell_weights[design.labels].sum()), float(self.cell_weights.sum())
        return design.n_events, len(design.labels)

    @cached_property
    def _plain_spreads(self) -> np.ndarray:
        return np.tile(np.array(self.intercepts[:2], float), (len(self.design.groups.patients), 1))

    @cached_property
    def _spreads(self) -> np.ndarray:
        """Each patient's two variances. Who counts twice pays twice for their intercepts; who is left out has none."""
        if self.repeats is None:
            return self._plain_spreads
        return self._plain_spreads * ((self.repeats > 0) / np.maximum(self.repeats, 1))[:, None]

    @cached_property
    def image_columns(self) -> np.ndarray:
        """The mean linear terms of each image's patient, and of the image itself, as far as they are columns."""
        design, groups = self.design, self.design.groups
        columns = [np.empty((len(groups.image_sizes), 0))]
        if self.intercepts.patient_means or self.intercepts.image_means:
            means, sizes = design.image_means[:, design.term_columns[design.term_degrees == 1]], groups.image_sizes
            if self.intercepts.patient_means:
                columns.append(
                    groups.to_images(groups.by_patient(means * sizes[:, None]) / groups.by_patient(sizes)[:, None])
                )
            if self.intercepts.image_means:
                columns.append(means)
        return np.ascontiguousarray(np.hstack(columns))

    @cached_property
    def ridge(self) -> np.ndarray:
        """Each column's weight in the penalty; only terms have one."""
        design = self.design
        ridge = np.zeros(design.n_columns + self.image_columns.shape[1])
        ridge[design.term_columns] = ridge_by_degree(design.term_degrees) if design.ridge is None else design.ridge
        return ridge

    @cached_property
    def _other_penalties(self) -> np.ndarray:
        penalties = np.where(self.ridge > 0, 0, _ADJUSTER_PENALTY)
        penalties[0] = 0
        penalties[self.design.n_columns :] = _MEAN_PENALTY
        return penalties

    def penalty_matrix(self, penalty: float) -> np.ndarray:
        """Build `P` of the penalty ``beta @ P @ beta / 2``; without one, pin what the data cannot tell apart."""
        matrix = np.diag(penalty * self.ridge + self._other_penalties)
        return matrix if penalty else matrix + self.redundant * self.design.information

    @cached_property
    def _mean_products(self) -> np.ndarray:
        """The columns' products, less what the intercepts take up, as means over the cells."""
        design = self.design
        sums = design.at_constant
        hessians = eliminate(sums.products, sums.moments, self.image_columns, design.groups, self._plain_spreads)
        return hessians.sum(axis=0) / design.information

    @cached_property
    def redundant(self) -> np.ndarray:
        """The projection onto combinations of columns that do not vary over the cells."""
        spread, directions = np.linalg.eigh(self._mean_products)
        flat = directions[:, spread < _NO_SPREAD * spread[-1]]
        return flat @ flat.T

    def distance(self, step: np.ndarray) -> float:
        """Measure a change of `beta` by the root mean square of the change in the logits, intercepts following."""
        return math.sqrt(max(step @ self._mean_products @ step, 0))

    def reweighted(self, weights: np.ndarray, *, per_cell: bool) -> "Regression":
        """Count each cell, or each of the design's patients, a whole number of times."""
        weights = weights.astype(float)
        new = replace(self, cell_weights=weights) if per_cell else replace(self, repeats=weights)
        vars(new).update({name: getattr(self, name) for name in _UNWEIGHTED})
        return new

    def padded(self, beta: np.ndarray) -> np.ndarray:
        """Take the design's coefficients from another regression's `beta`, and start the means' at zero."""
        return np.append(beta[: self.design.n_columns], np.zeros(self.image_columns.shape[1]))

    def _pass(self, betas: np.ndarray, order: int) -> kernels.Sums:
        """Pass over the cells once, with one `beta` for all runs or a row for each."""
        design = self.design
        betas = np.broadcast_to(betas, (design.groups.n_runs, betas.shape[-1]))
        of_cells, of_images = np.split(betas, [design.n_columns], axis=1)
        offsets = (self.image_columns * of_images[design.groups.image_run]).sum(axis=1)
        return design.sums(of_cells.copy(), offsets, self._spreads, self.weights, order)

    def _image_gradients(self, sums: kernels.Sums) -> np.ndarray:
        return np.hstack((sums.gradient, sums.gradient[:, :1] * self.image_columns))

    def _expansion(self, beta: np.ndarray, sums: kernels.Sums, near: Expansion | None = None) -> Expansion:
        groups = self.design.groups
        gradient = groups.by_run(self._image_gradients(sums))
        if near is not None:
            return Expansion(beta, groups.by_run(sums.loss), gradient, near.hessian, near.anchor, sums)
        hessian = eliminate(sums.products, sums.moments, self.image_columns, groups, self._spreads)
        return Expansion(beta, groups.by_run(sums.loss), gradient, hessian, beta, sums)

    def expand(self, beta: np.ndarray) -> Expansion:
        """Expand the log-loss of each run."""
        return self._expansion(beta, self._pass(beta, kernels.HESSIAN))

    @cached_property
    def at_constant(self) -> Expansion:
        """The expansion with no coefficient but the intercept."""
        design = self.design
        beta = self.padded(design.constant(design.n_events, len(design.labels)))
        is_plain = self.intercepts == POOLED and self.weights is None
        return self._expansion(beta, design.at_constant) if is_plain else self.expand(beta)

    def _expand_near(self, near: Expansion, beta: np.ndarray) -> Expansion:
        """Expand each run's log-loss, keeping the Hessian of `near` where that saves much and costs little."""
        reach = _SAME_CURVATURE if len(beta) > _MANY_COLUMNS else _NEARLY_THERE * (self.repeats is not None)
        if not reach or self.distance(beta - near.anchor) >= reach:
            return self.expand(beta)
        return self._expansion(beta, self._pass(beta, kernels.GRADIENT), near)

    def losses(self, betas: np.ndarray) -> np.ndarray:
        """Compute each run's log-loss under its own row of `betas`."""
        return self.design.groups.by_run(self._pass(betas, kernels.LOSS).loss)

    def steps_without_each_run(self, penalty: float, at: Expansion) -> np.ndarray:
        """Take one Newton step towards the fit without each run in turn."""
        matrix = self.penalty_matrix(penalty)
        hessians = at.hessian.sum(axis=0) + matrix - at.hessian
        if not penalty:  # a combination of columns may vary in one run alone, and then stays where it is
            hessians += _NO_SPREAD * at.hessian.sum(axis=0).trace() * np.eye(len(matrix))
        gradients = at.gradient.sum(axis=0) + matrix @ at.beta - at.gradient
        return -np.linalg.solve(hessians, gradients[..., None])[..., 0]

    def first_guess(self, penalty: float, at: Expansion, repeats: np.ndarray) -> np.ndarray:
        """Step from the solution towards that with each patient counted `repeats` times, without a pass over cells."""
        matrix, weights = self.penalty_matrix(penalty), self.design.groups.to_images(repeats)
        information = at.sums.moments[:, 0]
        share = max(weights @ information / information.sum(), _NO_SPREAD)
        gradient = weights @ self._image_gradients(at.sums) + matrix @ at.beta
        step = -np.linalg.solve(share * at.hessian.sum(axis=0) + matrix, gradient)
        return at.beta + step / max(self.distance(step) / _LONGEST_GUESS, 1)

    def solve(self, penalty: float, start: Expansion, tolerance: float, *, without_run: int = -1) -> Solution:
        """Run Newton's method until a step moves the logits by less than `tolerance`, and take that step too.

        A `start` that is close enough costs no pass over the cells.
        """
        matrix = self.penalty_matrix(penalty)
        used = (np.arange(len(start.loss)) != without_run).astype(float)

        def objective(point: Expansion) -> float:
            return used @ point.loss + point.beta @ matrix @ point.beta / 2

        def descend(point: Expansion, step: np.ndarray, fresh_hessian: bool) -> Expansion | None:
            """Halve a step until it lowers the objective; None if it never does."""
            for _ in range(_MAX_HALVINGS):
                beta = point.beta + step
                trial = self.expand(beta) if fresh_hessian else self._expand_near(point, beta)
                if objective(trial) <= objective(point) * (1 + _ROUNDING):
                    return trial
                step = step / 2
            return None

        current = start
        for iteration in range(1, _MAX_ITERATIONS + 1):
            hessian = np.einsum("k,kij->ij", used, current.hessian) + matrix
            try:
                step = -np.linalg.solve(hessian, used @ current.gradient + matrix @ current.beta)
            except np.linalg.LinAlgError:
                break
            length = self.distance(step)
            if length < tolerance:
                return Solution(current.beta + step, current, converged=True)
            lower = descend(current, step * min(1, _LONGEST_STEP / length), iteration % _FRESH_HESSIAN_EVERY == 0)
            if lower is None:
                break
            current = lower
        return Solution(current.beta, current, converged=False)
