"""The image at halving resolutions, each with the blurs and derivatives that candidates are measured in.

All lengths here are in an octave's own pixels, so one model serves objects of every size.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._kernels.objects.blur import correlate
from .levels import Levels

# The maps: four blurs, the slopes under the first two, what the first removes, and the Hessian's anisotropy.
FINE, MEDIUM, COARSE, WIDE, FINE_SLOPE, SLOPE, ROUGHNESS, RIDGE = range(8)
SIGMAS = (0.75, 1.5, 3.5, 9.0)
MAX_OCTAVES = 6
# No octave is shorter than this along all of its axes, and no shorter axis than a quarter of it is halved.
LEAST_SIDE = 24
# The quantiles of an octave's slopes that a candidate's own is compared with.
QUANTILES = (0.1, 0.5, 0.9, 0.99, 0.999)
# A slope under this is rounding, in levels whose range is 1.
LEAST_SLOPE = 2e-5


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
    # A region is taken to reach across at most this share of the image.
    most_extent: float = math.inf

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
    values, last = levels.cleaned, np.ones(len(sides), int)
    for number, block in enumerate(plan_blocks(values.shape, sides)):
        for axis in np.flatnonzero(block != last).tolist():
            values = np.mean(_pairs(values, axis), axis=0)
            valid = None if valid is None else np.logical_or(*_pairs(valid, axis))
        own = Levels(values, values) if number else levels
        octave = _measure(number, block, own, valid, block * sides / sides.min() / 2**number)
        yield octave
        values, last = octave.maps[..., FINE], np.array(block)


def blur(values: Floats, sigmas: Doubles) -> Floats:
    """A Gaussian filter with mirrored borders, cut off at three sigmas."""
    for axis, (side, sigma) in enumerate(zip(values.shape, sigmas, strict=True)):
        radius = min(round(3 * sigma), side)
        weights = np.exp(-0.5 * np.square(np.arange(radius + 1) / sigma))
        weights /= 2 * weights.sum() - 1
        padded = values.take(np.pad(np.arange(side), radius, "symmetric"), axis)
        stride = math.prod(values.shape[axis + 1 :])
        rows = padded.reshape(-1, (side + 2 * radius) * stride)
        values = correlate(rows, weights.astype(np.float32), stride).reshape(values.shape)
    return values


def sample(values: NDArray[Any], valid: NDArray[np.bool_] | None) -> NDArray[Any]:
    """Enough of the unmasked values, evenly spread, to take quantiles from."""
    grid = (slice(None, None, math.ceil((values.size / 2**15) ** (1 / values.ndim))),) * values.ndim
    if valid is None:
        return values[grid].ravel()
    return values[grid][valid[grid]] if valid[grid].any() else values[valid]


def _pairs(values: NDArray[Any], axis: int) -> tuple[NDArray[Any], NDArray[Any]]:
    even = np.arange(0, values.shape[axis], 2)
    return values.take(even, axis), values.take(even + 1, axis, mode="clip")


def _measure(
    number: int, block: tuple[int, ...], levels: Levels, valid: NDArray[np.bool_] | None, sides: Doubles
) -> Octave:
    maps = np.empty((*levels.cleaned.shape, 8), np.float32)
    blurred = levels.cleaned
    for index, variance in enumerate(np.diff(np.square([0, *SIGMAS]))):
        maps[..., index] = blurred = blur(blurred, math.sqrt(variance) / sides)
        if index <= MEDIUM:
            maps[..., FINE_SLOPE + index] = _slope(blurred, sides)
        if index == FINE:
            maps[..., ROUGHNESS] = np.abs(levels.specked - blurred)
        if index == MEDIUM:
            curvature, maps[..., RIDGE] = _hessian(blurred, sides)
    slopes, roughness, fine = (sample(maps[..., index], valid) for index in (SLOPE, ROUGHNESS, FINE))
    # Padding and saturated areas say nothing of the rest.
    varies = (slopes > 0) if slopes.any() else ...
    usual = np.append(np.quantile(slopes[varies], QUANTILES), np.median(roughness[varies])) + LEAST_SLOPE
    quartiles = np.quantile(fine[varies], (0.25, 0.5, 0.75))
    return Octave(
        number, block, sides, valid, maps, curvature, usual.astype(np.float32), quartiles.astype(np.float32)
    )


def _shifted(padded: Floats, *moves: tuple[int, int]) -> Floats:
    """The neighbours, in an array padded by one, at the given (axis, step)."""
    steps = dict(moves)
    return padded[
        tuple(
            slice(1 + steps.get(axis, 0), n - 1 + steps.get(axis, 0)) for axis, n in enumerate(padded.shape)
        )
    ]


def _slope(values: Floats, sides: Doubles) -> Floats:
    padded, squares = np.pad(values, 1, "edge"), np.zeros_like(values)
    for axis, side in enumerate(sides.tolist()):
        squares += np.square((_shifted(padded, (axis, 1)) - _shifted(padded, (axis, -1))) * (0.5 / side))
    return np.sqrt(squares, out=squares)


def _hessian(values: Floats, sides: Doubles) -> tuple[Floats, Floats]:
    """The mean of the Hessian's eigenvalues, and the most that one can differ from it: in 2-D, exactly."""
    padded, ndim, side = np.pad(values, 1, "edge"), values.ndim, sides.tolist()
    trace, squares = np.zeros_like(values), np.zeros_like(values)
    for axis in range(ndim):
        second = (_shifted(padded, (axis, 1)) + _shifted(padded, (axis, -1)) - 2 * values) / side[axis] ** 2
        trace += second
        squares += np.square(second)
    for a, b in combinations(range(ndim), 2):
        along, across = (
            _shifted(padded, (a, 1), (b, turn)) + _shifted(padded, (a, -1), (b, -turn)) for turn in (1, -1)
        )
        squares += 2 * np.square((along - across) / (4 * side[a] * side[b]))
    return trace / np.float32(ndim), np.sqrt(
        np.maximum(squares - np.square(trace) / ndim, 0) * ((ndim - 1) / ndim)
    )
