"""Seconds until each limit is refused, under a 4 GB cap on memory: python tests/benchmarks/limits.py

Each case builds its input and returns the call that must be refused.
"""

import resource
import time
import warnings
from functools import cache, partial

import anndata as ad
import numpy as np
import pandas as pd

import tissuedyn as td
from tissuedyn._data import checks

CAP = 4_000_000_000


def scattered(n_cells, **obs):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(obs, pd.Index([str(i) for i in range(n_cells)], dtype=object))
    return ad.AnnData(obs=table, obsm={"spatial": rng.random((n_cells, 2)) * 15 * np.sqrt(n_cells)})


def counting(adata, **options):
    return partial(td.tl.neighborhoods, adata, "cell_type", library_key=None, um_per_unit=1, **options)


@cache
def counted(n_types):
    rows = np.arange(10_000)
    adata = scattered(
        len(rows), cell_type=rows % n_types, dividing=rows % 7 == 0, patient=rows // 500, arm=rows < 5_000
    )
    adata.obsm["spatial"][:, 0].sort()  # so that the patients lie side by side
    counting(adata)()
    return adata


@cache
def fitted():
    return td.tl.fit(counted(2), patient_key="patient", penalty=1, copy=True)


def written(n_types):
    return td.Model.polynomial(range(n_types), np.full((n_types, 1), -3), death=0.05, degree=0)


def cells():
    names = pd.Index(np.array(["cell"], object).repeat(checks.MAX_CELLS + 1), dtype=object, copy=False)
    with warnings.catch_warnings(action="ignore"):  # distinct names alone would pass the cap
        return counting(ad.AnnData(obs=pd.DataFrame(index=names)))


def simulation(function, n_types=2, **options):
    return lambda: partial(function, written(n_types), initial=np.full(n_types, 10), **options)


def intensities_as_types():
    return scattered(1_000_000, cell_type=np.random.default_rng(0).random(1_000_000))


def many_states():
    rows = np.arange(250_000)
    return counting(scattered(len(rows), cell_type=rows // 500, state=rows % 500), state_key="state")


CASES = {
    "cells": cells,
    "cell types": lambda: counting(scattered(2_000, cell_type=np.arange(2_000))),
    "intensities as cell types": lambda: counting(intensities_as_types()),
    "states": lambda: counting(scattered(2_000, cell_type=0, state=np.arange(2_000)), state_key="state"),
    "states over all types": many_states,
    "counts": lambda: counting(scattered(1_000_001, cell_type=np.arange(1_000_001) % 1_000)),
    "terms, by types": lambda: partial(td.tl.fit, counted(100)),
    "terms, by degree": lambda: partial(td.tl.fit, counted(2), degree=10**6),
    "terms of a written model": lambda: partial(td.Model.polynomial, "A", [[0]], death=0.1, degree=10**6),
    "resamples": lambda: partial(td.tl.bootstrap, fitted(), 10**9),
    "permutations": lambda: partial(td.tl.compare, fitted(), "arm", target="0", n_permutations=10**9),
    "rows of an ODE": simulation(td.sim.ode, n_steps=10**12),
    "numbers of an ODE": simulation(td.sim.ode, 100, n_steps=20_000_000),
    "rows of replicates": simulation(td.sim.population, n_steps=10, n_replicates=10**9),
    "rows of a tissue": simulation(td.sim.tissue, n_steps=10**6, save_every=1),
    "cells in one tissue": simulation(td.sim.population, n_steps=1, size=10**6),
    "images of a cohort": lambda: partial(td.sim.cohort, written(2), n_images=10**9),
    "cells of a cohort": lambda: partial(td.sim.cohort, written(2), n_images=10**6),
}


def main():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    print("| Limit | Seconds | Message |\n| --- | --- | --- |")
    for name, build in CASES.items():
        call = build()
        start = time.perf_counter()
        try:
            call()
        except ValueError as error:
            print(f"| {name} | {time.perf_counter() - start:.3f} | {error} |", flush=True)
        else:
            raise SystemExit(f"{name} was not refused")
        del call


if __name__ == "__main__":
    main()
