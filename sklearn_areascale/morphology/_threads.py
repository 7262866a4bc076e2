"""Threads for short tasks within one array. A joblib call polls, and would take longer than they do."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def thread_map(n_threads: int) -> Iterator[Mapper]:
    """A `map` that runs on that many threads. An error or an interrupt drops the tasks not yet started."""
    if n_threads <= 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
