"""Part objects where they narrow: a watershed of their depth, from the peaks that rise well above a neck."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ..._core.arrays import Doubles
from ..._core.image import Image
from .._hills import Indices
from .._tree.build import build_nodes
from .._tree.passes import accumulate, propagate

# The depth is cut into this many levels between a neck and the least peak that it parts.
N_STEPS = 4


def split_at_necks(parts: Indices, sides: Doubles, narrowing: float) -> Indices:
    """Split each connected part, numbered from 1, at the necks under `narrowing` times as deep as both sides.

    The first piece of each keeps its number, and the others are numbered after all the parts.
    """
    pieces, sides = parts.copy(), sides / sides.min()
    n_pieces = int(parts.max())
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        if box is None:
            continue
        # The image's border is no outline, since the object may go on beyond it.
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        inside = parts[box] == number
        if inside.all():
            continue
        depth = ndimage.distance_transform_edt(inside, sides)
        peaks = _peaks(depth, inside, narrowing)
        if peaks.max() > 1:
            found = watershed(-depth, peaks, inside.ndim, mask=inside)
            pieces[box][found > 1] = found[found > 1] + n_pieces - 1
            n_pieces += int(peaks.max()) - 1
    return pieces


def _peaks(depth: Doubles, inside: np.ndarray, narrowing: float) -> Indices:
    """Number the smallest components of the depth that rise far enough above where they join another."""
    keys = np.rint(depth * min(8, 65535 / depth.max())).astype(np.uint16)
    node_map, parent, pixel = build_nodes(Image(keys, inside), depth.ndim, False, 1)
    level = depth.ravel()[pixel]
    base = np.where(parent < 0, 0, level[parent])
    # The grid alone makes the depth along a straight ridge vary by up to half a pixel.
    is_tall = (base + 0.5 < narrowing * accumulate(parent, level, "max")) | (parent < 0)
    is_peak = is_tall & (accumulate(parent, is_tall, "sum") == 1)
    return np.append(propagate(parent, np.cumsum(is_peak) * is_peak, "max"), 0).astype(np.int32)[node_map]
