"""How long Ctrl-C has to wait, on 16 megapixels: `python -m benchmarks.interrupts`.

A timer asks for Python's signal handlers every 10 ms. The longest gap between their runs is the longest wait.
"""

import signal
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .scaling import IMAGES, MAIN_IMAGES, WORK
from .tables import write_table


def longest_wait(run: Callable[[Any], Any], image: Any) -> float:
    times = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: times.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    run(image)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*times, time.perf_counter()]).max())


def main() -> None:
    images = [IMAGES[kind](4096) for kind in MAIN_IMAGES]
    rows = [
        [work, *(f"{longest_wait(make(image), image):.2f}" for image in images)]
        for work, make in WORK.items()
    ]
    write_table("interrupts.csv", [["longest wait in seconds", *MAIN_IMAGES], *rows])


if __name__ == "__main__":
    main()
