"""Time `read_table` beside `pandas.read_csv` on a synthetic export, each in a process of its own.

python tests/benchmarks/reading.py [megabytes]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from shared import show

MARKERS = [f"Cell: marker {i} mean" for i in range(40)]
BLOCK_ROWS = 20_000
READERS = {
    "td.read_table": "td.read_table(path)",
    "td.read_table, 40 markers in X": f"td.read_table(path, markers={MARKERS})",
    "pandas.read_csv": "pd.read_csv(path)",
    'pandas.read_csv, engine="pyarrow"': "pd.read_csv(path, engine='pyarrow')",
}
TIMED = """
import resource, sys, time
import pandas as pd, tissuedyn as td
path = sys.argv[1]
td.read_table(pd.DataFrame(dict(x=[0], y=[0])))  # imports are not timed
start = time.perf_counter()
n_rows = len({call})
print(n_rows, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def write_table(path, megabytes):
    """Write a synthetic table like QuPath's, whose images hold the same measurements under other names and ids."""
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.lognormal(3, 1, (BLOCK_ROWS, len(MARKERS))).round(4), columns=MARKERS)
    block.insert(0, "Class", rng.choice(["Tumor", "Stroma", "T cell", "Macrophage"], BLOCK_ROWS))
    block[["Centroid X µm", "Centroid Y µm"]] = rng.uniform(0, 2000, (BLOCK_ROWS, 2)).round(2)
    header, *lines = block.to_csv(index=False).splitlines()
    with path.open("w", encoding="utf-8") as file:
        file.write(f"Image,Object ID,{header}\n")
        image = 0
        while file.tell() < megabytes * 1e6:
            file.writelines(f"slide {image}.tif,{image * BLOCK_ROWS + i},{line}\n" for i, line in enumerate(lines))
            image += 1


def measure(call, path):
    command = [sys.executable, "-c", TIMED.format(call=call), path]
    n_rows, seconds, kilobytes = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return {"rows": float(n_rows), "seconds": float(seconds), "peak GB": int(kilobytes) * 1024 / 1e9}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cells.csv")
        write_table(path, float(sys.argv[1]) if len(sys.argv) > 1 else 1000)
        rows = [{"reader": name, **measure(call, path)} for name, call in READERS.items()]
        show(f"A synthetic table of {path.stat().st_size / 1e6:,.0f} MB", rows)
