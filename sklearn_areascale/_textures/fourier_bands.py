"""Statistics of a texture's Fourier spectrum. They measure periodicity, which component trees do not."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._kernels.texture.blocks import add_amplitudes, taper_blocks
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

Shape = tuple[int, ...]


def band_names(ndim: int) -> list[str]:
    """The names of the features that `fourier_bands` gives."""
    attributes = ["amplitude", "peakiness", "flatness", *(f"symmetry{fold}" for fold in FOLDS if ndim == 2)]
    return [f"fourier_period{period}_{attribute}" for period in PERIODS for attribute in attributes]


def fourier_bands(grey: GreyLevels) -> NDArray[np.float64]:
    """Statistics of the amplitudes in each band, averaged over blocks. The image must not be constant."""
    data, valid, _ = grey.image
    block, padded, corners, rows = _blocks(data.shape)
    image = data.ravel(), None if valid is None else valid.view(np.uint8).ravel()
    bands, harmonics = _bands(padded)
    # For each frequency: the weighted sums over blocks of the amplitude, the power and the log amplitude.
    moments, total_weight = np.zeros((3, len(bands))), 0.0
    for first in range(0, len(corners), BLOCKS_AT_ONCE):
        some = corners[first : first + BLOCKS_AT_ONCE]
        tapered, weights = taper_blocks(*image, some, rows, _taper(block), grey.deviation)
        if len(weights):
            spectra = fft.rfftn(tapered.reshape(-1, *block), padded).reshape(len(weights), -1)
            moments[2] += weights @ np.log(add_amplitudes(spectra.view(np.float32), weights, FLOOR, moments))
            total_weight += sum(weights.tolist())

    mean, power, log_mean = moments @ bands / total_weight
    log = np.log(mean)
    columns = [log, np.log(power) - 2 * log, log_mean - log]
    if data.ndim == 2:
        sums = ((harmonics * moments[0]) @ bands).reshape(2, len(FOLDS), -1)
        columns += list(np.sqrt(np.hypot(*sums) / (mean * total_weight)))
    return np.array(columns).T.ravel()


# Copies are cropped at random, so they have many shapes.
@lru_cache(maxsize=256)
def _blocks(shape: Shape) -> tuple[Shape, Shape, NDArray[np.int64], NDArray[np.int64]]:
    """The blocks' shape before and after padding, their flat corners, and the offsets of a block's rows."""
    side = SIDES.get(len(shape), OTHER_SIDE)
    block = tuple(min(side, length) for length in shape)
    # A smaller block is padded with zeros, but an axis of one pixel has no frequencies.
    least = side if len(shape) in SIDES else 3
    padded = tuple(max(length, least) if length > 1 else 1 for length in block)

    def flat(indices: Iterable[Sequence[int]]) -> NDArray[np.int64]:
        return np.ravel_multi_index(np.ix_(*indices), shape).astype(np.int64).ravel()

    return block, padded, flat(map(block_starts, shape, block)), flat([*map(range, block[:-1]), [0]])


def block_starts(length: int, side: int) -> list[int]:
    """The starts of blocks that cover an axis, placed symmetrically so that a flip changes nothing."""
    count = max(round(length / side + 0.25), 1 + (length > side))
    first_half = [index * (length - side) // max(count - 1, 1) for index in range((count + 1) // 2)]
    return sorted({*first_half, *(length - side - start for start in first_half)})


@lru_cache(maxsize=64)
def _taper(block: Shape) -> NDArray[np.float32]:
    """The rows of a sine window, which limits the spectral leakage from a block's borders."""
    sines = [np.sin(np.pi * (np.arange(length) + 1) / (length + 1)) for length in block]
    return reduce(np.multiply.outer, sines).astype(np.float32).reshape(-1, block[-1])


@lru_cache(maxsize=16)
def _bands(shape: Shape) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For the flat result of `rfftn`: a column of weights for each band; the cosines and sines of `FOLDS`."""
    axes = np.meshgrid(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]), indexing="ij")
    frequencies = np.reshape(axes, (len(shape), -1))
    radius = np.linalg.norm(frequencies, axis=0)
    # A frequency counts twice if `rfftn` omits its negative. Zero, Nyquist's and those above are left out.
    repeats = (1 + (frequencies[-1] > 0)) * (radius > 0) * (radius < 0.5)
    octaves = np.log2(np.outer(PERIODS, np.where(radius > 0, radius, 1)))
    bands = repeats * np.exp(-0.5 * (octaves / BAND_OCTAVES) ** 2)
    angles = np.outer(FOLDS, np.arctan2(frequencies[0], frequencies[-1]))
    return np.ascontiguousarray(bands.T / bands.sum(axis=1)), np.concatenate([np.cos(angles), np.sin(angles)])
