"""The object at each pixel, and its size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.objects import first_leaves, preorder
from ._tree import ComponentTree, component_tree
from ._validation import Image, check_connectivity, check_image


def object_scale(image: ArrayLike, connectivity: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Measure the bright and the dark object that each pixel belongs to.

    A pixel is part of a bright object where its ascending scale is the smaller, of a dark one where its
    descending scale is, and a boundary point where they are equal.

    Parameters
    ----------
    image : array-like
        Of any real dtype and number of dimensions. Masked pixels join nothing, and come back masked.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.

    Returns
    -------
    ascending : ndarray of int64
        For each pixel, the area of the connected set around it that is at least as bright as it is.
    descending : ndarray of int64
        The same for the set that is at least as dark.

    Examples
    --------
    >>> from sklearn_areascale.morphology import object_scale
    >>> ascending, descending = object_scale([0, 0, 5, 9, 5, 0])
    >>> ascending
    array([6, 6, 3, 1, 3, 6])
    >>> descending
    array([2, 2, 3, 6, 2, 1])
    """
    checked = check_image(image)
    connectivity = check_connectivity(connectivity, checked.data.ndim)
    ascending, descending = (
        checked.with_mask(_own_area(component_tree(checked, connectivity, reverse)))
        for reverse in (False, True)
    )
    return ascending, descending


def _own_area(tree: ComponentTree) -> NDArray[np.int64]:
    # A masked pixel's node is -1, which picks the added zero.
    return np.concatenate([tree.area, [0]], dtype=np.int64)[tree.node]


def count_strangers(image: Image, classes: NDArray[np.integer[Any]], connectivity: int) -> int:
    """Sum, over pixels, the members of the pixel's object that are in another class.

    `classes` has the image's shape, and holds numbers from 0 to under 2**31. Class -1, which masked pixels
    must have, is left out of every count.
    """
    trees = [component_tree(image, connectivity, reverse) for reverse in (False, True)]
    counted = classes >= 0
    classes = classes[counted].astype(np.int64)
    nodes = [tree.node[counted] for tree in trees]
    ascending, descending = (tree.area[node] for tree, node in zip(trees, nodes, strict=True))
    total = 0
    for tree, node, asks in zip(trees, nodes, (ascending < descending, descending < ascending), strict=True):
        # In preorder a component is a run of nodes, so its members of one class are a run of sorted keys.
        start, stop = preorder(tree.parent)
        before = np.append(0, np.bincount(start[node], minlength=len(start)).cumsum())
        members = before[stop] - before[start]
        keys = classes << 32 | start[node]
        asked, n_askers = np.unique(keys[asks], return_counts=True)
        keys.sort()
        asked_node = np.empty_like(start)
        asked_node[start] = np.arange(len(start))
        asked_node = asked_node[asked & (2**32 - 1)]
        alike = np.searchsorted(keys, asked + (stop - start)[asked_node]) - np.searchsorted(keys, asked)
        total += int(n_askers @ (members[asked_node] - alike))
    return total


def heights_between(low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """`high - low`, which is not negative, without the wrapping or rounding of large integers."""
    if low.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.subtract(high, low, dtype=np.result_type(low.dtype, np.float64))
    return (high.astype(np.uint64) - low.astype(np.uint64)).astype(np.float64)


def half_height_areas(
    image: Image, connectivity: int, dark: bool, max_area: int
) -> tuple[NDArray[np.int32], NDArray[np.floating[Any]]]:
    """The area half-way up, and the height, of every bright (or `dark`) object of at most `max_area` pixels.

    An object runs from a summit down to where it meets a higher one, or outgrows `max_area`. Blur widens its
    foot and narrows its top, but hardly changes this area.
    """
    tree = component_tree(image, connectivity, dark)
    values = image.data.flat[tree.pixel]
    level = heights_between(values, values[-1:]) if dark else heights_between(values[-1:], values)
    nodes = np.flatnonzero((tree.area <= max_area) & (tree.parent >= 0))
    summit = first_leaves(tree.parent)[nodes]
    foot = level.copy()
    np.minimum.at(foot, summit, level[tree.parent[nodes]])
    upper = level[nodes] >= level[summit] / 2 + foot[summit] / 2
    area = np.zeros_like(tree.area)
    np.maximum.at(area, summit[upper], tree.area[nodes[upper]])
    return area[area > 0], (level - foot)[area > 0]
