"""Labels on real cohorts, their stability in small ones, and bleed that is planted on real and synthetic geometry."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from shared import data_folder, real_cohorts, show

import tissuedyn as td

sys.path.insert(0, str(Path(__file__).parents[1]))
from planted_markers import STAINS, Tissue, count, f1, labelled, otsu, packed, table_of


def published_shares(risom):
    rows = []
    for name in ("one level for all images", "each image's levels", "bleed taken out too"):
        cells = risom.copy()
        td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type", bleed=name.startswith("bleed"))
        if not name.startswith("one"):
            count(cells)
        epithelial = cells.obs[cells.obs["cell_type"] == "Epithelial"]
        shares = epithelial.groupby("image", observed=True)[["dividing", "published_tumor_ki67"]].mean().dropna()
        rows.append({"labels": name, "Spearman": spearmanr(shares).statistic, "mean share": shares["dividing"].mean()})
    show(f"Risom's epithelium, where {shares['published_tumor_ki67'].mean():.3f} are published:", rows)


def dab():
    slides = pd.read_csv(data_folder() / "markers/ki67_dab.csv.gz").dropna()
    truth = slides.groupby("slide")["dab_mean"].transform(lambda values: values > otsu(values.to_numpy()))

    def call(values):
        return td.tl.call_divisions(table_of(values), "Ki67", cluster_key=None, copy=True).obs["dividing"].to_numpy()

    labels = {
        "slide by slide": slides.groupby("slide")["dab_mean"].transform(call),
        "together": call(slides["dab_mean"]),
    }
    rows = []
    for name, called in labels.items():
        scores = np.array(
            [f1(called[own], truth[own]) for own in (slides["slide"] == one for one in set(slides["slide"]))]
        )
        rows.append({"called": name, "slides with F1 of 0.85": (scores >= 0.85).sum(), "lowest F1": scores.min()})
    show("Twelve DAB slides against Otsu's split:", rows)


def subsets(cohorts, n_subsets=100):
    rows = []
    for name, cells in cohorts.items():
        whole = cells.copy()
        labels, rng = labelled(whole), np.random.default_rng(0)
        found = []
        for _ in range(n_subsets):
            own = (
                cells.obs["patient"].isin(rng.choice(cells.obs["patient"].cat.categories, 8, replace=False)).to_numpy()
            )
            found.append((f1(labelled(cells[own].copy()), labels[own]), labels[own].sum()))
        scores, n_positive = np.array(found).T
        large, summary = n_positive >= 100, td.get.quality(whole, "summary").iloc[0]
        rows.append(
            {
                "cohort": name,
                "share called": labels.mean(),
                "bleed": summary["bleed"],
                "contact excess before": summary["contact_excess_before"],
                "after": summary["contact_excess"],
                "subsets with 100 positives": large.sum(),
                "their lowest F1": scores[large].min(),
                "the others' lowest": scores[~large].min() if not large.all() else np.nan,
                "the others under 0.8": (scores[~large] < 0.8).sum(),
            }
        )
    show(f"{n_subsets} subsets of eight patients against the whole cohort:", rows)


def pvalues(cells, types, **options):
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type", **options)
    td.tl.fit(cells, types, patient_key="patient")
    return td.get.summary(cells)["pvalue"].to_numpy()


def slope(cells, main_type, **options):
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type", **options)
    td.tl.fit(cells, [main_type], patient_key="patient", degree=1, penalty=0)
    return td.get.coefficients(cells)["estimate"].iloc[1]


def planted_bleed(tissues, n_cohorts=20):
    """The three stains take turns, so each row has three times `n_cohorts` cohorts."""
    plans = {"0": {}, "10%": {"bleed": 0.1}, "25%": {"bleed": 0.25}}
    plans |= {"12%, uneven": {"bleed": 0.12, "uneven": True}, "12%, conserved": {"bleed": 0.12, "conserved": True}}
    rows = []
    for name, (tissue, types) in tissues.items():
        for plan, options in plans.items():
            rng, tests, slopes = np.random.default_rng(1), [], []
            for stain in [*STAINS] * n_cohorts:
                cells = count(tissue.marked(rng, tissue.divisions(rng), stain=stain, **options))
                tests.append([pvalues(cells, types, bleed=bleed) < 0.05 for bleed in (False, True)])
                cells = count(tissue.marked(rng, tissue.divisions(rng, 0.2, image_sd=0), stain=stain, **options))
                slopes.append([slope(cells, types[0], bleed=bleed) for bleed in (False, True)])
            names = ["false effects, bleed left in", "taken out", "slope, bleed left in", "slope, taken out"]
            figures = [*np.mean(tests, axis=(0, 2)), *np.mean(slopes, axis=0)]
            rows.append({"geometry": name, "bleed": plan, **dict(zip(names, figures, strict=True))})
    show("Planted bleed:", rows, digits=2)


def divisions_lost(tissues, n_cohorts=20):
    rows = []
    for name, (tissue, _) in tissues.items():
        rng, lost = np.random.default_rng(2), []
        for stain in [*STAINS] * n_cohorts:
            dividing = tissue.divisions(rng, clustered=True)
            cells = tissue.marked(rng, dividing, stain=stain)
            lost.append(1 - (labelled(cells) & dividing).sum() / (labelled(cells, bleed=False) & dividing).sum())
        rows.append({"geometry": name, "divisions lost": np.mean(lost), "in the worst cohort": max(lost)})
    show("No bleed, but hot spots and sister pairs:", rows, digits=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    real = real_cohorts()
    published_shares(real["Risom"])
    dab()
    subsets(real)
    geometries = {
        "Risom": (Tissue(real["Risom"], "Epithelial"), ["Epithelial", "Myeloid"]),
        "melanoma": (Tissue(real["melanoma"], "Tumor"), ["Tumor", "T"]),
        "packed": (Tissue(packed(), "A"), ["A", "B"]),
    }
    divisions_lost(geometries)
    planted_bleed(geometries)
