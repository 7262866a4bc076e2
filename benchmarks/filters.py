"""Area filters beside the fastest peers, on one thread: `python -m benchmarks.filters`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import diplib
import higra
import numpy as np
import pylena
import skfuzzy
import skimage.morphology
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans
from sklearn_areascale.metrics import clustering_accuracy
from sklearn_areascale.morphology import area_opening, area_scale_space

from .timing import Row, best_times, print_rows

Array = NDArray[Any]
THRESHOLD = 200
SCALES = [4**power for power in range(1, 9)]
# From smooth to textured; all are 512 x 512.
PHOTOGRAPHS = ["moon", "camera", "brick", "grass"]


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


def whole_job() -> Row:
    """From a 4-megapixel image to labels. The noise keeps its tiles from being copies of each other."""
    noise = np.random.default_rng(0).normal(0, 2, (2048, 2048))
    image = (np.tile(data.camera(), (4, 4)) + noise).clip(0, 255).astype(np.uint8)

    def theirs() -> Array:
        table = np.array([image, *pylena_cascade(image, [100, 500])], dtype=float).reshape(3, -1)
        # The peer bounds the norm of the change in all memberships: this is 1e-4 for each pixel.
        return skfuzzy.cmeans(table, 3, 2, 1e-4 * image.size**0.5, 300, seed=0)[1].argmax(axis=0)

    def ours() -> Array:
        return make_pipeline(AOCScaleSpace((0, 100, 500)), FuzzyCMeans(3, random_state=0)).fit_predict(image)

    assert clustering_accuracy(theirs(), ours()) > 0.999
    return Row("4-megapixel image to labels", "Pylena + scikit-fuzzy", *best_times(theirs, ours))


def measure() -> Iterator[Row]:
    diplib.SetNumberOfThreads(1)
    rng = np.random.default_rng(0)
    images = {name: getattr(data, name)() for name in PHOTOGRAPHS}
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
        for dtype, factor in [("uint16", 256), ("float32", 1)]:
            for name in ("camera", "grass"):
                image = ((images[name] + rng.random((512, 512))) * factor).astype(dtype)
                yield race(f"opening, {dtype}, {name} with noise", image, opening, "DIPlib", diplib_opening)
        smooth = gaussian_filter(rng.random((128, 128, 128)), 2)
        volume = (255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)
        yield race("opening, uint8, 128^3 smoothed noise", volume, opening, "DIPlib", diplib_opening)
        cascade = partial(area_scale_space, scales=SCALES)
        for name, image in images.items():
            yield race(f"cascade, 8 scales, {name}", image, cascade, "Pylena in a loop", pylena_cascade)
        yield whole_job()


if __name__ == "__main__":
    print_rows(measure())
