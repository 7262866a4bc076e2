"""Threads for short tasks within one array. A joblib call polls, and would take longer than they do."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from joblib import cpu_count
from joblib.parallel import get_active_backend

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def thread_map(n_threads: int, initializer: Callable[[], None] | None = None) -> Iterator[Mapper]:
    """A `map` that runs on that many threads. An error or an interrupt drops the tasks not yet started."""
    if n_threads <= 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads, initializer=initializer)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def count_threads(n_jobs: Any) -> int:
    """The number of threads on this machine that `n_jobs` stands for, by scikit-learn's rules."""
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None, a number of threads, or -1 for all cores, not {n_jobs!r}.")
    if n_jobs is None:
        backend, n_jobs = get_active_backend()
        # A backend that defaults to all workers, as Dask's does, counts a cluster's cores and not local ones.
        if n_jobs is None or getattr(backend, "default_n_jobs", 1) != 1:
            return 1
    return int(n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1))
