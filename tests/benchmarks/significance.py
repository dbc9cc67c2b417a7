"""False positives and held-out log-loss on the melanoma cohort, and the demo's known circuit."""

import numpy as np
import pandas as pd
from scipy.special import expit
from shared import PAPER, counted, finds, melanoma, show, stable_points
from sklearn.model_selection import GroupKFold

import tissuedyn as td


def false_positives(cells, n_cohorts=500):
    rng, patient, rows = np.random.default_rng(0), cells.obs["patient"].cat.codes.to_numpy(), []
    pairs = [["Tumor", "T"], ["T", "B"], ["Stroma", "Macrophage"], ["Tumor", "Endothelial"]]
    for i in range(n_cohorts):
        cells.obs["null"] = rng.random(cells.n_obs) < expit(-3.3 + rng.normal(0, 1, patient.max() + 1))[patient]
        td.tl.fit(cells, pairs[i % len(pairs)], patient_key="patient", division_key="null")
        td.tl.fixed_points(cells)
        summary, points = cells.uns["osdr"]["summary"], cells.uns["osdr"]["fixed_points"]
        claimed = points["supported"] & (points["stability"] == "stable") & points.iloc[:, :2].any(axis=1)
        rows.append([*(summary[["pvalue", "pvalue_cells"]] < 0.05).mean(), claimed.any()])
    names = ["`pvalue` < 0.05", "`pvalue_cells` < 0.05", "cohorts with a supported stable point"]
    show(f"No effect, {n_cohorts} cohorts:", [dict(zip(names, np.mean(rows, axis=0), strict=True))])


def heldout_loss(cells, n_splits=5):
    types = cells.obs["cell_type"].cat.categories.tolist()
    code, dividing = cells.obs["cell_type"].cat.codes.to_numpy(), cells.obs["dividing"].to_numpy()
    counts, losses = cells.obsm["neighborhood"].to_numpy(), []
    for split in range(n_splits):
        rates = {name: np.empty(cells.n_obs) for name in ("constant", "default", "paper")}
        for _, test in GroupKFold(5, shuffle=True, random_state=split).split(counts, groups=cells.obs["patient"]):
            train = ~np.isin(np.arange(cells.n_obs), test)
            for name, options in (("default", {}), ("paper", PAPER)):
                td.tl.fit(cells, types, patient_key="patient", mask_obs=train, **options)
                rates[name][test] = td.Model.from_adata(cells).division(counts[test])[np.arange(len(test)), code[test]]
            rates["constant"][test] = cells.uns["osdr"]["summary"]["death"].to_numpy()[code[test]]
        loss = {name: -np.log(np.where(dividing, rate, 1 - rate).clip(1e-12)) for name, rate in rates.items()}
        losses.append(pd.DataFrame(loss).groupby(cells.obs["cell_type"].to_numpy()).mean())
    table = sum(losses) / n_splits
    for name in ("default", "paper"):
        table[f"{name} against constant"] = (table[name] / table["constant"] - 1).map("{:+.1%}".format)
    td.tl.fit(cells, types, patient_key="patient")
    table["`pvalue`"] = cells.uns["osdr"]["summary"]["pvalue"]
    show("Log-loss on held-out melanoma patients:", table.reset_index(names="type"))


def demo(n_cohorts=20):
    rows = []
    for seed in range(n_cohorts):
        cells = counted(td.datasets.demo(rng=seed))
        td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
        td.tl.fit(cells, ["Fibroblast", "Macrophage"], patient_key="patient")
        found = finds(stable_points(td.Model.from_adata(cells)), np.array([[5, 5], [4, 0]]))
        rows.append(
            {
                "effect detected in both types": (cells.uns["osdr"]["summary"]["pvalue"] < 0.05).all(),
                "stable points found": found,
            }
        )
    show(f"The demo, {n_cohorts} seeds:", [pd.DataFrame(rows).mean()])


if __name__ == "__main__":
    cohort = melanoma()
    heldout_loss(cohort)
    false_positives(cohort)
    demo()
