"""Recover known cell states and death rates from synthetic cohorts, and run both on the melanoma cohort.

Run as ``python tests/benchmarks/states.py``. It prints the page ``docs/_results/states.md``; the melanoma part
needs ``TISSUEDYN_DATA``.
"""

import os
import tempfile
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
from shared import show
from truths import (
    CROWDED,
    DEATH,
    ESCAPE,
    TRUTHS,
    TYPES,
    fit,
    grow,
    log,
    share_error,
    stable_gap,
    stable_points,
    twin_models,
)

import tissuedyn as td

SEEDS = range(10)
FOUND = 1.25  # log2 units


def spread(values, digits=2):
    return f"{np.mean(values):.{digits}f} ({np.min(values):.{digits}f}-{np.max(values):.{digits}f})"


def recovery(truth, models):
    gaps, true = np.array([stable_gap(truth, model) for model in models]), stable_points(truth)
    claimed = np.vstack([stable_points(model, "stability == 'stable' and supported") for model in models])
    false = np.linalg.norm(claimed[:, None] - true, axis=2).min(axis=1) > FOUND
    return {
        "Stable points found": f"{(gaps <= FOUND).sum()} of {len(gaps)}",
        "Median gap": f"{np.median(gaps):.2f}",
        "False stable points marked supported": false.sum(),
    }


def known_states():
    text = (
        "## Known state rules\n\n"
        "Each row is ten synthetic cohorts of 100 patients, grown by `sim.cohort` and fitted with the defaults;\n"
        "figures are the mean and the range. The gap is the furthest that a true stable point lies from a fitted\n"
        "one, or the reverse, in log2(1 + density). The points count as found up to a gap of 1.25, whether or not\n"
        "they are marked supported."
    )
    rows = []
    for name, truth in TRUTHS.items():
        cohorts = [grow(truth, seed) for seed in SEEDS]
        models = [fit(adata) for adata in cohorts]
        errors = [share_error(truth, model, adata) for model, adata in zip(models, cohorts, strict=True)]
        rows.append(
            {
                "Truth": name,
                "Cells": f"{np.mean([adata.n_obs for adata in cohorts]):,.0f}",
                "Error of the state probabilities": spread(errors, 3),
                **recovery(truth, models),
            }
        )
    show(text, rows)


def fate():
    text = (
        "## A state that decides the tumour's fate\n\n"
        "In ten synthetic cohorts, effector T cells clear a small tumour, while a large one exhausts them and\n"
        "escapes. Each fit forecasts every image for 500 steps. The error is the root mean square, over images\n"
        "and steps, of the tumour's log2(1 + density) against the true model's; an image's fate is whether it\n"
        "ends above five cells. The states follow the types' counts, so a model without them can learn much of\n"
        "their effect indirectly."
    )
    cohorts, rows = [grow(ESCAPE, seed) for seed in SEEDS], []

    def forecast(adata, model):
        return log(td.sim.ode(adata, model=model, n_steps=500, save_every=10, intervals=False).X[:, 0].reshape(-1, 51))

    for death_name, death in (("mean division (default)", None), ("known", DEATH)):
        for use_states in (True, False):
            pairs = [(forecast(a, fit(a, death=death, use_states=use_states)), forecast(a, ESCAPE)) for a in cohorts]
            rows.append(
                {
                    "Death": death_name,
                    "Model": "with states" if use_states else "without",
                    "Forecast error": spread([np.sqrt(np.mean((ours - true) ** 2)) for ours, true in pairs]),
                    "Share of fates right": spread(
                        [np.mean((ours[:, -1] > log(5)) == (true[:, -1] > log(5))) for ours, true in pairs]
                    ),
                }
            )
    show(text, rows)


def identities():
    text = "## States that change nothing, and storage\n\nThe first row compares `sim.ode` on two written models."
    starts = 2 ** np.random.default_rng(0).uniform(0, 7, (200, 2)) - 1
    plain, split = (td.sim.ode(model, initial=starts, n_steps=1_000).X for model in twin_models())
    gap = np.abs(plain - split).max()
    rows = [{"Comparison": "Totals over 1,000 steps from 200 starts, with and without states that share their rates"}]
    rows[0]["Largest difference"] = f"{gap:.0e}"
    adata = grow(TRUTHS["two states in each type"], 0)
    before = fit(adata, death="dying")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the version of the zarr format
        for form in ("h5ad", "zarr"):
            getattr(adata, f"write_{form}")(path := Path(folder) / f"cells.{form}")
            after = td.Model.from_adata(getattr(ad, f"read_{form}")(path))
            gap = max(
                np.abs(f(before, starts) - f(after, starts)).max() for f in (td.Model.growth, td.Model.state_shares)
            )
            rows.append(
                {"Comparison": f"Growth and state shares, before and after {form}", "Largest difference": f"{gap:g}"}
            )
    show(text, rows)


def death_labels():
    text = (
        "## Death that depends on density\n\n"
        "In ten synthetic cohorts, division rises with a type's own density and death rises faster, so the one\n"
        "stable point is (4, 4) in log2(1 + density). The gap is as above."
    )
    cohorts, rows = [grow(CROWDED, seed) for seed in SEEDS], []
    for name, death in (("mean division (default)", None), ("fitted to death labels", "dying")):
        models, signs = [fit(adata, death=death) for adata in cohorts], []
        for model, adata in zip(models, cohorts, strict=True):
            counts = adata.obsm["neighborhood"].to_numpy()
            own = np.arange(adata.n_obs), adata.obs["cell_type"].cat.codes
            signs.append(np.mean((model.growth(counts)[own] > 0) == (CROWDED.growth(counts)[own] > 0)))
        rows.append(
            {"Death": name, **recovery(CROWDED, models), "Share of cells with the right sign of growth": spread(signs)}
        )
    show(text, rows)


def melanoma():
    text = (
        "## The melanoma cohort\n\n"
        "Tumour and T cells (model-labelled) of 30 patients are fitted with the defaults, with the T cells split\n"
        "by one marker at a time and CASP3 as the death marker, taken to stay on as long as Ki67. The gain is the\n"
        "share of a constant rate's log-loss that the model removes in held-out patients. P-values have the\n"
        "patient as the unit. The status allows for their number. Division and death are shown for the\n"
        "ICOS model."
    )
    adata = td.datasets.moldoveanu2022()
    td.tl.call_divisions(adata, "MKI67", cluster_key="cell_type")
    td.tl.call_divisions(adata, "CASP3", cluster_key="cell_type", key_added="dying")
    rows, outcomes = [], []
    for marker in ("ICOS", "LAG3", "TIM3"):
        td.tl.call_states(adata, marker, "T", cluster_key="cell_type")
        td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, state_key="state")
        points = fit(adata, cell_types=TYPES, death="dying").fixed_points().query("stability == 'stable'")
        finite = np.isfinite(td.sim.ode(adata, n_steps=1_000).X).all()
        outcomes.append(
            {
                "Marker": marker,
                "Stable points": len(points),
                "Supported": points["supported"].sum(),
                "All forecasts finite": "yes" if finite else "no",
            }
        )
        for rate, table, events in (
            ("state", "state_summary", "n_in_state"),
            ("division", "summary", "n_dividing"),
            ("death", "death_summary", "n_dying"),
        ):
            rows += [
                {
                    "Marker": marker,
                    "Rate": rate,
                    "Of": name,
                    "Events / cells": f"{row[events]:,} / {row['n_cells']:,}",
                    "Held-out gain": f"{row['heldout_gain']:.1%}".replace("nan%", "-"),
                    "p": f"{row['pvalue']:.3f}".replace("nan", "-"),
                    "Status": row["status"],
                }
                for name, row in adata.uns["osdr"][table].iterrows()
                if marker == "ICOS" or rate == "state"
            ]
    show(text, rows)
    show("Each model is then searched for fixed points and run for 1,000 steps from every image.", outcomes)


if __name__ == "__main__":
    known_states()
    fate()
    identities()
    death_labels()
    if "TISSUEDYN_DATA" in os.environ:
        melanoma()
