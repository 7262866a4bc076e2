"""The image at halving resolutions, each with the blurs and derivatives that candidates are measured in.

All lengths here are in an octave's own pixels, so one model serves objects of every size.
"""

import math
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Doubles, Floats
from ...._core.threads import Mapper
from ...._kernels.objects.filters import interleave
from .filters import LEAST_SLOPE, blur, hessian, lightness, quantiles, sample, slope
from .levels import Levels

# The maps: three blurs; what the first removes, here and in all finer octaves; the slopes under the first
# two; and under the second, the mean and the spread of the Hessian's eigenvalues.
FINE, MEDIUM, COARSE, ROUGHNESS, FINE_SLOPE, SLOPE, CURVATURE, RIDGE, N_MAPS = range(9)
SIGMAS = (0.75, 1.5, 3.5)
MAX_OCTAVES = 6
# No octave is shorter than this along all of its axes, and no shorter axis than a quarter of it is halved.
LEAST_SIDE = 24
# The quantiles of an octave's slopes that a candidate's own is compared with.
QUANTILES = (0.1, 0.5, 0.9, 0.99, 0.999)
_NO_MAP = np.empty(0, np.float32)


class Octave(NamedTuple):
    """One resolution of an image."""

    number: int
    is_last: bool
    # The image's pixels along each axis of one pixel here.
    block: tuple[int, ...]
    # A pixel's size along each axis: 1, or more for thick slices.
    sides: Doubles
    valid: NDArray[np.bool_] | None
    # The maps of each pixel lie together, on the last axis.
    maps: Floats
    # Empty in the first octave, where it would cost more than all the maps, and add only false objects.
    lightness: Floats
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
        return self._replace(maps=self.maps[..., : FINE + 1].copy(), lightness=_NO_MAP)


def plan_blocks(shape: tuple[int, ...], sides: Doubles) -> list[tuple[int, ...]]:
    """Each octave's block. Thick slices are left whole until the other axes have caught up with them."""
    blocks = [np.ones(len(shape), int)]
    while len(blocks) < MAX_OCTAVES and (np.divide(shape, blocks[-1]) >= 2 * LEAST_SIDE).any():
        is_fine = blocks[-1] * sides / sides.min() <= 2 ** len(blocks) / math.sqrt(2)
        blocks.append(blocks[-1] * (1 + (is_fine & (np.divide(shape, blocks[-1]) >= LEAST_SIDE / 4))))
    return [tuple(block.tolist()) for block in blocks]


def make_octaves(
    levels: Levels | None, valid: NDArray[np.bool_] | None, sides: Doubles, mapper: Mapper = map
) -> list[Octave]:
    """The octaves, from the image's own resolution down. A flat image has no levels, and so none."""
    if levels is None:
        return []
    blocks, values, texture, tasks = plan_blocks(levels.cleaned.shape, sides), levels.cleaned, None, []
    for number, block in enumerate(blocks):
        if texture is not None:
            values, texture = (shrink(each, blocks[number - 1], block) for each in (values, texture))
            valid = None if valid is None else shrink(valid.astype(np.float32), blocks[number - 1], block) > 0
        own = block * sides / sides.min() / 2**number
        fine = blur(values, SIGMAS[FINE] / own)
        removed = np.abs(levels.specked - fine) if texture is None else np.abs(values - fine) + texture
        values, texture = fine, blur(removed, SIGMAS[FINE] / own)
        tasks.append(partial(_measure, number, number == len(blocks) - 1, block, values, texture, valid, own))
    del levels, fine, removed
    return list(mapper(call, tasks))


def shrink(values: Floats, last: tuple[int, ...], block: tuple[int, ...]) -> Floats:
    """From the last octave's block to the next, by the means of pairs."""
    for axis in np.flatnonzero(np.not_equal(block, last)).tolist():
        lines = np.moveaxis(values, axis, 0)
        # The last of an odd number is paired with itself.
        means = lines[::2] * np.float32(0.5)
        means[: len(lines) // 2] += lines[1::2] * np.float32(0.5)
        means[len(lines) // 2 :] *= 2
        values = np.moveaxis(means, 0, axis)
    return values


def _measure(
    number: int,
    is_last: bool,
    block: tuple[int, ...],
    fine: Floats,
    roughness: Floats,
    valid: NDArray[np.bool_] | None,
    sides: Doubles,
) -> Octave:
    steps, table = np.sqrt(np.diff(np.square(SIGMAS))), np.empty((fine.size, N_MAPS), np.float32)
    medium = blur(fine, steps[0] / sides)
    light = lightness(fine, medium, valid, sides) if number else _NO_MAP
    interleave(
        fine.ravel(), medium.ravel(), blur(medium, steps[1] / sides).ravel(), roughness.ravel(), table[:, :4]
    )
    curvature, ridge = hessian(medium, sides).reshape(2, -1)
    interleave(slope(fine, sides).ravel(), slope(medium, sides).ravel(), curvature, ridge, table[:, 4:])
    maps = table.reshape(*fine.shape, N_MAPS)
    slopes, roughness, fine = (sample(maps[..., index], valid) for index in (SLOPE, ROUGHNESS, FINE))
    # Padding and saturated areas say nothing of the rest.
    varies = (slopes > 0) if slopes.any() else ...
    usual = np.append(quantiles(slopes[varies], QUANTILES), quantiles(roughness[varies], 0.5)) + LEAST_SLOPE
    quartiles = quantiles(fine[varies], (0.25, 0.5, 0.75))
    return Octave(
        number,
        is_last,
        block,
        sides,
        valid,
        maps,
        light,
        usual.astype(np.float32),
        quartiles.astype(np.float32),
    )
