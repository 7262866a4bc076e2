"""Run every speed benchmark, and write the manual's table and chart: `python -m benchmarks.speed`."""

import os
import platform
from collections import defaultdict
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from . import (
    filters,
    fuzzy_cmeans,
    granulometry,
    object_speed,
    scribbles_speed,
    texture_speed,
    threads,
    trees,
    whole_job,
)
from .photographs import photographs
from .tables import FOLDER, write_table
from .timing import Row, print_rows

PACKAGES = [
    "numpy",
    "scikit-learn",
    "scikit-image",
    "pylena",
    "diplib",
    "higra",
    "mmcfilters",
    "scikit-fuzzy",
]


def write_times(rows: list[Row], name: str) -> None:
    cells = [
        [*row, f"{theirs * 1e3:.1f}", f"{ours * 1e3:.2f}", f"{theirs / ours:.2f}"]
        for *row, theirs, ours in rows
    ]
    write_table(name, [["work", "against", "theirs, ms", "ours, ms", "ratio"], *cells])


def least_of_each(rows: list[Row]) -> list[Row]:
    """For each work and peer, the photograph on which our lead is least."""
    names, groups = {*photographs(), "coins", "generated", *scribbles_speed.SETS}, defaultdict(list)
    for row in rows:
        work = ", ".join(part for part in row.work.split(", ") if part.split()[0] not in names)
        groups[work, row.peer].append(row._replace(work=work))
    return [min(group, key=lambda row: row.peer_seconds / row.our_seconds) for group in groups.values()]


def draw_chart(rows: list[Row]) -> None:
    ratios = [row.peer_seconds / row.our_seconds for row in rows]
    figure = Figure(figsize=(9, 1 + 0.27 * len(rows)), layout="constrained")
    ax = figure.subplots()
    labels = [f"{row.work} ({row.peer})" for row in rows]
    bars = ax.barh(labels, [ratio - 1 for ratio in ratios], left=1, color="#0072B2")
    ax.bar_label(bars, [f"{ratio:.{1 + (ratio < 1)}f}" for ratio in ratios], padding=3)
    ax.set(
        xscale="log",
        xlabel="times as fast, on the hardest image",
        ylim=(len(rows) - 0.4, -0.6),
    )
    ax.set_xlim(min(ratios) / 3, 2 * max(ratios))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(FOLDER / "speed.png", dpi=100)


def describe_machine() -> str:
    details = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in details if "model name" in line), platform.machine())
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return f"Machine: {processor}, {os.cpu_count()} cores. Python {platform.python_version()}, {packages}.\n"


def main() -> None:
    # The first needs the data folder, and says so at once.
    modules = (
        scribbles_speed,
        object_speed,
        texture_speed,
        whole_job,
        filters,
        trees,
        granulometry,
        fuzzy_cmeans,
    )
    rows = print_rows(chain.from_iterable(module.measure() for module in modules))
    write_times(rows, "speed.csv")
    draw_chart(least_of_each([row for row in rows if not row.peer.startswith("our ")]))
    write_times(print_rows(threads.measure()), "threads.csv")
    (FOLDER / "machine.txt").write_text(describe_machine())


if __name__ == "__main__":
    main()
