"""The component tree of an image."""

from typing import NamedTuple

import numpy as np

from .._kernels.sorting import sort_descending
from .._kernels.tree import grow_tree
from ._basins import Indices, label_basins
from ._keys import to_keys
from ._validation import Image


class ComponentTree(NamedTuple):
    """The components of an image's level sets, ordered by inclusion.

    Nodes are numbered from the leaves' end of the grey scale to the roots', so a parent always has a higher
    number than its children. Each separate region of unmasked pixels has a root of its own.
    """

    # For each pixel, in the image's shape: the smallest component that holds it, or -1 if it is masked.
    node: Indices
    # For each node: the next larger component, or -1 at a root.
    parent: Indices
    # The flat index of one pixel at the node's own level.
    pixel: Indices
    # The number of pixels in the whole component.
    area: Indices


def component_tree(image: Image, connectivity: int, reverse: bool = False) -> ComponentTree:
    """The max-tree, or with `reverse` the min-tree."""
    keys = to_keys(image.data, reverse)
    node = np.empty(keys.shape, dtype=np.int32)
    n_basins, links = label_basins(keys, image.valid, connectivity, node)
    links = links.sorted()
    if image.valid is None:
        levels, pixels = sort_descending(keys.reshape(-1), np.arange(keys.size, dtype=np.int32))
    else:
        levels, pixels = sort_descending(keys[image.valid], np.flatnonzero(image.valid).astype(np.int32))
        node[~image.valid] = -1
    return ComponentTree(node, *grow_tree(levels, pixels, *links, node.reshape(-1), n_basins))
