"""tl.perturb on random circuits of three types, and the cost of experiments in default fits."""

import sys
from functools import partial
from itertools import permutations

import inputs
import numpy as np
import pandas as pd
import random_circuits
from scipy.integrate import solve_ivp
from scipy.special import expit
from shared import seconds, show

import tissuedyn as td

TYPES = "ABC"
PAIRS = list(permutations(range(3), 2))  # the neighbour, and the type that it acts on
N_STEPS = 1_000
STAGES = {"at rest": 400, "away from rest": 35}  # steps for which the tissues have grown
LEAD = 1.5


def true_end(coefficients, death, starts):
    """Solve the circuit by scipy, and give the mean of A's last log2(1 + density)."""

    def velocity(_, flat):
        counts = np.maximum(flat.reshape(-1, 3), 0)
        division = np.minimum(expit(coefficients[:, 0] + np.log2(1 + counts) @ coefficients[:, 1:].T), 0.25)
        return (counts * (division - death)).ravel()

    ends = solve_ivp(velocity, (0, N_STEPS), starts.ravel(), rtol=1e-6, atol=1e-9).y[::3, -1]
    return np.log2(1 + np.maximum(ends, 0)).mean()


def true_effects(truth, starts):
    """Give the effect on A of each block of one type on another, and of the depletion of B and of C."""
    coefficients, death = truth.coefficients["estimate"].to_numpy().reshape(3, 4), truth.death["A"]
    ends = []
    for neighbor, on in PAIRS:
        blocked = coefficients.copy()
        blocked[on, 1 + neighbor] = 0
        ends.append(true_end(blocked, death, starts))
    ends += [true_end(coefficients, death, starts * (np.arange(3) != depleted)) for depleted in (1, 2)]
    return np.array(ends) - true_end(coefficients, death, starts)


def one_circuit(seed, n_grown, n_images):
    rng = np.random.default_rng(seed)
    truth = random_circuits.three_types(rng)
    cells = random_circuits.snapshot(truth, n_grown, rng, n_images)
    td.tl.fit(cells, patient_key="patient")
    changes = {f"{a}{b}": partial(td.Model.block, neighbor=TYPES[a], on=TYPES[b]) for a, b in PAIRS}
    changes |= {name: td.sim.Intervention(name, remove=1, at=0) for name in "BC"}
    td.tl.perturb(cells, changes, target="A", n_steps=N_STEPS, progress=False)
    found = td.get.perturb(cells)
    true = true_effects(truth, td.sim.ode(cells, n_steps=0, intervals=False).X)
    second, first = np.sort(np.abs(true[: len(PAIRS)]))[-2:]
    is_first = np.abs(true[: len(PAIRS)]).argmax() == found["effect"][: len(PAIRS)].abs().argmax()
    covered = (found["lower"] - 1e-3 <= true) & (true <= found["upper"] + 1e-3)  # to the solvers' error
    return {
        "interval covers": covered.mean(),
        "of the strongest block": covered[np.abs(true[: len(PAIRS)]).argmax()],
        "median width": (found["upper"] - found["lower"]).median(),
        "supported": found["supported"].mean(),
        "one block leads": first >= LEAD * second,
        "it is ranked first": 1.0 * is_first if first >= LEAD * second else np.nan,
    }


def circuits(n_images=100, n_circuits=100, stages=tuple(STAGES)):
    rows = []
    for stage in stages:
        results = pd.DataFrame([one_circuit(seed, STAGES[stage], n_images) for seed in range(n_circuits)])
        rows.append(
            {"tissues": stage, "images": n_images, **results.mean(), "median width": results["median width"].median()}
        )
    show(f"{n_circuits} random circuits:", rows)


def large_circuits():
    circuits(n_images=300, stages=["at rest"])


def cost():
    rows = []
    for n_images, per_image in ((250, 1_200), (60, 5_000)):
        cells = inputs.cohort(n_images, per_image)
        fit = seconds(partial(td.tl.fit, cells, patient_key="patient"), repeats=5)
        options = {"target": "type_0", "progress": False}
        calls = {
            "`tl.compare`": partial(td.tl.compare, cells, "response", **options),
            "with `n_resamples=2`": partial(td.tl.compare, cells, "response", n_resamples=2, **options),
            "`tl.perturb`, all 41 changes": partial(td.tl.perturb, cells, **options),
        }
        rows.append(
            {"patients": n_images, "one fit (s)": fit} | {name: seconds(call) / fit for name, call in calls.items()}
        )
    show("Default calls on 300,000 cells of six types, in default fits:", rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["circuits", "large_circuits", "cost"]:
        globals()[name]()
