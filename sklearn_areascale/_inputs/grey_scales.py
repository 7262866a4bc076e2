"""The rule for grey values: numbers are numbers, except where both the image and the model have a white.

White is 255 in uint8, 1 in bools and in floats from 0 to 1, and 65535 in uint16 that holds only multiples of
257. Other integers have none: they may hold 12 bits, or reflectance times 10,000.
"""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.channels import ChannelImage

# What an estimator needs: nothing; the scale seen at fit; or, if it reads white from the dtype, that too.
Need = Literal["any", "scale", "dtype"]
# A `GreyScale` as estimators hold it: a plain tuple, so that stored files name no class for it.
StoredScale = tuple[str, float, float, bool, float]


class GreyScale(NamedTuple):
    """What the rule needs to know of some images."""

    dtype: str
    # The range of the values and 0.
    low: float
    high: float
    # Whether they are 8 bits times 257, or floats that are all 0 or 1.
    is_coarse: bool
    # For floats, the sum of the magnitudes above 1, less the sum of the others.
    excess: float


def measure(image: ChannelImage) -> GreyScale:
    """The grey scale of the unmasked values."""
    return join(_measure(channel if image.valid is None else channel[image.valid]) for channel in image.data)


def _measure(values: NDArray[Any]) -> GreyScale:
    dtype, high = _name(values.dtype), float(values.max(initial=0))
    low = 0.0 if values.dtype.kind in "bu" else float(values.min(initial=0))
    if values.dtype.kind != "f":
        # NumPy divides by a constant much faster than it takes remainders.
        is_coarse = dtype == "uint16" and not high % 257 and bool(np.all(values // 257 * 257 == values))
        return GreyScale(dtype, low, high, is_coarse, 0)
    sizes = np.abs(values)
    is_binary = low == 0 and high in (0, 1) and bool(np.all((values == 0) | (values == 1)))
    with np.errstate(over="ignore"):
        total = sizes.sum(dtype=float)
        excess = total - 2 * (total if max(high, -low) <= 1 else sizes.sum(dtype=float, where=sizes <= 1))
    return GreyScale(dtype, low, high, is_binary, float(excess))


@lru_cache
def _name(*dtypes: Any) -> str:
    """The name of their common dtype, which NumPy takes longer to spell than to search a small image."""
    return np.result_type(*dtypes).name


def join(scales: Iterable[GreyScale]) -> GreyScale:
    """The grey scale of several images, or of the channels or chunks of one."""
    dtypes, lows, highs, are_coarse, excesses = zip(*scales, strict=True)
    return GreyScale(_name(*set(dtypes)), min(lows), max(highs), all(are_coarse), sum(excesses))


def learn_grey_scale(images: list[ChannelImage], need: Need) -> tuple[StoredScale, list[ChannelImage]]:
    """The scale of the floats or else of the widest dtype, and all the images on it."""
    widest = max((image.data.dtype for image in images), key=lambda d: (d.kind == "f", d.itemsize, d.kind))
    scale = join(measure(image) for image in images if _is_alike(image.data.dtype, widest))
    return (*scale,), [to_grey_scale(image, scale, need) for image in images]


def to_grey_scale(image: ChannelImage, scale: Any, need: Need) -> ChannelImage:
    """The image on the scale seen at fit."""
    if may_differ(image.data.dtype, scale, need) and (convert := conversion(measure(image), scale, need)):
        return convert(image)
    return image


def may_differ(dtype: np.dtype[Any], scale: StoredScale | None, need: Need) -> bool:
    """Whether the values need looking at."""
    return scale is not None and need != "any" and not _is_alike(dtype, np.dtype(scale[0]))


def converted_dtype(scale: StoredScale) -> np.dtype[Any]:
    """The dtype that conversions to this scale give."""
    dtype = np.dtype(scale[0])
    return dtype if dtype.kind in "iu" else np.result_type(dtype if dtype.kind == "f" else float, np.float32)


def conversion(given: GreyScale, stored: StoredScale, need: Need) -> partial[ChannelImage] | None:
    """The function that takes an image from one scale to the other, or None if it can stay as it is."""
    fitted = GreyScale(*stored)
    if not math.isfinite(given.low + given.high):
        return None
    dtype, white, target = converted_dtype(fitted), _white(given), _white(fitted)
    # Black is black on every scale, and a model of binary images takes 0 and 1 in any dtype.
    is_binary = fitted.high <= 1 and (np.dtype(fitted.dtype).kind != "f" or fitted.is_coarse)
    is_plain = given.low == given.high or (is_binary and given.high <= 1)
    is_clear = is_plain or not (_is_doubtful(given, fitted) or _is_doubtful(fitted, given))
    if is_plain or not white or not target:
        white = target = 1
    is_cast = need == "dtype" or white != target
    if dtype.kind != "f" and (is_cast or dtype == np.uint8):
        limits = np.iinfo(dtype)
        is_clear &= _fits(given, limits.min * white / target, limits.max * white / target)
    if not is_clear:
        start = f"from {given.low:.4g} to " if given.low else ""
        raise ValueError(
            f"This {given.dtype} image reaches {start}{given.high:.4g}, but the estimator "
            f"learns from {fitted.dtype} images that reach {fitted.high:.4g}, and it is not clear how the "
            "two grey scales correspond. Bring it to their scale and dtype: "
            f"(image * factor).astype('{fitted.dtype}'), where the factor is 1 if it is on their scale."
        )
    return partial(_convert, white, target, dtype) if is_cast else None


def _is_alike(dtype: np.dtype[Any], other: np.dtype[Any]) -> bool:
    return dtype.kind == other.kind and (dtype.kind == "f" or dtype.itemsize == other.itemsize)


def _white(scale: GreyScale) -> int | None:
    if scale.dtype == "uint8" or (scale.dtype == "uint16" and scale.is_coarse):
        return np.iinfo(scale.dtype).max
    return 1 if np.dtype(scale.dtype).kind in "bf" and _fits(scale, 0, 1) else None


def _fits(scale: GreyScale, least: float, greatest: float) -> bool:
    """Whether the values are in a range, but for the overshoot of noise or resampling: less than half."""
    return least - scale.high / 2 <= scale.low and scale.high < 1.5 * greatest


def _is_doubtful(scale: GreyScale, other: GreyScale) -> bool:
    """Whether the first has no white, but may well be meant on another scale than the second."""
    dtype, white = np.dtype(scale.dtype), _white(other)
    if _white(scale):
        return False
    if scale.excess < 0:
        # Floats from 0 to 1 but for a glint, or signed ones.
        return True
    if white == 65535:
        return _fits(scale, 0, 255)
    # No camera gives 32 or 64 bits: those come from Python's integers.
    is_8_bits = white == 255 and dtype.itemsize > 2 and scale.low == 0 and scale.high <= 255
    return white is not None and dtype.kind in "iu" and not is_8_bits


def _convert(white: int, target: int, dtype: np.dtype[Any], image: ChannelImage) -> ChannelImage:
    values = image.data.astype(np.float64)
    if image.valid is not None:
        values[:, ~image.valid] = 0
    values *= target
    values /= white
    if dtype.kind != "f":
        np.rint(values, out=values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=values)
    return ChannelImage(values.astype(dtype, copy=False), image.valid)
