"""Build the component tree of an image: whole, or in strips that fit the cache and can run on threads.

The area filters share the first stage, but are quicker without a tree.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import Keys, to_keys
from ..._core.threads import Mapper, thread_map
from ..._kernels.sorting import sort_descending
from ..._kernels.tree.grow import grow_tree
from .._hills import Indices, Links, label_hills
from .strips import Nodes, join_strips

STRIP_PIXELS = 2**19
# Thinner strips would be mostly seam.
LEAST_STRIP_ROWS = 32


def build_nodes(image: Image, connectivity: int, reverse: bool, n_threads: int) -> Nodes:
    """The max-tree, or with `reverse` the min-tree."""
    keys = to_keys(image.data, reverse)
    node_map = np.empty(keys.shape, dtype=np.int32)
    n_rows = max(math.ceil(STRIP_PIXELS * len(keys) / keys.size), LEAST_STRIP_ROWS)
    # With many grey levels, most nodes would reach a seam, and joining them would be the whole work again.
    n_strips = len(keys) // n_rows if keys.itemsize <= 2 else 1
    with thread_map(n_threads if keys.size >= STRIP_PIXELS else 1) as mapper:
        if n_strips < 2:
            return _grow(keys, image.valid, connectivity, node_map, mapper)

        def grow_strip(rows: slice) -> Nodes:
            valid = None if image.valid is None else image.valid[rows]
            return _grow(keys[rows], valid, connectivity, node_map[rows], map)

        cuts = [slice(*ends) for ends in pairwise(len(keys) * at // n_strips for at in range(n_strips + 1))]
        return join_strips(keys, node_map, cuts, list(mapper(grow_strip, cuts)), connectivity, mapper)


def _grow(
    keys: Keys, valid: NDArray[np.bool_] | None, connectivity: int, node_map: Indices, mapper: Mapper
) -> Nodes:
    def hills() -> tuple[int, Links]:
        n_hills, links = label_hills(keys, valid, connectivity, node_map)
        return n_hills, links.sorted()

    def pixels() -> tuple[Keys, Indices]:
        if valid is None:
            return sort_descending(keys.reshape(-1), np.arange(keys.size, dtype=np.int32))
        return sort_descending(keys[valid], np.flatnonzero(valid).astype(np.int32))

    (n_hills, links), (levels, order) = mapper(lambda stage: stage(), [hills, pixels])
    if valid is not None:
        node_map[~valid] = -1
    return Nodes(node_map, *grow_tree(levels, order, links.levels, links.ends, node_map.reshape(-1), n_hills))
