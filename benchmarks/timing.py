"""How every speed benchmark measures, and prints what it found."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One piece of work, timed for a peer and for us."""

    work: str
    peer: str
    peer_seconds: float
    our_seconds: float


def best_times(*runs: Callable[[], Any], seconds: float = 1.5, rounds: int = 3) -> list[float]:
    """Each run's least wall time. They take turns, for at least `rounds` and at least `seconds`."""
    times: list[list[float]] = [[] for _ in runs]
    end = time.perf_counter() + seconds
    while len(times[0]) < rounds or time.perf_counter() < end:
        for run, taken in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def print_rows(rows: Iterable[tuple[str, str, float, float]]) -> list[Row]:
    """Print each row as it arrives, and return them all."""
    printed = []
    print(f"{'work':58}{'against':24}{'theirs, ms':>11}{'ours, ms':>10}{'ratio':>7}")
    for work, peer, theirs, ours in rows:
        print(f"{work:58}{peer:24}{theirs * 1e3:11.1f}{ours * 1e3:10.2f}{theirs / ours:7.2f}", flush=True)
        printed.append(Row(work, peer, theirs, ours))
    return printed
