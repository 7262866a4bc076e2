"""Describe each region by features without units. The kernels' table.pxd and features.pyx list them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Doubles, Floats
from ...._kernels.objects import sums
from ...._kernels.objects.features import describe_regions
from ..._hills import Indices
from .filters import LEAST_SLOPE
from .octaves import N_MAPS, Octave
from .regions import PIECES, Regions

# The first features are a region's *traits*, which mean the same in every octave of every image: its size,
# thickness, contrast over the noise, level, elongation, fit to an ellipse, and unevenness inside.
N_TRAITS = 7
SIZE, CONTRAST = 0, 2
# The greatest and the least share of the image's sides that a region spans.
EXTENTS = slice(13, 15)
N_FEATURES = 107


class Described(NamedTuple):
    """The regions but the root."""

    features: Floats
    sign: NDArray[np.int8]
    # The number of the octave's pixels.
    n_pixels: Indices
    # Two rows: the parent and the largest child. Where there is none, the region itself.
    kin: Indices


def describe(octave: Octave, regions: Regions, first: Octave) -> Described:
    """`first` is the octave of the image's own resolution."""
    ndim = len(octave.shape)
    origin = [regions.kind == kind for kind in range(PIECES + 1)] + [octave.number > n for n in range(3)]
    return Described(
        *describe_regions(
            sum_regions(octave, regions),
            regions.parent,
            regions.sign,
            octave.sides,
            octave.shape * octave.sides,
            octave.number * math.log(2),
            octave.slopes,
            octave.quartiles,
            first.slopes,
            first.quartiles[1],
            LEAST_SLOPE,
            np.array([*origin, ndim < 2, ndim > 2, math.log(octave.sides.max())], np.float32),
        )
    )


def sum_regions(octave: Octave, regions: Regions) -> Doubles:
    """A row of sums for each region, over its pixels and along its outline."""
    owner, maps, shape = (
        regions.owner.reshape(-1),
        octave.maps.reshape(-1, N_MAPS),
        np.array(octave.shape, np.intp),
    )
    return sums.sum_regions(
        owner, regions.parent, maps, shape, octave.sides, LEAST_SLOPE, regions.kind != PIECES
    )
