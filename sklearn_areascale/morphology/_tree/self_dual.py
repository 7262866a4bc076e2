"""Build the tree of shapes: sort the pixels, find their depths, and grow the max-tree of those."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.image import Image
from ..._core.keys import Keys, to_keys
from ..._kernels.sorting import sort_descending
from ..._kernels.tree.depths import find_depths, find_partings
from ..._kernels.tree.edge_hills import label_edge_hills, link_edge_hills
from ..._kernels.tree.grow import grow_tree
from ..._kernels.tree.shapes import count_own
from ..._kernels.tree.signal_shapes import flatten_extrema
from .._hills import Indices, Links


def build_shapes(image: Image) -> tuple[Indices, Indices, NDArray[Any]]:
    """Each pixel's node, and each node's parent and level."""
    if not image.n_pixels:
        return np.full(image.data.shape, -1, np.int32), np.empty(0, np.int32), image.data.flat[:0]
    # As in the other trees, a pixel has no neighbours along an axis of length 1.
    data = np.atleast_1d(image.data.squeeze())
    keys, valid = to_keys(data), None if image.valid is None else image.valid.reshape(data.shape)
    if data.ndim == 1:
        node_map, parent, first = _shapes_of_signal(
            keys, np.ones(len(keys), bool) if valid is None else valid
        )
        return node_map.reshape(image.data.shape), parent, data[first]
    framed, inside = tuple(side + 2 for side in data.shape), (slice(1, -1),) * data.ndim
    cells, pixels, depths, examples = _move_front(keys, valid, framed, inside)
    strides = np.array([math.prod(framed[axis + 1 :]) for axis in range(data.ndim)], np.int32)
    partings, depth_map = find_partings(cells, strides), ~cells[:, 0]
    del cells
    label, n_hills = label_edge_hills(depth_map, partings, strides)
    links = Links(*link_edge_hills(label, partings, strides))
    del partings
    links = links.sorted()
    parent, first_pixel = grow_tree(depths, pixels, links.levels, links.ends, label, n_hills)
    level = np.pad(data, 1).take(examples).take(depth_map.take(first_pixel))
    node_map = np.ascontiguousarray(label.reshape(framed)[inside])
    if valid is not None:
        node_map[~valid] = -1
    return node_map.reshape(image.data.shape), parent, level


def _shapes_of_signal(keys: Keys, valid: NDArray[np.bool_]) -> tuple[Indices, Indices, NDArray[np.intp]]:
    """Each sample's node, and each node's parent and a sample of its level. Each unmasked run has a root."""
    is_joined = np.append(False, valid[:-1])
    is_first = valid & ~(is_joined & (keys == np.roll(keys, 1)))
    zone_map, starts = np.cumsum(is_first, dtype=np.int32) - 1, np.flatnonzero(is_first)
    zones, has_left = np.arange(len(starts), dtype=np.int32), is_joined[starts]
    before, after = np.where(has_left, zones - 1, -1), np.where(np.roll(has_left, -1), zones + 1, -1)
    widths = count_own(zone_map[valid], len(zones))
    flattened, joined, twin = flatten_extrema(keys[starts], widths, before, after, len(keys))
    own = np.concatenate([flattened, np.flatnonzero(widths)])
    number, parent = np.empty_like(zones), np.full(len(own), -1, np.int32)
    number[own] = zones[: len(own)]
    parent[: len(joined)] = number[twin[joined]]
    return np.where(valid, number[twin][zone_map], -1), parent, starts[own]


def _move_front(
    keys: Keys, valid: Any, framed: tuple[int, ...], inside: tuple[slice, ...]
) -> tuple[Indices, Indices, NDArray[np.uint32], Indices]:
    """What `find_depths` gives, from the sorted pixels and the frame's level."""
    frame, where = _frame_level(keys, valid), slice(None) if valid is None else valid
    own, places = keys[where].reshape(-1), np.arange(math.prod(framed), dtype=np.int32).reshape(framed)
    levels, order = sort_descending(own, places[inside][where].reshape(-1))
    del places
    # The first move depends on no polarity, so that the negative's nodes even get the same numbers.
    downwards = own[(own != frame).argmax()] < frame
    return find_depths(levels, order, framed, int(np.count_nonzero(own > frame)), bool(downwards))


def _frame_level(keys: Keys, valid: Any) -> Any:
    """The median of the outermost pixels.

    Of two middle levels, it is that of the half which lies further from the centre, or else of the first
    pixel's half. No filter on the tree moves a pixel to the other half, so none changes the frame.
    """
    if valid is None:
        rim = np.pad(np.zeros(np.subtract(keys.shape, 2), bool), 1, constant_values=True)
    else:
        gaps = ndimage.label(np.pad(~valid, 1, constant_values=True), np.ones((3,) * keys.ndim))[0]
        outside = gaps == gaps.flat[0]
        rim = ndimage.binary_dilation(outside)[(slice(1, -1),) * keys.ndim] & valid
    places = np.unravel_index(np.flatnonzero(rim), keys.shape)
    values = keys[places]
    low, high = np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]]
    signs = np.where(values > low, 1, -1)
    distances = sum((2.0 * along - side + 1) ** 2 for along, side in zip(places, keys.shape, strict=True))
    lead = signs @ distances
    return high if lead > 0 or (lead == 0 and signs[0] > 0) else low
