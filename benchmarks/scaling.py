"""Time and peak memory for each pixel, from 1 to 16 megapixels: `python -m benchmarks.scaling`.

Each run has a process of its own, so that its peak is its own. Linux only: the peak comes from /proc.
"""

import multiprocessing
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import data
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import HatFeatures, HatProfiles, PixelClassifier, TextureClassifier, morphology

from .tables import write_table

SIDES = (1024, 2048, 4096)
Array = NDArray[Any]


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


def fitted(model: Any, image: Array, y: Any) -> Callable[[Array], Any]:
    """The `predict` of a model that was fitted on two corners of the image."""
    corners = [image[(slice(start, start + 64),) * image.ndim] for start in (0, 200)]
    model.fit(corners, [np.full(corner.shape, at) for at, corner in enumerate(corners)] if y is None else y)
    return lambda image: model.predict([image])


# Each gives the function to be timed, from a small image of the kind that it will get.
WORK: dict[str, Callable[[Array], Callable[[Array], Any]]] = {
    "area_opening": lambda _: partial(morphology.area_opening, area_threshold=200),
    "area_scale_space": lambda _: partial(morphology.area_scale_space, scales=(16, 256, 4096, 65536)),
    "component_tree": lambda _: morphology.component_tree,
    "tree_of_shapes": lambda _: morphology.tree_of_shapes,
    "granulometry": lambda _: morphology.granulometry,
    "hat_scale_space": lambda _: morphology.hat_scale_space,
    "HatFeatures": lambda _: lambda image: HatFeatures().fit_transform([image]),
    "label_objects": lambda _: morphology.label_objects,
    "HatProfiles, into a stump": lambda small: fitted(
        PixelClassifier(HatProfiles(), DecisionTreeClassifier(max_depth=1), None), small, None
    ),
    "TextureClassifier.predict": lambda small: fitted(TextureClassifier(), small, [0, 1]),
}
# The slower works run on these only.
MAIN_IMAGES = ("camera, uint8", "white noise, float64")
SLOWER = list(WORK)[-3:]


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def run(work: str, kind: str, side: int) -> tuple[float, float]:
    """Nanoseconds and bytes for each pixel. The bytes include the result but not the image."""
    function = WORK[work](small := IMAGES[kind](512))
    function(small[:8].copy())
    image = IMAGES[kind](side)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    function(image)
    seconds = time.perf_counter() - start
    return 1e9 * seconds / image.size, (resident_bytes("VmHWM") - before) / image.size


def main() -> None:
    sizes = " / ".join(str(side**2 // 2**20) for side in SIDES)
    rows = [["work", "image", f"ns a pixel at {sizes} Mpx", f"bytes a pixel at {sizes} Mpx"]]
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for work in WORK:
            for kind in MAIN_IMAGES if work in SLOWER else IMAGES:
                figures = zip(*(pool.apply(run, (work, kind, side)) for side in SIDES), strict=True)
                rows.append([work, kind, *(" / ".join(f"{x:.0f}" for x in each) for each in figures)])
    write_table("scaling.csv", rows)


if __name__ == "__main__":
    main()
