"""Time and peak memory for each pixel, from 1 to 16 megapixels: `python -m benchmarks.scaling`.

Each run has a process of its own, so that its peak is its own. Linux only: the peak comes from /proc.
"""

import csv
import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import data

from sklearn_areascale import HatFeatures, morphology

SIDES = (1024, 2048, 4096)
TABLE = Path("doc/measured/scaling.csv")


def spiral(side: int) -> NDArray[np.uint32]:
    """A corridor one pixel wide that climbs as it winds inward, between walls of 0."""
    image = np.zeros((side, side), dtype=np.uint32)
    row, column, level = 0, -1, 1
    lengths = [side, side - 1, side - 1, *np.repeat(np.arange(side - 3, 0, -2), 2)]
    for turn, length in enumerate(lengths):
        down, right = [(0, 1), (1, 0), (0, -1), (-1, 0)][turn % 4]
        steps = np.arange(1, length + 1)
        image[row + down * steps, column + right * steps] = level + steps
        row, column, level = row + down * length, column + right * length, level + length
    return image


IMAGES: dict[str, Callable[[int], NDArray[Any]]] = {
    "camera, uint8": lambda side: np.tile(data.camera(), (side // 512, side // 512)),
    "checkerboard, uint8": lambda side: np.tile(np.eye(2, dtype=np.uint8), (side // 2, side // 2)),
    "1-D ramp, uint32": lambda side: np.arange(side**2, dtype=np.uint32),
    "spiral, uint32": spiral,
    "white noise, float64": lambda side: np.random.default_rng(0).random((side, side)),
}
WORK: dict[str, Callable[[NDArray[Any]], Any]] = {
    "area_opening": lambda image: morphology.area_opening(image, 200),
    "area_scale_space": lambda image: morphology.area_scale_space(image, (16, 256, 4096, 65536)),
    "granulometry": morphology.granulometry,
    "hat_scale_space": morphology.hat_scale_space,
    "HatFeatures": lambda image: HatFeatures().fit_transform([image]),
}


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def run(work: str, kind: str, side: int) -> tuple[float, float]:
    """Nanoseconds and bytes for each pixel. The bytes include the result but not the image."""
    WORK[work](IMAGES[kind](512)[:8])
    image = IMAGES[kind](side)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    WORK[work](image)
    seconds = time.perf_counter() - start
    return 1e9 * seconds / image.size, (resident_bytes("VmHWM") - before) / image.size


def main() -> None:
    sizes = " / ".join(str(side**2 // 2**20) for side in SIDES)
    rows = [["work", "image", f"ns a pixel at {sizes} Mpx", f"bytes a pixel at {sizes} Mpx"]]
    print("{:18}{:24}{:32}{}".format(*rows[0]))
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for work in WORK:
            for kind in IMAGES:
                figures = zip(*(pool.apply(run, (work, kind, side)) for side in SIDES), strict=True)
                rows.append([work, kind, *(" / ".join(f"{x:.0f}" for x in each) for each in figures)])
                print("{:18}{:24}{:32}{}".format(*rows[-1]), flush=True)
    with TABLE.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
