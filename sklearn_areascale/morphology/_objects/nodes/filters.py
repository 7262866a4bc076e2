"""The filters that make an octave's maps. Lengths are in its pixels, whose `sides` may differ."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ...._core.arrays import Doubles, Floats
from ...._kernels.objects.blur import correlate

# A slope under this is rounding, in levels whose range is 1.
LEAST_SLOPE = 2e-5
# A slope of this many times the median is half way to an edge.
EDGE = 1.5
# The light's slope is a mean over this width, and a plateau of the lightness sags over about as much.
LIGHT_WIDTH = 80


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


def gradient(values: Floats, sides: Doubles) -> Floats:
    """Central differences, stacked on a first axis."""
    padded, parts = np.pad(values, 1, "edge"), np.empty((values.ndim, *values.shape), np.float32)
    for axis, side in enumerate(sides.tolist()):
        parts[axis] = (_shifted(padded, (axis, 1)) - _shifted(padded, (axis, -1))) * (0.5 / side)
    return parts


def length(vectors: Floats) -> Floats:
    """Of vectors whose parts lie along the first axis."""
    return np.sqrt(np.square(vectors).sum(axis=0))


def hessian(values: Floats, sides: Doubles) -> tuple[Floats, Floats]:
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


def lightness(values: Floats, slopes: Floats, valid: NDArray[np.bool_] | None, sides: Doubles) -> Floats:
    """The image rebuilt from its edges, after Land and Horn, so that each object is a plateau in any light.

    The light's slope is the mean of the `slopes`, a gradient, away from edges. It is taken off each step
    between neighbours, the steps that are on no edge are damped, and the result best matches what is left.
    """
    flat, window = _flatness(slopes, valid), 2 * np.rint(LIGHT_WIDTH / 2 / sides).astype(int) + 1
    light = ndimage.uniform_filter(flat * slopes, (1, *window)) / ndimage.uniform_filter(flat, window)
    on_edge, outflow = 1 - _flatness(slopes - light, valid), np.zeros_like(values)
    for axis, side in enumerate(sides.tolist()):
        before, after = ((*[slice(None)] * axis, part) for part in (slice(-1), slice(1, None)))
        step = values[after] - values[before] - side * light[axis][before]
        step *= np.minimum(on_edge[before], on_edge[after])
        outflow[before] -= step
        outflow[after] += step
    # Cosines are the eigenvectors of the Laplacian, so the best match is one division.
    waves = np.ix_(*(np.float32(4 * np.sin(np.pi / 2 * np.arange(n) / n) ** 2) for n in values.shape))
    return fft.idctn(fft.dctn(outflow) / sum(waves, np.float32(LIGHT_WIDTH**-2)), overwrite_x=True)


def _flatness(slopes: Floats, valid: NDArray[np.bool_] | None) -> Floats:
    """From 1 on the flat to 0 on an edge."""
    squares = np.square(slopes).sum(axis=0)
    half = np.float32(EDGE**2 * np.median(sample(squares, valid)) + LEAST_SLOPE**2)
    return half / (squares + half)


def _shifted(padded: Floats, *moves: tuple[int, int]) -> Floats:
    """The neighbours, in an array padded by one, at the given (axis, step)."""
    steps = dict(moves)
    return padded[
        tuple(
            slice(1 + steps.get(axis, 0), n - 1 + steps.get(axis, 0)) for axis, n in enumerate(padded.shape)
        )
    ]
