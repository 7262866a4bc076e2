"""Area filters beside the fastest peers, on one thread: `python -m benchmarks.filters`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import diplib
import higra
import numpy as np
import pylena
import skimage.morphology
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from sklearn_areascale.morphology import area_opening, area_scale_space

from .photographs import photographs, with_noise
from .timing import Row, best_times, print_rows

Array = NDArray[Any]
THRESHOLD = 200
SCALES = [4**power for power in range(1, 9)]


def pylena_opening(image: Array, threshold: int = THRESHOLD) -> Array:
    tree = pylena.morpho.maxtree(image, 4)
    tree.filter(tree.compute_area() >= threshold)
    return tree.reconstruct()


def pylena_cascade(image: Array, scales: list[int] = SCALES) -> list[Array]:
    space = []
    for scale in scales:
        image = ~pylena_opening(~pylena_opening(image, scale), scale)
        space.append(image)
    return space


def diplib_opening(image: Array) -> Array:
    source = diplib.Image(image, tensor_axis=None)
    return np.asarray(diplib.AreaOpening(source, filterSize=THRESHOLD, connectivity=1))


def higra_opening(graph: Any, image: Array) -> Array:
    tree, levels = higra.component_tree_max_tree(graph, image)
    return higra.reconstruct_leaf_data(tree, levels, higra.attribute_area(tree) < THRESHOLD)


def race(
    work: str, image: Array, ours: Callable[[Array], Any], name: str, peer: Callable[[Array], Any]
) -> Row:
    np.testing.assert_array_equal(ours(image), peer(image))
    return Row(work, name, *best_times(partial(peer, image), partial(ours, image)))


def measure() -> Iterator[Row]:
    diplib.SetNumberOfThreads(1)
    rng = np.random.default_rng(0)
    images = photographs()
    opening = partial(area_opening, area_threshold=THRESHOLD)
    with threadpool_limits(1):
        for name, image in images.items():
            yield race(f"opening, uint8, {name}", image, opening, "Pylena", pylena_opening)
        for name, peer in {
            "DIPlib": diplib_opening,
            "Higra": partial(higra_opening, higra.get_4_adjacency_graph((512, 512))),
            "scikit-image": partial(skimage.morphology.area_opening, area_threshold=THRESHOLD),
        }.items():
            yield race("opening, uint8, camera", images["camera"], opening, name, peer)
        for dtype in ("uint16", "float32"):
            for name in ("camera", "grass"):
                image = with_noise(images[name], dtype)
                yield race(f"opening, {dtype}, {name} with noise", image, opening, "DIPlib", diplib_opening)
        smooth = gaussian_filter(rng.random((128, 128, 128)), 2)
        volume = (255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)
        yield race("opening, uint8, 128^3 smoothed noise", volume, opening, "DIPlib", diplib_opening)
        cascade = partial(area_scale_space, scales=SCALES)
        for name, image in images.items():
            yield race(f"cascade, 8 scales, {name}", image, cascade, "Pylena in a loop", pylena_cascade)


if __name__ == "__main__":
    print_rows(measure())
