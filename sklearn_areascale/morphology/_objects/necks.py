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

# The grid alone makes the depth along a straight ridge vary by most of a pixel.
GRID_ERROR = 0.8


def split_at_necks(inside: NDArray[np.bool_], sides: Doubles, narrowing: float) -> Indices:
    """Number the pieces of the connected parts that have a neck: under `narrowing` times as deep as both sides.

    The other parts are left at 0. The image's border is no outline, since an object may go on beyond it.
    """
    if inside.all() or not inside.any():
        return np.zeros(inside.shape, np.int32)
    depth = ndimage.distance_transform_edt(inside, sides / sides.min())
    keys = np.rint(depth * min(8, 65535 / depth.max())).astype(np.uint16)
    node_map, parent, pixel = build_nodes(Image(keys, inside), depth.ndim, False, 1)
    # A peak is a smallest component of the depth that rises far enough above the level where it next grows.
    level, is_root = depth.ravel()[pixel], parent < 0
    is_tall = (level[parent] + GRID_ERROR < narrowing * accumulate(parent, level, "max")) | is_root
    is_peak = is_tall & (accumulate(parent, is_tall, "sum") == 1)
    is_split = propagate(parent, accumulate(parent, is_peak, "sum") > 1, "max")
    is_peak &= is_split
    peaks = np.append(propagate(parent, np.cumsum(is_peak) * is_peak, "max"), 0).astype(np.int32)[node_map]
    return (
        watershed(-depth, peaks, depth.ndim, mask=np.append(is_split, False)[node_map])
        if is_peak.any()
        else peaks
    )


def touches_higher(labels: Indices) -> NDArray[np.bool_]:
    """The pixels that have a higher label among their neighbours, corners included."""
    return ndimage.maximum_filter(labels, 3) > labels
