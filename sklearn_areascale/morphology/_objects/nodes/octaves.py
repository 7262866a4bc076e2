"""The image at halving resolutions, each with the blurs and derivatives that candidates are measured in.

All lengths here are in an octave's own pixels, so one model serves objects of every size.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Doubles, Floats
from .filters import LEAST_SLOPE, blur, gradient, hessian, length, lightness, sample
from .levels import Levels

# The maps: four blurs; the slopes under the first two; what the first removes, here and in all finer octaves;
# the lightness; and the Hessian's anisotropy.
FINE, MEDIUM, COARSE, WIDE, FINE_SLOPE, SLOPE, ROUGHNESS, LIGHTNESS, RIDGE, N_MAPS = range(10)
SIGMAS = (0.75, 1.5, 3.5, 9.0)
MAX_OCTAVES = 6
# No octave is shorter than this along all of its axes, and no shorter axis than a quarter of it is halved.
LEAST_SIDE = 24
# The quantiles of an octave's slopes that a candidate's own is compared with.
QUANTILES = (0.1, 0.5, 0.9, 0.99, 0.999)


class Octave(NamedTuple):
    """One resolution of an image."""

    number: int
    # The image's pixels along each axis of one pixel here.
    block: tuple[int, ...]
    # A pixel's size along each axis: 1, or more for thick slices.
    sides: Doubles
    valid: NDArray[np.bool_] | None
    # The maps of each pixel lie together, on the last axis.
    maps: Floats
    # The trace of the Hessian under the medium blur, over the number of axes.
    curvature: Floats
    # The `QUANTILES` of the slope, then the median of the roughness; and the quartiles of the fine map.
    slopes: Floats
    quartiles: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.maps.shape[:-1]

    @property
    def n_pixels(self) -> int:
        return math.prod(self.shape) if self.valid is None else int(np.count_nonzero(self.valid))

    def for_drawing(self) -> "Octave":
        """The same with only the fine map, which is all that outlines need."""
        return self._replace(maps=self.maps[..., : FINE + 1].copy(), curvature=np.empty(0, np.float32))


def plan_blocks(shape: tuple[int, ...], sides: Doubles) -> list[tuple[int, ...]]:
    """Each octave's block. Thick slices are left whole until the other axes have caught up with them."""
    blocks = [np.ones(len(shape), int)]
    while len(blocks) < MAX_OCTAVES and (np.divide(shape, blocks[-1]) >= 2 * LEAST_SIDE).any():
        is_fine = blocks[-1] * sides / sides.min() <= 2 ** len(blocks) / math.sqrt(2)
        blocks.append(blocks[-1] * (1 + (is_fine & (np.divide(shape, blocks[-1]) >= LEAST_SIDE / 4))))
    return [tuple(block.tolist()) for block in blocks]


def iter_octaves(levels: Levels, valid: NDArray[np.bool_] | None, sides: Doubles) -> Iterator[Octave]:
    """The octaves, from the image's own resolution down."""
    values, texture, last = levels.cleaned, np.zeros_like(levels.cleaned), (1,) * len(sides)
    for number, block in enumerate(plan_blocks(values.shape, sides)):
        values, texture = shrink(values, last, block), shrink(texture, last, block)
        valid = None if valid is None else shrink(valid.astype(np.float32), last, block) > 0
        own = Levels(values, values) if number else levels
        octave = _measure(number, block, own, texture, valid, block * sides / sides.min() / 2**number)
        yield octave
        values, texture, last = octave.maps[..., FINE], octave.maps[..., ROUGHNESS], block


def shrink(values: Floats, last: tuple[int, ...], block: tuple[int, ...]) -> Floats:
    """From the last octave's block to the next, by the means of pairs."""
    for axis in np.flatnonzero(np.not_equal(block, last)).tolist():
        even = np.arange(0, values.shape[axis], 2)
        values = (values.take(even, axis) + values.take(even + 1, axis, mode="clip")) / 2
    return values


def _measure(
    number: int,
    block: tuple[int, ...],
    levels: Levels,
    texture: Floats,
    valid: NDArray[np.bool_] | None,
    sides: Doubles,
) -> Octave:
    """`texture` is the roughness of the finer octaves."""
    maps = np.empty((*levels.cleaned.shape, N_MAPS), np.float32)
    blurred = levels.cleaned
    for index, variance in enumerate(np.diff(np.square([0, *SIGMAS]))):
        maps[..., index] = blurred = blur(blurred, math.sqrt(variance) / sides)
        if index == FINE:
            maps[..., FINE_SLOPE] = length(gradient(blurred, sides))
            maps[..., ROUGHNESS] = blur(np.abs(levels.specked - blurred) + texture, SIGMAS[FINE] / sides)
        if index == MEDIUM:
            curvature, maps[..., RIDGE] = hessian(blurred, sides)
            slopes = gradient(blurred, sides)
            maps[..., SLOPE] = length(slopes)
            maps[..., LIGHTNESS] = lightness(maps[..., FINE], slopes, valid, sides)
    slopes, roughness, fine = (sample(maps[..., index], valid) for index in (SLOPE, ROUGHNESS, FINE))
    # Padding and saturated areas say nothing of the rest.
    varies = (slopes > 0) if slopes.any() else ...
    usual = np.append(np.quantile(slopes[varies], QUANTILES), np.median(roughness[varies])) + LEAST_SLOPE
    quartiles = np.quantile(fine[varies], (0.25, 0.5, 0.75))
    return Octave(
        number, block, sides, valid, maps, curvature, usual.astype(np.float32), quartiles.astype(np.float32)
    )
