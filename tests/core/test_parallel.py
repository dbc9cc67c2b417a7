"""A cluster of worker processes gives the numbers that threads give, and a forked child still works."""

import os
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numba
import pytest
from analyses import ANALYSES, awkward_cohort, fit
from distributed import Client, LocalCluster
from small_cohorts import assert_same

import tissuedyn as td
from tissuedyn._core.base.parallel import distributed, kernel


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def cohort(_demo):
    return fit(awkward_cohort(_demo))


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def assert_same_on_the_cluster(client, job):
    before = tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        remote = job()
    assert tasks_run(client) > before
    assert_same(remote, job())


@pytest.mark.parametrize("name", ["bootstrap", "compare", "sensitivity", "cross_validate", "predict_group"])
def test_resampling_permutations_and_sweeps(client, cohort, name):
    assert_same_on_the_cluster(client, lambda: ANALYSES[name](cohort, copy=True))


@pytest.mark.parametrize("simulate", [td.sim.population, td.sim.tissue])
def test_replicates(client, cohort, simulate):
    options = {"n_steps": 4, "images": ["image_0", "image_2"], "n_replicates": 3, "motility": 2, "rng": 0}
    assert_same_on_the_cluster(client, lambda: simulate(cohort, **options))


def test_a_model_written_in_a_notebook(client):
    model = td.Model.from_functions(["A"], lambda counts: 0.1 / (1 + counts / 10), 0.05)
    assert_same_on_the_cluster(client, lambda: td.sim.cohort(model, n_images=4, n_steps=3, rng=0))


def test_the_data_are_sent_once_and_every_worker_shares_the_work(client):
    sent = []

    class Data:
        def __reduce__(self):
            sent.append(True)
            return bytes, (1_000_000,)

    def work(shared, task):
        time.sleep(0.1)
        return len(shared[0]) + task, os.getpid()

    with joblib.parallel_config(backend="dask"):
        values, workers = zip(*distributed(work, (Data(),), range(16), n_jobs=None, progress=None), strict=True)
    assert values == tuple(range(1_000_000, 1_000_016))
    assert len(sent) == 1
    assert set(workers) == set(client.run(os.getpid).values())


def test_a_kernel_runs_where_numba_has_nowhere_to_cache_it():
    double = eval("lambda x: 2 * x")  # without a source file, numba fails as it does in a read-only container
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert kernel(double)(21) == 42


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_a_forked_child_works_after_the_parent_has_used_threads():
    script = """
import multiprocessing
from small_cohorts import growth, main_job, small_cohort, td

def job():
    adata = main_job(small_cohort(n_images=40), n_jobs=2)
    td.tl.bootstrap(adata, 6, n_steps=5, n_jobs=2)
    return growth(adata).tolist(), td.sim.population(adata, n_steps=1, rng=0, n_jobs=2).X.tolist()

expected = job()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(job).get(120) == expected)
"""
    folder = Path(__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True) == "True\n"
