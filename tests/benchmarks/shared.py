"""What the benchmark scripts share."""

import os
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

import tissuedyn as td

PAPER = {"transform": None, "penalty": 0}


def show(title, rows, digits=3):
    """Print a Markdown table."""
    table = pd.DataFrame(rows)
    cells = table.map(lambda value: f"{value:.{digits}g}" if isinstance(value, float) and abs(value) < 1000 else value)
    cells = cells.map(lambda value: f"{value:,.0f}" if isinstance(value, float) else str(value))
    lines = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    print(f"\n{title}\n\n" + "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines), flush=True)


def seconds(function, repeats=3):
    """Time the fastest of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def counted(cells, **options):
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1, **options)
    return cells


def melanoma():
    cells = td.datasets.moldoveanu2022()
    td.tl.call_divisions(cells, "MKI67", cluster_key="cell_type")
    return counted(cells)


def data_folder():
    return Path(os.environ["TISSUEDYN_DATA"])


def real_cohorts():
    """Give three cohorts the same names for Ki67, types, images and patients, and positions in um."""
    melanoma = td.datasets.moldoveanu2022()[:, ["MKI67"]].copy()
    melanoma.var_names = ["Ki67"]
    qindex = ad.read_h5ad(data_folder() / "qindex_breast_ki67_if.h5ad")
    qindex.obs = qindex.obs[["image_id", "patient_id"]].set_axis(["image", "patient"], axis=1).assign(cell_type="all")
    qindex.obsm["spatial"] = qindex.obsm["spatial"] / 2
    return {
        "Risom": ad.read_h5ad(data_folder() / "risom2022_dcis.h5ad")[:, ["Ki67"]].copy(),
        "melanoma": melanoma,
        "Qindex": qindex,
    }


def stable_points(model):
    """List a model's stable points in log2(1 + density)."""
    points = model.fixed_points()
    return np.log2(1 + points.loc[points["stability"] == "stable", list(model.cell_types)].to_numpy())


def finds(fitted, true, within=1.25):
    """Tell whether each true stable point has a fitted one nearby, and the reverse."""
    gaps = np.linalg.norm(fitted[:, None] - true, axis=2)
    return bool(len(fitted) and (gaps.min(axis=0) <= within).all() and (gaps.min(axis=1) <= within).all())
