"""Recover known circuits from synthetic snapshots, as in Fig. 2 of the OSDR paper."""

import warnings

import anndata as ad
import numpy as np
import pandas as pd
from shared import counted, finds, show, stable_points

import tissuedyn as td

CIRCUITS = ["coexistence", "threshold", "double_threshold", "exclusion"]
GRID = np.exp2(np.stack(np.meshgrid(*[np.linspace(0, 7, 16)[1:-1]] * 2), axis=2).reshape(-1, 2)) - 1


def ends(model):
    # A strong penalty slows the flow without moving it, so each model runs on its own clock.
    n_steps = int(5_000 * 0.02 / np.clip(np.abs(model.growth(GRID)).max(), 1e-6, 0.02))
    run = td.sim.ode(model, n_steps=n_steps, initial=GRID, save_every=n_steps, intervals=False)
    return np.log2(1 + run.X[1::2])


def pool(model, rng):
    """Grow 300 tissues, and pick 50,000 cells evenly over them, in random order."""
    cells = counted(td.sim.cohort(model, n_images=300, rng=rng), tissue="box")
    usable = np.flatnonzero(cells.obsm["neighborhood"].notna().all(axis=1))
    image = cells.obs["image"].cat.codes.to_numpy()[usable]
    chance = 1 / np.bincount(image)[image]
    return cells, rng.choice(usable, 50_000, p=chance / chance.sum())


def sample(model, cells, rows, rng):
    """Take cells, with replacement, and label each from the true model."""
    part = ad.AnnData(obs=cells.obs.iloc[rows].set_axis([str(i) for i in range(len(rows))]), uns=cells.uns)
    part.obsm["neighborhood"] = counts = cells.obsm["neighborhood"].iloc[rows].set_axis(part.obs_names)
    rate = model.division(counts.to_numpy())[np.arange(len(rows)), part.obs["cell_type"].cat.codes]
    part.obs["dividing"] = rng.random(len(rows)) < rate
    return part


def score(part, truth, **options):
    td.tl.fit(part, n_jobs=1, **options)
    model = td.Model.from_adata(part)
    return {
        "basin accuracy": np.mean(np.linalg.norm(ends(model) - truth[0], axis=1) <= 1.25),
        "stable points found": finds(stable_points(model), truth[1]),
        "effect detected": (part.uns["osdr"]["summary"]["pvalue"] < 0.05).mean(),
        "in both types": (part.uns["osdr"]["summary"]["pvalue"] < 0.05).all(),
    }


def run(models, sizes, estimators, seeds):
    rows = []
    for name, model in models.items():
        truth = ends(model), stable_points(model)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            cells, picked = pool(model, rng)
            for size in sizes:
                part = sample(model, cells, picked[:size], rng)
                for estimator, options in estimators.items():
                    rows.append(
                        {"circuit": name, "cells": size, "estimator": estimator, **score(part, truth, **options)}
                    )
    return pd.DataFrame(rows)


def other_circuits():
    """Write two circuits that played no part in choosing the defaults."""
    base = np.log(0.02 / 0.98)
    rules = {
        "mutual help": [[base + 1.5, -0.6, 0.25, 0, 0, 0], [base + 1, 0.3, -0.6, 0, 0, 0]],
        "predator and prey": [[base + 2.9, -0.4, -0.3, 0, 0, 0], [base - 0.2, 0.4, -0.5, 0, 0, 0]],
    }
    return {name: td.Model.polynomial(["A", "B"], rule, death=0.02, transform="log") for name, rule in rules.items()}


def report(title, results, index):
    table = results.pivot_table(list(results.columns[3:]), index, "estimator", sort=False)
    table.columns = [f"{measure}, {estimator}" for measure, estimator in table.columns]
    show(title, table.filter(regex="^basin|^stable|default$").reset_index(), digits=2)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* trajectories pass the cap")  # those count as wrong
    published, others = {name: td.datasets.circuit(name) for name in CIRCUITS}, other_circuits()
    estimators, sizes = {"default": {}, "paper": {"penalty": 0}}, [1_000, 5_000, 10_000, 20_000, 25_000]
    results = run(published, sizes, estimators, range(10))
    report("Mean over the four circuits:", results, ["cells"])
    report("By circuit:", results, ["circuit", "cells"])
    report("Other circuits:", run(others, sizes[1:4], estimators, range(10)), ["circuit", "cells"])
    known = run(published | others, [10_000], {"default": {}, "true death": {"death": 0.02}}, range(10))
    report("With the true death rate:", known, ["circuit"])
