"""Error rates, power and ranges of tl.interactions, and what it finds in real cohorts and a movie."""

import sys
import warnings
from functools import cache

import anndata as ad
import inputs
import numpy as np
import pandas as pd
from scipy.special import expit
from shared import counted, data_folder, real_cohorts, show

import tissuedyn as td

QUIET = {"patient_key": "patient", "n_jobs": 1, "progress": False}
RADII = [20, 40, 80, 160]
BASE = -3.3  # log-odds of division, about 3.6%
# The pairs that get an effect, as (cell type, neighbour): (log-odds per doubling).
PLANTED = {
    "melanoma": {("Tumor", "Tumor"): -0.2, ("Tumor", "T"): 0.1, ("Stroma", "Macrophage"): 0.2, ("T", "Tumor"): -0.1},
    "Risom": {
        ("Epithelial", "Epithelial"): -0.2,
        ("Epithelial", "Fibroblast"): 0.1,
        ("Myoepithelial", "Epithelial"): 0.2,
        ("Fibroblast", "Myeloid"): -0.1,
    },
}


@cache
def real(name):
    return real_cohorts()[name]


def geometry(name):
    """Take a real cohort's cells and types, without its markers."""
    cells = real(name)
    return counted(
        ad.AnnData(obs=cells.obs[["cell_type", "image", "patient"]], obsm={"spatial": cells.obsm["spatial"]})
    )


def label(cells, effects, rng, *, in_step=False, slope_sd=0.0, hump=0.0, key="neighborhood"):
    """Draw synthetic labels. Patients differ with logit SD 1, at random or in step with their commonest type.

    With `slope_sd`, every pair's slope differs between patients about its mean. With `hump`, the log-odds fall by
    that times the squared doublings of a type's own count from its mean.
    """
    logs = np.nan_to_num(np.log2(1 + cells.obsm[key].to_numpy()))
    types = cells.obsm[key].columns
    own, patient = types.get_indexer(cells.obs["cell_type"]), pd.factorize(cells.obs["patient"])[0]
    slopes = rng.normal(0, slope_sd, (patient.max() + 1, len(types), len(types)))
    for (cell_type, neighbor), effect in effects.items():
        slopes[:, types.get_loc(cell_type), types.get_loc(neighbor)] += effect
    centred = logs - pd.DataFrame(logs).groupby(own).transform("mean").to_numpy()
    levels = rng.normal(0, 1, len(slopes))
    if in_step:
        composition = np.bincount(patient, logs[:, np.bincount(own).argmax()]) / np.bincount(patient)
        levels = 0.6 * levels + 0.8 * (composition - composition.mean()) / composition.std()
    logits = BASE + levels[patient] + (slopes[patient, own] * centred).sum(axis=1)
    logits -= hump * centred[np.arange(cells.n_obs), own] ** 2
    cells.obs["dividing"] = rng.random(cells.n_obs) < expit(logits)


def trials(cells, effects, n_cohorts, *, drawn=None, beside_fit=False, **options):
    """Test many draws of the labels, and give all their rows with the truth."""
    rng, tables = np.random.default_rng(0), []
    for cohort in range(n_cohorts):
        label(cells, effects, rng, **(drawn or {}))
        td.tl.interactions(cells, **QUIET, **options)
        table = cells.uns["interactions"]["pairs"].assign(cohort=cohort)
        table["truth"] = [effects.get(pair, 0) for pair in zip(table["cell_type"], table["neighbor"], strict=True)]
        if beside_fit:
            td.tl.fit(cells, **QUIET)
            table["fit"] = table["cell_type"].map(td.get.summary(cells)["pvalue"])
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def error_rates(rows):
    """Sum up trials. All but the first figure are over the rows that were tested."""
    tested = rows[rows["reason"] == ""]
    null = tested[tested["truth"] == 0]
    by_pair = (null["pvalue"] < 0.05).groupby([null["cell_type"], null["neighbor"]]).agg(["mean", "size"])
    found = tested[tested["significant"]]
    return {
        "tested": len(tested) / len(rows),
        "false positives": (null["pvalue"] < 0.05).mean(),
        "in the worst pair": by_pair.loc[by_pair["size"] >= by_pair["size"].max() / 2, "mean"].max(),
        "false discovery rate": (found["truth"] == 0).groupby(found["cohort"]).mean().sum() / rows["cohort"].nunique(),
        "coverage": tested["truth"].between(tested["lower"], tested["upper"]).mean(),
    }


def calibration(n_cohorts=300):
    patients = {"differ": {}, "differ with composition": {"in_step": True}, "differ in slopes too": {"slope_sd": 0.1}}
    rates, powers = [], []
    for name, planted in PLANTED.items():
        cells = geometry(name)
        for how, drawn in patients.items():
            about = {"geometry": name, "patients": how}
            rates.append({**about, "effects": "none", **error_rates(trials(cells, {}, n_cohorts, drawn=drawn))})
            rows = trials(cells, planted, n_cohorts, drawn=drawn, beside_fit=not drawn)
            real_effects = rows[rows["truth"] != 0]
            covered = error_rates(real_effects)["coverage"]
            rates.append({**about, "effects": "planted", **error_rates(rows), "of the planted": covered})
            for (cell_type, neighbor), own in real_effects.groupby(["cell_type", "neighbor"]):
                pair = {
                    "pair": f"{neighbor} on {cell_type}",
                    "truth": own["truth"].iloc[0],
                    "mean": own["effect"].mean(),
                }
                power = {"p < 0.05": (own["pvalue"] < 0.05).mean(), "q < 0.05": own["significant"].mean()}
                of_fit = (own["fit"] < 0.05).mean() if "fit" in own else ""
                powers.append({**about, **pair, **power, "the fit's p < 0.05": of_fit})
    show(f"Error rates, {n_cohorts} cohorts a row:", pd.DataFrame(rates).fillna(""))
    show("Power:", powers)


def cohorts():
    columns = ["cell_type", "neighbor", "effect", "lower", "upper", "pvalue", "qvalue", "n_patients", "df", "reason"]
    for name in PLANTED:
        papers_rule = [{"noise": 2.5}] if name == "melanoma" else []
        for options in (*papers_rule, {"bleed": False}, {"bleed": True}):
            cells = td.tl.call_divisions(real(name), "Ki67", cluster_key="cell_type", copy=True, **options)
            td.tl.interactions(counted(cells), **QUIET)
            table = td.get.interactions(cells)
            show(f"{name}, {options}. {' '.join(table.attrs['caveats'])}", table[columns])


def epidermis():
    """Test the cells that divide before the next frame. Pixels stand for um, and each frame is an image.

    Frames show the same cells again, so a ninth of a region, over all its frames, is taken as a patient.
    """
    tracks = pd.read_csv(data_folder() / "tracks/epidermis.csv.gz")
    is_last = tracks["frame"] == tracks.groupby(["movie", "cell_id"])["frame"].transform("max")
    column, row = (pd.cut(tracks[axis], 3, labels=False).astype(str) for axis in "xy")
    obs = pd.DataFrame(
        {
            "cell_type": "basal",
            "image": tracks["movie"] + " " + tracks["frame"].astype(str),
            "patient": tracks["movie"] + " " + column + row,
            "dividing": is_last & (tracks["fate"] == "divide"),
        }
    )
    cells = ad.AnnData(obs=obs.set_axis(obs.index.astype(str)), obsm={"spatial": tracks[["x", "y"]].to_numpy()})
    rows = []
    for radii in ([30], [45], [60], [90], [30, 45, 60, 90]):
        td.tl.interactions(counted(cells, radius=radii[0]), radii=radii, **QUIET)
        rows.append(td.get.interactions(cells).assign(radii=str(radii)))
    table = pd.concat(rows).drop(columns=["cell_type", "neighbor", "qvalue", "significant"])
    show("The epidermis movie:", table.fillna(""))


def synthetic_patients(n_patients, n_images):
    cells = inputs.scattered(n_patients * n_images, 600, 3, clustered=True)
    cells.obs["patient"] = pd.Categorical(cells.obs["image"].cat.codes // n_images)
    return counted(cells)


def few_patients(n_cohorts=300):
    rows = []
    for n_patients, n_images, slope_sd in [(4, 15, 0.2), (4, 15, 0), (3, 15, 0.2), (7, 5, 0.2), (2, 15, 0)]:
        cells, drawn = synthetic_patients(n_patients, n_images), {"slope_sd": slope_sd}
        found = trials(cells, {}, n_cohorts, drawn=drawn)
        planted = trials(cells, {("type_0", "type_1"): 0.5}, n_cohorts // 3, drawn=drawn).query("truth != 0")
        about = {"patients": n_patients, "images each": n_images, "SD of slopes": slope_sd, "df": found["df"].median()}
        rows.append({**about, **error_rates(found), "power for 0.5": (planted["pvalue"] < 0.05).mean()})
    show(f"Few patients whose mean slope is zero, {n_cohorts} cohorts a row:", rows)


def rare_types(n_cohorts=100):
    """Split the melanoma's types into 24 of very different sizes, most of them found in a few patients."""
    cells, rng = geometry("melanoma"), np.random.default_rng(1)
    patient, own = cells.obs["patient"].cat.codes.to_numpy(), cells.obs["cell_type"].cat.codes.to_numpy()
    shares = rng.dirichlet([2, 0.3, 0.05, 0.02], (patient.max() + 1, own.max() + 1)).cumsum(axis=2)
    part = (rng.random((cells.n_obs, 1)) > shares[patient, own, :-1]).sum(axis=1)
    cells.obs["cell_type"] = pd.Categorical(np.char.add(cells.obs["cell_type"].to_numpy(str), part.astype(str)))
    rows = [
        {"SD of slopes": sd, **error_rates(trials(counted(cells), {}, n_cohorts, drawn={"slope_sd": sd}))}
        for sd in (0, 0.1)
    ]
    show(f"24 types, many of them rare, without an effect; {n_cohorts} cohorts a row:", rows)


def curved(n_cohorts=100):
    """Let division rise and fall with a type's own count, and see whether the other neighbours take the blame."""
    rows = []
    for name in PLANTED:
        for hump in (0.1, 0.35):
            found = trials(geometry(name), {}, n_cohorts, drawn={"hump": hump})
            found = found.query("cell_type != neighbor")
            unflagged = error_rates(found.assign(pvalue=found["pvalue"].mask(found["fades"], 1)))
            without_caveat = {"without a caveat": unflagged["false positives"], "worst": unflagged["in the worst pair"]}
            rows.append({"geometry": name, "hump": hump, **error_rates(found), **without_caveat})
    show(f"Pairs of different types beside a response that is no line, {n_cohorts} cohorts a row:", rows)


def decoy(n_cohorts=100):
    """Add random points to the melanoma, whose real labels stay, and test their effect on the real types."""
    source = counted(td.tl.call_divisions(real("melanoma"), "Ki67", cluster_key="cell_type", copy=True))
    obs, xy = source.obs[["cell_type", "image", "patient", "dividing"]], source.obsm["spatial"]
    by_image = pd.DataFrame(xy).groupby(obs["image"].to_numpy())
    low, high = (by_image.transform(end).to_numpy()[::10] for end in ("min", "max"))
    obs = pd.concat([obs, obs[::10].assign(cell_type="decoy", dividing=False)], ignore_index=True)
    rng, tables = np.random.default_rng(0), []
    for _ in range(n_cohorts):
        cells = ad.AnnData(
            obs=obs.set_axis(obs.index.astype(str)), obsm={"spatial": np.vstack((xy, rng.uniform(low, high)))}
        )
        td.tl.interactions(counted(cells, n_jobs=1), **QUIET)
        tables.append(td.get.interactions(cells).query("neighbor == 'decoy' and cell_type != 'decoy'"))
    rows = pd.concat(tables)
    summary = rows.assign(low=rows["pvalue"] < 0.05).groupby("cell_type")[["effect", "low", "significant"]].mean()
    show(f"A decoy, {n_cohorts} draws:", summary.set_axis(["effect", "p < 0.05", "q < 0.05"], axis=1).reset_index())


def radii(n_cohorts=100):
    cells, rates, ranges = geometry("melanoma"), [], []
    planted = {("Tumor", "Tumor"): -0.3, ("Stroma", "Macrophage"): 0.2}
    for radius in (None, 20, 80):
        drawn = {"key": "true"}
        counted(cells, radius=radius or 80, key_added="true")
        rows = trials(cells, planted if radius else {}, n_cohorts, drawn=drawn, radii=RADII)
        rates.append({"cohort": "melanoma", "planted at": radius or "none", **error_rates(rows)})
        for (cell_type, neighbor), own in rows[rows["truth"] != 0].groupby(["cell_type", "neighbor"]):
            shown = own[own["significant"]]
            ranges.append(
                {
                    "planted at": radius,
                    "pair": f"{neighbor} on {cell_type}",
                    "q < 0.05": len(shown) / len(own),
                    "of those, the right radius": (shown["radius"] == radius).mean(),
                    "range": "; ".join(f"{text}: {n}" for text, n in shown["range"].value_counts().items()),
                }
            )
    rows = trials(synthetic_patients(4, 15), {}, n_cohorts, drawn={"slope_sd": 0.2}, radii=RADII)
    rates.append({"cohort": "four patients whose slopes differ", "planted at": "none", **error_rates(rows)})
    show(f"Radii of {RADII} um, {n_cohorts} cohorts a row:", rates)
    show("The ranges that were named:", ranges)


SECTIONS = ["calibration", "rare_types", "curved", "decoy", "few_patients", "radii", "cohorts", "epidermis"]

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Division equals death")
    for section in sys.argv[1:] or SECTIONS:
        globals()[section]()
