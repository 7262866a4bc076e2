"""Part objects where they narrow: a watershed of their depth, from the peaks that rise well above a neck."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.arrays import Doubles
from ..._core.image import Image
from ..._core.threads import Mapper
from .._hills import Indices
from .._look_up import look_up
from .._tree.build import build_nodes
from .._tree.passes import accumulate, propagate
from .distances import depth_in, watershed
from .zones import label_zones

# The grid alone makes the depth along a straight ridge vary by up to a pixel.
GRID_ERROR = 1.05
# Parts are split in groups that begin in a tile of this many pixels, to bound memory and let Ctrl-C through.
_TILE_PIXELS = 2**18


def split_at_necks(
    inside: NDArray[np.bool_], sides: Doubles, narrowing: float, mapper: Mapper = map
) -> Indices:
    """Number the pieces of the connected parts that have a neck, under `narrowing` as deep as both sides.

    The other parts are left at 0. The image's border is no outline, since an object may go on beyond it.
    """
    parts = label_zones(inside, inside, inside.ndim)
    boxes = np.array([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(parts)])
    pieces, n_pieces = np.zeros(inside.shape, np.int32), 0
    if inside.all() or not len(boxes):
        return pieces
    groups = np.unique(
        boxes[..., 0] // round(_TILE_PIXELS ** (1 / inside.ndim)), axis=0, return_inverse=True
    )[1]
    groups = np.append([-1], groups)

    def split_group(group: int) -> tuple[tuple[slice, ...], Indices]:
        own = boxes[groups[1:] == group]
        box = tuple(map(slice, (own[..., 0].min(axis=0) - 1).clip(0), own[..., 1].max(axis=0) + 1))
        return box, _split(look_up(groups == group, parts[box]), sides, narrowing)

    for box, found in mapper(split_group, range(groups.max() + 1)):
        pieces[box] += (found + n_pieces) * (found > 0)
        n_pieces += int(found.max())
    return pieces


def _split(inside: NDArray[np.bool_], sides: Doubles, narrowing: float) -> Indices:
    depth = depth_in(inside, sides / sides.min())
    keys = np.rint(depth * min(8, 65535 / depth.max())).astype(np.uint16)
    node_map, parent, pixel = build_nodes(Image(keys, inside), depth.ndim, False, 1)
    # A peak is a smallest component of the depth that rises far enough above the level where it next grows.
    level = depth.ravel()[pixel]
    top = accumulate(parent, level, "max")
    is_tall = (level[parent] < np.minimum(narrowing * top, top - GRID_ERROR)) | (parent < 0)
    is_peak = is_tall & (accumulate(parent, is_tall, "sum") == 1)
    is_split = propagate(parent, accumulate(parent, is_peak, "sum") > 1, "max")
    is_peak &= is_split
    peaks = np.where(is_split, propagate(parent, np.cumsum(is_peak) * is_peak, "max"), -1).astype(np.int32)
    if not is_peak.any():
        return np.zeros(inside.shape, np.int32)
    return watershed(look_up(peaks, node_map, fill=-1), keys, depth.ndim)


def touches_higher(labels: Indices) -> NDArray[np.bool_]:
    """The pixels that have a higher label among their neighbours, corners included."""
    return greatest_nearby(labels, 1) > labels


def greatest_nearby(values: Indices, reach: int) -> Indices:
    """A maximum filter, by shifts, which for a short reach are far quicker than SciPy's."""
    for axis in [*range(values.ndim)] * reach:
        lines, values = np.moveaxis(values, axis, 0), values.copy()
        wider = np.moveaxis(values, axis, 0)
        np.maximum(wider[1:], lines[:-1], out=wider[1:])
        np.maximum(wider[:-1], lines[1:], out=wider[:-1])
    return values
