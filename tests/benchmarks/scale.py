"""Time and memory from labels to portrait, start-up, and the portrait's cost. Memory is read from Linux's /proc."""

import io
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import inputs
import matplotlib.pyplot as plt
import numpy as np
from shared import counted, seconds, show

import tissuedyn as td


def gigabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def portrait(cells, file_format="png"):
    picture = io.BytesIO()
    td.pl.phase_portrait(cells).figure.savefig(picture, format=file_format)
    plt.close("all")
    return picture.tell()


def main_job(cells):
    td.tl.call_divisions(cells, "Ki67", cluster_key="cell_type")
    td.tl.fit(counted(cells), patient_key="patient")
    portrait(cells)


def with_marker(n_images, per_image):
    cells, rng = inputs.scattered(n_images, per_image), np.random.default_rng(0)
    cells.obs["Ki67"] = rng.gamma(4, 0.05, cells.n_obs) + (rng.random(cells.n_obs) < 0.04) * rng.lognormal(
        1.5, 0.45, cells.n_obs
    )
    return cells


def measure(n_images, per_image):
    main_job(with_marker(min(n_images, 10), 1_200))
    cells = with_marker(n_images, per_image)
    Path("/proc/self/clear_refs").write_text("5")
    before = gigabytes("VmRSS")
    print(seconds(partial(main_job, cells), 1), gigabytes("VmHWM") - before)


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True, **options
    ).stdout


def scale():
    rows = []
    for shape in [(800, 1_250), (8_000, 1_250), (1, 500_000), (1, 5_000_000)]:
        time, memory = map(float, python(__file__, *shape).split())
        rows.append(
            {
                "cells": f"{np.prod(shape):,}",
                "images": f"{shape[0]:,}",
                "seconds": time,
                "peak GB beyond the input": memory,
            }
        )
    show("From labels to portrait, six types:", rows)


def start_up():
    jobs = {
        "`import anndata`": "import anndata",
        "`import tissuedyn`": "import tissuedyn",
        "the same, then `td.tl` and `td.sim`": "import tissuedyn as td; td.tl, td.sim",
    }
    rows = [{"job": job, "seconds": seconds(partial(python, "-c", code), 5)} for job, code in jobs.items()]
    with tempfile.TemporaryDirectory() as folder:
        quickstart = Path(__file__).parents[2] / "tutorials" / "quickstart.py"
        run = partial(python, quickstart.resolve(), cwd=folder, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        rows += [
            {"job": f"the quickstart, {which}", "seconds": seconds(run, 1)} for which in ("first run", "second run")
        ]
    show("Start-up, in a new process:", rows)


def portraits():
    rows = []
    for n_images in (8, 715):
        cells = inputs.cohort(n_images, n_types=2)
        td.tl.fit(cells)
        rows.append(
            {
                "cells": f"{cells.n_obs:,}",
                "seconds": seconds(partial(portrait, cells, "pdf")),
                "kB": portrait(cells, "pdf") / 1e3,
            }
        )
    show("A portrait, drawn and saved as PDF:", rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*map(int, sys.argv[1:]))
    else:
        scale()
        start_up()
        portraits()
