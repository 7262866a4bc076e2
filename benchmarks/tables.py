"""The tables that the manual includes. Benchmarks write them; nobody types them in."""

import csv
from collections.abc import Sequence
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "doc" / "measured"


def write_table(name: str, rows: Sequence[Sequence[object]]) -> None:
    """Print a table whose first row is its header, and save it as CSV. Floats get one decimal."""
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(cells)
