"""Peak memory of PixelClassifier, in bytes a pixel: `python -m benchmarks.pixel_memory`.

The figures are those of tracemalloc, which sees NumPy's arrays and so the kernels' too. They leave out the
image and its label map, and include the result.
"""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from skimage import data
from sklearn.ensemble import RandomForestClassifier

from sklearn_areascale import AOCScaleSpace, PixelClassifier

from .tables import write_table


def peak_bytes(work: Callable[..., Any], *arguments: Any) -> int:
    """The most that a call holds at once."""
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def scene(side: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A tiled uint8 photograph, and 2,500 scattered labels that follow its grey levels."""
    image = np.tile(data.camera(), (side // 512, side // 512))
    labels = np.zeros(image.shape, np.uint8)
    chosen = np.random.default_rng(0).choice(image.size, 2500, replace=False)
    order = np.argsort(image.flat[chosen], kind="stable")
    labels.flat[chosen[order]] = 1 + np.arange(2500) * n_classes // 2500
    return image, labels


def main() -> None:
    scales = AOCScaleSpace([4**power for power in range(1, 9)])
    forest = RandomForestClassifier(10, random_state=0)
    cases = [
        ("AOCScaleSpace on 8 scales, 10 trees", PixelClassifier(scales, forest, unlabeled=0), 2048, 50),
        ("the defaults", PixelClassifier(unlabeled=0), 4096, 4),
    ]
    rows: list[list[object]] = [["PixelClassifier with", "classes", "megapixels", "fit", "predict"]]
    for name, model, side, n_classes in cases:
        image, labels = scene(side, n_classes)
        peaks = peak_bytes(model.fit, image, labels), peak_bytes(model.predict, image)
        rows.append([name, n_classes, image.size // 2**20, *(peak / image.size for peak in peaks)])
    write_table("pixel_memory.csv", rows)


if __name__ == "__main__":
    main()
