"""Peak memory of the displays on a 10-megapixel image: `python -m benchmarks.displays`.

Each run has a process of its own. It makes the display's input, and then measures how far drawing it and
saving a PNG raise the resident memory. Linux only: the peak comes from /proc.
"""

import io
import multiprocessing
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from numpy.typing import NDArray
from skimage import data

from sklearn_areascale import morphology, plot

from .scaling import resident_bytes
from .tables import write_table

SHAPE = (2560, 4096)


def label_map(image: NDArray[Any], fuzzy: bool = False) -> Callable[[], Any]:
    grey = np.atleast_3d(image)[..., 0]
    labels = np.digitize(grey, np.quantile(grey[:512, :512], (0.3, 0.7)))
    memberships = np.eye(3)[labels] if fuzzy else None
    channel_axis = -1 if image.ndim == 3 else None
    return plot.LabelMapDisplay(image, labels, memberships=memberships, channel_axis=channel_axis).plot


def hats(image: NDArray[Any]) -> Callable[[], Any]:
    return plot.HatDisplay(morphology.hat_scale_space(image)).plot


def hats_from_image(image: NDArray[Any]) -> Callable[[], Any]:
    return partial(plot.HatDisplay.from_image, image)


def scale_space(image: NDArray[Any]) -> Callable[[], Any]:
    return partial(plot.ScaleSpaceDisplay.from_image, image)


# For each row: the photograph to tile, and a function that prepares the call to measure.
WORK: dict[str, tuple[Callable[[], NDArray[Any]], Callable[[NDArray[Any]], Callable[[], Any]]]] = {
    "LabelMapDisplay, uint8": (data.camera, label_map),
    "LabelMapDisplay, float64 colour, with memberships": (
        lambda: data.astronaut() / 255,
        partial(label_map, fuzzy=True),
    ),
    "HatDisplay, uint8": (data.camera, hats),
    "HatDisplay.from_image, uint8, finding the hats included": (data.camera, hats_from_image),
    "ScaleSpaceDisplay.from_image, uint8, filtering at five scales included": (data.camera, scale_space),
}


def peak_megabytes(name: str) -> int:
    load, prepare = WORK[name]
    photograph = load()
    prepare(photograph[:64, :64])().figure_.savefig(io.BytesIO())
    repeats = (SHAPE[0] // 512, SHAPE[1] // 512, 1)
    draw = prepare(np.tile(photograph, repeats[: photograph.ndim]))
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS")
    draw().figure_.savefig(io.BytesIO())
    return round((resident_bytes("VmHWM") - before) / 1e6)


def main() -> None:
    matplotlib.use("agg")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        rows = [(name, pool.apply(peak_megabytes, (name,))) for name in WORK]
    write_table("displays.csv", [("display", "peak memory, MB"), *rows])


if __name__ == "__main__":
    main()
