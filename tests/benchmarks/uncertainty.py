"""Coverage of the bootstrap, recovery by the Fokker-Planck balance, and the verdicts of tl.diagnose."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from shared import counted, melanoma, show

import tissuedyn as td
from tissuedyn._core.model.flux import balance

BASE = np.log(0.03 / 0.97)
# Each type limits itself and helps the other; the stable point is at log2(1 + density) = (5, 4).
HELP = td.Model.polynomial(
    ["A", "B"], [[BASE + 2.2, -0.6, 0.2], [BASE + 1.4, 0.2, -0.6]], death=0.03, degree=1, transform="log"
)
STABLE = np.array([31.0, 15.0])
TYPICAL = np.array([[15.0, 7], [31, 15], [24, 20]])


def grow(n_patients, rng, model=HELP, **options):
    initial = np.exp2(rng.uniform([3, 2], [6, 5], (2 * n_patients, 2))) - 1
    options = {"initial": initial, "patient_sd": 0.7} | options
    return counted(td.sim.cohort(model, n_images=2 * n_patients, images_per_patient=2, rng=rng, **options))


def differing(n_patients, differ_in, rng):
    """Grow patients whose turnover differs, which also shapes their tissue, or whose marker alone does."""
    cells = grow(n_patients, rng, patient_sd=0.7 * (differ_in == "turnover"))
    if differ_in == "marker":
        factor = rng.lognormal(-(0.7**2) / 2, 0.7, n_patients)[cells.obs["patient"].cat.codes]
        rates = HELP.division(cells.obsm["neighborhood"])[np.arange(cells.n_obs), cells.obs["cell_type"].cat.codes]
        cells.obs["dividing"] = rng.random(cells.n_obs) < factor * rates
    td.tl.fit(cells, patient_key="patient")
    return cells


def covers(table, truth):
    return np.mean((table["lower"] <= truth) & (truth <= table["upper"])) if len(table) else 0


def coverage(n_cohorts=200):
    rng, rows, limits = np.random.default_rng(0), [], []
    for differ_in in ("marker", "turnover"):
        limit = td.Model.from_adata(differing(4_000, differ_in, rng))
        point = limit.fixed_points().query("stability == 'stable' and A > 0 and B > 0")[["A", "B"]].to_numpy()[0]
        bias = np.abs(limit.division(TYPICAL) / HELP.division(TYPICAL) - 1).max()
        limits.append(
            {
                "patients differ in": differ_in,
                "stable point": point.round(1).tolist(),
                "largest error of a rate": f"{bias:.0%}",
            }
        )
        for _ in range(n_cohorts):
            cells = differing(40, differ_in, rng)
            for unit in ("patients", "cells"):
                td.tl.bootstrap(
                    cells, 200 if unit == "patients" else 100, unit=unit, at=TYPICAL, n_steps=1, progress=False
                )
                result = cells.uns["osdr"]["bootstrap"]
                stable = result["fixed_points"].query("stability == 'stable'")
                inner = stable.groupby("point").filter(lambda own: own["estimate"].all())[:2]
                rows.append(
                    {
                        "patients differ in": differ_in,
                        "resampled": unit,
                        "rate: truth": covers(result["rates"], HELP.division(TYPICAL).ravel()),
                        "rate: limit": covers(result["rates"], limit.division(TYPICAL).ravel()),
                        "position: truth": covers(inner, STABLE),
                        "position: limit": covers(inner, point),
                    }
                )
    table = pd.DataFrame(rows).groupby(["patients differ in", "resampled"], sort=False).mean()
    show(f"Coverage over {n_cohorts} cohorts:", table.reset_index())
    show(f"The estimator's limit, where the true stable point is {STABLE.tolist()}:", limits)


def steady_state(n, sigma, flow, rng):
    logs = np.tile(np.log(STABLE), (n, 1))
    for _ in range(600):
        counts = np.exp(logs)
        logs += (HELP.growth(counts) + flow(counts) / counts - sigma**2) / 2 + sigma * rng.standard_normal(logs.shape)
    return np.exp(logs)


def fokker_planck(sigma=0.06, n_repeats=20):
    rng, rows = np.random.default_rng(0), []

    def influx(counts):
        return np.broadcast_to([0.0, 0.2], counts.shape)

    many = steady_state(300_000, sigma, influx, rng)
    for n in (5_000, 700):
        errors, correlations = [], []
        for _ in range(n_repeats):
            counts = steady_state(n, sigma, np.zeros_like, rng)
            errors.append(balance(counts, counts * HELP.growth(counts)).sigma / sigma - 1)
            counts = steady_state(n, sigma, influx, rng)
            result = balance(counts, counts * HELP.growth(counts))
            # The truth, by finite differences on a histogram of a far larger sample, in the map's coordinates.
            step = result.grid[:, 1] - result.grid[:, 0]
            edges = [np.append(axis, axis[-1] + h) - h / 2 for axis, h in zip(result.grid, step, strict=True)]
            current = np.histogramdd(np.log2(1 + many), edges, weights=influx(many)[:, 1] / (1 + many[:, 1]))[0]
            correlations.append(
                np.corrcoef(np.gradient(gaussian_filter(current, 0.5), axis=1).ravel(), result.residual.ravel())[0, 1]
            )
        rows.append(
            {
                "compositions": n,
                "mean error of sigma": f"{np.mean(errors):+.1%}",
                "largest": f"{np.abs(errors).max():.1%}",
                "mean correlation with div(rho u)": np.mean(correlations),
                "lowest": np.min(correlations),
            }
        )
    show(f"Fokker-Planck, {n_repeats} samples each:", rows)


def faulty_cohort(fault, rng):
    """Grow a cohort with one fault; return it with the options of its fit."""
    if fault == "too few divisions":
        return grow(10, rng, size=220, initial=[7, 7], n_steps=10), {}
    if fault == "fixed point outside the data":  # an early snapshot of tissues that grow, with death known
        return grow(
            100, rng, initial=np.exp2(rng.uniform([1, 0.5], [3.2, 2.5], (200, 2))) - 1, n_steps=1, size=1_000
        ), {"death": 0.03}
    if fault == "none":
        return grow(100, rng, n_steps=200), {}
    cells = grow(100, rng)
    patient = cells.obs["patient"].cat.codes.to_numpy()
    mean = np.log2(1 + cells.obsm["neighborhood"]["A"]).groupby(patient).transform("mean").to_numpy()
    between = -0.6 * (mean - mean.mean()) / mean.std()
    if fault.startswith("pooled"):
        rates = HELP.division(cells.obsm["neighborhood"])[np.arange(cells.n_obs), cells.obs["cell_type"].cat.codes]
        cells.obs["dividing"] = rng.random(cells.n_obs) < rates * np.exp(between)
        return cells, {"random_intercepts": False}
    if fault != "35 steps from a random start":
        logit = BASE + rng.normal(0, 0.5, 100)[patient]
        if fault == "effect only between patients":
            logit += between
        cells.obs["dividing"] = rng.random(cells.n_obs) < expit(logit)
    return cells, {}


def diagnose(n_cohorts=40):
    expected = {
        "none": "none",
        "35 steps from a random start": "death",
        "no effect": "effect",
        "effect only between patients": "effect",
        "pooled, with an effect between patients too": "images",
        "too few divisions": "divisions",
        "fixed point outside the data": "in data",
    }
    rng, rows = np.random.default_rng(0), []
    for fault, check in expected.items():
        named = []
        for _ in range(n_cohorts):
            cells, options = faulty_cohort(fault, rng)
            td.tl.fit(cells, patient_key="patient", **options)
            td.tl.diagnose(cells, progress=False)
            table = cells.uns["osdr"]["diagnose"]
            named += [
                next(iter(own.loc[own["answer"] == "no", "check"]), "none") for _, own in table.groupby("cell_type")
            ]
        others = pd.Series(named).value_counts().drop(check, errors="ignore")
        rows.append(
            {
                "fault": fault,
                "first no": check,
                "right": np.mean(np.array(named) == check),
                "otherwise": "; ".join(f"{q} {n}" for q, n in others.items()),
            }
        )
    show(f"tl.diagnose, {n_cohorts} cohorts of two types each:", rows)
    cells = melanoma()
    td.tl.fit(cells, patient_key="patient")
    td.tl.diagnose(cells, progress=False)
    show("The melanoma cohort:", cells.uns["osdr"]["diagnose"])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Division equals death")
    for name in sys.argv[1:] or ["coverage", "fokker_planck", "diagnose"]:
        globals()[name]()
