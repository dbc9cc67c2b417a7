"""Group comparisons: random splits, synthetic trials, the melanoma response, and survival."""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from scipy.special import expit
from shared import counted, melanoma, show

import tissuedyn as td

BASE = np.log(0.03 / 0.97)
QUIET = {"progress": False}


def random_splits(n_splits=200):
    cells, rng, rows = melanoma(), np.random.default_rng(0), []
    td.tl.fit(cells, ["Tumor", "T"], patient_key="patient")
    for split in range(n_splits):
        cells.obs["half"] = (rng.permutation(30) < 15)[cells.obs["patient"].cat.codes]
        td.tl.compare(cells, "half", target="Tumor", n_permutations=99, n_resamples=50, rng=split, **QUIET)
        td.tl.predict_group(cells, "half", n_repeats=1, rng=split, **QUIET)
        summary = cells.uns["osdr"]["compare"]["summary"].iloc[0]
        rows.append(
            {
                "`pvalue` < 0.05": summary["pvalue"] < 0.05,
                "`pvalue` <= 0.05": summary["pvalue"] <= 0.05,
                "papers' p < 0.05": summary["resampled_fits_mannwhitney"] < 0.05,
                "papers' p < 1e-5": summary["resampled_fits_mannwhitney"] < 1e-5,
                "mean AUC of `predict_group`": cells.uns["osdr"]["predict_group"]["auc"],
            }
        )
    show(f"{n_splits} random splits of the melanoma patients:", [pd.DataFrame(rows).mean()])


def division(responds, counts):
    """T cells expand in both groups, and slow the tumour in responders; with states, only the second does."""
    tumor, t_cells, acting = np.log2(1 + np.array([counts[:, 0], counts[:, 1:].sum(axis=1), counts[:, -1]]))
    logits = [-0.4 * (tumor - 5.5) - 0.25 * responds * acting, *[-0.4 * (t_cells - 4.5)] * (counts.shape[1] - 1)]
    return expit(BASE + np.column_stack(logits))


def shares(counts):
    active = expit(-0.5 - 0.5 * (np.log2(1 + counts[:, 0]) - 5))
    return np.column_stack((1 - active, active))


def truth(responds, states):
    options = {"states": {"T": ["PD1-", "PD1+"]}, "state_shares": shares} if states else {}
    return td.Model.from_functions(["Tumor", "T"], partial(division, responds), 0.03, **options)


def trial(states, rng):
    """Take two early biopsies from each of 50 patients a group."""
    groups = {}
    for responds in (0, 1):
        initial = np.exp2(rng.uniform([4, 1], [6.5, 4.5], (100, 2))) - 1
        cells = td.sim.cohort(
            truth(responds, states),
            n_images=100,
            images_per_patient=2,
            n_steps=20,
            initial=initial,
            patient_sd=0.5,
            rng=rng,
        )
        for column in ("image", "patient"):
            cells.obs[column] = cells.obs[column].cat.rename_categories(f"{responds}_{{}}".format)
        groups[str(responds)] = cells
    return counted(ad.concat(groups, label="responds", index_unique="-"), state_key="state" if states else None)


def synthetic_trials(n_trials=30):
    rng, rows, curves = np.random.default_rng(0), [], []
    for states, fits in ((False, [(False, None), (False, 0.03)]), (True, [(False, None), (True, None)])):
        for _ in range(n_trials):
            cells = trial(states, rng)
            for use_states, death in fits:
                td.tl.fit(cells, patient_key="patient", use_states=use_states, death=death)
                td.tl.compare(cells, "responds", target="Tumor", n_permutations=99, n_resamples=2, **QUIET)
                td.tl.predict_group(cells, "responds", n_repeats=1, **QUIET)
                result = cells.uns["osdr"]
                case = {"effect through": "a state" if states else "all T cells", "states fitted": use_states}
                case["death"] = "true" if death else "mean division"
                aucs = result["predict_group"]["summary"].set_index("predictor")["auc"].add_prefix("AUC: ")
                rows.append({**case, "detected": result["compare"]["pvalue"] < 0.05, **aucs})
                forecast = result["compare"]["forecast"].query("cell_type == 'Tumor' and time in (0, 100, 1000)")
                for responds in (0, 1):
                    true = td.sim.ode(cells, model=truth(responds, states), n_steps=1000, save_every=100)
                    true = np.exp2(np.log2(1 + true.to_df()["Tumor"]).groupby(true.obs["time"]).mean()) - 1
                    own = forecast[forecast["group"] == str(responds)].set_index("time")["estimate"]
                    values = {
                        f"{kind}, step {t}": v[t]
                        for t in (100, 1000)
                        for kind, v in (("forecast", own), ("true", true))
                    }
                    curves.append({**case, "responders": bool(responds), "start": own[0], **values})
    show(f"{n_trials} synthetic trials each:", pd.DataFrame(rows).groupby(list(case), sort=False).mean().reset_index())
    show(
        "Tumour cells per neighbourhood, median over trials:",
        pd.DataFrame(curves).groupby([*case, "responders"], sort=False).median().reset_index(),
    )


def response():
    cells, rows = melanoma(), []
    for types, degree in ((["Tumor", "T"], 2), (None, 1)):
        td.tl.fit(cells, types, patient_key="patient", degree=degree)
        td.tl.compare(cells, "response", target="Tumor", **QUIET)
        td.tl.predict_group(cells, "response", **QUIET)
        summary = cells.uns["osdr"]["compare"]["summary"].iloc[0]
        aucs = {
            f"AUC: {r.predictor}": f"{r.auc:.2f} ({r.lower:.2f}-{r.upper:.2f})"
            for r in cells.uns["osdr"]["predict_group"]["summary"].itertuples()
        }
        model = f"{' and '.join(types or ['all six types'])}, degree {degree}"
        rows.append(
            {
                "model": model,
                **summary[["difference", "pvalue", "resampled_fits_auc", "resampled_fits_mannwhitney"]],
                **aucs,
            }
        )
    show("Melanoma responders less non-responders:", rows)


def survival(n_cohorts=30, hazard_ratio=2):
    rng, model, rows = np.random.default_rng(0), td.datasets.circuit("threshold"), []
    for _ in range(n_cohorts):
        cells = counted(td.sim.cohort(model, n_images=400, patient_sd=0.3, rng=rng))
        ends = td.sim.ode(cells, model=model, n_steps=20_000, save_every=20_000, intervals=False)[1::2]
        persists = pd.Series(ends.X[:, 0] > 1, ends.obs["image"].astype(str))
        time, follow_up = rng.exponential(60 / hazard_ratio**persists), rng.uniform(30, 120, len(persists))
        for name, values in (("months", np.minimum(time, follow_up)), ("died", 1.0 * (time < follow_up))):
            cells.obs[name] = pd.Series(values, persists.index).reindex(cells.obs["image"]).to_numpy()
        td.tl.fit(cells, patient_key="patient")
        td.tl.patient_table(cells, ["months", "died"])
        table = cells.uns["osdr"]["patient_table"]
        cox = CoxPHFitter().fit(
            table.assign(persists=table["attractor"].str.startswith("A")), "months", "died", formula="persists"
        )
        ratio, lower, upper = cox.summary.filter(like="exp(coef)").iloc[0]
        rows.append({"mean hazard ratio": ratio, "95% interval covers it": lower < hazard_ratio < upper})
    show(f"A planted hazard ratio of {hazard_ratio}, {n_cohorts} cohorts of 400 patients:", [pd.DataFrame(rows).mean()])


def qindex(um_per_unit=0.5):
    cells = ad.read_h5ad(Path(os.environ["TISSUEDYN_DATA"]) / "qindex_breast_ki67_if.h5ad")
    td.tl.call_divisions(cells, "Ki67", cluster_key=None)
    td.tl.neighborhoods(cells, None, library_key="image_id", um_per_unit=um_per_unit)
    td.tl.fit(cells, patient_key="patient_id")
    td.tl.patient_table(cells, ["RECFREESURV_MO", "RECURRENCE", "AGE_AT_DX"])
    table = cells.uns["osdr"]["patient_table"]
    show(f"Qindex at {um_per_unit} um per unit:", cells.uns["osdr"]["summary"])
    show("Attractors:", table.groupby(["attractor", "supported"], observed=True).size().reset_index(name="patients"))
    cox = CoxPHFitter().fit(
        table[["RECFREESURV_MO", "RECURRENCE", "AGE_AT_DX", "all_change"]], "RECFREESURV_MO", "RECURRENCE"
    )
    show("Cox model of recurrence:", cox.summary.filter(regex=r"exp\(coef\)|^p$").reset_index())


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* refits had too few events")
    for name in sys.argv[1:] or ["random_splits", "synthetic_trials", "response", "survival", "qindex"]:
        globals()[name]()
