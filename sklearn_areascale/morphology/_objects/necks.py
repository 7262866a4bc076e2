"""Part objects where they narrow: a watershed of their depth, from the peaks that rise well above a neck."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from ..._core.arrays import Doubles
from ..._core.image import Image
from .._hills import Indices
from .._tree.build import build_nodes
from .._tree.passes import accumulate, propagate

# The grid alone makes the depth along a straight ridge vary by up to a pixel.
GRID_ERROR = 1.05
# Parts are split in groups that begin in a tile of this many pixels, to bound memory and let Ctrl-C through.
_TILE_PIXELS = 2**18


def split_at_necks(inside: NDArray[np.bool_], sides: Doubles, narrowing: float) -> Indices:
    """Number the pieces of the connected parts that have a neck, under `narrowing` as deep as both sides.

    The other parts are left at 0. The image's border is no outline, since an object may go on beyond it.
    """
    parts = ndimage.label(inside, np.ones((3,) * inside.ndim))[0]
    boxes = np.array([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(parts)])
    pieces, n_pieces = np.zeros(inside.shape, np.int32), 0
    if inside.all() or not len(boxes):
        return pieces
    groups = np.unique(
        boxes[..., 0] // round(_TILE_PIXELS ** (1 / inside.ndim)), axis=0, return_inverse=True
    )[1]
    groups = np.append(-1, groups)
    for group in range(groups.max() + 1):
        own = boxes[groups[1:] == group]
        box = tuple(map(slice, (own[..., 0].min(axis=0) - 1).clip(0), own[..., 1].max(axis=0) + 1))
        found = _split(groups[parts[box]] == group, sides, narrowing)
        pieces[box] += (found + n_pieces) * (found > 0)
        n_pieces += int(found.max())
    return pieces


def _split(inside: NDArray[np.bool_], sides: Doubles, narrowing: float) -> Indices:
    depth = ndimage.distance_transform_edt(inside, sides / sides.min())
    keys = np.rint(depth * min(8, 65535 / depth.max())).astype(np.uint16)
    node_map, parent, pixel = build_nodes(Image(keys, inside), depth.ndim, False, 1)
    # A peak is a smallest component of the depth that rises far enough above the level where it next grows.
    level = depth.ravel()[pixel]
    top = accumulate(parent, level, "max")
    is_tall = (level[parent] < np.minimum(narrowing * top, top - GRID_ERROR)) | (parent < 0)
    is_peak = is_tall & (accumulate(parent, is_tall, "sum") == 1)
    is_split = propagate(parent, accumulate(parent, is_peak, "sum") > 1, "max")
    is_peak &= is_split
    peaks = np.append(propagate(parent, np.cumsum(is_peak) * is_peak, "max"), 0).astype(np.int32)[node_map]
    if not is_peak.any():
        return peaks
    return watershed(-depth, peaks, depth.ndim, mask=np.append(is_split, False)[node_map])


def touches_higher(labels: Indices) -> NDArray[np.bool_]:
    """The pixels that have a higher label among their neighbours, corners included."""
    return ndimage.maximum_filter(labels, 3) > labels
