"""Two threads against one, and a large image against a small one: `python -m benchmarks.threads`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from skimage import data
from threadpoolctl import threadpool_limits

from sklearn_areascale import AOCScaleSpace, HatFeatures
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.morphology import area_opening, component_tree, label_objects

from .photographs import mirrored
from .timing import Row, best_times, print_rows


def two_against_one(work: str, run: Callable[[int], Any]) -> Row:
    np.testing.assert_array_equal(run(1), run(2))
    with threadpool_limits(1):
        return Row(work, "n_jobs=1", *best_times(partial(run, 1), partial(run, 2), seconds=15))


def measure() -> Iterator[Row]:
    small = data.camera()
    large = np.tile(small, (8, 8))
    batch = [data.moon(), small, data.brick(), data.grass()] * 8
    tiles = [tile for image in batch for band in np.split(image, 4) for tile in np.split(band, 4, axis=1)]
    yield two_against_one("opening, 4096 x 4096, n_jobs=2", lambda n: area_opening(large, 200, n_jobs=n))
    yield two_against_one("tree, 4096 x 4096, n_jobs=2", lambda n: component_tree(large, n_jobs=n).node_map)
    yield two_against_one(
        "AOCScaleSpace, 32 images, n_jobs=2", lambda n: AOCScaleSpace(n_jobs=n).fit_transform(batch)
    )
    yield two_against_one(
        "HatFeatures, 512 tiles, n_jobs=2", lambda n: HatFeatures(n_jobs=n).fit_transform(tiles)
    )
    for name, image in (
        ("generated coins", make_coins((2048, 2048), random_state=0)[0]),
        ("camera", mirrored(small, 2048)),
    ):
        work = f"label_objects, 4 megapixels, {name}, n_jobs=2"
        yield two_against_one(work, lambda n, image=image: label_objects(image, n_jobs=n))
    # As many pixels each way, so the ratio is the share of the pixel rate that the large image keeps.
    times = best_times(
        lambda: [area_opening(small, 200) for _ in range(64)], partial(area_opening, large, 200)
    )
    yield Row("opening, 4096 x 4096", "64 times 512 x 512", *times)


if __name__ == "__main__":
    print_rows(measure())
