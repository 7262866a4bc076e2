"""The means of an octave's maps inside each region and along its outline, and the region's moments."""

import math
from typing import NamedTuple

import numpy as np

from ...._core.arrays import Doubles, Floats
from ...._kernels.objects.regions import accumulate, accumulate_maxima, sum_inside, sum_outlines
from .filters import LEAST_SLOPE
from .octaves import N_MAPS, Octave
from .regions import PIECES, Regions

# The first means, of either kind, are those of the maps. These follow in both.
FINE_SQUARED, SLOPE_SQUARED, LIGHTNESS_SQUARED = 9, 10, 11
# Inside: the band is the absolute difference of the medium and the coarse blur.
INNER_BAND, COUNT = 12, 13
# On the outline. A drop is the fall across a face, of each map but the last. Over the slope, the drops of the
# first two give the cosine between the gradient and the face's normal: the alignment.
SLOPE_ROOT, ABSOLUTE_DROPS, OUTER_BAND, LENGTH, BORDER = 12, slice(13, 15), 15, 16, 17
DROPS, ALIGNMENTS = slice(18, 26), slice(26, 28)


class Sums(NamedTuple):
    """Each array's last axis runs over the regions, without the root. Lengths are in the octave's unit."""

    n_pixels: Doubles
    # The size of the outline between unmasked pixels, and of the rest, on the border or the mask.
    length: Doubles
    border: Doubles
    inside: Doubles
    outline: Doubles
    # Of the pixels' coordinates, each pixel being a box.
    covariance: Doubles
    # The covariance of the fine map with each coordinate, and with the squared distance from the centroid.
    tilt: Doubles
    bowl: Doubles
    # The greatest and the least of the fine map, and the sides of the bounding box.
    highest: Floats
    lowest: Floats
    box: Doubles


def sum_regions(octave: Octave, regions: Regions) -> Sums:
    """One pass over the pixels, one over the faces across each axis, and one up the tree."""
    shape, ndim, n = octave.shape, len(octave.shape), len(regions.parent)
    places = np.indices(shape[:-1], float).reshape(ndim - 1, math.prod(shape[:-1])).T.copy()
    inside, moments, maxima = sum_inside(
        regions.owner.reshape(-1, shape[-1]), octave.maps.reshape(-1, shape[-1], N_MAPS), places, n
    )
    outline: Doubles = np.zeros((n, ALIGNMENTS.stop))
    for axis, side in enumerate(octave.sides):
        slabs = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
        owner, maps = regions.owner.reshape(slabs), octave.maps.reshape(*slabs, N_MAPS)
        sum_outlines(
            owner, maps, octave.sides.prod() / side, side, LEAST_SLOPE, regions.kind != PIECES, outline
        )
    for table in (inside, moments.reshape(n, -1), outline):
        accumulate(regions.parent, table)
    accumulate_maxima(regions.parent, maxima.reshape(n, -1))

    inside, moments, outline = (np.moveaxis(table[:-1], 0, -1).copy() for table in (inside, moments, outline))
    maxima = np.moveaxis(maxima[:-1], 0, -1)
    count, length, border = inside[COUNT].copy(), outline[LENGTH].copy(), outline[BORDER].copy()
    inside /= count
    moments /= count
    outline /= np.maximum(length, 1e-3)
    sides, centroid, level = octave.sides[:, None], moments[0], inside[0]
    covariance = moments[1:-2] - centroid * centroid[:, None] + np.eye(ndim)[..., None] / 12
    tilt = moments[-2] - level * centroid
    bowl = moments[-1] - level * np.diagonal(moments[1:-2]).T - 2 * centroid * tilt
    return Sums(
        count,
        length,
        border,
        inside,
        outline,
        covariance * sides * sides[:, None],
        tilt * sides,
        (bowl * sides**2).sum(axis=0),
        maxima[0, 0],
        -maxima[0, 1],
        (maxima[1:].sum(axis=1) + 1) * sides,
    )
