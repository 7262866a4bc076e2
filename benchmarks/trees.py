"""Trees beside Pylena and Higra, on one thread: `python -m benchmarks.trees`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import higra
import numpy as np
import pylena
from numpy.typing import NDArray

from sklearn_areascale.morphology import ComponentTree, component_tree, tree_of_shapes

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


def check_areas(tree: ComponentTree, expected: Array) -> None:
    """The same component at every pixel, as far as its area shows."""
    np.testing.assert_array_equal(tree.area[tree.node_map].ravel(), expected.ravel())


def higra_shapes(image: Array) -> Any:
    return higra.component_tree_tree_of_shapes_image2d(image, padding="none")


def pylena_shapes(image: Array) -> Any:
    return pylena.morpho.tos(image, (0, 0))


def measure_shapes() -> Iterator[Row]:
    """The libraries differ at the border, so each image's outermost pixels are set to one level."""
    for peer, dtype in [("Pylena", "uint8"), ("Higra", "uint8"), ("Higra", "float32")]:
        for name, image in photographs().items():
            image = image if dtype == "uint8" else with_noise(image, dtype)
            image = np.pad(image[1:-1, 1:-1], 1, constant_values=128)
            ours, build = tree_of_shapes(image), pylena_shapes if peer == "Pylena" else higra_shapes
            if peer == "Pylena":
                nodes = build(image).nodemap
            else:
                theirs = build(image)[0]
                nodes = theirs.parents()[: image.size]
                check_areas(ours, higra.attribute_area(theirs)[nodes])
            # The same pixels share a node.
            pairs = np.unique([nodes.ravel(), ours.node_map.ravel()], axis=1)
            assert pairs.shape[1] == len(np.unique(nodes)) == len(ours)
            times = best_times(partial(build, image), partial(tree_of_shapes, image))
            yield Row(f"tree of shapes, {dtype}, {name}", peer, *times)


def measure() -> Iterator[Row]:
    higra.set_num_threads(1)
    for name, image in photographs().items():
        theirs = pylena.morpho.maxtree(image, 4)
        check_areas(component_tree(image), theirs.compute_area()[theirs.nodemap])
        times = best_times(partial(pylena.morpho.maxtree, image, 4), partial(component_tree, image))
        yield Row(f"tree, uint8, {name}", "Pylena", *times)
    for name, image in photographs().items():
        image = with_noise(image, "float32")
        theirs = higra.component_tree_max_tree(GRAPH, image)[0]
        check_areas(component_tree(image), higra.attribute_area(theirs)[theirs.parents()[: image.size]])
        times = best_times(
            partial(higra.component_tree_max_tree, GRAPH, image), partial(component_tree, image)
        )
        yield Row(f"tree, float32, {name}", "Higra", *times)
    for name, image in photographs().items():
        np.testing.assert_array_equal(our_filter(image), higra_filter(image))
        times = best_times(partial(higra_filter, image), partial(our_filter, image))
        yield Row(f"tree, inertia and filter, {name}", "Higra", *times)
    yield from measure_shapes()


if __name__ == "__main__":
    print_rows(measure())
