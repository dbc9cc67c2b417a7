"""Time whole reports against a default fit of the same cells, and weigh them."""

import subprocess
import sys
import tempfile
from pathlib import Path

import anndata as ad
from inputs import cohort
from shared import seconds, show

import tissuedyn as td

RAW = {"marker": "Ki67", "cluster_key": "cell_type", "library_key": "image", "um_per_unit": 1, "patient_key": "patient"}
FLAGS = "--marker Ki67 --cell-type cell_type --image image --um-per-unit 1 --patient patient --quiet"

cells = cohort()
raw = ad.AnnData(cells.X, cells.obs[["cell_type", "image", "patient", "response"]], cells.var)
raw.obsm["spatial"] = cells.obsm["spatial"]
fit = seconds(lambda: td.tl.fit(cells, patient_key="patient"))

with tempfile.TemporaryDirectory() as folder:
    path, table = Path(folder, "report.html"), Path(folder, "cells.csv")
    x, y = raw.obsm["spatial"].T
    raw.obs.assign(x=x, y=y, Ki67=raw.X[:, 0]).to_csv(table, index=False)
    command = [sys.executable, "-m", "tissuedyn", "report", table, "-o", path, *FLAGS.split()]
    jobs = {
        "`td.report`, from raw cells": lambda: td.report(raw, path, **RAW, progress=False),
        "the same, comparing two groups": lambda: td.report(raw, path, **RAW, groupby="response", progress=False),
        "`td.report`, with a stored fit of all six types": lambda: td.report(cells, path, progress=False),
        "the command, from a CSV, with its start-up": lambda: subprocess.run(command, check=True),
    }
    rows = []
    for job, function in jobs.items():
        time = seconds(function, 2)
        rows.append({"job": job, "seconds": time, "default fits": time / fit, "MB": path.stat().st_size / 1e6})
show(f"Reports of {cells.n_obs:,} cells; a default fit takes {fit:.2f} s", rows)
