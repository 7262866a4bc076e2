"""What a pixel's surroundings look like at five resolutions, in a few mixes of the channels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Doubles, Floats
from ..nodes.filters import LEAST_SLOPE, blur, hessian, lightness, sample, slope
from ..nodes.octaves import shrink

N_LEVELS = 5
# The blur of each level, and the wider one that is taken off it, in the level's own pixels.
SIGMA, WIDER = 0.8, 2.0
# The quantiles of the slope that stand for an image's noise and for its edges.
NOISE, EDGES = 0.1, 0.95
# About this many pixels have their rows made at once.
_SLAB = 2**15


class Level(NamedTuple):
    """The maps of one resolution, on the last axis, and the first level's pixels in one pixel of them."""

    maps: Floats
    block: tuple[int, ...]


def block_of(octave: int, sides: Doubles) -> tuple[int, ...]:
    """The pixels along each axis in a pixel of an octave, which is as near to a cube as they allow."""
    return tuple((2 ** np.rint(octave - np.log2(sides / sides.min())).clip(0).astype(int)).tolist())


def reduce(values: NDArray[Any], octave: int, sides: Doubles) -> Floats:
    """The means over an octave's blocks."""
    values = values.astype(np.float32, copy=False)
    for number in range(octave):
        values = shrink(values, block_of(number, sides), block_of(number + 1, sides))
    return values


def enlarge(values: Floats, block: Sequence[int], places: Sequence[range]) -> Floats:
    """Interpolate linearly, at the given pixels along each axis of a grid that is finer by `block`."""
    for axis, (step, along) in enumerate(zip(block, places, strict=True)):
        if step == 1:
            values = values[(*[slice(None)] * axis, slice(along.start, along.stop))]
            continue
        at = ((np.array(along) + 0.5) / step - 0.5).clip(0, values.shape[axis] - 1)
        before, after = (values.take(at.astype(np.intp) + each, axis, mode="clip") for each in (0, 1))
        after -= before
        after *= (at % 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - axis - 1))
        values = np.add(before, after, out=after)
    return values


def noise_and_edges(values: Floats, valid: NDArray[np.bool_] | None, sides: Doubles) -> Doubles:
    """Two slopes of a map. Padding and saturated areas say nothing of the rest."""
    slopes = sample(slope(blur(values, 1.5 / sides), sides), valid)
    return np.quantile(slopes[slopes > 0] if slopes.any() else slopes, (NOISE, EDGES)) + LEAST_SLOPE


def iter_levels(values: Floats, valid: NDArray[np.bool_] | None, sides: Doubles) -> Iterator[Level]:
    """Eight maps at each halving of the resolution, squashed where they pass about 1."""
    texture = np.zeros_like(values)
    for number in range(N_LEVELS):
        block, following = block_of(number, sides), block_of(number + 1, sides)
        own = block * sides / sides.min() / 2**number
        fine = blur(values, SIGMA / own)
        curvature, spread = hessian(fine, own)
        texture = blur(np.abs(values - fine) + texture, SIGMA / own)
        maps = [
            fine / 4,
            lightness(fine, fine, valid, own) / 4,
            fine - blur(fine, WIDER / own),
            slope(fine, own),
            texture,
            *(2 * spread, 2 * (curvature + spread), 2 * (curvature - spread)),
        ]
        yield Level(np.arcsinh(np.stack(maps, axis=-1)), block)
        values, texture = shrink(fine, block, following), shrink(texture, block, following)
        valid = None if valid is None else shrink(valid.astype(np.float32), block, following) > 0


def iter_rows(levels: Sequence[Level], wanted: NDArray[np.bool_] | None = None) -> Iterator[Floats]:
    """A row of all the maps for each pixel of the first level, or each wanted one; a slab at a time."""
    first, *others = levels[0].maps.shape[:-1]
    step = max(_SLAB // math.prod(others), 1)
    for start in range(0, first, step):
        rows = slice(None) if wanted is None else np.flatnonzero(wanted[start : start + step])
        if isinstance(rows, slice) or len(rows):
            places = [range(start, min(start + step, first)), *map(range, others)]
            yield np.hstack(
                [enlarge(maps, block, places).reshape(-1, maps.shape[-1])[rows] for maps, block in levels]
            )
