"""The two 8-bit images that the hat spectrum describes, and the padded layout that its kernels read."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.grid import neighbour_steps
from .._core.heights import heights
from .._core.image import Image
from .._kernels.texture.grey_levels import quantise, value_range

# Values further from the central 98 % than this many times its spread are clipped.
OUTLIER_DISTANCE = 4
# The brightness of a black image: a little below that of the darkest 16-bit grey.
BLACK = -12.0


class GreyLevels(NamedTuple):
    """The unmasked pixels spread over 256 levels, and what that spreading hides."""

    levels: NDArray[np.uint8]
    mean: float
    # Zero for a constant image, which has no `levels`.
    deviation: float
    # The logarithm of the image's root mean square, with white at 1; and its deviation over that RMS.
    brightness: float
    contrast: float


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white: the largest for 8 and 16 bits, as images are stored, and otherwise 1."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else 1


def grey_levels(image: Image) -> GreyLevels:
    """Quantise a finite image by its own range, so that its dtype and unit make no difference."""
    given = image.data if image.valid is None else image.data[image.valid]
    values, offset, log_unit = _as_floats(given)
    low, high = value_range(values)
    if not low < high:
        level = abs(offset + low) if given.size else 0
        return GreyLevels(np.empty(0, np.uint8), 0, 0, math.log(level) + log_unit if level else BLACK, 0)

    levels, mean, deviation, bulk = quantise(values, low, high)
    # A few wild pixels must not squeeze the texture into a few levels.
    if bulk < 255 // OUTLIER_DISTANCE:
        ranks = [len(values) // 100, len(values) - 1 - len(values) // 100]
        first, last = np.partition(values, ranks)[ranks].tolist()
        margin = OUTLIER_DISTANCE * (last - first)
        if margin > 0:
            low, high = max(low, first - margin), min(high, last + margin)
            levels, mean, deviation, bulk = quantise(values, low, high)

    span = high - low
    rms = math.hypot(offset + low + mean / 255 * span, deviation / 255 * span) or span
    return GreyLevels(levels, mean, deviation, math.log(rms) + log_unit, deviation / 255 * span / rms)


def _as_floats(data: NDArray[Any]) -> tuple[NDArray[np.float64], float, float]:
    """Flat `values`, `offset` and `log_unit`, such that data / white = (values + offset) * exp(log_unit)."""
    if data.dtype.kind == "b":
        # Pillow stores True as 255.
        data = data.view(np.uint8) > 0
    if data.dtype.itemsize <= 4 or not data.size:
        return data.astype(np.float64, order="C").ravel(), 0, -math.log(full_scale(data.dtype))
    if data.dtype.kind in "iu":
        low = data.min()
        above = heights(data, low, np.dtype(np.uint64))
        return above.astype(np.float64, order="C").ravel(), float(low), 0
    if data.dtype.itemsize == 8:
        values = np.require(data, np.float64, ["C", "A"]).ravel()
        if 1e-150 < max(map(abs, value_range(values))) < 1e150:
            return values, 0, 0
    # A power of two changes no digits, and leaves room for every difference.
    exponent = int(np.frexp(max(data.max(), -data.min()))[1])
    with np.errstate(under="ignore"):
        return np.ldexp(data, -exponent).astype(np.float64, order="C").ravel(), 0, exponent * math.log(2)


class PaddedGrid(NamedTuple):
    """A flat layout in which no step of up to two pixels wraps round to another pixel or leaves the array."""

    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]
    margin: int
    strides: NDArray[np.int64]
    # The steps along each axis longer than 1; those with their doubles, or 0 for an axis of 2; and the steps
    # to all neighbours.
    faces: NDArray[np.int64]
    shifts: NDArray[np.int64]
    neighbours: NDArray[np.int64]

    def inside(self, flat: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A view of the image's own pixels."""
        return flat[self.margin : -self.margin].reshape(self.padded_shape)[tuple(map(slice, self.shape))]

    def pad(self, levels: NDArray[np.uint8], valid: NDArray[np.bool_] | None) -> NDArray[np.uint8]:
        """Two flat arrays: the unmasked pixels' `levels` among zeros, and ones where those pixels are."""
        padded = np.zeros((2, math.prod(self.padded_shape) + 2 * self.margin), np.uint8)
        if valid is None:
            self.inside(padded[0])[...] = levels.reshape(self.shape)
        else:
            self.inside(padded[0])[valid] = levels
        self.inside(padded[1])[...] = True if valid is None else valid
        return padded


@lru_cache(maxsize=64)
def padded_grid(shape: tuple[int, ...], connectivity: int) -> PaddedGrid:
    """The layout for an image of more than one pixel."""
    pads = np.minimum(np.array(shape, dtype=np.int64) - 1, 2)
    padded_shape = tuple((shape + pads).tolist())
    strides = np.array([math.prod(padded_shape[axis + 1 :]) for axis in range(len(shape))], dtype=np.int64)
    faces = strides[pads > 0]
    shifts = np.column_stack([faces, 2 * faces * (pads[pads > 0] == 2)])
    neighbours = neighbour_steps(len(faces), min(connectivity, len(faces))) @ faces
    return PaddedGrid(shape, padded_shape, int(pads @ strides), strides, faces, shifts, neighbours)
