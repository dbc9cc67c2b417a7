"""Fits and reference designs that the tests of several tools share."""

import numpy as np
import pytest
import statsmodels.api as sm

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


@pytest.fixture
def design():
    """A function that gives one type's labels, linear features and patients, as statsmodels takes them."""

    def of_type(adata, name):
        cells = adata[adata.obs["cell_type"] == name]
        features = sm.add_constant(np.log2(1 + cells.obsm["neighborhood"][TYPES].to_numpy()))
        return cells.obs["dividing"].to_numpy(), features, cells.obs["patient"].cat.codes.to_numpy()

    return of_type


@pytest.fixture
def one_image(fitted):
    """A fit of the demo's first image alone."""
    small = fitted[fitted.obs["image"] == "image_0"].copy()
    td.tl.fit(small, TYPES)
    return small


@pytest.fixture
def trial(fitted):
    """A fit of the two types whose dynamics differ between the demo's responders and the others."""
    td.tl.fit(fitted, ["Tumor", "Macrophage"], patient_key="patient")
    return fitted
