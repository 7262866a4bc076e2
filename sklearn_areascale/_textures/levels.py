"""Quantise a grey image of any dtype and unit to the 256 levels that texture features are measured on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.gaussian import gaussian_blur
from .._core.heights import shares_of_range
from .._core.image import Image
from .._kernels.texture.grey_levels import quantise

# Values further from the central 98 % than this many times its spread are clipped.
OUTLIER_DISTANCE = 4
# The brightness of a black image: a little below that of the darkest 16-bit grey.
BLACK = -12.0
# The narrow dtypes that are quantised as they are, and the logarithm of their unit, with white at 1.
NATIVE = {np.dtype(np.uint8): -math.log(255), np.dtype(np.uint16): -math.log(65535), np.dtype(np.float32): 0}


class GreyLevels(NamedTuple):
    """An image stretched to 256 levels, with the brightness and scale that the stretch removed."""

    # It is cropped to the bounding box of the unmasked pixels. Masked ones are zero.
    image: Image
    mean: float
    # The standard deviation of the levels, which is zero for a constant image.
    deviation: float
    # The logarithms of the image's root mean square and of one level, with white at 1.
    brightness: float
    log_step: float
    # The inverse hyperbolic sine of the image's mean, with white at 1: a logarithm that keeps the sign.
    signed_brightness: float

    @property
    def contrast(self) -> float:
        """The image's standard deviation over its root mean square."""
        return self.deviation * math.exp(self.log_step - self.brightness)

    def standardised(self) -> NDArray[np.float32]:
        """The z-scores of the levels, with zero where they are masked."""
        values = np.subtract(self.image.data, self.mean, dtype=np.float32)
        values *= 1 / (self.deviation or 1)
        return values if self.image.valid is None else values * self.image.valid


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white: the largest for 8 and 16 bits, as images are stored, and otherwise 1."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else 1


def unmasked_box(valid: NDArray[np.bool_]) -> tuple[slice, ...]:
    """The least box that holds the unmasked pixels, or the whole image if there are none."""
    return next(iter(ndimage.find_objects(valid.view(np.uint8))), (slice(None),) * valid.ndim)


def grey_levels(image: Image) -> GreyLevels:
    """Quantise a finite image by its own range, so that its dtype and unit make no difference."""
    data, valid = image.data, image.valid
    if valid is not None:
        box = unmasked_box(valid)
        data, valid = data[box], None if valid[box].all() else np.ascontiguousarray(valid[box])
    values, offset, log_unit = _as_numbers(data if valid is None else data[valid])
    low = high = 0.0
    if values.size:
        levels, low, high, mean, deviation, bulk = quantise(values, -math.inf, math.inf)
    if not low < high:
        brightness = math.log(abs(offset + low)) + log_unit if offset + low else BLACK
        signed = _asinh(offset + low, log_unit)
        return GreyLevels(Image(np.zeros(data.shape, np.uint8), valid), 0, 0, brightness, brightness, signed)

    # A few outliers must not squeeze the texture into a few levels.
    if bulk < 255 // OUTLIER_DISTANCE:
        ranks = [len(values) // 100, len(values) - 1 - len(values) // 100]
        first, last = np.partition(values, ranks)[ranks].tolist()
        margin = OUTLIER_DISTANCE * (last - first)
        if margin > 0:
            levels, low, high, mean, deviation, bulk = quantise(values, first - margin, last + margin)

    if valid is not None:
        levels, unmasked = np.zeros(data.shape, np.uint8), levels
        levels[valid] = unmasked
    span = high - low
    centre = offset + low + mean / 255 * span
    rms = math.hypot(centre, deviation / 255 * span) or span
    logs = math.log(rms) + log_unit, math.log(span) - math.log(255) + log_unit, _asinh(centre, log_unit)
    return GreyLevels(Image(levels.reshape(data.shape), valid), mean, deviation, *logs)


def smoothed(grey: GreyLevels, sigma: float) -> GreyLevels:
    """Blur by a Gaussian over the unmasked pixels alone, and stretch the result to 256 levels again."""
    if not sigma or not grey.deviation:
        return grey
    data, valid = grey.image.data, grey.image.valid
    # Taps beyond the image's own extent would only meet padding.
    radii = [min(round(4 * sigma), side - 1) for side in data.shape]
    total, weight = (
        gaussian_blur(each, [sigma] * data.ndim, radii=radii, mode="constant", dtype=np.float64)
        for each in (data, np.ones_like(data) if valid is None else valid)
    )
    # Rounding keeps the last digits, which depend on the order of the axes, from becoming texture.
    mean = np.divide(total, weight, out=total, where=weight > 0).round(6)
    blurred = grey_levels(Image(mean, valid))
    return grey._replace(
        image=blurred.image,
        mean=blurred.mean,
        deviation=blurred.deviation,
        log_step=grey.log_step + blurred.log_step,
    )


def _asinh(value: float, log_unit: float) -> float:
    """asinh(value * exp(log_unit)), even where that product would overflow."""
    if not value:
        return 0.0
    log = math.log(abs(value)) + log_unit
    # Beyond this, asinh(x) is log(2 x) to the last digit.
    return math.copysign(log + math.log(2) if log > 20 else math.asinh(math.exp(log)), value)


def _as_numbers(data: NDArray[Any]) -> tuple[NDArray[Any], float, float]:
    """Flat `values`, `offset` and `log_unit`, such that data / white = (values + offset) * exp(log_unit)."""
    if data.dtype in NATIVE and data.flags.aligned:
        return data.ravel(), 0, NATIVE[data.dtype]
    if data.dtype.kind == "b":
        # Pillow stores True as 255.
        data = data.view(np.uint8) > 0
    if data.dtype.itemsize <= 4 or not data.size:
        return data.astype(np.float64, order="C").ravel(), 0, -math.log(full_scale(data.dtype))
    low = data.min()
    if data.dtype.kind in "iu":
        shares, unit = shares_of_range(data.ravel())
        return shares, float(low / unit), math.log(unit)
    # A power of two changes no digits, and leaves room for every difference.
    exponent = int(np.frexp(max(data.max(), -low))[1])
    if abs(exponent) < 500:
        return np.require(data, np.float64, ["C", "A"]).ravel(), 0, 0
    with np.errstate(under="ignore"):
        return np.ldexp(data, -exponent).astype(np.float64, order="C").ravel(), 0, exponent * math.log(2)
