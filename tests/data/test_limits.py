"""Each limit is refused with a remedy; benchmarks/limits.py measures how soon."""

import numpy as np
import pytest
from benchmarks.limits import CASES, counting, scattered

from tissuedyn._data import checks
from tissuedyn._data.read import containers


@pytest.mark.parametrize("name", [name for name in CASES if name != "cells"])
def test_a_job_past_a_limit_is_refused_with_a_remedy(name):
    call = CASES[name]()
    with pytest.raises(ValueError, match=r"the limit is [\d,]+\. \w+"):
        call()


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(containers, "MAX_CELLS", 100)
    counting(scattered(100, cell_type=0))()
    with pytest.raises(ValueError, match=r"101 cells, and the limit is 100\. Analyse a subset"):
        counting(scattered(101, cell_type=0))()


def test_the_most_types_allowed_are_counted():
    adata = scattered(2_000, cell_type=np.arange(2_000) % checks.MAX_TYPES)
    counting(adata)()
    assert adata.obsm["neighborhood"].shape == (2_000, checks.MAX_TYPES)
