"""The same jobs done with scipy, statsmodels, scikit-learn and GPBoost, as fast as we know how."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.integrate import solve_ivp
from scipy.spatial import cKDTree
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from tissuedyn._model.parts import dynamics_of


def labels_without_bleed(cells, share=0.1):
    """Give each image a median and MAD, and subtract a share of brighter neighbours that is known, not measured."""
    values, image = pd.Series(np.ravel(cells.X), dtype=float), cells.obs["image"].cat.codes.to_numpy(int)
    signal = values - values.groupby(image).transform("median")
    noise = 7.4 * signal.abs().groupby(image).transform("median")
    cutoff = noise + 0.5 * signal.where(signal > noise).groupby(cells.obs["cell_type"].cat.codes.to_numpy()).transform(
        "std"
    )
    xy, signal = cells.obsm["spatial"] + 1e5 * image[:, None], signal.to_numpy()
    bright = np.flatnonzero(signal > cutoff)
    pairs = cKDTree(xy[bright]).sparse_distance_matrix(cKDTree(xy, balanced_tree=False), 24, output_type="ndarray")
    given = signal[bright[pairs["i"]]]
    given *= (given > signal[pairs["j"]]) * np.clip((14 - pairs["v"]) / 6, 0, 1)
    return signal - share * np.bincount(pairs["j"], given, len(signal)) > cutoff


def count(cells, radius=80):
    xy, labels = cells.obsm["spatial"], cells.obs["cell_type"].cat.codes.to_numpy(np.int64)
    n_types, image = len(cells.obs["cell_type"].cat.categories), cells.obs["image"].cat.codes.to_numpy()
    counts = np.empty((cells.n_obs, n_types))
    order = np.argsort(image, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(image[order])) + 1):
        own, size = labels[rows], len(rows) * n_types
        tree = cKDTree(xy[rows], balanced_tree=False, compact_nodes=False)
        a, b = tree.query_pairs(radius, output_type="ndarray").T
        counts[rows] = (
            np.bincount(a * n_types + own[b], minlength=size) + np.bincount(b * n_types + own[a], minlength=size)
        ).reshape(-1, n_types)
    counts[np.arange(cells.n_obs), labels] += 1
    return counts


def designs(cells, types, degree, log=False):
    """Make each type's features and labels, one type at a time; the peers' times leave this out."""
    counts = cells.obsm["neighborhood"][types].to_numpy()
    for name in types:
        rows = (cells.obs["cell_type"] == name).to_numpy() & ~np.isnan(counts[:, 0])
        own = np.log2(1 + counts[rows]) if log else counts[rows]
        yield PolynomialFeatures(degree).fit_transform(own), cells.obs["dividing"].to_numpy(float)[rows]


def statsmodels_fit(features, labels, start=None):
    with warnings.catch_warnings(action="ignore"):
        return sm.Logit(labels, features, check_rank=False).fit(start, disp=0).params


def sklearn_fit(features, labels):
    """Use newton-cholesky: the other solvers are slower to the same answer on these features."""
    with warnings.catch_warnings(action="ignore"):
        return (
            LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=False).fit(features, labels).coef_[0]
        )


def velocity(model):
    """Write a polynomial model's right-hand side in plain numpy."""
    dynamics = dynamics_of(model)
    rate, death = dynamics.division, dynamics.death.means
    basis, recipe = rate.basis, rate.basis.recipe
    (strength,), (max_counts,) = dynamics.crowding, dynamics.max_counts
    assert basis.degree <= 2
    left, right = recipe.parent.astype(int), np.where(basis.term_degrees > 0, recipe.factor.astype(int) + 1, 0)

    def function(_, x):
        z = np.concatenate(([1.0], np.log2(1 + np.abs(x)) if basis.log else x))
        crowding = 0
        if dynamics.rule == "outside":
            own, shared = (
                (np.maximum(load - 1, 0) / 0.25) ** 3 for load in (x / max_counts, x.sum() / dynamics.max_total)
            )
            crowding = np.minimum(strength * (own + shared * x / max_counts), 1)
        elif limited:
            crowding = np.minimum(strength * (x / max_counts) ** 8, 0.5)
        return x * (np.minimum(expit(rate.coefficients @ (z[left] * z[right])), rate.cap) - death - crowding)

    limited = strength.any()
    return function


def ode(model, initial, times, rtol=1e-6, method="RK45"):
    function, span = velocity(model), (times[0], times[-1])
    return np.array([solve_ivp(function, span, start, method, times, rtol=rtol, atol=1e-12).y.T for start in initial])


def gpboost_fit(features, labels, groups, cold_start=False):
    """Fit one logistic regression with a random intercept for each column of `groups`.

    A cold start skips GPBoost's own first fit without them, which is faster on well-scaled features.
    """
    import gpboost

    model = gpboost.GPModel(group_data=groups, likelihood="bernoulli_logit")
    model.fit(labels, features, params={"init_coef_aux_pars_from_iid_model": not cold_start})
    return np.ravel(model.get_coef())
