"""The filters that make an octave's maps. Lengths are in its pixels, whose `sides` may differ."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, ndimage

from ...._core.arrays import Doubles, Floats
from ...._kernels.objects.filters import correlate, differentiate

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
        slabs = np.ascontiguousarray(values).reshape(math.prod(values.shape[:axis]), side, -1)
        values = correlate(slabs, weights.astype(np.float32)).reshape(values.shape)
    return values


def sample(values: NDArray[Any], valid: NDArray[np.bool_] | None, size: int = 2**14) -> NDArray[Any]:
    """About that many of the unmasked values, evenly spread, to take quantiles from."""
    grid = (slice(None, None, math.ceil((values.size / size) ** (1 / values.ndim))),) * values.ndim
    if valid is None:
        return values[grid].ravel()
    return values[grid][valid[grid]] if valid[grid].any() else values[valid]


def quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """Interpolated as NumPy's are, by one sort, which is quicker for a sample."""
    places, ordered = np.multiply(shares, len(values) - 1), np.sort(values)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + (above - below) * np.float32(places % 1)


def slope(values: Floats, sides: Doubles) -> Floats:
    """The length of the gradient."""
    return _differentiate(values, sides, twice=False)[0]


def hessian(values: Floats, sides: Doubles) -> Floats:
    """Two maps: the mean of the Hessian's eigenvalues, and the most that one can differ from it."""
    return _differentiate(values, sides, twice=True)


def _differentiate(values: Floats, sides: Doubles, twice: bool) -> Floats:
    shape, per_side = np.array(values.shape, np.intp), (1 / sides).astype(np.float32)
    return differentiate(values.ravel(), shape, per_side, twice).reshape(-1, *shape)


def lightness(values: Floats, smooth: Floats, valid: NDArray[np.bool_] | None, sides: Doubles) -> Floats:
    """The image rebuilt from its edges, after Land and Horn, so that each object is a plateau in any light.

    The light's slope is the mean gradient of the `smooth` values, away from edges. It is taken off each step
    between neighbours, the steps that are on no edge are damped, and the result best matches what is left.
    """
    slopes = _gradient(smooth, sides)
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
    half = np.float32(EDGE**2 * quantiles(sample(squares, valid), 0.5) + LEAST_SLOPE**2)
    return half / (squares + half)


def _gradient(values: Floats, sides: Doubles) -> Floats:
    """Central differences, stacked on a first axis."""
    padded, parts = np.pad(values, 1, "edge"), np.empty((values.ndim, *values.shape), np.float32)
    for axis, side in enumerate(sides.tolist()):
        after, before = (
            tuple(along if each == axis else slice(1, -1) for each in range(values.ndim))
            for along in (slice(2, None), slice(-2))
        )
        parts[axis] = (padded[after] - padded[before]) * (0.5 / side)
    return parts
