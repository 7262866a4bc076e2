"""Data augmentation for textures: random rotation, zoom, shear, blur, lighting and noise."""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import add, mul, truediv
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import lapack

from .._core.gaussian import gaussian_blur
from .._core.image import Image
from .._kernels.texture.resampling import resample, spline_coefficients
from .levels import grey_levels, unmasked_box

# The probability of each augmentation. Most copies skip some of them, and so keep their fine detail.
PROBABILITIES = {"turn": 0.5, "zoom": 0.75, "tilt": 0.5, "blur": 0.6, "light": 0.5, "noise": 0.5}
CHANGES = tuple(PROBABILITIES)
# This many copies are zoomed by up to one octave, and any further ones by up to two.
NEAR_COPIES = 8
# If copies may be cropped: the most pixels that one is made from, and the least that it keeps of each side,
# as a share and in pixels.
MAX_PIXELS = 2**19
MIN_SIDE_SHARE = 0.35
MIN_SIDE = 16
# Shading and noise grow with an image's mean, but only up to this many standard deviations of it. Zero need
# not be black, as in kelvins, and they would drown a texture that lies far from it.
MAX_LEVEL = 16
# Resampling proceeds by slabs of this many pixels, so that Ctrl-C can interrupt it.
SLAB = 2**18

Channels = NDArray[Any]
Mask = NDArray[np.bool_] | None


class Centred(NamedTuple):
    """Each channel over its largest magnitude, less its mean, so that float32 suffices for any dtype."""

    # Any mask is one more channel. It is warped and blurred with the others, and then divides them: this is
    # normalised convolution.
    values: NDArray[np.float32]
    valid: Mask
    dtype: np.dtype[Any]
    # For each channel, in a shape that broadcasts. The mean and the deviation are in units of the peak.
    peak: NDArray[Any]
    mean: NDArray[Any]
    std: NDArray[Any]
    # The mean as shading and noise see it; and a bright value, in the image's own unit.
    level: NDArray[np.float32]
    highlight: float


def count_copies(n_images: int) -> int:
    """The default number of copies of each image. A small training set needs more, and can afford more."""
    return min(max(2000 // n_images, NEAR_COPIES), 20)


def altered_copies(
    data: Channels, valid: Mask, changes: tuple[str, ...], seed: int, keep_shape: bool
) -> Iterator[tuple[Channels, Mask]]:
    """An endless stream of augmented copies, in the image's dtype. It must be finite, with channels first.

    They depend on the seed and the picture alone, not on what else is in the training set. With `keep_shape`
    the image is mirrored where a copy reaches past its border; otherwise the copy is cropped to the image.
    """
    random = np.random.default_rng([seed, picture_hash(data, valid)])
    if valid is not None and not keep_shape:
        box = unmasked_box(valid)
        data, valid = _cut(data, box), valid[box]
    is_whole = keep_shape or data[0].size <= MAX_PIXELS
    part = data, None if valid is None else np.ascontiguousarray(valid)
    centred = _centre(*part) if is_whole else None
    for index in itertools.count():
        if not is_whole:
            box = _random_box(data.shape[1:], random)
            part = _cut(data, box), None if valid is None else np.ascontiguousarray(valid[box])
            centred = _centre(*part)
        chosen = {change for change in changes if random.random() < PROBABILITIES[change]}
        octaves = random.triangular(-1, 0, 1) * (1 if index < NEAR_COPIES else 2)
        yield _alter(centred, chosen, 2**octaves if "zoom" in chosen else 1, random, keep_shape) or part


def changed(data: Channels, valid: Mask, change: str | float, seed: int) -> tuple[Channels, Mask]:
    """One copy of the image's shape, which undergoes this change and no other. A number is a fixed zoom."""
    name, zoom = (change, 1) if isinstance(change, str) else ("zoom", change)
    random = np.random.default_rng([seed, picture_hash(data, valid), CHANGES.index(name)])
    if change == "zoom":
        zoom = 2 ** random.triangular(-1, 0, 1)
    return _alter(_centre(data, valid), {name}, zoom, random, keep_shape=True) or (data, valid)


def picture_hash(data: Channels, valid: Mask) -> int:
    """A number that depends on what the first channel shows, but not on its dtype, gain or offset."""
    return zlib.crc32(grey_levels(Image(data[0], valid)).image.data.data)


def _cut(data: Channels, box: tuple[slice, ...]) -> Channels:
    return data[(slice(None), *box)]


def _random_box(shape: tuple[int, ...], random: Generator) -> tuple[slice, ...]:
    sides = np.array(shape)
    while sides.prod() > MAX_PIXELS:
        sides[sides.argmax()] = sides.max() * 3 // 4
    starts = random.integers(shape - sides + 1)
    return tuple(map(slice, starts, starts + sides))


def _centre(data: Channels, valid: Mask) -> Centred | None:
    """None if all is masked."""
    inside = data.reshape(len(data), -1) if valid is None else data[:, valid]
    if not inside.size:
        return None
    inside = inside.astype(np.promote_types(data.dtype, np.float64))
    peak = np.abs(inside).max(axis=1, keepdims=True)
    peak[peak == 0] = 1
    inside /= peak
    mean, std = inside.mean(axis=1, keepdims=True), inside.std(axis=1)
    inside -= mean
    if valid is None:
        values = inside.reshape(data.shape).astype(np.float32)
    else:
        values = np.zeros((len(data) + 1, *valid.shape), np.float32)
        values[:-1, valid], values[-1] = inside, valid
    peak, mean, std = (each.reshape(-1, *[1] * (data.ndim - 1)) for each in (peak, mean, std))
    level = np.clip(mean, -MAX_LEVEL * std, MAX_LEVEL * std).astype(np.float32)
    highlight = 0 if data.dtype.kind == "f" else ((np.abs(mean) + 2 * std) * peak).max()
    return Centred(values, valid, data.dtype, peak, mean, std, level, highlight)


def _alter(
    image: Centred | None, changes: set[str], zoom: float, random: Generator, keep_shape: bool
) -> tuple[Channels, Mask] | None:
    """One augmented copy, or None if almost all of it would be masked."""
    if image is None:
        return None
    values, valid, dtype, peak, mean, std, level, highlight = image
    values = _warp(values, changes, zoom, random, keep_shape)
    if "blur" in changes:
        values = _refocus(values, random)
    if valid is not None:
        share, valid = valid.mean(), values[-1] > 0.5
        if valid.mean() < share / 4:
            return None
        values = values[:-1] / np.maximum(values[-1], 0.5) * valid

    exposure = np.ones(())
    if "light" in changes and dtype.kind != "b":
        values, exposure, shading = _relight(values, random)
        # The shading multiplies the image's level too.
        values *= shading
        values += level * (shading - 1)
        if dtype.kind != "f":
            # The exposure is limited, so that a bright image does not saturate everywhere.
            exposure /= max(exposure.sum() / len(exposure) * min(highlight / _limits(dtype)[1], 1), 1)
    if "noise" in changes:
        values = _add_noise(values, level, std, random)
    result = values + mean
    result *= exposure
    with np.errstate(over="ignore"):
        result *= peak
    return _to_dtype(result, dtype), valid


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _warp(values: Channels, changes: set[str], zoom: float, random: Generator, keep_shape: bool) -> Channels:
    """Apply a random affine map (rotation, zoom and shear), and take a random crop of the result."""
    shape = values.shape[1:]
    matrix = _random_matrix(shape, changes, zoom, random)
    # These few numbers are quicker in lists.
    rows = matrix.tolist()

    def reach(sides: Sequence[int]) -> list[float]:
        return [sum(map(abs, map(mul, row, sides))) for row in rows]

    sides = list(shape)
    if not keep_shape:
        share = max(min(*map(truediv, shape, reach(shape)), random.uniform(0.65, 1)), MIN_SIDE_SHARE)
        sides = [max(int(share * side), min(side, MIN_SIDE)) for side in shape]
    spans = [side - 1 for side in sides]
    corner = [
        (side - 1) / 2 + max(side - 1 - used, 0) * random.uniform(-0.5, 0.5) - sum(map(mul, row, spans)) / 2
        for side, used, row in zip(shape, reach(spans), rows, strict=True)
    ]
    if rows == _identity(len(shape)).tolist():
        starts = list(map(round, corner))
        return _cut(values, tuple(map(slice, starts, map(add, starts, sides))))
    if zoom < 0.9:
        # Blur before downsampling, to avoid aliasing.
        values = gaussian_blur(values, [0] + [0.4 * math.sqrt(zoom**-2 - 1)] * len(shape))
    # Linear interpolation blurs and cubic does not, and real images may have undergone either. Cubic is too
    # slow in three or more dimensions.
    order = 3 if random.random() < 0.5 and len(shape) - shape.count(1) < 3 else 1
    result = np.empty((len(values), *sides), np.float32)
    for channel, warped in zip(values, result, strict=True):
        _resample(channel, matrix, np.array(corner), order, warped)
    return result


def _random_matrix(shape: tuple[int, ...], changes: set[str], zoom: float, random: Generator) -> NDArray[Any]:
    """The map from the copy's coordinates to the image's. Axes of one pixel stay as they are."""
    n_moving = len(shape) - shape.count(1)
    motion = _identity(n_moving)
    if "turn" in changes and n_moving:
        # Gram-Schmidt on Gaussian vectors gives each rotation and reflection the same chance.
        motion = random.normal(size=motion.shape)
        for index, column in enumerate(motion.T):
            for earlier in motion.T[:index]:
                column -= earlier * column.dot(earlier)
            column /= math.hypot(*column.tolist())
    if "tilt" in changes and n_moving:
        strain = random.normal(0, 0.05, motion.shape)
        # The exponential of a symmetric matrix without a trace, which keeps areas.
        logs, axes, _ = lapack.dsyev(strain + strain.T)
        motion = motion.dot(axes * np.exp(logs - sum(logs.tolist()) / n_moving)).dot(axes.T)
    if n_moving == len(shape):
        return motion / zoom
    matrix, moves = np.eye(len(shape)), np.greater(shape, 1)
    matrix[np.ix_(moves, moves)] = motion / zoom
    return matrix


_identity = cache(np.eye)


def _resample(
    channel: NDArray[Any], matrix: NDArray[Any], corner: NDArray[Any], order: int, result: NDArray[Any]
) -> None:
    if channel.ndim == 2 and min(channel.shape) > 1 and channel.size <= MAX_PIXELS:
        plane = spline_coefficients(channel) if order > 1 else np.ascontiguousarray(channel)
        resample(plane, matrix, corner, order > 1, result)
        return
    if order > 1:
        channel = ndimage.spline_filter(channel, order, np.float32, "mirror")
    thickness = max(SLAB // result[0].size, 1)
    for start in range(0, len(result), thickness):
        slab, offset = result[start : start + thickness], corner + start * matrix[:, 0]
        ndimage.affine_transform(channel, matrix, offset, slab.shape, slab, order, "mirror", prefilter=False)


def _refocus(values: Channels, random: Generator) -> Channels:
    """Apply motion blur along one axis, an unsharp mask, or a Gaussian defocus."""
    ndim, kind = values.ndim - 1, random.random()
    if kind < 0.25:
        return ndimage.uniform_filter1d(values, random.integers(3, 8), 1 + random.integers(ndim))
    if kind < 0.4:
        return values + random.uniform(0.3, 1.2) * (values - gaussian_blur(values, [0] + [1] * ndim))
    sigmas = _log_uniform(random, 0.4, 1.5) * np.exp(random.normal(0, 0.25, ndim))
    return gaussian_blur(values, [0, *sigmas])


def _relight(values: Channels, random: Generator) -> tuple[Channels, NDArray[Any], NDArray[Any]]:
    """The values after a random gamma and contrast, each channel's exposure, and each pixel's shading."""
    gamma, contrast = _log_uniform(random, 0.65, 1.5), _log_uniform(random, 0.75, 1.33)
    lit = values.copy()
    for channel in lit.reshape(len(lit), -1):
        low, high = channel.min(), channel.max()
        if low < high:
            curved = ((channel - low) / (high - low)) ** gamma
            mean, deviation = _subtract_mean(channel)
            stretch = contrast * deviation / _subtract_mean(curved)[1]
            np.add(curved * stretch, mean, out=channel)
    ramps = [np.exp(_ramp(side) * random.uniform(-0.2, 0.2)) for side in values.shape[1:]]
    cast = random.normal(0, 0.03, (len(values), *[1] * len(ramps)))
    return lit, _log_uniform(random, 0.65, 1.4) * np.exp(cast), reduce(np.multiply.outer, ramps)


def _subtract_mean(values: NDArray[np.float32]) -> tuple[float, float]:
    """Centre flat values in place. Return their mean and standard deviation."""
    mean = float(values.sum()) / len(values)
    values -= mean
    return mean, math.sqrt(float(np.square(values).sum()) / len(values))


def _ramp(length: int) -> NDArray[np.float32]:
    """Even steps from -1 to 1."""
    return np.arange(length, dtype=np.float32) * (2 / max(length - 1, 1)) - 1


def _add_noise(values: Channels, level: NDArray[Any], std: NDArray[Any], random: Generator) -> Channels:
    """Add Gaussian noise, and sometimes salt-and-pepper noise."""
    # A sensor's noise follows brightness rather than contrast, but must not drown a faint texture.
    scale = np.maximum(np.hypot(level, std) / 4, std)
    noise = random.standard_normal(values.shape, np.float32)
    noise *= (_log_uniform(random, 0.03, 0.3) * scale).astype(np.float32)
    values = values + noise
    if random.random() < 0.2:
        hit = random.random(values.shape[1:]) < _log_uniform(random, 0.002, 0.02)
        values[:, hit] = 4 * std.reshape(-1, 1) * random.choice([-1, 1], np.count_nonzero(hit))
    return values


def _to_dtype(values: Channels, dtype: np.dtype[Any]) -> Channels:
    """Round and saturate, as a sensor does. The values are overwritten."""
    if dtype.kind == "b":
        return values > 0.5
    values.clip(*_limits(dtype), out=values)
    return (values if dtype.kind == "f" else np.rint(values, out=values)).astype(dtype, copy=False)


@cache
def _limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "f":
        return np.finfo(dtype).min, np.finfo(dtype).max
    # The greatest 64-bit integers would round up, out of their range.
    return float(np.iinfo(dtype).min), np.nextafter(np.iinfo(dtype).max, 0)
