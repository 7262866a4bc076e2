"""The depth of each pixel in a mask, and a watershed from given seeds."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._core.grid import padded_grid
from ..._kernels.objects.distances import flood, spread_squares, square_first_axis
from .._hills import Indices


def depth_in(inside: NDArray[np.bool_], sides: Doubles) -> Floats:
    """The distance to the nearest pixel that is not inside. It is infinite if there is none."""
    squares = square_first_axis(inside.ravel().view(np.uint8).reshape(len(inside), -1), sides[0])
    for axis in range(1, inside.ndim):
        spread_squares(squares.reshape(math.prod(inside.shape[:axis]), inside.shape[axis], -1), sides[axis])
    return np.sqrt(squares, out=squares).reshape(inside.shape)


def watershed(seeds: Indices, levels: NDArray[np.uint16], connectivity: int) -> Indices:
    """Spread the seeds above 0 from the highest level down, over all but the pixels at -1, which get 0."""
    grid = padded_grid(seeds.shape, connectivity)
    labels = grid.pad(seeds, -1, np.int32)
    flood(labels, grid.pad(levels, 0, np.uint16), grid.neighbours.astype(np.intp))
    return np.maximum(grid.inside(labels), 0)
