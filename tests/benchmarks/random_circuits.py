"""Random circuits of two or three types, and synthetic cohorts grown from them at one time or at two."""

import anndata as ad
import numpy as np
from scipy.special import logit

import tissuedyn as td

KINDS = ("one attractor", "predator and prey", "threshold", "exclusion")
TYPES = ["A", "B"]
DENSEST = 150  # cells per neighbourhood that neither type passes alone


def circuit(kind, rng):
    """Draw log-odds in u = log2(1 + count), which equal those of death at a random composition."""
    death = rng.uniform(0.015, 0.03)
    point = rng.uniform(3.5, 5.5, 2)
    slopes = np.diag(-rng.uniform(0.4, 0.9, 2))
    if kind == "predator and prey":
        slopes += [[0, -rng.uniform(0.2, 0.5)], [rng.uniform(0.2, 0.5), 0]]
    elif kind == "exclusion":  # each type holds the other back more than itself
        point = rng.uniform(1.8, 2.6, 2)
        slopes = -rng.uniform(0.45, 0.7, 2)[:, None] * np.where(np.eye(2), 1, rng.uniform(1.2, 1.5, (2, 1)))
    else:
        slopes += (1 - np.eye(2)) * rng.uniform(-0.25, 0.25, (2, 2))
    coefficients = np.column_stack((logit(death) - slopes @ point, slopes, np.zeros((2, 3))))
    if kind == "threshold":  # A declines below a few cells: -bend * (u - low) * (u - high)
        bend, low, high, other = rng.uniform(0.3, 0.6), rng.uniform(1.7, 2.4), rng.uniform(4.3, 5.5), slopes[0, 1] / 2
        intercept = logit(death) - bend * low * high - other * point[1]
        coefficients[0] = [intercept, bend * (low + high), other, -bend, 0, 0]
    model = td.Model.polynomial(TYPES, coefficients, death=death, transform="log", max_division=0.25)
    outgrows_tissue = (model.growth(DENSEST * np.eye(2)).diagonal() > 0).any()
    return circuit(kind, rng) if outgrows_tissue else model


def drawn(seed):
    """Give a seed's kind of circuit, the circuit, and the generator to grow it with."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    return kind, circuit(kind, rng), rng


def three_types(rng):
    """Draw a circuit with one attractor, in which each type holds itself back and helps or hinders each other."""
    death, point = rng.uniform(0.015, 0.03), rng.uniform(3.5, 5.5, 3)
    slopes = np.where(np.eye(3), -rng.uniform(0.4, 0.9, 3), rng.uniform(-0.25, 0.25, (3, 3)))
    coefficients = np.column_stack((logit(death) - slopes @ point, slopes))
    return td.Model.polynomial([*TYPES, "C"], coefficients, death=death, degree=1, transform="log", max_division=0.25)


def starts(n_images, rng):
    """Draw compositions as the paper does."""
    return 2 ** (7 * rng.beta(2, 4, (n_images, 2))) - 1


def counted(cells):
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1, tissue="box")
    return cells


def snapshot(model, n_steps, rng, n_images=100):
    return counted(td.sim.cohort(model, n_images=n_images, n_steps=n_steps, rng=rng))


def time_course(model, times, rng, *, paired, n_patients=100, patient_sd=0):
    """Sample each patient at every time, or other patients at each.

    A patient's samples are grown apart from one start, so that they share no cell, as two biopsies do not.
    """
    initial, parts = starts(n_patients, rng), []
    for time in times:
        if not paired:
            initial = starts(n_patients, rng)
        cells = td.sim.cohort(model, n_images=n_patients, n_steps=time, initial=initial, patient_sd=patient_sd, rng=rng)
        for key in ("image",) if paired else ("image", "patient"):
            cells.obs[key] = cells.obs[key].cat.rename_categories(lambda name, time=time: f"{name} at {time}")
        cells.obs["time"] = time
        parts.append(cells)
    return counted(ad.concat(parts, index_unique="-"))
