"""The pixel grid: a pixel's neighbours, as steps along the axes and as offsets in a flat, padded array."""

import math
from functools import cache, lru_cache, reduce
from itertools import combinations, product
from operator import truediv
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

# A physical size within this relative distance of a threshold counts as equal to it. Otherwise rounding would
# decide whether 3 pixels of 0.1 reach a threshold of 0.3.
SIZE_TOLERANCE = 1e-12


def threshold_in_pixels(area: float, sides: NDArray[np.float64]) -> float:
    """A physical area as a threshold in pixels, which an object of exactly that area reaches."""
    # The sides are divided out in turn, because their product can underflow to zero.
    return reduce(truediv, sides.tolist(), float(area)) * (1 - SIZE_TOLERANCE)


@cache
def neighbour_steps(ndim: int, connectivity: int) -> NDArray[np.int64]:
    """Every step that moves by one along 1 to `connectivity` axes, in lexical order, as rows."""
    steps = []
    for n_moved in range(1, connectivity + 1):
        for axes, signs in product(combinations(range(ndim), n_moved), product((-1, 1), repeat=n_moved)):
            moves = dict(zip(axes, signs, strict=True))
            steps.append([moves.get(axis, 0) for axis in range(ndim)])
    return np.array(sorted(steps), dtype=np.int64).reshape(len(steps), ndim)


class PaddedGrid(NamedTuple):
    """A flat layout in which a step off the image lands on padding, so that kernels test no coordinates.

    Each axis is followed by padding, which also comes before the next row or plane, and a margin at both ends
    serves the first and the last. An axis of one pixel has no neighbours along it, and gets none.
    """

    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]
    # The flat index of the first pixel.
    margin: int
    # The offset of one step along each axis.
    strides: NDArray[np.int64]
    # The offsets of all of a pixel's neighbours, in the order of `neighbour_steps`.
    neighbours: NDArray[np.int64]

    def inside(self, flat: NDArray[Any]) -> NDArray[Any]:
        """A view of the image's own pixels."""
        body = flat[self.margin : self.margin + math.prod(self.padded_shape)]
        return body.reshape(self.padded_shape)[tuple(map(slice, self.shape))]

    def pad(self, values: Any, fill: Any, dtype: DTypeLike, spare: int = 0) -> NDArray[Any]:
        """A flat array with `values`, an image or one number, at the pixels and `fill` around them."""
        flat = np.full(math.prod(self.padded_shape) + 2 * self.margin + spare, fill, dtype)
        self.inside(flat)[...] = values
        return flat


@lru_cache(maxsize=64)
def padded_grid(shape: tuple[int, ...], connectivity: int, reach: int = 1) -> PaddedGrid:
    """The layout for steps of up to `reach` pixels, or as many as fit along a short axis."""
    pads = np.minimum(np.array(shape, dtype=np.int64) - 1, reach)
    padded_shape = tuple((shape + pads).tolist())
    strides = np.array([math.prod(padded_shape[axis + 1 :]) for axis in range(len(shape))], dtype=np.int64)
    moving = strides[pads > 0]
    neighbours = neighbour_steps(len(moving), min(connectivity, len(moving))) @ moving
    return PaddedGrid(shape, padded_shape, int(pads @ strides), strides, neighbours)
