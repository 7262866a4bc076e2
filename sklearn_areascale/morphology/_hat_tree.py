"""What both kinds of hat need from a component tree: levels, heights that do not wrap, and reach."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.hats import node_reach
from ._tree import ComponentTree
from ._validation import Image, check_choice, check_connectivity, check_finite, check_image

POLARITIES = ("top", "bottom")


def check_hat_input(image: Any, polarity: str, connectivity: int) -> tuple[Image, int]:
    """Check the arguments that the hat functions share."""
    check_choice(polarity, "polarity", POLARITIES)
    checked = check_image(image)
    connectivity = check_connectivity(connectivity, checked.data.ndim)
    check_finite(checked, "a hat")
    return checked, connectivity


def node_levels(image: Image, tree: ComponentTree) -> NDArray[Any]:
    """The grey level of each node."""
    return np.take(image.data, tree.pixel)


def height_dtype(levels: NDArray[Any]) -> np.dtype[Any]:
    """The levels' dtype if it holds their greatest difference, or else the next one that does."""
    dtype = levels.dtype
    if dtype.kind in "bu" or not levels.size:
        return dtype
    if dtype.kind == "i":
        fits = int(levels.max()) - int(levels.min()) <= np.iinfo(dtype).max
        return dtype if fits else np.dtype(f"u{dtype.itemsize}")
    with np.errstate(over="ignore"):
        if np.isfinite(levels.max() - levels.min()):
            return dtype
    if dtype.itemsize < 8:
        return np.dtype(f"f{2 * dtype.itemsize}")
    raise ValueError(
        f"The image runs from {levels.min()!s} to {levels.max()!s}, so a hat's height overflows {dtype}. "
        "Scale it down, or mask those values if they stand for missing data."
    )


def heights(first: NDArray[Any], second: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The distances between two arrays of levels, in the dtype that `height_dtype` gave."""
    if dtype.kind == "b":
        return np.logical_xor(first, second)
    # Signed levels may wrap on their way into an unsigned dtype: their difference is right all the same.
    difference = np.maximum(first, second).astype(dtype) - np.minimum(first, second).astype(dtype)
    return difference.astype(dtype, copy=False)


def to_pixels(per_node: NDArray[Any], node: NDArray[np.int32]) -> NDArray[Any]:
    """Give each pixel its node's value, and masked pixels zero."""
    padded = np.zeros(len(per_node) + 1, dtype=per_node.dtype)
    padded[:-1] = per_node
    return padded[node]


def reach(tree: ComponentTree, connectivity: int) -> NDArray[np.int32]:
    """For each node, the lowest of its own pixels' highest neighbours, as a node; see `node_reach`."""
    # Unsigned, a masked pixel's -1 is lower than every node.
    node = tree.node.view(np.uint32).squeeze()
    highest = np.array(node)
    # Spreading along a set of axes in turn covers every neighbour that moves along those axes only.
    for axes in itertools.combinations(range(node.ndim), min(connectivity, node.ndim)):
        spread = node
        for axis in axes:
            source, spread = spread.swapaxes(0, axis), spread.copy()
            target = spread.swapaxes(0, axis)
            np.minimum(target[1:], source[:-1], out=target[1:])
            np.minimum(target[:-1], source[1:], out=target[:-1])
        np.minimum(highest, spread, out=highest)
    return node_reach(tree.node.ravel(), highest.ravel(), tree.parent)
