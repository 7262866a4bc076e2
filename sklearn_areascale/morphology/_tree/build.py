"""Build the component tree of an image."""

from typing import NamedTuple

import numpy as np

from ..._core.image import Image
from ..._core.keys import to_keys
from ..._kernels.sorting import sort_descending
from ..._kernels.tree.grow import grow_tree
from .._hills import Indices, label_hills


class Nodes(NamedTuple):
    """The bare tree. Nodes are in order of level, from the leaves' end, and then of their first pixels."""

    # For each pixel, in the image's shape: the smallest component that holds it, or -1 if it is masked.
    node_map: Indices
    # For each node: the next larger component, or -1 at a root.
    parent: Indices
    # The flat index of one pixel at the node's own level.
    pixel: Indices
    # The number of pixels in the whole component.
    n_pixels: Indices


def build_nodes(image: Image, connectivity: int, reverse: bool, n_threads: int) -> Nodes:
    """The max-tree, or with `reverse` the min-tree."""
    keys = to_keys(image.data, reverse)
    node = np.empty(keys.shape, dtype=np.int32)
    n_hills, links = label_hills(keys, image.valid, connectivity, node)
    links = links.sorted()
    if image.valid is None:
        levels, pixels = sort_descending(keys.reshape(-1), np.arange(keys.size, dtype=np.int32))
    else:
        levels, pixels = sort_descending(keys[image.valid], np.flatnonzero(image.valid).astype(np.int32))
        node[~image.valid] = -1
    return Nodes(node, *grow_tree(levels, pixels, *links, node.reshape(-1), n_hills))
