"""The outlines and moments of all of a tree's components."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles
from ..._kernels.tree import shapes as kernels
from .._hills import Indices
from .passes import accumulate, gather, propagate


class Components(NamedTuple):
    """A tree with the number of pixels in each of its components."""

    node_map: Indices
    parent: Indices
    n_pixels: NDArray[np.int64]
    # Whether levels only rise, or only fall, towards the leaves.
    is_monotone: bool


def count_pixels(node_map: Indices, parent: Indices, is_monotone: bool) -> Components:
    """Count each node's own pixels, and sum them up the tree."""
    own = kernels.count_own(node_map.reshape(-1), len(parent))
    return Components(node_map, parent, accumulate(parent, own, "sum"), is_monotone)


def _faces(nodes: Components) -> Iterator[tuple[Indices, Indices, Indices, int, int]]:
    """For each axis, the nodes before and after its faces and their joints, as the kernels take them."""
    flat, shape, parent = nodes.node_map.reshape(-1), nodes.node_map.shape, nodes.parent
    if not nodes.is_monotone:
        # A path goes on into the child with over half the pixels, so few paths lie between any two nodes.
        on_path = np.where(2 * nodes.n_pixels > nodes.n_pixels[parent], parent, np.int32(-1))
        head = propagate(on_path, np.arange(len(parent), dtype=np.int32), "max")
    for axis, side in enumerate(shape):
        stride = math.prod(shape[axis + 1 :])
        before, after = flat[:-stride], flat[stride:]
        if nodes.is_monotone:
            joints = np.maximum(before.view(np.uint32), after.view(np.uint32)).view(np.int32)
        else:
            joints = kernels.find_joints(before, after, parent, head)
        yield before, after, joints, stride * (side - 1), stride * side


def perimeters(nodes: Components, face_sizes: Doubles) -> Doubles:
    """The size of all the faces of each component's pixels, less those that they share."""
    shared = np.zeros(len(nodes.parent) + 1)
    for (_, _, joints, run, period), face_size in zip(_faces(nodes), face_sizes, strict=True):
        kernels.add_inner_faces(joints, run, period, face_size, shared)
    return 2 * (nodes.n_pixels * face_sizes.sum() - accumulate(nodes.parent, shared[1:], "sum"))


def outline_drops(
    nodes: Components, level: Doubles, face_sizes: Doubles, low: float = 0, high: float = math.inf
) -> tuple[Doubles, Doubles, float]:
    """The size of each outline where it drops by `low` to `high` to a pixel outside, and the drop's integral.

    The last result is the greatest drop below `low`.
    """
    sums, pairs = np.zeros((len(nodes.parent), 2)), zip(_faces(nodes), face_sizes, strict=True)
    lower = max(kernels.add_outlines(*faces, level, low, high, face_size, sums) for faces, face_size in pairs)
    sizes, drops = accumulate(nodes.parent, sums, "sum").T
    return sizes, drops, lower


def moments_along(nodes: Components, *axes: int) -> tuple[Doubles, Doubles]:
    """The mean and the variance, over each component, of the sum of its pixels' indices along `axes`."""
    *row_grid, width = nodes.node_map.shape
    indices = np.indices(row_grid, np.float64, sparse=True)
    row_start = sum((indices[axis] for axis in axes if axis < len(row_grid)), np.zeros(row_grid))
    rows, step = nodes.node_map.reshape(-1, width), float(len(row_grid) in axes)
    own = kernels.own_moments(rows, np.ravel(row_start), step, len(nodes.parent))
    return kernels.merge_moments(nodes.parent, nodes.n_pixels, own)


def covariance(nodes: Components, spacing: Doubles) -> Doubles:
    """Each component's covariance matrix, with pixels as solid boxes."""
    ndim = len(spacing)
    variance = [moments_along(nodes, axis)[1] for axis in range(ndim)]
    matrix = np.empty((len(nodes.parent), ndim, ndim))
    for axis in range(ndim):
        matrix[:, axis, axis] = variance[axis] + 1 / 12
    for a, b in combinations(range(ndim), 2):
        matrix[:, a, b] = matrix[:, b, a] = (moments_along(nodes, a, b)[1] - variance[a] - variance[b]) / 2
    matrix *= np.outer(spacing, spacing)
    return matrix


def bounds(nodes: Components, op: str) -> Iterator[Indices]:
    """For each axis, each component's least or greatest index."""
    shape = nodes.node_map.shape
    for indices in np.ix_(*(np.arange(side, dtype=np.int32) for side in shape)):
        own = gather(nodes.node_map, np.broadcast_to(indices, shape), len(nodes.parent), op)
        yield accumulate(nodes.parent, own, op)
