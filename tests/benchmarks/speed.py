"""Time the product beside its peers: all sections, or those named on the command line."""

import sys
import warnings
from functools import partial

import every_function
import inputs
import numpy as np
import peers
from shared import PAPER, counted, real_cohorts, seconds, show
from sklearn.preprocessing import PolynomialFeatures, scale

import tissuedyn as td

CASES = {"uniform": {}, "clustered": {"clustered": True}, "30 types": {"n_types": 30}}
QUIET = {"progress": False}


def row(job, ours, peer, theirs):
    return {"job": job, "tissuedyn (s)": ours, "peer": peer, "peer (s)": theirs, "ratio": theirs / ours}


def counts():
    rows = []
    for name, options in CASES.items():
        cells = inputs.scattered(**options)
        theirs = seconds(partial(peers.count, cells), 2)
        for edge in ("none", "rescale"):
            rows.append(
                row(f"{name}, `edge={edge!r}`", seconds(partial(counted, cells, edge=edge), 25), "scipy", theirs)
            )
    slide = inputs.scattered(1, 5_000_000)
    theirs = seconds(partial(peers.count, slide), 1)
    rows.append(row("one slide of 5 million cells", seconds(partial(counted, slide)), "scipy", theirs))
    real = real_cohorts()
    for name, cohort, n_copies, one_slide in [
        ("Risom's images, 15 times", "Risom", 15, False),
        ("the melanoma images, 8 times", "melanoma", 8, False),
        ("the same 240 on one slide", "melanoma", 8, True),
        ("Qindex's patchy images, twice", "Qindex", 2, False),
    ]:
        cells = inputs.repeated(real[cohort], n_copies, one_slide)
        rows.append(row(name, seconds(partial(counted, cells), 5), "scipy", seconds(partial(peers.count, cells), 1)))
    show("Counting, 715 images of 1,200 cells:", rows)


def labels():
    rows = []
    for name, options in CASES.items():
        cells = inputs.cohort(**options)
        call = partial(td.tl.call_divisions, cells, "Ki67", cluster_key="cell_type")
        theirs = seconds(partial(peers.labels_without_bleed, cells))
        rows.append(row(name, seconds(call, 10), "pandas and scipy", theirs))
    show("Labels, with each image's levels and the bleed:", rows)


def fits():
    rows = []
    for name, options in CASES.items():
        cells, repeats = inputs.cohort(**options), 1 if name == "30 types" else 3
        types, theirs = cells.obs["cell_type"].cat.categories.tolist(), np.zeros(2)
        for design in peers.designs(cells, types, 2):
            theirs += [seconds(partial(fit, *design), repeats) for fit in (peers.statsmodels_fit, peers.sklearn_fit)]
        paper = seconds(partial(td.tl.fit, cells, patient_key="patient", **PAPER, **QUIET), repeats)
        rows += [
            row(f"{name}, the paper's", paper, "statsmodels", theirs[0]),
            row(f"{name}, the paper's", paper, "scikit-learn", theirs[1]),
        ]
    show("Fitting all types at degree 2, with held-out gains and tests:", rows)


def gpboost_seconds(cells):
    """Time one fit per type with an intercept for each patient: by GPBoost's defaults, and from a cold start."""
    types, totals = cells.obs["cell_type"].cat.categories.tolist(), np.zeros(2)
    for name, (linear, labels) in zip(types, peers.designs(cells, types, 1, log=True), strict=True):
        features = PolynomialFeatures(2).fit_transform(scale(linear[:, 1:]))  # unscaled, it takes half as long again
        patients = cells.obs["patient"].cat.codes[cells.obs["cell_type"] == name].to_numpy()
        totals += [seconds(partial(peers.gpboost_fit, features, labels, patients, cold), 2) for cold in (False, True)]
    return totals


def mixed_fits():
    rows, peer = [], {}
    for name, options in CASES.items():
        cells = inputs.cohort(**options)
        if name != "30 types":
            peer[name] = gpboost_seconds(cells)
        default, cold = peer.get(name, peer["uniform"])
        whose = "GPBoost" if name in peer else "GPBoost on six types"
        fit, pairs = (
            seconds(partial(tool, cells, patient_key="patient", **QUIET), 7) for tool in (td.tl.fit, td.tl.interactions)
        )
        rows += [
            row(f"{name}, `tl.fit`", fit, whose, default),
            row(f"{name}, `tl.fit`", fit, f"{whose}, cold start", cold),
            row(f"{name}, `tl.interactions`", pairs, "`tl.fit`", fit),
        ]
        if name == "uniform":
            ranges = seconds(
                partial(td.tl.interactions, cells, patient_key="patient", radii=[20, 40, 80, 160], **QUIET)
            )
            rows.append(row(f"{name}, `tl.interactions` at four radii", ranges, "`tl.fit`", fit))
    show("The default fit, with random intercepts, held-out gains and tests:", rows)


def ode():
    rows, times = [], np.arange(1_001.0)
    cells = inputs.cohort(100)
    td.tl.fit(cells)
    for name, model in {"flare": td.datasets.immune_flare(), "six fitted types": td.Model.from_adata(cells)}.items():
        initial = np.random.default_rng(0).uniform(1, 40, (1_000, len(model.cell_types)))
        exact = peers.ode(model, initial[:30], times, 1e-11, "DOP853")

        def error(counts, exact=exact):
            return np.abs(np.log1p(counts) - np.log1p(exact)).max()

        run = partial(td.sim.ode, model, n_steps=1_000, initial=initial, intervals=False)
        ours = error(run().X.reshape(1_000, len(times), -1)[:30])
        rivals = {}
        for method in ("RK45", "LSODA"):
            rtol = next(
                tol
                for tol in 10 ** -np.arange(3, 11, 0.5)
                if error(peers.ode(model, initial[:30], times, tol, method)) <= ours
            )
            rivals[f"`solve_ivp`, {method}"] = 5 * seconds(
                partial(peers.ode, model, initial[:200], times, rtol, method), 1
            )
        for saved, every in (("every step", 1), ("the ends", 1_000)):
            mine = seconds(partial(run, save_every=every))
            rows += [row(f"{name}, saving {saved}, error {ours:.0e}", mine, *rival) for rival in rivals.items()]
    with_intervals = seconds(partial(run, save_every=1_000, intervals=True), 1)
    rows.append(row(f"{name}, the ends with intervals", with_intervals, "65 x the faster", 65 * min(rivals.values())))
    show("1,000 starts for 1,000 steps, at equal or better accuracy:", rows)


def step_time(model, size, n_steps, density=31.8):
    run = partial(td.sim.population, model, initial=[density] * 3, size=size, rng=0, **QUIET)
    return (seconds(partial(run, n_steps=n_steps + 1)) - seconds(partial(run, n_steps=1))) / n_steps


def steps():
    def steady(n_rows, **options):
        coefficients = np.zeros((n_rows, (n_rows + 1) * (n_rows + 2) // 2))
        coefficients[:, 0] = np.log(0.02 / 0.98)
        coefficients[:, 1:] = 1e-5
        return td.Model.polynomial(list("ABC"), coefficients, death=0.02, transform="log", max_counts=200, **options)

    model = steady(3)
    ours = step_time(model, 2_000, 200)
    with_states = steady(4, states={"A": ["on", "off"]}, state_coefficients=[[0, 0.1, *[0] * 8], [0] * 10])
    rows = [
        row(
            "a whole step",
            ours,
            "scipy, the count alone",
            seconds(partial(peers.count, inputs.scattered(1, 19_000, 3)), 5),
        ),
        row("a step with states", step_time(with_states, 2_000, 200), "a step without", ours),
    ]
    show("Simulating 19,000 cells in 2 x 2 mm:", rows)
    sizes = {
        n: step_time(model, 2_000 * np.sqrt(n / 19_000), 3_000_000 // n + 5) / n * 1e9 for n in (10**4, 10**5, 10**6)
    }
    show("Time per cell and step:", [{"cells": f"{n:,}", "ns": time} for n, time in sizes.items()])


def refits():
    cells, types = inputs.cohort(358, n_types=2), ["type_0", "type_1"]
    td.tl.fit(cells, patient_key="patient")
    ours = seconds(partial(td.tl.bootstrap, cells, 200, **QUIET), 2) / 200
    theirs = sum(
        seconds(partial(peers.statsmodels_fit, *design)) for design in peers.designs(cells, types, 2, log=True)
    )
    rows = [row("one of 200 resamples: 430,000 cells, two types", ours, "statsmodels", theirs)]

    cells = inputs.cohort()
    fit = seconds(partial(td.tl.fit, cells, patient_key="patient"))
    rows.append(
        row(
            "`tl.diagnose`: 860,000 cells, six types",
            seconds(partial(td.tl.diagnose, cells, **QUIET), 2),
            "30 default fits",
            30 * fit,
        )
    )

    cells = inputs.cohort(250)
    td.tl.fit(cells, patient_key="patient", degree=1)
    types, model = cells.obs["cell_type"].cat.categories.tolist(), td.Model.from_adata(cells)
    ours = seconds(partial(td.tl.compare, cells, "response", target="type_0", n_permutations=1_000, **QUIET), 1)
    halves = [
        design
        for group in ("no", "yes")
        for design in peers.designs(cells[cells.obs["response"] == group], types, 1, True)
    ]
    starts = cells.uns["neighborhood"]["compositions"].to_numpy()
    one_round = seconds(lambda: [peers.statsmodels_fit(*design) for design in halves]) + 2 * seconds(
        partial(peers.ode, model, starts, [0, 1_000], 1e-6, "LSODA")
    )
    rows.append(
        row(
            "1,000 permutations: 300,000 cells, six types",
            ours,
            "statsmodels and `solve_ivp`, from three rounds",
            1_000 * one_round,
        )
    )
    show("Refitting:", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {
        function.__name__: function
        for function in (counts, labels, fits, mixed_fits, ode, steps, refits, every_function.functions)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
