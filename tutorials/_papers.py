"""What the scripts for the papers' figures share."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

# The published fits: no penalty, raw counts, and the authors' density correction.
SETTINGS = {"patient_key": "patient", "penalty": 0, "transform": None, "max_density": "global"}
COLORS = ["#0072B2", "#D55E00"]


def parser(description):
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    result.add_argument("data", type=Path, help="the folder with the cohort's files")
    result.add_argument("out", type=Path, help="the folder for the figures")
    result.add_argument("--quick", action="store_true", help="do little work: this tests the script, not the papers")
    return result


def panels(n_columns, n_rows=1, size=(5.5, 4)):
    shape = (size[0] * n_columns, size[1] * n_rows)
    return plt.subplots(n_rows, n_columns, figsize=shape, layout="constrained")[1]


class Report:
    """Print our numbers beside the published ones, and save figures."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.row("Figure", "Quantity", "Published", "These files")

    def row(self, figure, quantity, published, ours):
        print(f"{figure:<11} {quantity:<52} {published:<30} {ours}", flush=True)

    def same_cells(self, figure, quantity, published, ours):
        self.row(figure, quantity, f"{published:,}", f"{ours:,}")
        return published == ours

    def save(self, axes, name):
        figure = np.ravel(axes)[0].figure
        figure.savefig(self.folder / f"{name}.png", dpi=150)
        plt.close(figure)

    def close(self, same_cells):
        if not same_cells:
            print("\nThese are not the published cells: their number differs. The two columns need not agree.")
        print(f"Figures are in {self.folder}")
