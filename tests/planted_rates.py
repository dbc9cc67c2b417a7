"""Labels with planted slopes and intercepts: as the arrays of one regression, and as a small cohort."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from small_cohorts import categorical, cells_at

import tissuedyn as td
from tissuedyn._core.fit.design import Design, standardizing
from tissuedyn._core.fit.intercepts import Groups
from tissuedyn._core.model.basis import Basis


class Cells(NamedTuple):
    """The cells of one regression, sorted by patient and image."""

    inputs: np.ndarray  # cells by inputs
    adjusters: np.ndarray
    labels: np.ndarray
    image: np.ndarray
    patient: np.ndarray

    def design(self, degree=1, n_runs=20):
        """Set up all terms of a degree, with the patients in runs of about equal length."""
        image_starts = starts_of(self.image)
        patient_starts = starts_of(self.patient[image_starts[:-1]])
        patients = np.arange(len(patient_starts) - 1)
        run_starts = starts_of(patients * n_runs // len(patients))
        groups = Groups(image_starts, patient_starts, run_starts, patients, np.arange(len(run_starts) - 1))
        basis, inputs = Basis(self.inputs.shape[1], degree, False), self.inputs.T.copy()
        terms = np.arange(basis.n_terms)
        return Design(basis, terms, standardizing(inputs), inputs, self.adjusters.T.copy(), self.labels, groups)


def starts_of(codes):
    return np.append(np.flatnonzero(np.diff(codes, prepend=-1)), len(codes))


def means_by(group, values):
    """Give each cell its group's mean of one column, or of several."""
    if values.ndim == 2:
        return np.column_stack([means_by(group, column) for column in values.T])
    return (np.bincount(group, values) / np.maximum(np.bincount(group), 1))[group]


def planted_cells(
    seed,
    n_patients,
    n_images,
    n_cells,
    *,
    slopes=(0.4, -0.5),
    level=-1.5,
    patient_sd=0,
    image_sd=0,
    by_composition=0,
    n_adjusters=0,
):
    """Draw about `n_cells` in each of every patient's `n_images`; `by_composition` acts on the first input's mean."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(n_cells // 2, 3 * n_cells // 2, n_patients * n_images)
    image = np.repeat(np.arange(len(sizes)), sizes)
    patient = image // n_images
    inputs = rng.normal(size=(len(sizes), len(slopes)))[image] + rng.normal(size=(len(image), len(slopes)))
    adjusters = rng.normal(size=(len(image), n_adjusters)) + inputs[:, :1] / 2
    logits = level + inputs @ slopes + adjusters.sum(axis=1) / 2 + by_composition * means_by(image, inputs[:, 0])
    logits += rng.normal(0, patient_sd, n_patients)[patient] + rng.normal(0, image_sd, len(sizes))[image]
    return Cells(inputs, adjusters, rng.random(len(image)) < expit(logits), image, patient)


def tissue(n_patients, n_images=1, n_cells=400, size=500):
    """Count a cohort of types A and B, whose images differ in both, and in which each thins out along one axis."""
    rng = np.random.default_rng(0)
    sizes = (n_cells / 2 * 2 ** rng.uniform(-1, 1, (n_patients * n_images, 2))).astype(int)
    image, cell_type = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), 2)
    xy = rng.random((len(image), 2))
    xy[np.arange(len(xy)), cell_type] **= 1.5
    adata = cells_at(
        size * xy,
        cell_type=categorical(np.array(["A", "B"])[cell_type]),
        image=categorical([f"image_{i:03}" for i in image]),
        patient=categorical([f"patient_{i:03}" for i in image // n_images]),
    )
    return count(adata)


def count(adata, **options):
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue="box", **options)
    return adata


def codes(adata, key):
    return adata.obs[key].cat.codes.to_numpy(int)


def log_count(adata, name="A"):
    """Give each cell its log count of a type, less the mean of all cells."""
    logs = np.log2(1 + adata.obsm["neighborhood"][name].to_numpy(float))
    return logs - logs.mean()


def drawn(logits, seed=0):
    return np.random.default_rng(seed).random(len(logits)) < expit(logits)


def slope(table, cell_type="A", term="A"):
    """Pick one row of a table of coefficients."""
    return table[(table["cell_type"] == cell_type) & (table["term"] == term)].squeeze()
