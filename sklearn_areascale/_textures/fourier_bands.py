"""Statistics of a texture's Fourier spectrum. They measure periodicity, which component trees do not."""

import math
from functools import lru_cache, reduce
from itertools import product
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .levels import GreyLevels

# The bands are Gaussians over log frequency centred on these periods in pixels, with this sigma in octaves.
PERIODS = (2, 3, 4, 6, 8, 12, 16, 24)
BAND_OCTAVES = 0.35
# The orders of rotational symmetry that are measured in 2-D.
FOLDS = (2, 4, 6, 8)
# The side of a block, by the number of axes. A peak's height grows with the area that is transformed, so
# blocks of one size keep the features from depending on the image's.
SIDES = {1: 256, 2: 64, 3: 32}
OTHER_SIDE = 8
BLOCKS_AT_ONCE = 16
# This is added to the amplitudes, which are in standard deviations of the image, to hide quantisation noise.
FLOOR = 1e-3


def band_names(ndim: int) -> list[str]:
    """The names of the features that `fourier_bands` gives."""
    attributes = ["amplitude", "peakiness", "flatness", *(f"symmetry{fold}" for fold in FOLDS if ndim == 2)]
    return [f"fourier_period{period}_{attribute}" for period in PERIODS for attribute in attributes]


def fourier_bands(grey: GreyLevels) -> NDArray[np.float64]:
    """Statistics of the amplitudes in each band, averaged over blocks. The image must not be constant."""
    values, valid = grey.standardised(), grey.image.valid
    side = SIDES.get(values.ndim, OTHER_SIDE)
    block = tuple(min(side, length) for length in values.shape)
    # A smaller block is padded with zeros, but an axis of one pixel has no frequencies.
    least = side if values.ndim in SIDES else 3
    padded = tuple(max(length, least) if length > 1 else 1 for length in block)
    corners = list(product(*map(block_starts, values.shape, block)))
    # For each frequency: the mean amplitude, power and log amplitude, over blocks.
    moments, total_weight = np.zeros((3, math.prod(padded[:-1]) * (padded[-1] // 2 + 1))), 0.0
    for first in range(0, len(corners), BLOCKS_AT_ONCE):
        boxes = [tuple(map(slice, at, map(add, at, block))) for at in corners[first : first + BLOCKS_AT_ONCE]]
        if not (boxes := [box for box in boxes if valid is None or valid[box].any()]):
            continue
        shown = np.ones((len(boxes), 1), np.float32) if valid is None else _gather(valid, boxes)
        tapers = _taper(block) * shown
        tapered = _gather(values, boxes) * tapers
        tapered -= tapers * (tapered.sum(axis=1) / tapers.sum(axis=1))[:, None]
        weights = np.square(tapers).sum(axis=1)
        transformed = fft.rfftn(tapered.reshape(-1, *block), padded).reshape(len(boxes), -1)
        amplitudes = np.abs(transformed) * weights[:, None] ** -0.5 + FLOOR
        moments += [weights @ amplitudes, weights @ np.square(amplitudes), weights @ np.log(amplitudes)]
        total_weight += float(weights.sum())

    bands, harmonics = _bands(padded)
    moments /= total_weight
    mean, power, log_mean = moments @ bands.T
    columns = [np.log(mean), np.log(power / mean**2), log_mean - np.log(mean)]
    if values.ndim == 2:
        cosines, sines = ((harmonics * moments[0]) @ bands.T / mean).reshape(2, len(FOLDS), -1)
        columns += list(np.hypot(cosines, sines) ** 0.5)
    return np.transpose(columns).ravel()


def _gather(array: NDArray[Any], boxes: list[tuple[slice, ...]]) -> NDArray[Any]:
    return np.array([array[box] for box in boxes]).reshape(len(boxes), -1)


def block_starts(length: int, side: int) -> list[int]:
    """The starts of blocks that cover an axis, placed symmetrically so that a flip changes nothing."""
    count = max(round(length / side + 0.25), 1 + (length > side))
    first_half = [index * (length - side) // max(count - 1, 1) for index in range((count + 1) // 2)]
    return sorted({*first_half, *(length - side - start for start in first_half)})


@lru_cache(maxsize=64)
def _taper(block: tuple[int, ...]) -> NDArray[np.float32]:
    """A flattened sine window, which limits the spectral leakage from a block's borders."""
    sines = [np.sin(np.pi * (np.arange(length) + 1) / (length + 1)) for length in block]
    return reduce(np.multiply.outer, sines).astype(np.float32).ravel()


@lru_cache(maxsize=16)
def _bands(shape: tuple[int, ...]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For the flat result of `rfftn`: each band's weights, and the cosines and then sines of `FOLDS`."""
    axes = np.meshgrid(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]), indexing="ij")
    frequencies = np.reshape(axes, (len(shape), -1))
    radius = np.linalg.norm(frequencies, axis=0)
    # A frequency counts twice if `rfftn` omits its negative. Zero, Nyquist's and those above are left out.
    repeats = (1 + (frequencies[-1] > 0)) * (radius > 0) * (radius < 0.5)
    octaves = np.log2(np.outer(PERIODS, np.where(radius > 0, radius, 1)))
    bands = repeats * np.exp(-0.5 * (octaves / BAND_OCTAVES) ** 2)
    angles = np.outer(FOLDS, np.arctan2(frequencies[0], frequencies[-1]))
    return bands / bands.sum(axis=1, keepdims=True), np.concatenate([np.cos(angles), np.sin(angles)])
