"""One image can be stored with white at 1, 255 or 65535. This brings images to the scale seen at `fit`.

A dtype alone does not tell the scale: floats often hold 0 to 255, and 16 bits often hold 12. So the dtype and
the values are weighed together, and an image is refused where they leave a doubt.
"""

import math
from collections import defaultdict
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .images import ChannelImage

# What an estimator needs: nothing; the scale seen at fit; or, if it reads white from the dtype, that too.
Need = Literal["any", "scale", "dtype"]
# The dtype seen at fit, and the least and the greatest of the images' peaks. A plain tuple, as it is stored.
GreyScale = tuple[str, float, float]
# White in an image and at fit, which are equal if the scales are; or None if they cannot be told.
Whites = tuple[float, float] | None
AS_GIVEN = (255, 255)
# Peaks within this factor of each other are on one scale. The usual scales are at least 128 apart.
LIKE = 4
# Resampling and noise take values this far past white.
OVERSHOOT = 1.5


class Conversion(NamedTuple):
    """Multiply by `target / white`, round if the result is `whole`, and store in `dtype`."""

    white: float
    target: float
    whole: bool
    dtype: np.dtype[Any]

    def __call__(self, image: ChannelImage) -> ChannelImage:
        values = image.data.astype(np.float64)
        if image.valid is not None:
            values[:, ~image.valid] = 0
        values *= self.target
        values /= self.white
        if self.whole:
            np.rint(values, out=values)
        if self.dtype.kind in "iu":
            np.clip(values, np.iinfo(self.dtype).min, np.iinfo(self.dtype).max, out=values)
        return ChannelImage(values.astype(self.dtype, copy=False), image.valid)


def sample_values(image: ChannelImage, size: int = 1009) -> NDArray[Any]:
    """The extremes of the unmasked values, and a few of the others."""
    values = image.data if image.valid is None else image.data[:, image.valid]
    if not values.size:
        return values.ravel()
    spread = values.flat[:: values.size // size | 1]
    return np.append(spread, np.array([values.min(), values.max()], values.dtype))


def learn_grey_scale(images: list[ChannelImage], need: Need) -> tuple[GreyScale, list[ChannelImage]]:
    """The scale of the images of the widest dtype, and all the images on it."""
    dtypes = {_native(image.data.dtype) for image in images}
    dtype = max(dtypes, key=lambda dtype: (dtype.kind == "f", dtype.itemsize, dtype.kind))
    peaks = {
        index: _image_peak(image)
        for index, image in enumerate(images)
        if _native(image.data.dtype) == dtype or image.data.dtype.kind == "f"
    }
    brightest = max(peaks.values())
    for index, peak in list(peaks.items()) if dtype.kind == "f" else ():
        if 0 < peak < brightest / LIKE**2 < math.inf:
            # Beside floats up to 255, a very dim one may show that it was divided by that.
            whites = _find_whites(sample_values(images[index]), dtype, brightest, brightest)
            if whites and whites[0] != whites[1]:
                del peaks[index]
    scale = (dtype.name, min(filter(None, peaks.values()), default=0.0), brightest)
    return scale, images if len(peaks) == len(images) else to_grey_scale(images, scale, need)


def to_grey_scale(images: list[ChannelImage], scale: GreyScale | None, need: Need) -> list[ChannelImage]:
    """The images on that scale. Those that are stored alike are judged together: a dark one is no riddle."""
    if scale and np.dtype(scale[0]).kind == "f" and all(_is_like(image, scale[2]) for image in images):
        return images
    groups: dict[Any, dict[int, NDArray[Any]]] = defaultdict(dict)
    for index, image in enumerate(images):
        if may_differ(image.data.dtype, scale, need):
            values = sample_values(image)
            groups[values.dtype, _is_whole(values), _is_whole(values, 255)][index] = values
    result = list(images)
    for group in groups.values():
        if convert := find_conversion(np.concatenate(list(group.values())), scale, need):
            for index in group:
                result[index] = convert(images[index])
    return result


def _is_like(image: ChannelImage, brightest: float) -> bool:
    """The usual case, which needs no closer look."""
    return image.data.dtype.kind == "f" and brightest / LIKE <= _image_peak(image) <= LIKE * brightest


def may_differ(dtype: np.dtype[Any], scale: GreyScale | None, need: Need) -> bool:
    """Whether the values need looking at. Integers of the dtype seen at fit never do."""
    return scale is not None and need != "any" and (dtype.kind == "f" or _native(dtype) != scale[0])


def find_conversion(values: NDArray[Any], scale: Any, need: Need) -> Conversion | None:
    """What brings an image with these `sample_values` to the scale; None if it is on it."""
    fitted = np.dtype(scale[0])
    if not values.size or not math.isfinite(_peak(values) + scale[2]):
        return None
    whites = _find_whites(values, fitted, *scale[1:])
    if whites is None or not _holds(fitted, values.astype(np.float64) * (whites[1] / whites[0])):
        raise ValueError(_explain(values, fitted, scale[2]))
    white, target = whites
    if white == target and (need == "scale" or values.dtype.kind == fitted.kind == "f"):
        return None
    whole = target > 1 and _is_whole(values, target / white)
    if fitted.kind in "iu" and (whole or (need == "dtype" and fitted.itemsize <= 2)):
        return Conversion(white, target, True, fitted)
    return Conversion(white, target, whole, np.result_type(fitted if fitted.kind == "f" else float, "f4"))


def _find_whites(values: NDArray[Any], fitted: np.dtype[Any], dimmest: float, brightest: float) -> Whites:
    """White in these values and at fit."""
    peak = _peak(values)
    white, target = _white(values.dtype, peak), _white(fitted, brightest)
    if not peak or not brightest or math.inf in (white, target):
        return AS_GIVEN
    if brightest / LIKE <= peak <= LIKE * brightest and _holds(fitted, values):
        return AS_GIVEN
    if (white, target) == (65535, 255) and not np.any(values.astype(np.float64) % 256):
        # Eight bits shifted up, rather than stretched.
        white = 255 * 256
    # Values that were whole numbers before they were scaled show what they were scaled by.
    if white == 1:
        exact = not _is_whole(values) and _is_whole(values, target)
    else:
        exact = _is_whole(values, 255 / white if target == 255 else 1)
    scaled = peak * target / white
    alike = brightest / LIKE <= scaled <= LIKE * brightest

    if values.dtype.kind == fitted.kind == "f":
        # Floats can be in any unit, so they are taken as they are unless there is a sign of another scale.
        if white == target:
            return AS_GIVEN
        if exact and (alike or max(white, target) == 255 or white == 1) and scaled <= LIKE * brightest:
            return white, target
        if peak < brightest:
            # A dim image is no surprise if it is as signed as noise, or if there was such a one at fit.
            doubtful = alike and values.min() >= -peak / LIKE and peak < dimmest / LIKE
        else:
            # Nor are a few hot pixels.
            far = alike or (target == 1 < LIKE * brightest and peak > LIKE**2 * brightest)
            doubtful = far and np.median(np.abs(values[values != 0])) > LIKE * brightest
        return None if doubtful else AS_GIVEN

    if white == target:
        # Floats of a few grey levels are no cast of a dark image: they have been scaled, or standardised.
        shrunk = LIKE**2 * peak < min(brightest, 255) and not _is_whole(values)
        shrunk_at_fit = fitted.kind == "f" and 2 * LIKE * brightest < min(peak, 255)
        return None if white > 1 and (shrunk or shrunk_at_fit) else AS_GIVEN
    plain = values.dtype.itemsize == 1 or white == 1 or (exact and target == 255) or peak > white / 8 > 255
    wide_integers = fitted.kind in "iu" and target == 255
    plain_at_fit = fitted.itemsize == 1 or (brightest > target / LIKE and not wide_integers)
    return (white, target) if (alike and 1 in (white, target)) or (plain and plain_at_fit) else None


def _white(dtype: np.dtype[Any], peak: float) -> float:
    """The least of the usual whites that has room for the peak."""
    if dtype.kind == "b" or (dtype.kind == "f" and peak <= OVERSHOOT):
        return 1
    whites = (255, 32767 if _native(dtype) == np.int16 else 65535)
    return next((white for white in whites if peak <= OVERSHOOT * white), math.inf)


def _holds(dtype: np.dtype[Any], values: NDArray[Any]) -> bool:
    """Whether the values stay in the range of an 8-bit or 16-bit dtype, but for overshoot."""
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        return True
    low, high, limits = float(values.min()), float(values.max()), np.iinfo(dtype)
    return high <= OVERSHOOT * limits.max and limits.min - 0.75 * max(high, 0) <= low <= limits.max


def _explain(values: NDArray[Any], fitted: np.dtype[Any], brightest: float) -> str:
    as_given = "fit on such an image too" if values.dtype.kind == fitted.kind == "f" else "only cast it"
    return (
        f"This {values.dtype.name} image runs from {values.min():.4g} to {values.max():.4g}, but the "
        f"estimator learns from {fitted.name} images that reach {brightest:.4g}, and it is not clear how the "
        f"two grey scales correspond. Bring it to their scale and dtype, as in (image * factor).astype("
        f"'{fitted.name}'). If it is on their scale already, {as_given}."
    )


def _is_whole(values: NDArray[Any], factor: float = 1) -> bool:
    """Whether the values times the factor are whole numbers, to the precision of float32."""
    with np.errstate(all="ignore"):
        scaled = values.astype(np.float64) * factor
        return bool(np.all(np.abs(scaled - np.rint(scaled)) <= 2e-7 * np.abs(scaled)))


def _peak(values: NDArray[Any]) -> float:
    return max(-float(values.min(initial=0)), float(values.max(initial=0)))


def _image_peak(image: ChannelImage) -> float:
    return _peak(image.data if image.valid is None else image.data[:, image.valid])


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=")
