"""Write small synthetic files in the layouts of the public cohorts. They hold no real measurement.

`python tests/synthetic_files.py FOLDER` writes FOLDER/danenberg2022 (with survival.tsv) and FOLDER/wang2023.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit

from tissuedyn.datasets import _danenberg, _moldoveanu, _wang

WIDTH = 400
SHARES = {"Fibroblast": 0.25, "Macrophage": 0.15, "Tumor": 0.25, "Endothelial": 0.08, "T": 0.17, "B": 0.1}


def _image(rng, cohort, n_cells, tumor_growth=0.0):
    """Draw one image's phenotypes, positions and divisions. Each type divides less among its own kind."""
    types = rng.choice(list(SHARES), n_cells, p=rng.dirichlet(15 * np.array(list(SHARES.values()))))
    xy = rng.uniform(0, WIDTH, (n_cells, 2))
    # Lymphocytes keep to one side, so that some cells have no T or B neighbour.
    xy[np.isin(types, ["T", "B"]), 0] *= rng.uniform(0.3, 0.8)
    own = ((cdist(xy, xy) < 80) & (types[:, None] == types)).sum(axis=1)
    logit = -1.2 - 0.5 * np.log2(1 + own) + tumor_growth * (types == "Tumor")
    phenotypes = np.empty(n_cells, dtype=object)
    for name, members in cohort.TYPES.items():
        phenotypes[types == name] = rng.choice(members, (types == name).sum())
    dropped = rng.random(n_cells) < 0.08
    phenotypes[dropped] = rng.choice(cohort.DROPPED, dropped.sum())
    return pd.DataFrame(
        {
            "phenotype": phenotypes,
            "Location_Center_X": xy[:, 0],
            "Location_Center_Y": xy[:, 1],
            "dividing": rng.random(n_cells) < expit(logit),
        }
    )


def _measure(rng, cohort, cells, ki67):
    """Draw intensities around each phenotype's profile, then give a few cells a phenotype that is to be reassigned."""
    codes, names = pd.factorize(cells["phenotype"])
    profiles = rng.lognormal(0, 0.8, (len(names), len(cohort.MARKERS)))
    values = profiles[codes] * rng.lognormal(0, 0.4, (len(cells), len(cohort.MARKERS)))
    intensities = pd.DataFrame(values, columns=list(cohort.MARKERS))
    background = rng.exponential(0.15, len(cells)) * (rng.random(len(cells)) < 0.02)
    intensities[ki67] = np.where(cells["dividing"], 2 + rng.exponential(1.5, len(cells)), background)
    hidden = rng.random(len(cells)) < 0.03
    cells.loc[hidden, "phenotype"] = rng.choice(cohort.REASSIGNED, hidden.sum())
    return intensities


def _write(table, file, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    table.round(4).to_csv(file, index=False, **options)


def write_danenberg(folder, *, n_patients=32, cells_per_image=500, seed=0):
    """Write the cell, clinical and survival tables: one image a patient, and one more patient whom the paper drops."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    patients = [*(f"MB-{1000 + i}" for i in range(n_patients)), "MB-0340"]
    images = [
        _image(rng, _danenberg, cells_per_image).assign(ImageNumber=number, metabric_id=patient)
        for number, patient in enumerate(patients, 1)
    ]
    cells = pd.concat(images, ignore_index=True)
    intensities = _measure(rng, _danenberg, cells, "Ki-67")
    pd1 = cells["phenotype"].isin(_danenberg.TYPES["T"]) & (rng.random(len(cells)) < 0.3)
    intensities["PD-1"] = rng.gamma(4, 0.05, len(cells)) + pd1 * rng.uniform(2, 4, len(cells))
    labels = pd.DataFrame(
        {
            "ImageNumber": cells["ImageNumber"],
            "ObjectNumber": cells.groupby("ImageNumber").cumcount() + 1,
            "metabric_id": cells["metabric_id"],
            "cellPhenotype": cells["phenotype"],
            "is_epithelial": cells["phenotype"].isin(_danenberg.TYPES["Tumor"]).astype(int),
            "is_tumour": 1,
            **dict.fromkeys(["is_normal", "is_dcis", "is_interface", "is_perivascular", "is_hotAggregate"], 0),
        }
    )
    shape = cells[["Location_Center_X", "Location_Center_Y"]].assign(AreaShape_Area=rng.integers(20, 150, len(cells)))
    _write(pd.concat([labels, intensities, shape], axis=1), folder / "MBTMEIMCPublic/SingleCells.csv")

    n = len(patients)
    years, died = rng.exponential(10, n), rng.random(n) < 0.6
    clinical = {
        "metabric_id": patients,
        "ERStatus": rng.choice(["pos", "neg"], n),
        "LymphNodesOrdinal": rng.choice(["0", "1", "2-3", "7+"], n),
        "sizeOrdinal": rng.choice(["0-1", "1-2", "3+"], n),
        "Grade": rng.integers(1, 4, n),
        "ERBB2_pos": rng.choice(["TRUE", "FALSE"], n),
        "yearsToStatus": years,
        "DeathBreast": (died & (rng.random(n) < 0.7)).astype(int),
        "isValidation": rng.choice(["TRUE", "FALSE"], n),
        "PAM50": rng.choice(["Luminal A", "Luminal B", "HER2", "Basal"], n),
        "IntClust": rng.choice(["IntClust 3", "IntClust 4+", "IntClust 10"], n),
    }
    _write(pd.DataFrame(clinical), folder / "MBTMEIMCPublic/IMCClinical.csv")
    survival = {
        "Study ID": "synthetic",
        "Patient ID": patients,
        "Overall Survival (Months)": 12 * years,
        "Overall Survival Status": np.where(died, "1:DECEASED", "0:LIVING"),
    }
    _write(pd.DataFrame(survival), folder / "survival.tsv", sep="\t")
    return folder


def write_wang(folder, *, n_patients=32, cells_per_image=500, seed=0):
    """Write the cell and clinical tables: patients spread evenly over arms and responses, with one image a phase.

    The images are numbered from 64, so the first is one that the paper drops. Responders' tumours divide less.
    """
    folder, rng = Path(folder), np.random.default_rng(seed)
    clinical = pd.DataFrame(
        {"PatientID": f"NT{i:03}", "BiopsyPhase": phase, "Arm": ["C", "C&I"][i % 2], "pCR": ["pCR", "RD"][i // 2 % 2]}
        for i in range(n_patients)
        for phase in ["Baseline", "On-treatment", "Post-treatment"]
    )
    images = [
        _image(rng, _wang, cells_per_image, -1.0 if row.pCR == "pCR" and row.BiopsyPhase != "Baseline" else 0.0).assign(
            ImageNumber=number, PatientID=row.PatientID, BiopsyPhase=row.BiopsyPhase
        )
        for number, row in enumerate(clinical.itertuples(), 64)
    ]
    cells = pd.concat(images, ignore_index=True)
    intensities = _measure(rng, _wang, cells, "Ki67")
    labels = cells[["ImageNumber", "PatientID", "BiopsyPhase", "phenotype", "Location_Center_X", "Location_Center_Y"]]
    derived = folder / "NTPublic/data/derived"
    _write(pd.concat([labels.rename(columns={"phenotype": "Label"}), intensities], axis=1), derived / "cells.csv")
    _write(clinical, derived / "clinical.csv")
    return folder


def write_moldoveanu(folder, *, n_patients=2, cells_per_image=50, seed=0):
    """Write the manifest, the sample table and a table of unstructured intensities for each patient."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    samples = [f"sample_{i}" for i in range(n_patients)]
    files = [f"{i}.csv" for i in range(n_patients)]
    for name in files:
        x, y = rng.uniform(0, WIDTH, (2, cells_per_image))
        intensities = {f"{marker} Intensity": rng.lognormal(0.5, 1, cells_per_image) for marker in _moldoveanu.MARKERS}
        _write(pd.DataFrame({"XMax": x, "XMin": x, "YMax": y, "YMin": y, **intensities}), folder / name)
    manifest = {"File name": [*files, "samples.tsv"], "Sample ID": [*samples, None]}
    _write(pd.DataFrame(manifest), folder / "file_manifest.tsv", sep="\t")
    table = {
        "Sample ID": samples,
        "Source subject": [f"subject_{i}" for i in range(n_patients)],
        "Assay": "Response to anti-PD1 therapy",
        "Assessment": [["Responder", "Non-responder"][i % 2] for i in range(n_patients)],
    }
    _write(pd.DataFrame(table), folder / "samples.tsv", sep="\t")
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--patients", type=int, default=32, help="patients per cohort")
    parser.add_argument("--cells", type=int, default=500, help="cells per image")
    args = parser.parse_args()
    for name, write in [("danenberg2022", write_danenberg), ("wang2023", write_wang)]:
        print(write(args.folder / name, n_patients=args.patients, cells_per_image=args.cells))
