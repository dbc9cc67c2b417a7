"""Group comparisons: random splits, null trials, synthetic trials, the melanoma response, and survival."""

import os
import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from matplotlib.figure import Figure
from scipy.special import expit
from shared import counted, melanoma, real_cohorts, show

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


def gaps(n_splits=50):
    """Set the reported difference against the drawn curves, a run of each stored model, and refits against fits."""
    cohorts, rows = real_cohorts(), []
    cases = [("melanoma", ["Tumor", "T"]), ("Risom", ["Epithelial", "Myeloid"]), ("Qindex", ["all"])]
    for name, types in cases:
        cells, rng = cohorts[name], np.random.default_rng(0)
        if name == "Risom":
            cells.obs["dividing"] = cells.obs_vector("Ki67") > 0.1
        else:
            td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
        td.tl.fit(counted(cells), types, patient_key="patient")
        patient = pd.Categorical(cells.obs["patient"]).codes
        for split in range(n_splits):
            cells.obs["half"] = (rng.permutation(patient.max() + 1) % 2)[patient]
            td.tl.compare(cells, "half", target=types[0], n_permutations=99, n_resamples=2, rng=split, **QUIET)
            reported = td.get.compare(cells)["difference"].item()
            (ax,) = td.pl.compare(cells, "forecast", ax=Figure().add_subplot())
            curves = [np.fmax.reduce([line.get_ydata() for line in own]) for own in mean_lines(ax)]
            runs = [
                td.sim.ode(cells, n_steps=1000, save_every=1000, key=key, intervals=False).X[1::2, 0]
                for key in td.get.compare(cells, "models")["key"]
            ]
            rows.append(
                {
                    "cohort": name,
                    "to the drawn curves": abs(np.diff([np.log2(1 + own[-1]) for own in curves]).item() - reported),
                    "to `sim.ode` of the groups' fits": abs(
                        np.diff(np.log2(1 + np.array(runs)).mean(1)).item() - reported
                    ),
                    "size of the difference": abs(reported),
                }
            )
    show(f"The largest gap over {n_splits} random splits:", pd.DataFrame(rows).groupby("cohort").max().reset_index())


def mean_lines(ax):
    """Yield each group's mean curve: its part in the data, and any that follows."""
    for line, after in zip(ax.lines, [*ax.lines[1:], ax.lines[0]], strict=True):
        if "(n = " in line.get_label():
            yield [line, after] if after.get_label() == "_outside" else [line]


def null_trials(n_trials=300):
    """Draw labels by one rule on Risom's cells, for patients who differ in its level and its slopes."""
    types, rows = ["Epithelial", "Myeloid"], []
    cells = counted(real_cohorts()["Risom"])
    cells = cells[cells.obs["cell_type"].isin(types)].copy()
    image = pd.Categorical(cells.obs["image"]).remove_unused_categories().codes
    logs = np.log2(1 + np.nan_to_num(cells.obsm["neighborhood"][types].to_numpy()))
    density, logs = np.bincount(image, logs[:, 0]) / np.bincount(image), logs - logs.mean(axis=0)
    slopes = np.where((cells.obs["cell_type"] == types[0]).to_numpy()[:, None], [-0.3, 0.2], [0.1, -0.3])
    for design, unlike in product(("two groups", "three groups", "paired"), (False, True)):
        rng = np.random.default_rng(0)
        for number in range(n_trials):
            rank = rng.normal(unlike * density, 1).argsort().argsort()
            group = rank * (3 if design == "three groups" else 2) // len(rank)
            patient = rank % ((len(rank) + 1) // 2) if design == "paired" else np.arange(len(rank))
            level = rng.normal(BASE + 0.5, 1, len(rank))[patient] + rng.normal(0, 0.3, len(rank))
            own_slopes = slopes + rng.normal(0, 0.1, (len(rank), 2))[patient[image]]
            cells.obs["dividing"] = rng.random(len(image)) < expit(level[image] + (own_slopes * logs).sum(axis=1))
            cells.obs["who"], cells.obs["group"] = patient[image], group[image]
            td.tl.fit(cells, types, patient_key="who")
            quick = {"n_steps": 1, "n_resamples": 2, "n_permutations": 199, "rng": number}
            td.tl.compare(cells, "group", target=types[0], **quick, **QUIET)
            td.tl.enriched_rates(cells, "group", target=types[0], neighbor=types[1], rng=number)
            result = cells.uns["osdr"]
            rows.append(
                {
                    "design": design,
                    "groups' densities": "differ" if unlike else "alike",
                    "`pvalue` <= 0.05": result["compare"]["pvalue"] <= 0.05,
                    "an interaction is named": result["compare"]["interactions"]["significant"].any(),
                    "`enriched_rates`": np.nan
                    if unlike
                    else 1.0 * (result["enriched_rates"]["summary"]["pvalue"][0] <= 0.05),
                }
            )
    table = pd.DataFrame(rows).groupby(["design", "groups' densities"], sort=False).mean().reset_index()
    show(f"False positives in {n_trials} null trials each:", table.astype(object).where(table.notna(), ""))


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


def synthetic_trials(n_trials=50):
    rng, rows, curves = np.random.default_rng(0), [], []
    for states, fits in ((False, [(False, None), (False, 0.03)]), (True, [(False, None), (True, None)])):
        for _ in range(n_trials):
            cells = trial(states, rng)
            for use_states, death in fits:
                td.tl.fit(cells, patient_key="patient", use_states=use_states, death=death)
                td.tl.compare(cells, "responds", target="Tumor", n_permutations=199, n_resamples=50, **QUIET)
                td.tl.predict_group(cells, "responds", n_repeats=1, **QUIET)
                result = cells.uns["osdr"]
                case = {"effect through": "a state" if states else "all T cells", "states fitted": use_states}
                case["death"] = "true" if death else "mean division"
                aucs = result["predict_group"]["summary"].set_index("predictor")["auc"].add_prefix("AUC: ")
                pairs = result["compare"]["interactions"].query("rate == 'division'")
                is_planted = (pairs["cell_type"] == "Tumor") & pairs["neighbor"].isin(["T", "T: PD1+"])
                found = {
                    "detected": result["compare"]["pvalue"] < 0.05,
                    "named": pairs["significant"][is_planted].item(),
                    "named alone": (pairs["significant"] == is_planted).all(),
                }
                ends = []
                forecast = result["compare"]["forecast"].query("cell_type == 'Tumor' and time in (0, 100, 1000)")
                for responds in (0, 1):
                    true = td.sim.ode(cells, model=truth(responds, states), n_steps=1000, save_every=100)
                    true = np.exp2(np.log2(1 + true.to_df()["Tumor"]).groupby(true.obs["time"]).mean()) - 1
                    ends.append(np.log2(1 + true[1000]))
                    own = forecast[forecast["group"] == str(responds)].set_index("time")["estimate"]
                    values = {
                        f"{kind}, step {t}": v[t]
                        for t in (100, 1000)
                        for kind, v in (("forecast", own), ("true", true))
                    }
                    curves.append({**case, "responders": bool(responds), "start": own[0], **values})
                lower, upper = result["compare"]["summary"][["lower", "upper"]].iloc[0]
                rows.append({**case, **found, "interval covers": lower < ends[1] - ends[0] < upper, **aucs})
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
                **summary[
                    ["difference", "lower", "upper", "pvalue", "resampled_fits_auc", "resampled_fits_mannwhitney"]
                ],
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
    for name in sys.argv[1:] or [
        "random_splits",
        "gaps",
        "null_trials",
        "synthetic_trials",
        "response",
        "survival",
        "qindex",
    ]:
        globals()[name]()
