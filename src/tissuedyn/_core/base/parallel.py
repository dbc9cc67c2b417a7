"""Compiled kernels, and the two ways to run work side by side."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")

CHUNK = 32_768
"""Rows whose temporaries stay in the processor's cache."""

_MAX_THREADS = 256


def kernel(function: Callable[..., Any], *, reorder: bool = False) -> Callable[..., Any]:
    """Compile a serial function that releases the GIL; numba's own threads would not survive a fork."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    if reorder:
        options["fastmath"] = {"reassoc", "contract"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache is writable
        return numba.njit(**options)(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise."""
    return kernel(function, reorder=True)


@cache
def _usable_cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def n_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean every usable core, -2 all but one."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a non-zero integer, or None for all cores, not {n_jobs!r}.")
    return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager:
    """Keep numpy's linear algebra to one thread for a while, so that it does not compete with ours."""
    return _blas().limit(limits=1, user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    """Keep threads between calls: a new one takes milliseconds to reach a free core, longer than a simulation step."""
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="tissuedyn")


def _close_pool() -> None:
    _pool().shutdown()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):  # a forked child would wait for threads that it does not have
    os.register_at_fork(before=_close_pool)


_current = threading.local()  # `failed`: whether the map that this thread works for has ended in an error or Ctrl-C


def stop_if_interrupted() -> None:
    """End a long task whose result is no longer wanted. Only the main thread hears Ctrl-C by itself."""
    if hasattr(_current, "failed") and _current.failed.is_set():
        raise CancelledError


def threaded(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, progress: str | None = None
) -> list[Result]:
    """Map over tasks that share memory. The calling thread works too, so nested calls cannot block each other."""
    results: list[Any] = [None] * len(tasks)
    pending = deque(enumerate(tasks))
    failed = threading.Event()
    bar = None if progress is None else progress_bar(None, len(tasks), progress)

    def work() -> None:
        try:
            while True:
                try:
                    position, task = pending.popleft()
                except IndexError:
                    return
                results[position] = function(task)
                if bar is not None:
                    bar.update()
        finally:
            pending.clear()  # after an error or Ctrl-C, nothing more starts

    def work_aside() -> None:
        _current.failed = failed
        work()

    n_other_threads = min(n_threads(n_jobs), len(tasks)) - 1
    futures = [_pool().submit(work_aside) for _ in range(n_other_threads)]
    try:
        work()
        for future in futures:
            if not future.cancel():  # it has started, so wait for it and raise its error
                future.result()
    except BaseException:
        failed.set()
        raise
    finally:
        if bar is not None:
            bar.close()
    return results


def chunks(n_rows: int, size: int = CHUNK) -> list[slice]:
    """Cut rows into even slices of at most `size`."""
    n_chunks = max(1, math.ceil(n_rows / size))
    cuts = [n_rows * i // n_chunks for i in range(n_chunks + 1)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def n_remote_workers() -> int:
    """Count the workers of the process or cluster backend that the user gave joblib; zero without one."""
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    return 0 if getattr(backend, "uses_threads", False) else backend.effective_n_jobs(-1)


class _Parcel:
    """A job's data. joblib has Dask send an argument only once if it can be weakly referenced and looks large."""

    def __init__(self, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self.function = function
        self.shared = shared

    def __sizeof__(self) -> int:
        return 100_000  # bytes; any size that joblib takes for large

    def run(self, task: Any) -> Any:
        return self.function(self.shared, task)


def distributed(
    function: Callable[[Any, Task], Result],
    shared: Any,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    progress: str | None,
) -> list[Result]:
    """Map ``function(shared, task)`` on joblib's active backend: threads, unless the user chose a cluster.

    A Dask cluster is sent `function` and `shared` once, however many tasks there are.
    """
    from joblib import Parallel, delayed

    workers = -1 if n_jobs is None and n_remote_workers() else n_threads(n_jobs)
    parcel = _Parcel(function, shared)
    with serial_blas():
        results = Parallel(workers, prefer="threads", return_as="generator")(
            delayed(_Parcel.run)(parcel, task) for task in tasks
        )
        return list(progress_bar(results, len(tasks), progress))


def progress_bar(items: Iterable[Any] | None, total: int, label: str | None) -> Any:
    """Show progress once the work has taken two seconds, unless `label` is None."""
    from tqdm import tqdm

    return items if label is None else tqdm(items, total=total, desc=label, delay=2, leave=False)
