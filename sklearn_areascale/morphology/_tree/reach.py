"""A node's *reach*, which decides where hats end: the minimum of the dilated image over its own pixels."""

import itertools

import numpy as np

from ..._kernels.tree.hats import node_reach
from .._hills import Indices


def reach(node_map: Indices, parent: Indices, connectivity: int) -> Indices:
    """For each node, the lowest of its own pixels' highest neighbours, as a node; see `node_reach`."""
    # Unsigned, a masked pixel's -1 is lower than every node.
    node = node_map.view(np.uint32).squeeze()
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
    return node_reach(node_map.ravel(), highest.ravel(), parent)
