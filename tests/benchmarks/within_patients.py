"""The fit where patients differ: synthetic labels on the geometry of the melanoma and Risom cohorts."""

import sys
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import peers
from inputs import scattered
from scipy.optimize import brentq
from scipy.special import expit
from shared import counted, real_cohorts, show

import tissuedyn as td
from tissuedyn._data.results.resamples import Resamples
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.effects import estimates

PATIENTS = ("alike", "different", "in step with composition")
PAIRS = {"melanoma": ["Tumor", "T"], "Risom": ["Epithelial", "Fibroblast"]}


def geometries():
    cohorts = real_cohorts()
    return {name: counted(cohorts[name]) for name in PAIRS}


def true_effect(cells, types):
    """Let each type slow itself, more so when crowded, and speed up the type after it."""
    logs = np.log2(1 + cells.obsm["neighborhood"][types].to_numpy())
    own = pd.Index(types).get_indexer(cells.obs["cell_type"])
    rows = np.arange(cells.n_obs)
    effect = pd.Series(-0.2 * logs[rows, own] - 0.03 * logs[rows, own] ** 2 + 0.3 * logs[rows, own - 1])
    return (effect - effect.groupby(own).transform("mean")).to_numpy()


def overall_rates(cells, effect, patients, rng):
    """Give each cell the log-odds of its patient, with an SD of 1, and of its image, with one of 0.3."""
    patient, image = (cells.obs[key].cat.codes.to_numpy() for key in ("patient", "image"))
    if patients == "alike":
        return np.zeros(cells.n_obs)
    of_patient = rng.normal(size=patient.max() + 1)[patient]
    if patients == "in step with composition":  # against the effect, as the type's cells in that patient feel it
        own = cells.obs["cell_type"].cat.codes.to_numpy()
        mean = pd.Series(effect).groupby([own, patient]).transform("mean")
        of_patient = 0.6 * of_patient - 0.8 * (mean / mean.groupby(own).transform("std")).clip(-3, 3).to_numpy()
    return of_patient + rng.normal(0, 0.3, image.max() + 1)[image]


def label(cells, logits, n_divisions, rng):
    """Draw labels, with each type's level set so that it expects so many divisions, or has 4% dividing."""
    chances = np.zeros(cells.n_obs)
    for rows in cells.obs.groupby("cell_type", observed=True).indices.values():
        wanted = 0.04 * len(rows) if n_divisions is None else min(n_divisions, 0.3 * len(rows))
        level = brentq(lambda level, rows=rows, wanted=wanted: expit(logits[rows] + level).sum() - wanted, -30, 10)
        chances[rows] = expit(logits[rows] + level)
    cells.obs["dividing"] = rng.random(cells.n_obs) < chances


def relative_errors(cells, types, effect, **options):
    """Give each type the SD, over its cells, of fitted less true log-odds, as a share of the true ones' SD."""
    td.tl.fit(cells, types, patient_key="patient", progress=False, **options)
    rate = cells.obs["osdr_division"].to_numpy(float)
    table = pd.DataFrame({"gap": np.log(rate / (1 - rate)) - effect, "effect": effect}).dropna()
    spread = table.groupby(cells.obs["cell_type"].to_numpy()[table.index], observed=True).std()
    return spread["gap"] / spread["effect"]


def errors(n_cohorts=20):
    rng, rows = np.random.default_rng(0), []
    for name, cells in geometries().items():
        pair, every = PAIRS[name], cells.obs["cell_type"].cat.categories.tolist()
        cases = {
            "two types, 500 divisions each": (pair, 500),
            "all types, 4% dividing": (every, None),
            "two types, 4 divisions an image": (pair, 4 * cells.obs["image"].nunique()),
        }
        for case, (types, n_divisions) in cases.items():
            effect = true_effect(cells, types)
            sizes = cells.obs["cell_type"].value_counts()
            scored = [one for one in types if n_divisions or 0.04 * sizes[one] >= 500]
            for patients in PATIENTS:
                for _ in range(n_cohorts):
                    label(cells, effect + overall_rates(cells, effect, patients, rng), n_divisions, rng)
                    for fit, within in (("default", True), ("pooled", False)):
                        found = relative_errors(cells, types, effect, random_intercepts=within)
                        rows += [[case, f"{name}: {one}", f"{patients}, {fit}", found[one]] for one in scored]
    table = pd.DataFrame(rows, columns=["model", "type", "patients", "error"])
    table = table.pivot_table("error", ["model", "type"], "patients", sort=False).map("{:.0%}".format)
    show(f"Mean error of the log-odds over {n_cohorts} cohorts, as a share of the signal:", table.reset_index())


def against_gpboost():
    rng, rows = np.random.default_rng(0), []
    for name, cells in geometries().items():
        types, effect = PAIRS[name], true_effect(cells, PAIRS[name])
        nested = cells.obs["image"].nunique() > cells.obs["patient"].nunique()
        codes = np.column_stack([cells.obs[key].cat.codes for key in ["image", "patient"][: 1 + nested]])
        for patients in PATIENTS:
            label(cells, effect + overall_rates(cells, effect, patients, rng), None, rng)
            td.tl.fit(cells, types, patient_key="patient", degree=1, penalty=1e-6, progress=False)
            ours = td.get.coefficients(cells)["estimate"].to_numpy().reshape(2, 3)
            for i, (features, labels) in enumerate(peers.designs(cells, types, 1, log=True)):
                groups = codes[(cells.obs["cell_type"] == types[i]).to_numpy()]
                means = [pd.DataFrame(features[:, 1:]).groupby(level).transform("mean") for level in groups.T]
                plain = peers.gpboost_fit(features, labels, groups)[1:3]
                with_means = peers.gpboost_fit(np.hstack([features, *means]), labels, groups)[1:3]
                rows.append(
                    {
                        "type": f"{name}: {types[i]}",
                        "patients": patients,
                        "slopes": ours[i, 1:].round(3).tolist(),
                        "largest gap to GPBoost": np.abs(ours[i, 1:] - plain).max(),
                        "with mean counts as columns": np.abs(ours[i, 1:] - with_means).max(),
                    }
                )
    show("Log-odds per doubling, at a penalty of 1e-6:", rows, digits=2)


def intervals(n_cohorts=100):
    """Plant straight effects, one of them zero, and see whether the intervals of ``pl.coefficients`` cover them."""
    rng, rows, truth = np.random.default_rng(0), [], np.array([[-0.5, 0.2], [0, -0.6]])
    for name, cells in geometries().items():
        types, covered = PAIRS[name], []
        logs = np.log2(1 + cells.obsm["neighborhood"][types].to_numpy())
        effect = np.where(cells.obs["cell_type"] == types[0], *(truth @ logs.T))
        for _ in range(n_cohorts):
            label(cells, effect + overall_rates(cells, effect, "different", rng), None, rng)
            td.tl.fit(cells, types, patient_key="patient", progress=False)
            td.tl.bootstrap(cells, n_steps=1, progress=False)
            model, resamples = td.Model.from_adata(cells), Resamples.read(StoredFit.read(cells, "osdr"))
            for i, own in enumerate(truth):
                _, (lower, upper) = estimates(model, "division", i, None, resamples, terms=False)
                covered.append((lower <= own) & (own <= upper))
        by_effect = np.reshape(covered, (n_cohorts, 4)).mean(axis=0)
        rows.append({"geometry": name, "coverage": by_effect.mean(), "of the worst effect": by_effect.min()})
    show(f"95% intervals of tl.bootstrap, {n_cohorts} cohorts:", rows, digits=2)


def claims(cells, **options):
    """Fit, and tell what the result claims."""
    td.tl.fit(cells, patient_key="patient", progress=False, **options)
    summary = td.get.summary(cells)
    return summary["pvalue"].lt(0.05), summary["shows_effect"]


def twelve_types(n_cohorts=300):
    """Split melanoma's six types in two by a wavy line, and let nothing depend on the neighbours."""
    rng, rows = np.random.default_rng(0), []
    cells = real_cohorts()["melanoma"]
    half = np.sin(cells.obsm["spatial"] / 60).sum(axis=1) > 0
    cells.obs["cell_type"] = (cells.obs["cell_type"].astype(str) + np.where(half, " 1", " 2")).astype("category")
    counted(cells)
    for _ in range(n_cohorts):
        label(cells, overall_rates(cells, None, "different", rng), None, rng)
        raw, shown = claims(cells)
        supported = shown.all() and td.Model.from_adata(cells).fixed_points()["supported"].any()
        rows.append([raw.mean(), raw.any(), shown.any(), supported])
    names = ["types with `pvalue` < 0.05", "cohorts with one", "cohorts that show an effect", "with a supported point"]
    show(f"Twelve types, no effect, {n_cohorts} cohorts:", [dict(zip(names, np.mean(rows, axis=0), strict=True))])


def few_patients(n_cohorts=200):
    """Give each of a few patients 15 images and a slope of their own."""
    rng, rows = np.random.default_rng(0), []
    for n_patients in (3, 4, 7):
        cells = counted(scattered(15 * n_patients, 600, 2, clustered=True))
        patient = cells.obs["image"].cat.codes.to_numpy() % n_patients
        cells.obs["patient"] = pd.Categorical(patient)
        logs = np.log2(1 + cells.obsm["neighborhood"].to_numpy()[:, 0])
        for mean, spread in ((0, 0), (0, 0.3), (0, 0.6), (0.3, 0.1)):
            found = []
            for _ in range(n_cohorts):
                slopes, levels = rng.normal(mean, spread, n_patients), rng.normal(size=n_patients)
                label(cells, levels[patient] + slopes[patient] * (logs - logs.mean()), None, rng)
                as_patients = claims(cells)[1].any()
                td.tl.fit(cells, patient_key="image", progress=False)
                found.append([as_patients, td.get.summary(cells)["shows_effect"].any()])
            shares = dict(zip(["by patient", "each image a patient"], np.mean(found, axis=0), strict=True))
            rows.append({"patients": n_patients, "mean slope": mean, "SD of slopes": spread, **shares})
    show(f"Share of {n_cohorts} cohorts that show an effect:", rows, digits=2)


def cell_size(n_cohorts=100):
    """Make crowded cells smaller, and large cells more often positive; the neighbours have no say of their own."""
    rng, rows = np.random.default_rng(0), []
    for name, cells in geometries().items():
        crowding = np.log2(cells.obsm["neighborhood"].sum(axis=1).to_numpy())
        found = []
        for _ in range(n_cohorts):
            log_area = rng.normal(4.2 - 0.25 * (crowding - crowding.mean()), 0.3)
            cells.obs["area"] = np.exp(log_area)
            label(cells, 1.5 * log_area + overall_rates(cells, None, "different", rng), None, rng)
            found.append([claims(cells, cell_types=PAIRS[name], adjust=adjust)[1].any() for adjust in ((), "area")])
        rows.append({"geometry": name, **dict(zip(["default", "`adjust`"], np.mean(found, axis=0), strict=True))})
    show(f"Share of {n_cohorts} cohorts that show a false effect:", rows, digits=2)


def seeds(n_seeds=20):
    """Fit every pair of types on the real labels, and compare all verdicts between seeds."""
    rows = []
    for name, cells in geometries().items():
        td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
        pairs, n_changed, n_effects, n_supported = list(combinations(cells.obs["cell_type"].cat.categories, 2)), 0, 0, 0
        for pair in pairs:
            verdicts = set()
            for seed in range(n_seeds):
                td.tl.fit(cells, pair, patient_key="patient", rng=seed, progress=False)
                td.tl.fixed_points(cells)
                td.tl.diagnose(cells, n_resamples=10, rng=seed, progress=False)
                summary, points = td.get.summary(cells), td.get.fixed_points(cells)
                verdicts.add((*summary["status"], *points["supported"], *td.get.diagnose(cells)["answer"]))
            n_changed += len(verdicts) > 1
            n_effects += summary["shows_effect"].any()
            n_supported += points["supported"].any()
        counts = {"with a verdict that changes": n_changed, "with an effect": n_effects}
        rows.append({"cohort": name, "pairs": len(pairs), **counts, "with a supported point": n_supported})
    show(f"Real labels, {n_seeds} seeds:", rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Division equals death")
    for name in sys.argv[1:] or [
        "errors",
        "against_gpboost",
        "intervals",
        "twelve_types",
        "few_patients",
        "cell_size",
        "seeds",
    ]:
        globals()[name]()
