"""Plant one fault at a time in a copy of the core, and check that a test fails."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from shared import show

ROOT = Path(__file__).resolve().parents[2]
FAULTS = [
    ("a neighbour at exactly r counts", "counting", "** 2 < reach)", "** 2 <= reach)", "neighborhoods"),
    ("lanes overflow", "counting", "while longest >> bits:", "while longest >> bits and bits < 8:", "neighborhoods"),
    ("a cell rescales itself", "borders", "itself = label == labels[i]", "itself = False", "kernels"),
    ("the cutoff uses the variance", "markers", "threshold * np.sqrt(variance)", "threshold * variance", "markers"),
    ("second-order terms are penalised as first", "regression", "_PER_DEGREE = 10.0", "_PER_DEGREE = 1.0", "fit"),
    ("a fold is not held out", "cross_validation", "without_fold=fold", "without_fold=-1", "fit"),
    ("the test is not centred within images", "significance", "np.repeat(rate, sizes)", "rate.mean()", "uncertainty"),
    ("crowding lowers death", "dynamics", "death + _crowding(", "death - _crowding(", "model"),
    ("stable and unstable swap", "fixed_points", '"stable", "unstable"]', '"unstable", "stable"]', "fixed_points"),
    ("a daughter lands within half a radius", "cells", "dx * borders.radius", "dx * borders.radius / 2", "tissue"),
    ("division is not capped", "rates", "cap[output])", "1.0)", "fit"),
    ("the p-value can be zero", "resampling", "return (1 + (np.abs", "return (0 + (np.abs", "groups"),
]


def first_failure(module, right, wrong, tests):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(ROOT / "src", Path(folder, "src"))
        file = source / "tissuedyn" / "_core" / f"{module}.py"
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-p", "no:cacheprovider", f"tests/test_{tests}.py"]
        env = os.environ | {"PYTHONPATH": str(source)}
        output = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True).stdout
    return next((f"`{line.split()[1]}`" for line in output.splitlines() if line.startswith("FAILED")), "none")


if __name__ == "__main__":
    show("Planted faults:", [{"fault": name, "first test to fail": first_failure(*rest)} for name, *rest in FAULTS])
