"""Component trees beside Pylena and Higra, on one thread: `python -m benchmarks.trees`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import higra
import numpy as np
import pylena
from numpy.typing import NDArray

from sklearn_areascale.morphology import component_tree

from .photographs import photographs, with_noise
from .timing import Row, best_times, print_rows

Array = NDArray[Any]
GRAPH = higra.get_4_adjacency_graph((512, 512))
# No component's inertia is within rounding of this.
INERTIA = 0.31416


def higra_filter(image: Array) -> Array:
    tree, levels = higra.component_tree_max_tree(GRAPH, image)
    # Higra takes pixels for points.
    inertia = higra.attribute_moment_of_inertia(tree) + 1 / (6 * higra.attribute_area(tree))
    return higra.reconstruct_leaf_data(tree, levels, inertia <= INERTIA)


def our_filter(image: Array) -> Array:
    tree = component_tree(image)
    return tree.filter(tree.inertia > INERTIA)


def check_areas(image: Array, expected: Array) -> None:
    """The same component at every pixel, as far as its area shows."""
    tree = component_tree(image)
    np.testing.assert_array_equal(tree.area[tree.node_map], expected.reshape(image.shape))


def measure() -> Iterator[Row]:
    higra.set_num_threads(1)
    for name, image in photographs().items():
        theirs = pylena.morpho.maxtree(image, 4)
        check_areas(image, theirs.compute_area()[theirs.nodemap])
        times = best_times(partial(pylena.morpho.maxtree, image, 4), partial(component_tree, image))
        yield Row(f"tree, uint8, {name}", "Pylena", *times)
    for name, image in photographs().items():
        image = with_noise(image, "float32")
        theirs = higra.component_tree_max_tree(GRAPH, image)[0]
        check_areas(image, higra.attribute_area(theirs)[theirs.parents()[: image.size]])
        times = best_times(
            partial(higra.component_tree_max_tree, GRAPH, image), partial(component_tree, image)
        )
        yield Row(f"tree, float32, {name}", "Higra", *times)
    for name, image in photographs().items():
        np.testing.assert_array_equal(our_filter(image), higra_filter(image))
        times = best_times(partial(higra_filter, image), partial(our_filter, image))
        yield Row(f"tree, inertia and filter, {name}", "Higra", *times)


if __name__ == "__main__":
    print_rows(measure())
