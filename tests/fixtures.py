"""Fixtures for the tests and for the examples in docstrings."""

import gc
import os
from pathlib import Path
from unittest import mock

import matplotlib
import pytest
from benchmarks import random_circuits

import tissuedyn as td

matplotlib.use("agg")


def pytest_collection_finish():
    gc.freeze()  # or else every collection of garbage walks through all the imported libraries
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def data_folder():
    if "TISSUEDYN_DATA" not in os.environ:
        pytest.skip("TISSUEDYN_DATA is not set")
    return Path(os.environ["TISSUEDYN_DATA"])


@pytest.fixture(scope="session")
def _melanoma(data_folder):
    return td.datasets.moldoveanu2022()


@pytest.fixture
def melanoma(_melanoma):
    return _melanoma.copy()


@pytest.fixture(scope="session")
def _demo():
    return td.datasets.demo()


@pytest.fixture
def demo(_demo):
    """The synthetic demo, untouched."""
    return _demo.copy()


def _main_job(demo):
    adata = td.tl.call_divisions(demo, "Ki67", cluster_key="cell_type", copy=True)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, ["Fibroblast", "Macrophage"], patient_key="patient")
    return adata


@pytest.fixture(scope="session")
def _fitted(_demo):
    return _main_job(_demo)


@pytest.fixture
def fitted(_fitted):
    """The synthetic demo after the main job."""
    return _fitted.copy()


@pytest.fixture(scope="session")
def _young():
    with mock.patch("tissuedyn.datasets._demo._STEPS_TO_REST", 35):
        return _main_job(td.datasets.demo())


@pytest.fixture
def young(_young):
    """The same long before it is at rest, while its images still cover most compositions."""
    return _young.copy()


@pytest.fixture(scope="session")
def _course():
    _, truth, rng = random_circuits.drawn(1)
    adata = random_circuits.time_course(truth, (15, 50), rng, paired=True, n_patients=30)
    td.tl.fit(adata, patient_key="patient", time_key="time", time_per_step=1)
    return adata


@pytest.fixture
def course(_course):
    """A fitted synthetic cohort of predators and prey, whose patients were sampled twice."""
    return _course.copy()


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(
            td=td, adata=request.getfixturevalue("fitted"), course=request.getfixturevalue("course")
        )
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
