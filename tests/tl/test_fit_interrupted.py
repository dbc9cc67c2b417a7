"""tl.fit's progress, and Ctrl-C."""

import threading
from concurrent.futures import CancelledError, Future
from unittest.mock import Mock

import pytest
from small_cohorts import assert_same, growth, main_job, small_cohort

import tissuedyn as td
from tissuedyn._core.base import parallel
from tissuedyn._core.fit import all_rates, kernels

PATIENCE = 60  # seconds, so that a fault cannot hang the tests


def test_ctrl_c_stops_the_other_threads_and_leaves_the_data_as_they_were(monkeypatch):
    adata = main_job(small_cohort())
    before = adata.copy()
    sum_cells, estimate = kernels.sum_cells, all_rates.estimate
    has_begun, is_interrupted, outcome, passes = threading.Event(), threading.Event(), Future(), []

    def held_up(*args):
        passes.append(threading.current_thread())
        has_begun.set()
        is_interrupted.wait(PATIENCE)
        return sum_cells(*args)

    def interrupted_or_watched(*args, **options):
        if threading.current_thread() is threading.main_thread():
            has_begun.wait(PATIENCE)
            raise KeyboardInterrupt
        try:
            outcome.set_result(estimate(*args, **options))
        except CancelledError as error:
            outcome.set_result(error)
            raise

    with monkeypatch.context() as patch:
        patch.setattr(kernels, "sum_cells", held_up)
        patch.setattr(all_rates, "estimate", interrupted_or_watched)
        with pytest.raises(KeyboardInterrupt):
            td.tl.fit(adata, n_jobs=2)
        is_interrupted.set()
        assert isinstance(outcome.result(PATIENCE), CancelledError)
    assert len(passes) == 1
    assert_same(adata, before)

    td.tl.fit(adata, ["A", "B"], penalty=1, n_jobs=2)
    assert_same(growth(adata), growth(before))


@pytest.mark.parametrize("progress", [True, False])
def test_progress_counts_the_rates(monkeypatch, progress):
    adata, bar = main_job(small_cohort()), Mock()
    monkeypatch.setattr(parallel, "progress_bar", lambda *_: bar)
    td.tl.fit(adata, progress=progress, n_jobs=1)
    assert [call[0] for call in bar.method_calls] == (["update"] * 3 + ["close"] if progress else [])
