"""Coverage under an assumed death, death from two times, and the real cohorts.

The defaults were chosen on seeds below 100.
"""

import sys
import warnings
from itertools import combinations, product

import inputs
import numpy as np
import pandas as pd
import random_circuits as rc
from circuits import ends, other_circuits
from shared import counted, real_cohorts, seconds, show, stable_points

import tissuedyn as td

SEEDS = range(1000, 1100)
SLACK = 0.01  # log2 units; a type that has all but died out is not missed by a trace


def log(counts):
    return np.log2(1 + np.asarray(counts, float))


def supported_points(adata, truth):
    """Tell of each supported stable point whether its interval holds a true one, and its width."""
    points = td.Model.from_adata(adata).fixed_points().query("stability == 'stable' and supported")
    lower, upper = (log(points[[f"{name}_{end}" for name in rc.TYPES]])[:, None] for end in ("lower", "upper"))
    true = stable_points(truth)
    holds = ((lower <= true) & (true <= upper)).all(axis=2)
    is_far = np.abs(log(points[rc.TYPES])[:, None] - true).max(axis=2).min(axis=1) > 0.5
    long_run = log(td.sim.ode(adata, model=truth, n_steps=5_000, save_every=5_000).X[1::2])
    is_reached = (np.abs(long_run[:, None] - true).max(axis=2) < 0.3).mean(axis=0) >= 0.05
    return holds.any(axis=1), (upper - lower).max(axis=2)[:, 0], is_far, holds.any(axis=0)[is_reached]


def stage(n_steps, n_images):
    by_cohort = []
    for seed in SEEDS:
        _, truth, rng = rc.drawn(seed)
        adata = rc.snapshot(truth, n_steps, rng, n_images)
        td.tl.fit(adata, patient_key="patient", progress=False)
        model = td.Model.from_adata(adata)
        options = {"n_steps": 1_000, "save_every": 20, "images": adata.obs["image"].unique()[:30].tolist()}
        forecast, path = td.sim.ode(adata, **options), log(td.sim.ode(adata, model=truth, **options).X)
        inside = (log(forecast.layers["lower"]) - SLACK <= path) & (path <= log(forecast.layers["upper"]) + SLACK)
        holds_death = [model.death.lower[name] <= truth.death[name] <= model.death.upper[name] for name in rc.TYPES]
        by_cohort.append((*supported_points(adata, truth), inside.reshape(30, -1).all(axis=1), holds_death))
    holds, widths, is_far, is_found, paths, deaths = map(np.concatenate, zip(*by_cohort, strict=True))
    return {
        "steps": n_steps,
        "images": n_images,
        "death covered": deaths.mean(),
        "whole path covered": paths.mean(),
        "supported stable points": len(holds),
        "covered": holds.mean() if len(holds) else "",
        "median width": np.median(widths) if len(holds) else "",
        "estimate over half a doubling off": is_far.mean() if len(holds) else "",
        "true points supported": is_found.mean(),
    }


def stages():
    show("An assumed death:", [stage(n_steps, 300) for n_steps in (15, 35, 100, 400)])


def smaller_stages():
    show("An assumed death, in smaller cohorts:", [stage(n_steps, 100) for n_steps in (15, 35, 100, 400)])


def two_times():
    rows = []
    for paired in (True, False):
        for times in ((15, 50), (35, 70)):
            errors, assumed, holds, steps, step_holds = [], [], [], [], []
            for seed in SEEDS:
                _, truth, rng = rc.drawn(seed)
                adata = rc.time_course(truth, times, rng, paired=paired)
                td.tl.fit(adata, patient_key="patient", time_key="time", time_per_step=1, progress=False)
                summary, death = td.get.summary(adata), truth.death["A"]
                errors += list(np.abs(summary["death"] / death - 1))
                assumed += list(np.abs(summary["n_dividing"] / summary["n_cells"] / death - 1))
                holds += list((summary["death_lower"] <= death) & (death <= summary["death_upper"]))
                step = td.get.summary(adata, "time_course").iloc[0]
                if not np.isnan(step["step_estimate"]):
                    steps.append(step["step_estimate"])
                    step_holds.append(step["step_lower"] <= 1 <= step["step_upper"])
            rows.append(
                {
                    "design": "paired" if paired else "unpaired",
                    "steps": "{} and {}".format(*times),
                    "median error of death": f"{np.median(errors):.1%}",
                    "if assumed": f"{np.median(assumed):.0%}",
                    "covered": np.mean(holds),
                    "steps estimated": len(steps),
                    "their median": np.median(steps) if steps else "",
                    "step covered": np.mean(step_holds) if steps else "",
                }
            )
    show("Two times:", rows)


def predator_and_prey():
    truth, rows = other_circuits()["predator and prey"], []
    true_ends = ends(truth)
    for paired, times in product((True, False), ((0, 35), (35, 70))):
        scores = {"assumed": [], "time course": []}
        for seed in SEEDS[:30]:
            adata = rc.time_course(truth, times, np.random.default_rng(seed), paired=paired, n_patients=150)
            for name, options in zip(scores, ({}, {"time_key": "time", "time_per_step": 1}), strict=True):
                td.tl.fit(adata, patient_key="patient", progress=False, **options)
                gaps = np.linalg.norm(ends(td.Model.from_adata(adata)) - true_ends, axis=1)
                scores[name].append(np.mean(gaps <= 1.25))
        design = {"design": "paired" if paired else "unpaired", "steps": "{} and {}".format(*times)}
        rows.append({**design, **pd.DataFrame(scores).mean()})
    show("Basin accuracy of predator and prey:", rows, digits=2)


def with_clusters(n_types=12):
    from sklearn.cluster import KMeans

    cells = td.datasets.moldoveanu2022()
    logs = np.log1p(cells.X)
    clusters = KMeans(n_types, n_init=1, random_state=0).fit_predict((logs - logs.mean(axis=0)) / logs.std(axis=0))
    cells.obs["cell_type"] = pd.Categorical(clusters.astype(str))
    cells = cells[:, ["MKI67"]].copy()
    cells.var_names = ["Ki67"]
    return cells


def labelled_cohorts():
    cohorts = real_cohorts() | {"melanoma, 12 clusters": with_clusters()}
    by_cutoff = cohorts["Risom"].copy()
    by_cutoff.obs["dividing"] = by_cutoff.to_df()["Ki67"] > 0.1
    for cells in cohorts.values():
        td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    return {name: counted(cells) for name, cells in (cohorts | {"Risom, Ki67 > 0.1": by_cutoff}).items()}


def real():
    rows = []
    for name, cells in labelled_cohorts().items():
        types = cells.obs["cell_type"].unique().tolist()
        fits = []
        for modelled in [*map(list, combinations(types, 2)), types]:
            td.tl.fit(cells, modelled, patient_key="patient", progress=False)
            death = td.get.summary(cells)["death"]
            growth = cells.obs.groupby("cell_type", observed=True)["osdr_growth"].mean()[modelled]
            forecast = td.sim.ode(cells, n_steps=1_000, save_every=100)
            start, end, upper = forecast.X[::11], forecast.X[10::11], forecast.layers["upper"][10::11]
            commonest = np.arange(len(start)), start.argmax(axis=1)
            is_there = start[commonest] >= 1
            fits.append(
                {
                    "growth": (growth / death).abs().max(),
                    "height": forecast.X.max() / cells.obsm["neighborhood"][modelled].max(axis=None),
                    "images": is_there.sum(),
                    "vanish": (is_there & (end[commonest] < 1)).sum(),
                    "surely": (is_there & (upper[commonest] < 1)).sum(),
                }
            )
        fits = pd.DataFrame(fits)
        pairs = fits[: -1 if len(fits) > 1 else 1].sum()
        rows.append(
            {
                "cohort": name,
                "fits": len(fits),
                "largest mean growth over death": f"{fits['growth'].max():.2%}",
                "largest forecast over largest count": fits["height"].max(),
                "forecast to vanish": f"{pairs['vanish'] / pairs['images']:.1%}",
                "confidently": f"{pairs['surely'] / pairs['images']:.1%}",
            }
        )
    show("The real cohorts:", rows)


def speed():
    demo, synthetic = td.datasets.demo(), inputs.cohort(160)
    for cells in (demo, synthetic):
        td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    cohorts, rows = labelled_cohorts(), []
    cases = {
        "demo, 2 types": (counted(demo), ["Fibroblast", "Macrophage"], None),
        "demo, 3 types": (demo, None, None),
        "Risom, 2 types": (cohorts["Risom"], ["Epithelial", "Myeloid"], None),
        "Risom, 9 types": (cohorts["Risom"], None, None),
        "melanoma, 6 types, death given": (cohorts["melanoma"], None, 0.03),
        "synthetic, 6 types": (counted(synthetic), None, None),
    }
    for name, (cells, types, death) in cases.items():
        td.tl.fit(cells, types, patient_key="patient", death=death, progress=False)
        times = {
            "tl.fixed_points": seconds(lambda cells=cells: td.tl.fixed_points(cells), 5),
            "sim.ode, 1,000 steps": seconds(lambda cells=cells: td.sim.ode(cells, n_steps=1_000)),
        }
        rows.append({"fit": name, **times})
    show("Seconds, with the intervals:", rows, digits=2)


def timed_speed():
    cells = inputs.cohort()
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    cells.obs["day"] = cells.obs["image"].cat.codes % 3
    times = {
        "tl.fit": seconds(lambda: td.tl.fit(cells, progress=False)),
        "with times": seconds(lambda: td.tl.fit(cells, time_key="day", time_per_step=0.25, progress=False)),
        "tl.backtest": seconds(lambda: td.tl.backtest(cells, progress=False)),
    }
    show("Seconds for 860,000 cells of six types:", [times], digits=2)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Division equals death|With over 10 types|.*encode")
    for name in sys.argv[1:] or [
        "stages",
        "smaller_stages",
        "two_times",
        "predator_and_prey",
        "real",
        "speed",
        "timed_speed",
    ]:
        globals()[name]()
