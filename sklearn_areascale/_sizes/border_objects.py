"""Which objects count when size classes are learnt, given that the image's border cuts some of them."""

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Doubles
from .._core.border import border_pixels


def is_cut(labels: NDArray[np.int32], valid: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """Whether each object, from label 1 on, touches the image's border or its mask."""
    return np.bincount(labels[border_pixels(labels.shape, valid)], minlength=labels.max() + 1)[1:] > 0


def reliable_areas(areas: Doubles, cut: NDArray[np.bool_]) -> Doubles:
    """The areas without those of small cut objects, which may be pieces of any size.

    Large cut objects are kept: they prove that large objects exist, and those are the most often cut.
    """
    return areas if cut.all() else areas[~cut | (areas > np.median(areas[~cut]))]
