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
    ("a neighbour at exactly r counts", "space/counting", "** 2 < reach)", "** 2 <= reach)", "core/space"),
    ("lanes overflow", "space/counting", "while longest >> bits:", "while longest >> bits and bits < 8:", "core/space"),
    (
        "a cell rescales itself",
        "space/borders",
        "itself = label == labels[i]",
        "itself = False",
        "core/test_kernels.py",
    ),
    (
        "the cutoff uses the variance",
        "labels/cutoffs",
        "size > 0, np.sqrt(variance)",
        "size > 0, variance",
        "tl/test_call_divisions.py",
    ),
    (
        "second-order terms are penalised as first",
        "fit/terms",
        "_PER_DEGREE = 10.0",
        "_PER_DEGREE = 1.0",
        "tl/test_fit.py",
    ),
    ("a fold is not held out", "fit/penalty", "without_run=fold", "without_run=-1", "tl/test_fit.py"),
    (
        "the test is not within images",
        "fit/one_rate",
        "Regression(design, FREE)",
        "Regression(design)",
        "tl/test_diagnose.py",
    ),
    (
        "a patient drawn twice shares one intercept",
        "fit/regression",
        " / np.maximum(self.repeats, 1))",
        ")",
        "core/fit/test_intercepts.py",
    ),
    (
        "the Hessian ignores the patients' intercepts",
        "fit/intercepts",
        "-patient_variance / (1 + patient_variance * total[0])",
        "0.0",
        "core/fit/test_intercepts.py",
    ),
    (
        "composition leaks into the slopes",
        "fit/regression",
        "_MEAN_PENALTY = 1.0",
        "_MEAN_PENALTY = 1e9",
        "core/fit/test_one_rate.py",
    ),
    (
        "the rate is that of the mean log-odds",
        "fit/one_rate",
        "design.shift_to_mean(odds, weights)",
        "0.0",
        "core/fit/test_one_rate.py",
    ),
    (
        "tiles alone decide among few patients",
        "fit/significance",
        "max(test.pvalue, few_patients_pvalue(design))",
        "test.pvalue",
        "tl/test_fit_within_images.py",
    ),
    (
        "an adjuster acts through a line only",
        "fit/adjusters",
        "if adjuster.curved else ()",
        "if False else ()",
        "tl/test_fit_adjust.py",
    ),
    (
        "half-samples take odds for chances",
        "fit/jackknife",
        " - log_without_fold(sizes - events)",
        "",
        "core/model/test_resamples.py",
    ),
    (
        "p-values are not corrected",
        "model/verdict",
        " * np.arange(1, len(pvalues) + 1)",
        "",
        "core/model/test_verdict.py",
    ),
    ("any held-out gain will do", "model/verdict", "<= test.heldout_error", "<= 0", "core/model/test_verdict.py"),
    ("threads work on after Ctrl-C", "base/parallel", "failed.set()", "pass", "tl/test_fit_interrupted.py"),
    ("crowding lowers death", "model/dynamics", "death + extra_death(", "death - extra_death(", "model/test_model.py"),
    (
        "stable and unstable swap",
        "model/fixed_points",
        '"stable", "unstable"]',
        '"unstable", "stable"]',
        "core/model/test_fixed_points.py",
    ),
    (
        "a daughter lands within half a radius",
        "simulate/cells",
        "dx * borders.radius",
        "dx * borders.radius / 2",
        "core/simulate/test_tissues.py",
    ),
    ("division is not capped", "model/rates", "cap[output])", "1.0)", "tl/test_fit.py"),
    (
        "the p-value can be zero",
        "inference/resampling",
        "(1 + n_as_extreme)",
        "(0 + n_as_extreme)",
        "tl/test_compare.py",
    ),
]


def first_failure(module, right, wrong, tests):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(ROOT / "src", Path(folder, "src"))
        file = source / "tissuedyn" / "_core" / f"{module}.py"
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-p", "no:cacheprovider", f"tests/{tests}"]
        env = os.environ | {"PYTHONPATH": str(source)}
        output = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True).stdout
    return next((f"`{line.split()[1]}`" for line in output.splitlines() if line.startswith("FAILED")), "none")


if __name__ == "__main__":
    show("Planted faults:", [{"fault": name, "first test to fail": first_failure(*rest)} for name, *rest in FAULTS])
